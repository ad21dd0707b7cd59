import { posix } from 'node:path';
import { createMappingSchema, normalizeKey, textSchema, unknownSchema } from '../../parser/mapping-schema.ts';
import type { DocumentNode, EvalParseError } from '../../parser/node.ts';
import type { ParsedCase } from '../format.ts';

const OUTCOME = /^(?:should_?)?(not?_?|non_|dont_|do_not_)?(?:trigger|activate)$/;
/** The values of `expected_skill` that stand for no skill. */
export const NO_SKILL = /^(none|null|)$/i;
const LABELS = ['expected', 'expect', 'expectation', 'expected_output', 'label', 'type', 'trigger'];

/** Parses a label such as `should-not-trigger`, from a value, a key or a file name. */
function parseTriggerOutcome(word: string): boolean | undefined {
  const match = word.length < 30 && OUTCOME.exec(normalizeKey(word));
  return match ? match[1] === undefined : undefined;
}

/** The expected trigger outcome of a case that has a label instead of `should_trigger`. */
export function readTriggerLabel(node: DocumentNode): boolean | undefined {
  for (const { key, value } of node.members) {
    const keyOutcome = typeof value === 'boolean' ? parseTriggerOutcome(key) : undefined;
    if (keyOutcome !== undefined) return keyOutcome === value;
    if (key === 'expected_skill' && (value === null || NO_SKILL.test(String(value)))) return false;
    if (!LABELS.includes(key)) continue;
    if (typeof value === 'boolean' && /trigger/i.test(posix.basename(node.file))) return value;
    const valueOutcome = typeof value === 'string' ? parseTriggerOutcome(value) : undefined;
    // `type: trigger` only tells the kind of case.
    if (valueOutcome !== undefined && !(key === 'type' && value === 'trigger')) return valueOutcome;
  }
  return undefined;
}

const listsSchema = createMappingSchema(
  { should_trigger: unknownSchema, should_not_trigger: unknownSchema },
  {
    should_trigger: [
      'should_trigger_prompts',
      'should_trigger_queries',
      'should_activate',
      'should_fire',
      'positive',
      'positives',
      'positive_triggers',
    ],
    should_not_trigger: [
      'should_not_trigger_prompts',
      'should_not_trigger_queries',
      'should_not_activate',
      'should_not_fire',
      'negative',
      'negatives',
      'negative_triggers',
    ],
  },
);
const querySchema = createMappingSchema(
  { id: textSchema.optional(), query: textSchema },
  { query: ['prompt', 'text', 'input', 'question', 'q'] },
);

function readList(list: DocumentNode, shouldTrigger: boolean, skills: string[]): (ParsedCase | EvalParseError)[] {
  return list.getItems((node, index): ParsedCase => {
    const { id, query } =
      typeof node.value === 'string' ? { id: undefined, query: node.value } : node.read(querySchema);
    const fallback = `should-${shouldTrigger ? '' : 'not-'}trigger-${index + 1}`;
    return { at: node, id: id ?? fallback, skills, turns: [query], shouldTrigger };
  });
}

export const isTriggerList = ({ key, value }: DocumentNode) =>
  Array.isArray(value) && listsSchema.classifyKey(key).field !== undefined;

/** Trigger cases kept as two lists: at the top of a file, in a section of it, or in a file each. */
export function readTriggerLists(root: DocumentNode, skills: string[]): (ParsedCase | EvalParseError)[] {
  const { name } = posix.parse(root.file);
  const byName = name.startsWith('should') ? parseTriggerOutcome(name) : undefined;
  if (Array.isArray(root.value)) return byName === undefined ? [] : readList(root, byName, skills);
  const sections = [root, ...root.members.filter(({ key }) => /trigger|activation/i.test(key))];
  return sections
    .filter(({ members }) => members.some(isTriggerList))
    .flatMap((section) => {
      const lists = section.read(listsSchema);
      return (['should_trigger', 'should_not_trigger'] as const).flatMap((field) =>
        lists.at(field).flatMap((list) => readList(list, field === 'should_trigger', skills)),
      );
    });
}
