/** Calls of the tool named `value` (any tool, for `*`) whose input matches the pattern `input`. */
export interface ToolCalls {
  value: string;
  input?: string;
}

/** What an assertion checks. A `path` may be a glob, and the `value` of a `_matches` type is a pattern. */
export type Condition =
  | { type: 'judged' }
  | { type: 'output_contains' | 'output_not_contains' | 'output_matches' | 'output_not_matches'; value: string }
  | { type: 'file_exists' | 'file_not_exists'; path: string }
  | { type: 'file_contains' | 'file_not_contains' | 'file_matches' | 'file_not_matches'; path: string; value: string }
  /** With `outputPatterns`, the command's output must also match each expected pattern, and none of the others. */
  | { type: 'command_succeeds'; value: string; outputPatterns?: { pattern: string; isExpected: boolean }[] }
  | ({ type: 'tool_used'; min?: number; max?: number } & ToolCalls)
  | { type: 'tool_order'; before: ToolCalls; after: ToolCalls }
  /** Without `skills`, it is about the skill under test. With them, it is about any one of those siblings. */
  | { type: 'skill_loaded' | 'skill_not_loaded'; skills?: string[] }
  /** Counts the calls of the mocked program or tool `value`. With `unmatchedOnly`, only those that no mock answered. */
  | { type: 'mock_calls'; value: string; expectedCount: number; unmatchedOnly?: true }
  | { type: LimitType; max: number };

export type LimitType = 'max_tokens' | 'max_tool_calls' | 'max_seconds';

/** `text` is how reports word the assertion, and for a judged one what the judge reads. */
export type Assertion = { text: string } & Condition;

/** The properties of an agent that say what its trials record. */
export type Capability = 'reportsToolCalls' | 'reportsSkillLoads';

interface AssertionTraits {
  /** The part of a trial that the assertion examines. */
  target: 'judge' | 'output' | 'file' | 'fileContent' | 'command' | 'tool' | 'skill' | 'mock' | 'limit';
  /** The assertion passes when its operand is absent. */
  negated?: true;
  /** `value` is a regular expression. */
  isRegex?: true;
  /** One of several values is enough to pass. */
  matchesAny?: true;
  requiredCapability?: Capability;
  /** The names that other tools give the type. An eval file can name only the types that have this list. */
  aliases?: string[];
}

/** Readers convert these types to one of `Condition`. */
export type AssertionType = Condition['type'] | 'exit_success' | 'output_contains_any' | 'tool_not_used';

/** The one list of assertion types. */
export const ASSERTION_TRAITS: Record<AssertionType, AssertionTraits> = {
  judged: { target: 'judge' },
  exit_success: { target: 'output', aliases: [] },
  output_contains: {
    target: 'output',
    aliases: [
      'contains',
      'content',
      'content_contains',
      'text_contains',
      'contains_string',
      'icontains',
      'contains_phrase',
      'contains_text',
      'contains_all',
      'substring',
      'substring_all',
      'includes',
      'must_contain',
      'response_contains',
    ],
  },
  output_contains_any: { target: 'output', matchesAny: true, aliases: ['contains_any', 'substring_any'] },
  output_not_contains: {
    target: 'output',
    negated: true,
    aliases: [
      'not_contains',
      'content_not_contains',
      'not_icontains',
      'not_contains_phrase',
      'not_contains_any',
      'absent',
      'must_not',
      'absent_substring',
      'excludes',
      'does_not_contain',
      'must_not_contain',
      'response_not_contains',
    ],
  },
  output_matches: {
    target: 'output',
    isRegex: true,
    aliases: ['regex', 'content_regex', 'matches', 'regex_match', 'contains_pattern', 'matches_regex'],
  },
  output_not_matches: {
    target: 'output',
    negated: true,
    isRegex: true,
    aliases: ['absent_regex', 'not_regex', 'not_matches', 'regex_not_match', 'not_contains_pattern'],
  },
  file_exists: { target: 'file', aliases: [] },
  file_not_exists: { target: 'file', negated: true, aliases: ['file_absent'] },
  file_contains: { target: 'fileContent', aliases: [] },
  file_not_contains: { target: 'fileContent', negated: true, aliases: [] },
  file_matches: { target: 'fileContent', isRegex: true, aliases: ['file_regex'] },
  file_not_matches: { target: 'fileContent', negated: true, isRegex: true, aliases: [] },
  command_succeeds: { target: 'command', aliases: ['command', 'shell', 'run_command'] },
  tool_used: { target: 'tool', requiredCapability: 'reportsToolCalls', aliases: ['tool_called'] },
  tool_not_used: {
    target: 'tool',
    negated: true,
    requiredCapability: 'reportsToolCalls',
    aliases: ['tool_not_called'],
  },
  tool_order: { target: 'tool', requiredCapability: 'reportsToolCalls' },
  skill_loaded: { target: 'skill', requiredCapability: 'reportsSkillLoads' },
  skill_not_loaded: { target: 'skill', negated: true, requiredCapability: 'reportsSkillLoads' },
  mock_calls: { target: 'mock' },
  max_tokens: { target: 'limit', aliases: ['token_budget'] },
  max_tool_calls: { target: 'limit', requiredCapability: 'reportsToolCalls', aliases: [] },
  max_seconds: { target: 'limit', aliases: [] },
};

const ALL_TYPES = Object.keys(ASSERTION_TRAITS) as AssertionType[];

/** The types that an eval file can name. */
export const PUBLIC_TYPES = ALL_TYPES.filter((type) => ASSERTION_TRAITS[type].aliases);

export const isLimitType = (type: AssertionType): type is LimitType => ASSERTION_TRAITS[type].target === 'limit';

/** The type that searches the reply or a file, as `traits` describe. */
export function getSearchType(traits: { target: 'output' | 'fileContent'; negated: boolean; isRegex: boolean }) {
  return ALL_TYPES.findLast((type) => {
    const { target, negated = false, isRegex = false, matchesAny } = ASSERTION_TRAITS[type];
    return target === traits.target && negated === traits.negated && isRegex === traits.isRegex && !matchesAny;
  });
}
