import { type Condition, getSearchType, type LimitType } from '../../assertions/assertion.ts';
import { LIMITS } from '../../assertions/limits.ts';
import { compilePattern, escapeRegExp } from '../../assertions/pattern.ts';
import { normalizeKey } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import type { ParsedAssertion } from './format.ts';

export const createJudgedAssertion = (text: string): ParsedAssertion => ({ type: 'judged', text });

/** Whether a heading or a type, such as `must_not`, tells what should not happen. */
export const isNegative = (name: string) =>
  /(^|_)(not?|never|negative|absen(t|ce)|forbidden|prohibited|avoids?|anti|excludes?|fail(s|ure)?)(_|$)/.test(
    normalizeKey(name),
  );

export function createUnsupportedAssertion(
  type: string,
  reason = 'is code for another tool, or a kind that skillgate does not have',
): ParsedAssertion {
  return { type: 'foreign', text: type, reason: `Its "${type}" grader ${reason}.` };
}

/** Without `text`, the label is the type followed by its operands. */
export function createTypedAssertion(condition: Condition, text?: string): ParsedAssertion {
  const operands = Object.values(condition).filter((item) => item !== undefined);
  return {
    text: text ?? operands.map((item) => (typeof item === 'object' ? item.value : item)).join(' '),
    ...condition,
  };
}

export function validatePattern(node: DocumentNode, pattern: string): string {
  try {
    compilePattern(pattern);
    return pattern;
  } catch (error) {
    throw node.createError(`${(error as Error).message}. Write it as a JavaScript regular expression.`);
  }
}

/** The prefix that gives a pattern `flags`, such as `(?i)`. */
export const formatFlags = (flags = '') => flags.replace(/[^imsu]/g, '').replace(/.+/, '(?$&)');

export interface TextSearch {
  values: string[];
  /** The values are patterns, not plain text. */
  regex?: boolean;
  /** One of the values is enough. */
  any?: boolean;
  not?: boolean;
  flags?: string;
  /** The file to search, in place of the reply. */
  path?: string;
  text?: string;
}

/** Converts a text search to one assertion, or to one for each regular expression, because each can have its own flags. */
export function createSearchAssertion(
  node: DocumentNode,
  { values, regex, any, not, flags = '', path, text }: TextSearch,
): ParsedAssertion[] {
  const target = path === undefined ? 'output' : 'fileContent';
  const getType = (isRegex: boolean) => getSearchType({ target, negated: not === true, isRegex });
  const create = (isRegex: boolean, value: string, label?: string) =>
    createTypedAssertion({ type: getType(isRegex), ...(path !== undefined && { path }), value } as Condition, label);
  const flagPrefix = formatFlags(flags);
  if (regex) return values.map((value) => create(true, validatePattern(node, flagPrefix + value), text));
  if (values.length === 0 || (values.length === 1 && !flagPrefix))
    return values.map((value) => create(false, value, text));
  const pattern = any
    ? values.map(escapeRegExp).join('|')
    : `^${values.map((value) => `(?=[^]*${escapeRegExp(value)})`).join('')}`;
  const label = [getType(false), path, values.join(any ? ' or ' : ' and ')].filter(Boolean).join(' ');
  return [create(true, flagPrefix + pattern, text ?? label)];
}

/** Whether the agent loads one of `skills`. */
export function createSkillLoadAssertion(skills: string[], isExpected: boolean, text?: string): ParsedAssertion {
  return {
    type: 'loads',
    skills,
    isExpected,
    text: text ?? `${isExpected ? 'Loads' : 'Does not load'} ${skills[0] ?? 'the skill'}`,
  };
}

/** Other agents' names for Claude Code's tools. */
const TOOL_ALIASES: Record<string, string> = {
  bash: 'Bash',
  shell: 'Bash',
  powershell: 'Bash',
  view: 'Read',
  read_file: 'Read',
  create: 'Write',
  create_file: 'Write',
  write_file: 'Write',
  edit: 'Edit',
  edit_file: 'Edit',
  grep: 'Grep',
  rg: 'Grep',
  task: 'Agent',
  web_fetch: 'WebFetch',
  web_search: 'WebSearch',
};

/** Returns the name under which calls of another agent's `tool` are recorded. */
export const resolveToolAlias = (tool: string) => (Object.hasOwn(TOOL_ALIASES, tool) && TOOL_ALIASES[tool]) || tool;

export function createToolAssertion(
  tool: string,
  isExpected: boolean,
  input?: string,
  inputLabel = input,
): ParsedAssertion {
  const text = [isExpected ? 'Uses' : 'Does not use', tool, inputLabel].filter(Boolean).join(' ');
  return createTypedAssertion(
    { type: 'tool_used', value: resolveToolAlias(tool), input, max: isExpected ? undefined : 0 },
    text,
  );
}

export const createLimitAssertion = (type: LimitType, max: number, text?: string) =>
  createTypedAssertion({ type, max }, text ?? `Uses at most ${max} ${LIMITS[type].unit}`);

/** The number in `node`, which may be in quotes. Throws an EvalParseError unless it is finite and not negative. */
export function readLimit(node: DocumentNode): number {
  const isNumeric = ['number', 'string'].includes(typeof node.value) && /^\d+(\.\d+)?$/.test(String(node.value));
  if (isNumeric) return Number(node.value);
  const actual = node.present ? `is ${JSON.stringify(node.value)}` : 'is missing';
  throw node.createError(`The limit "${node.key}" ${actual}. Set it to a number that is not negative, with no unit.`);
}
