import * as z from 'zod';
import { escapeRegExp } from '../../assertions/pattern.ts';
import { createMappingSchema, flagSchema, textSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import {
  createJudgedAssertion,
  createLimitAssertion,
  createSearchAssertion,
  createSkillLoadAssertion,
  createToolAssertion,
  createTypedAssertion,
  createUnsupportedAssertion,
  readLimit,
  resolveToolAlias,
  validatePattern,
} from './assertion-builders.ts';
import { createCommandAssertion } from './command-assertion.ts';
import type { ParsedAssertion } from './format.ts';
import { quoteShellArgument } from './shell-quote.ts';
import { findUnsupportedKeys, rejectGraderKeys, type SupportedKeys } from './supported-keys.ts';

const JUDGE_SETTINGS = [
  'model',
  'models',
  'provider',
  'reasoning_effort',
  'scoring',
  'threshold',
  'overall_threshold',
  'aggregation',
  'evidence',
  'output_delivery',
];
const GRADER_KEYS: SupportedKeys = { supported: ['type', 'config'], ignored: ['name', 'description', 'weight'] };
const TOOL_CALL_KEYS: SupportedKeys = { supported: ['name', 'command', 'pattern', 'path'] };
const MILLISECONDS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

const configSchema = createMappingSchema(
  {
    value: textSchema.optional(),
    path: textSchema.optional(),
    case_sensitive: flagSchema.optional(),
    negate: flagSchema.default(false),
    expected_exit_code: z.coerce.number().int().min(0).optional(),
  },
  { value: ['substring', 'pattern', 'command', 'prompt'] },
);
const readConfig = (config: DocumentNode) =>
  config.present ? config.read(configSchema) : configSchema.schema.parse({});

/** One type of grader: the keys of its `config`, and their conversion, which is undefined if an operand is missing. */
interface Grader extends SupportedKeys {
  read(config: DocumentNode, hasRubric: boolean): ParsedAssertion[] | undefined;
}

function defineSearchGrader({ searchesFile = false, regex = false, negated = false }): Grader {
  return {
    supported: ['substring', 'value', 'pattern', 'case_sensitive', 'negate', ...(searchesFile ? ['path'] : [])],
    read(config) {
      const { value, path, case_sensitive = searchesFile, negate } = readConfig(config);
      const flags = regex || case_sensitive ? '' : 'i';
      return value
        ? createSearchAssertion(config, { values: [value], regex, not: negated !== negate, flags, path })
        : undefined;
    },
  };
}

function defineExistenceGrader({ negated = false }): Grader {
  return {
    supported: ['path', 'negate'],
    read(config) {
      const { path, negate } = readConfig(config);
      return path
        ? [createTypedAssertion({ type: negated === negate ? 'file_exists' : 'file_not_exists', path })]
        : undefined;
    },
  };
}

function defineListGrader(readItem: (item: DocumentNode, isExpected: boolean) => ParsedAssertion[]): Grader {
  const supported = ['required', 'disallowed'];
  return {
    supported,
    read: (config) =>
      supported.flatMap((key) => config.get(key).items.flatMap((item) => readItem(item, key === 'required'))),
  };
}

const defineLimitGrader = (readMax: (max: DocumentNode) => ParsedAssertion): Grader => ({
  supported: ['max'],
  read: (config) => (config.get('max').present ? [readMax(config.get('max'))] : undefined),
});

/** Converts a duration such as `90s` or `2m` to seconds. */
function readSeconds(duration: DocumentNode): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d*)?)\s*(ms|[smhd])$/.exec(String(duration.value).trim()) ?? [];
  const milliseconds = MILLISECONDS_PER_UNIT[unit];
  if (!milliseconds)
    throw duration.createError(`"${duration.key}" is not a duration. Write it with a unit, as in 90s or 2m.`);
  return (Number(amount) * milliseconds) / 1000;
}

/** Returns the tool that the pattern `name` matches. Its alternatives, as in `^(bash|powershell)$`, must be one tool. */
function parseToolPattern(name: string): string | undefined {
  const alternatives = /^\^?(?:\((?:\?:)?)?([\w|-]+)\)?\$?$/.exec(name)?.[1]?.split('|') ?? [];
  return new Set(alternatives.map(resolveToolAlias)).size === 1 ? alternatives[0] : undefined;
}

/** Vally matches one argument of a call, and an assertion matches the JSON of all, so the anchors become its quotes. */
function convertArgumentPattern(argumentName: string, pattern: string): string {
  return pattern.replace(/^((?:\(\?[a-z]+\))*)\^/, `$1"\\w*${argumentName}s?":"`).replace(/(?<!\\)\$$/, '"[,}]');
}

function readCall(node: DocumentNode, isExpected: boolean): ParsedAssertion[] {
  const [name = ''] = (typeof node.value === 'string' ? node : node.get('name')).texts;
  const tool = parseToolPattern(name);
  // An assertion has one pattern for the input of a call.
  const [inputKey = '', ...extraKeys] = ['command', 'pattern', 'path'].filter((key) => node.get(key).present);
  const unsupportedKeys = [...findUnsupportedKeys(node, TOOL_CALL_KEYS), ...extraKeys];
  if (unsupportedKeys.length > 0) return rejectGraderKeys('tool-calls', unsupportedKeys);
  if (!tool) return [createUnsupportedAssertion('tool-calls', "matches another agent's tools")];
  const [input] = node.get(inputKey).texts;
  const inputPattern = input && convertArgumentPattern(inputKey, validatePattern(node, input));
  return [createToolAssertion(tool, isExpected, inputPattern, input)];
}

const COMMAND_GRADER: Grader = {
  supported: [
    ...['command', 'args', 'sub_path', 'expected_exit_code'],
    ...['stdout_contains', 'stdout_matches', 'stdout_not_matches'],
  ],
  ignored: ['timeout'],
  read(config) {
    const { value, expected_exit_code: exitCode } = readConfig(config);
    if (!value) return undefined;
    const [directory] = config.get('sub_path').texts;
    // With `args`, the command is a program and not a shell command.
    const args = config.get('args').items.map((argument) => String(argument.value));
    const command = args.length > 0 ? [value, ...args].map(quoteShellArgument).join(' ') : value;
    return [
      createCommandAssertion(config, {
        command: directory ? `cd ${quoteShellArgument(directory)} && (${command}\n)` : command,
        exitCode,
        stdoutPatterns: [
          ...config.get('stdout_contains').texts.map(escapeRegExp),
          ...config.get('stdout_matches').texts,
        ],
        forbiddenPatterns: config.get('stdout_not_matches').texts,
      }),
    ];
  },
};

const COMPLETION_GRADER: Grader = {
  supported: [],
  read: (config) => createSearchAssertion(config, { values: ['\\S'], regex: true, text: 'The agent replies' }),
};

/** Without a prompt of its own, it grades by the stimulus's rubric, which is read separately. */
const JUDGE_GRADER: Grader = {
  supported: ['prompt'],
  ignored: JUDGE_SETTINGS,
  read(config, hasRubric) {
    const { value } = readConfig(config);
    if (value) return [createJudgedAssertion(value)];
    return hasRubric ? [] : undefined;
  },
};

const GRADERS: Record<string, Grader> = {
  'output-contains': defineSearchGrader({}),
  'output-not-contains': defineSearchGrader({ negated: true }),
  'output-matches': defineSearchGrader({ regex: true }),
  'output-not-matches': defineSearchGrader({ regex: true, negated: true }),
  'file-contains': defineSearchGrader({ searchesFile: true }),
  'file-not-contains': defineSearchGrader({ searchesFile: true, negated: true }),
  'file-matches': defineSearchGrader({ searchesFile: true, regex: true }),
  'file-not-matches': defineSearchGrader({ searchesFile: true, regex: true, negated: true }),
  'file-exists': defineExistenceGrader({}),
  'file-not-exists': defineExistenceGrader({ negated: true }),
  'run-command': COMMAND_GRADER,
  'exit-success': COMPLETION_GRADER,
  completed: COMPLETION_GRADER,
  'skill-invocation': defineListGrader((item, isExpected) => [createSkillLoadAssertion(item.texts, isExpected)]),
  'tool-calls': defineListGrader(readCall),
  'tool-call-count': defineLimitGrader((max) => createLimitAssertion('max_tool_calls', readLimit(max))),
  'token-budget': defineLimitGrader((max) => createLimitAssertion('max_tokens', readLimit(max))),
  'wall-time': defineLimitGrader((max) => createLimitAssertion('max_seconds', readSeconds(max))),
  prompt: JUDGE_GRADER,
  panel: JUDGE_GRADER,
  pairwise: JUDGE_GRADER,
};

export function readVallyGrader(node: DocumentNode, hasRubric: boolean): ParsedAssertion[] {
  const [type = 'unnamed'] = node.get('type').texts;
  const grader = Object.hasOwn(GRADERS, type) && GRADERS[type];
  if (!grader) return [createUnsupportedAssertion(type)];
  const config = node.get('config');
  const unsupportedKeys = [...findUnsupportedKeys(node, GRADER_KEYS), ...findUnsupportedKeys(config, grader)];
  if (unsupportedKeys.length > 0) return rejectGraderKeys(type, unsupportedKeys);
  const reason =
    grader === JUDGE_GRADER ? 'has neither a "prompt" nor a "rubric" to grade by' : 'does not say what to check';
  return grader.read(config, hasRubric) ?? [createUnsupportedAssertion(type, reason)];
}
