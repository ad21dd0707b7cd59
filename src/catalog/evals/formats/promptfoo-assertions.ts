import { escapeRegExp } from '../../assertions/pattern.ts';
import { createMappingSchema, textSchema, unknownSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import {
  createJudgedAssertion,
  createLimitAssertion,
  createSearchAssertion,
  createSkillLoadAssertion,
  createUnsupportedAssertion,
  readLimit,
} from './assertion-builders.ts';
import type { ParsedAssertion } from './format.ts';
import { renderTemplate, usesUnsupportedSyntax, type Variables } from './promptfoo-prompts.ts';
import { findUnsupportedKeys, rejectGraderKeys, type SupportedKeys } from './supported-keys.ts';

const JUDGED_TYPES = ['llm-rubric', 'g-eval', 'model-graded-closedqa'];
const ASSERTION_KEYS: SupportedKeys = {
  supported: ['type', 'value', 'weight'],
  ignored: ['metric', 'threshold', 'provider', 'description'],
};
/** The `threshold` of a set lets some of its assertions fail, so it cannot be ignored. */
const SET_KEYS: SupportedKeys = { supported: ['type', 'assert', 'weight'], ignored: ['metric', 'description'] };

const assertionSchema = createMappingSchema({ type: textSchema, value: unknownSchema });

/** The target of a `$ref` such as `#/assertionTemplates/polite`, or else `at` itself. */
function resolveReference(node: DocumentNode, root: DocumentNode): DocumentNode {
  const [pointer] = node.get('$ref').texts;
  if (!pointer?.startsWith('#/')) return node;
  const segments = pointer.slice(2).split('/');
  const target = segments.reduce((entry, key) => entry.get(key), root);
  // A set could refer to itself.
  return target.present && !target.get('assert').present ? target : node;
}

/** Converts one item of a promptfoo `assert` list. `root` is the config in which `$ref` is resolved. */
export function readPromptfooAssertion(
  item: DocumentNode,
  root: DocumentNode,
  variables: Variables,
): ParsedAssertion[] {
  const node = resolveReference(item, root);
  if (node.get('$ref').present) return [createUnsupportedAssertion('$ref')];
  const { type } = node.read(assertionSchema);
  // promptfoo passes an assertion of weight 0 whatever its result.
  if (node.get('weight').value === 0) return [];
  const unsupportedKeys = findUnsupportedKeys(node, type === 'assert-set' ? SET_KEYS : ASSERTION_KEYS);
  if (unsupportedKeys.length > 0) return rejectGraderKeys(type, unsupportedKeys);
  if (type === 'assert-set')
    return node.get('assert').items.flatMap((member) => readPromptfooAssertion(member, root, variables));
  if (type === 'latency') return [createLimitAssertion('max_seconds', readLimit(node.get('threshold')) / 1000)];

  const templates = node.get('value').texts;
  if (templates.some((template) => usesUnsupportedSyntax(template, variables)))
    return [createUnsupportedAssertion(type, 'has a "value" that uses template logic or an undefined variable')];
  const values = templates.map((template) => renderTemplate(template, variables));
  const [, negated, kind = ''] = /^(not-)?(.*)$/s.exec(type) ?? [];
  const not = negated !== undefined;
  const isText = values.length > 0 && values.length === node.get('value').items.length;
  if (!isText || values.some((value) => /^(file:\/\/|package:)/.test(value))) return [createUnsupportedAssertion(type)];
  if (JUDGED_TYPES.includes(type)) return [createJudgedAssertion(values.join('\n'))];
  if (kind === 'skill-used') return values.map((skill) => createSkillLoadAssertion([skill], !not));
  if (kind === 'regex') return createSearchAssertion(node, { values, regex: true, not });
  if (kind === 'equals' || kind === 'starts-with') {
    const pattern = `^\\s*${escapeRegExp(values.join(''))}${kind === 'equals' ? '\\s*$' : ''}`;
    return createSearchAssertion(node, { values: [pattern], regex: true, not, text: `${type} ${values}` });
  }
  const [, flags, quantity] = /^(i?)contains(-any|-all)?$/.exec(kind) ?? [];
  if (flags === undefined) return [createUnsupportedAssertion(type)];
  const listed =
    quantity && !Array.isArray(node.get('value').value) ? values.flatMap((value) => value.split(/\s*,\s*/)) : values;
  return createSearchAssertion(node, { values: listed, flags, not, any: quantity === '-any' });
}
