import * as z from 'zod';
import { findTypoCorrection } from '../../../core/suggest.ts';
import { ASSERTION_TRAITS, type AssertionType, isLimitType, PUBLIC_TYPES } from '../../assertions/assertion.ts';
import { createMappingSchema, flagSchema, normalizeKey, textListSchema, textSchema } from '../parser/mapping-schema.ts';
import { type DocumentNode, isMapping } from '../parser/node.ts';
import {
  createJudgedAssertion,
  createLimitAssertion,
  createSearchAssertion,
  createTypedAssertion,
  createUnsupportedAssertion,
  formatFlags,
  isNegative,
  readLimit,
  type TextSearch,
  validatePattern,
} from './assertion-builders.ts';
import { createCommandAssertion } from './command-assertion.ts';
import type { ParsedAssertion } from './format.ts';

const TYPE_BY_ALIAS = new Map(
  PUBLIC_TYPES.flatMap((type) => [type, ...(ASSERTION_TRAITS[type].aliases ?? [])].map((name) => [name, type])),
);
const CASE_INSENSITIVE_ALIASES = new Set(['icontains', 'not_icontains']);
/** With a `path`, the other aliases of the output types search that file. */
const REPLY_ONLY_ALIASES = new Set([
  ...PUBLIC_TYPES.filter((type) => ASSERTION_TRAITS[type].target === 'output'),
  'response_contains',
  'response_not_contains',
]);

const JUDGED = /llm|judge|rubric|semantic|model|quality/;
/** Matches a file name, but not a field of the reply such as `response.text`. */
const FILE_NAME = /^[^\s$]+\.(?!text$|content$|body$|message$)\w+$/;
const CODE = /^(script|code|python|javascript|js|program|custom)$/;

/** Other tools give these keys other types, so an invalid value counts as absent until an assertion type requires it. */
const optionalText = textSchema.optional().catch(undefined);
const optionalTextList = textListSchema.optional().catch(undefined);
const optionalCount = z
  .union([z.number(), z.string().regex(/^\d+$/).transform(Number)])
  .optional()
  .catch(undefined);

const assertionSchema = createMappingSchema(
  {
    type: optionalText,
    check: optionalText,
    text: optionalText,
    name: optionalText,
    value: optionalTextList,
    target: optionalText,
    negate: flagSchema.optional(),
    ignore_case: flagSchema.optional(),
    pattern: optionalTextList,
    path: optionalText,
    flags: optionalText,
    case_sensitive: flagSchema.optional(),
    scope: optionalText,
    input: optionalText,
    min: optionalCount,
    max: optionalCount,
    exit_code: optionalCount,
    stdout_matches: optionalTextList,
  },
  {
    type: ['kind'],
    text: ['assertion', 'description', 'criterion', 'criteria', 'statement', 'expectation', 'rubric', 'question'],
    value: ['values', 'phrase', 'phrases', 'contains', 'substring', 'needle', 'command', 'tool', 'expected'],
    pattern: ['regex', 'patterns'],
    path: ['file', 'glob'],
    negate: ['negated', 'invert'],
    ignore_case: ['case_insensitive'],
    exit_code: ['expect_exit_code', 'expected_exit_code', 'expect_exit'],
    stdout_matches: ['stdout_regex'],
  },
  ['names', 'types', 'texts', 'checks', 'paths', 'score', 'inputs', 'flag', 'targets'],
);
export const isAssertionKey = (key: string) =>
  assertionSchema.classifyKey(key).field !== undefined ||
  (TYPE_BY_ALIAS.has(key) && key !== 'must_not') ||
  /\s/.test(key);

type RawAssertion = z.infer<typeof assertionSchema.schema>;

const isReversed = (node: DocumentNode, { negate }: RawAssertion) =>
  negate === true || node.get('expected', 'expect').value === false;

/** With `graded_output`, an assertion on the output is about something that only the judge can find. */
function redirectToGradedOutput(
  type: AssertionType,
  claim: string,
  { gradedOutput }: ReadOptions,
): ParsedAssertion[] | undefined {
  if (!gradedOutput || ASSERTION_TRAITS[type].target !== 'output') return undefined;
  return [createJudgedAssertion(`${claim} (in ${gradedOutput}, not in the reply)`)];
}

/** Returns undefined if an operand that `type` requires is missing. */
function readTyped(
  node: DocumentNode,
  type: AssertionType,
  raw: RawAssertion,
  label: string | undefined,
  options: ReadOptions,
): ParsedAssertion[] | undefined {
  const { min, max, target } = raw;
  const traits = ASSERTION_TRAITS[type];
  const typeName = normalizeKey(raw.type ?? '');
  const path = raw.path ?? (FILE_NAME.test(target ?? '') ? target : undefined);
  // A label of one word is the text to look for: { type: contains, text: SELECT }.
  const labelAsValue =
    traits.target === 'output' && !traits.matchesAny && /^[!-~]+$/.test(raw.text ?? '')
      ? [raw.text as string]
      : undefined;
  const values = raw.value ?? raw.pattern ?? labelAsValue;
  if (values === labelAsValue && labelAsValue) label = undefined;
  const [value] = values ?? [];
  if (type === 'exit_success')
    return createSearchAssertion(node, { values: ['\\S'], regex: true, text: label ?? 'The agent replies' });
  const not = (traits.negated === true) !== isReversed(node, raw);
  if (traits.target === 'file') {
    return (path ? [path] : values)?.map((path) =>
      createTypedAssertion({ type: not ? 'file_not_exists' : 'file_exists', path }, label),
    );
  }
  if (!values || !value || (traits.target === 'fileContent' && !path)) return undefined;
  if (traits.target === 'tool') {
    // Beside the tool's name, `pattern` is about its input.
    const input = raw.input ?? (raw.value && raw.pattern && formatFlags(raw.flags) + raw.pattern.join('|'));
    const calls = not ? { max: 0 } : { min, max };
    return values.map((value) =>
      createTypedAssertion({ type: 'tool_used', value, input: input && validatePattern(node, input), ...calls }, label),
    );
  }
  if (type === 'command_succeeds') {
    const command = values.join(' &&\n').replace(/\{\{\s*(output_dir|workspace)\s*\}\}/g, '.');
    if (/\{\{\s*\w+\s*\}\}/.test(command))
      return [createUnsupportedAssertion('command', 'has a placeholder that another tool fills in')];
    const stdoutPatterns = raw.stdout_matches?.map((pattern) => formatFlags(raw.flags) + pattern);
    return [createCommandAssertion(node, { command, exitCode: raw.exit_code, stdoutPatterns, text: label })];
  }
  const ignoresCase =
    raw.case_sensitive === false ||
    raw.ignore_case ||
    CASE_INSENSITIVE_ALIASES.has(typeName) ||
    (options.replyInAnyCase && traits.target === 'output');
  const search: TextSearch = { values, not, any: not || traits.matchesAny === true, text: label };
  search.regex = traits.isRegex || values === raw.pattern;
  search.flags = `${raw.flags ?? ''}${ignoresCase ? 'i' : ''}`;
  // With a file, `contains` is about that file, unless the type itself names the reply.
  return createSearchAssertion(node, { ...search, path: REPLY_ONLY_ALIASES.has(typeName) ? undefined : path });
}

function describeOperands(type: AssertionType): string {
  const { target } = ASSERTION_TRAITS[type];
  if (target === 'fileContent') return 'a "path" and a "value"';
  return target === 'file' ? 'a "path"' : 'a "value"';
}

interface ReadOptions {
  replyInAnyCase?: boolean;
  /** What the case's checks of the output are about instead of the reply, such as `head_commit`. */
  gradedOutput?: string;
}

/** `- Ends with: a summary`, which YAML takes for a key and a value, and `{ contains: text }`. */
function readShortForm(
  node: DocumentNode,
  mapping: Record<string, unknown>,
  options: ReadOptions,
): ParsedAssertion[] | undefined {
  const keys = Object.keys(mapping);
  const [key = ''] = keys;
  const isSentence = keys.length === 1 && /\s|^[^a-z]/.test(key) && assertionSchema.classifyKey(key).field !== 'text';
  if (isSentence && typeof mapping[key] !== 'object') return [createJudgedAssertion(`${key}: ${mapping[key]}`)];
  if (!key || !keys.every((alias) => alias !== 'content' && TYPE_BY_ALIAS.has(alias))) return undefined;
  return keys.flatMap((alias) => {
    const type = TYPE_BY_ALIAS.get(alias) as AssertionType;
    if (isLimitType(type)) return createLimitAssertion(type, readLimit(node.get(alias)));
    return (
      redirectToGradedOutput(type, `${alias}: ${node.get(alias).texts.join(', ')}`, options) ??
      readTyped(node, type, { value: node.get(alias).texts }, undefined, options) ??
      createUnsupportedAssertion(alias)
    );
  });
}

/** One item of a list of assertions, in any of the spellings of the evals.json family. */
export function readAssertion(node: DocumentNode, options: ReadOptions = {}): ParsedAssertion[] {
  if (!isMapping(node.value)) {
    if (typeof node.value === 'string' && node.value.trim()) return [createJudgedAssertion(node.value)];
    throw node.createError('This assertion is not a sentence. Write one, or remove it.');
  }
  const shortForm = readShortForm(node, node.value, options);
  if (shortForm) return shortForm;
  const raw = node.read(assertionSchema);
  const isSentence = /\s|[^\0-~]/.test(raw.check ?? '');
  const typeName = raw.type ?? (isSentence ? undefined : raw.check);
  const kind = normalizeKey(typeName ?? '');
  const label = raw.text ?? (isSentence ? raw.check : undefined) ?? raw.name;
  const operand = (raw.value ?? raw.pattern)?.join(', ') ?? raw.path;
  const type = TYPE_BY_ALIAS.get(kind);
  const claim = `${isReversed(node, raw) ? 'This does not hold: ' : ''}${label ?? `${typeName}: ${operand}`}`;
  const redirected = type && raw.path === undefined && redirectToGradedOutput(type, claim, options);
  if (redirected) return redirected;
  // A scope, such as a commit's subject, is a part of the reply that only the judge can find.
  const isScoped = label !== undefined && !['full', 'all', undefined].includes(raw.scope);
  if (type && isLimitType(type))
    return [createLimitAssertion(type, readLimit(node.get('value', 'max', 'limit')), label)];
  const graders = type && !isScoped ? readTyped(node, type, raw, label, options) : undefined;
  if (graders) return graders;

  if (type && !label)
    throw node.createError(`${typeName} needs ${describeOperands(type)}, as text. Add what is missing.`);
  const suggestion = !type && operand !== undefined && findTypoCorrection(kind, PUBLIC_TYPES);
  if (suggestion)
    throw node.get('type', 'check').createError(`Unknown assertion type "${typeName}". Did you mean "${suggestion}"?`);
  if (CODE.test(kind)) return [createUnsupportedAssertion(kind)];
  if (JUDGED.test(kind) && operand && !raw.text) return [createJudgedAssertion(operand)];
  if (label) {
    if (isReversed(node, raw)) return [createJudgedAssertion(`This does not hold: ${label}`)];
    if (operand && !isScoped)
      return [createJudgedAssertion(`${label} (${[typeName, operand].filter(Boolean).join(': ')})`)];
    // The label can name the forbidden behavior, or be a prohibition itself.
    if (isNegative(kind))
      return [createJudgedAssertion(`${label} (${typeName}: what this names or forbids must be absent)`)];
    return [createJudgedAssertion(type && !isScoped ? `${label} (${typeName})` : label)];
  }
  if (typeName) return [createUnsupportedAssertion(typeName)];

  const keys = Object.keys(node.value);
  if (keys.some((key) => !assertionSchema.classifyKey(key).field)) return [createUnsupportedAssertion(keys.join(', '))];
  throw node.createError('This assertion has neither "text" nor "type". Add one, or write it as a sentence in quotes.');
}
