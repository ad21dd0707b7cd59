import { posix } from 'node:path';
import type { LimitType } from '../../assertions/assertion.ts';
import { escapeRegExp } from '../../assertions/pattern.ts';
import { openDocument, readText } from '../parser/document.ts';
import { createMappingSchema, textListSchema, textSchema, unknownSchema } from '../parser/mapping-schema.ts';
import { type DocumentNode, isMapping } from '../parser/node.ts';
import {
  createJudgedAssertion,
  createLimitAssertion,
  createSearchAssertion,
  createSkillLoadAssertion,
  createToolAssertion,
  createTypedAssertion,
  createUnsupportedAssertion,
  readLimit,
  type TextSearch,
} from './assertion-builders.ts';
import {
  type EvalFormat,
  findIncludedFiles,
  type ParseContext,
  type ParsedAssertion,
  type ParsedCase,
  type ParsedInput,
  readInputs,
} from './format.ts';
import {
  describeUnsupportedKeys,
  findUnsupportedKeys,
  rejectGraderKeys,
  type SupportedKeys,
} from './supported-keys.ts';
import { readWazaEnvironment } from './waza-mocks.ts';

const MOCK_KEYS = ['mcp_mocks', 'command_mocks'];
const SUITE_KEYS: SupportedKeys = {
  supported: ['skill', 'tasks', 'graders', 'config', ...MOCK_KEYS],
  // `inputs` are variables for the rows of `tasks_from`, which is not supported.
  ignored: ['name', 'description', 'version', 'schemaVersion', 'metrics', 'baseline', 'executor', 'model', 'inputs'],
};
const SUITE_CONFIG_KEYS: SupportedKeys = {
  supported: ['required_skills', 'inject_skill_body'],
  ignored: [
    'trials_per_task',
    'timeout_seconds',
    'first_event_timeout_seconds',
    'parallel',
    'workers',
    'max_workers',
    'fail_fast',
    'max_attempts',
    'group_by',
    'executor',
    'model',
    'judge_model',
    'reasoning_effort',
    'judge_reasoning_effort',
    'skill_directories',
    'verbose',
  ],
};
const INPUT_KEYS: SupportedKeys = {
  supported: ['prompt', 'prompt_file', 'follow_up_prompts', 'files', 'context', 'responder', 'environment'],
};
const TASK_KEYS: SupportedKeys = {
  supported: ['id', 'name', 'enabled', 'context_dir', 'inputs', 'expected', 'graders', 'validators', ...MOCK_KEYS],
  ignored: ['description', 'tags', 'golden', 'timeout_seconds', 'first_event_timeout_seconds'],
};
const GRADER_KEYS: SupportedKeys = {
  supported: ['type', 'config'],
  ignored: ['name', 'description', 'weight', 'model'],
};
const CONTENT_PATTERN_KEYS: SupportedKeys = { supported: ['path', 'must_match', 'must_not_match'] };

type AssertionReader = (node: DocumentNode) => ParsedAssertion[];
const createSearchReader =
  (search: Omit<TextSearch, 'values'>): AssertionReader =>
  (node) =>
    createSearchAssertion(node, { values: node.texts, ...search });
const createListReader =
  (create: (value: string) => ParsedAssertion): AssertionReader =>
  (node) =>
    node.texts.map(create);
const [readContains, readNotContains] = [
  createSearchReader({ flags: 'i' }),
  createSearchReader({ flags: 'i', not: true, any: true }),
];
const [readMatches, readNotMatches] = [
  createSearchReader({ regex: true }),
  createSearchReader({ regex: true, not: true }),
];

/** In waza, a limit of 0 means no limit. The written limit is divided by `divisor` to convert its unit. */
const createLimitReader =
  (type: LimitType, divisor = 1): AssertionReader =>
  (node) =>
    node.items.map(readLimit).flatMap((max) => (max === 0 ? [] : createLimitAssertion(type, max / divisor)));

const BEHAVIOR_READERS = {
  max_tool_calls: createLimitReader('max_tool_calls'),
  max_tokens: createLimitReader('max_tokens'),
  max_duration_ms: createLimitReader('max_seconds', 1000),
  max_response_time_ms: createLimitReader('max_seconds', 1000),
  required_tools: createListReader((tool) => createToolAssertion(tool, true)),
  forbidden_tools: createListReader((tool) => createToolAssertion(tool, false)),
};

/** For each type of grader, what each key of its config checks. */
const GRADERS: Record<string, Record<string, AssertionReader>> = {
  text: {
    contains: readContains,
    not_contains: readNotContains,
    contains_cs: createSearchReader({}),
    not_contains_cs: createSearchReader({ not: true, any: true }),
    regex_match: readMatches,
    regex_not_match: readNotMatches,
  },
  regex: { must_match: readMatches, must_not_match: readNotMatches },
  keyword: { must_contain: readContains, must_not_contain: readNotContains },
  prompt: { prompt: createListReader(createJudgedAssertion) },
  behavior: BEHAVIOR_READERS,
  skill_invocation: {
    required_skills: createListReader((skill) => createSkillLoadAssertion([skill], true)),
    forbidden_skills: createListReader((skill) => createSkillLoadAssertion([skill], false)),
  },
  file: {
    must_exist: createListReader((path) => createTypedAssertion({ type: 'file_exists', path })),
    must_not_exist: createListReader((path) => createTypedAssertion({ type: 'file_not_exists', path })),
    content_patterns: (list) =>
      list.items.flatMap((node) => {
        const unsupportedKeys = findUnsupportedKeys(node, CONTENT_PATTERN_KEYS);
        if (unsupportedKeys.length > 0) return rejectGraderKeys('file', unsupportedKeys);
        const search = { regex: true, path: node.get('path').texts[0] };
        return [
          ...createSearchReader(search)(node.get('must_match')),
          ...createSearchReader({ ...search, not: true })(node.get('must_not_match')),
        ];
      }),
  },
};
const EXPECTED = {
  output_contains: readContains,
  output_not_contains: readNotContains,
  output_contains_any: createSearchReader({ flags: 'i', any: true }),
};

const applyReaders = (readers: Record<string, AssertionReader>, config: DocumentNode) =>
  Object.entries(readers).flatMap(([key, read]) => read(config.get(key)));

/** The keys of a grader's `config` that are no checks themselves. */
const GRADER_OPTIONS: Record<string, string[]> = {
  prompt: ['model', 'reasoning_effort', 'continue_session', 'mode'],
  skill_invocation: ['mode', 'allow_extra'],
};

/** The assertion that the agent loads no skill other than `skills`. */
function forbidOtherSkills(skills: string[]): ParsedAssertion {
  const input = `"skill":\\s*"(?!([^"]*:)?(${skills.map(escapeRegExp).join('|')})")`;
  return createTypedAssertion({ type: 'tool_used', value: 'Skill', input, max: 0 }, 'Loads no other skill');
}

function readGrader(node: DocumentNode): ParsedAssertion[] {
  const [type = 'unnamed'] = node.get('type').texts;
  const readers = Object.hasOwn(GRADERS, type) && GRADERS[type];
  if (!readers) return [createUnsupportedAssertion(type)];
  const config = node.get('config');
  const mode = config.get('mode').value;
  const unsupportedKeys = [
    ...findUnsupportedKeys(node, GRADER_KEYS),
    ...findUnsupportedKeys(config, { supported: Object.keys(readers), ignored: GRADER_OPTIONS[type] }),
    ...(mode === 'pairwise' ? ['mode: pairwise'] : []),
  ];
  if (unsupportedKeys.length > 0) return rejectGraderKeys(type, unsupportedKeys);
  const graders = applyReaders(readers, config);
  if (mode === 'exact_match' || config.get('allow_extra').value === false)
    graders.push(forbidOtherSkills(config.get('required_skills').texts));
  return graders.length > 0 || type === 'behavior' ? graders : [createUnsupportedAssertion(type)];
}

function findUnsupportedTaskKeys(task: DocumentNode, suite: DocumentNode): string[] {
  const inputs = task.get('inputs');
  const expected = task.get('expected');
  // A task without `inputs` has those keys at its top level.
  const taskKeys = inputs.present
    ? TASK_KEYS
    : { ...TASK_KEYS, supported: [...TASK_KEYS.supported, ...INPUT_KEYS.supported] };
  return [
    ...findUnsupportedKeys(suite, SUITE_KEYS),
    ...findUnsupportedKeys(suite.get('config'), SUITE_CONFIG_KEYS),
    ...findUnsupportedKeys(task, taskKeys),
    ...findUnsupportedKeys(inputs, INPUT_KEYS),
    ...findUnsupportedKeys(expected, {
      supported: [...Object.keys(EXPECTED), 'behavior', 'should_trigger', 'outcomes'],
    }),
    ...findUnsupportedKeys(expected.get('behavior'), { supported: Object.keys(BEHAVIOR_READERS) }),
    ...(expected.get('outcomes').items.every((outcome) => outcome.get('type').value === 'task_completed')
      ? []
      : ['outcomes']),
  ];
}

/** The directory of a task's input files: its `context_dir`, or the suite's `fixtures`. */
function resolveFixtureDirectory(task: DocumentNode, suite: DocumentNode, { tree }: ParseContext): string {
  const [contextDirectory] = task.get('context_dir').texts;
  const besideSuite = posix.join(suite.file, '..', contextDirectory ?? 'fixtures');
  // waza resolves `context_dir` against its working directory, usually the suite's directory or the repository root.
  return contextDirectory && !tree.isDirectory(besideSuite.replace(/\/$/, '')) ? contextDirectory : besideSuite;
}

/** `context.fixture` is copied into the workspace. The rest of `context` is metadata that the agent does not get. */
function readContextFixture(inputs: DocumentNode, suite: DocumentNode, { tree }: ParseContext): ParsedInput[] {
  const node = inputs.get('context').get('fixture');
  return node.texts.map((path) => {
    const source = posix.join(suite.file, '..', path).replace(/\/$/, '');
    const from = posix.relative(posix.dirname(node.file), source);
    return { at: node, from, to: tree.isDirectory(source) ? '.' : posix.basename(source) };
  });
}

function readPrompt(inputs: DocumentNode, reading: ParseContext): string {
  const promptFile = inputs.get('prompt_file');
  const [file] = promptFile.texts.flatMap((path) => findIncludedFiles(promptFile, path, reading));
  return file ? readText(reading.tree, file) : inputs.read(promptSchema).prompt;
}

const taskSchema = createMappingSchema(
  {
    id: textSchema.optional(),
    name: textSchema.optional(),
    inputs: unknownSchema,
    prompt: unknownSchema,
    expected: unknownSchema,
    graders: unknownSchema,
  },
  { graders: ['validators'] },
);
const promptSchema = createMappingSchema({ prompt: textSchema });
const inputsSchema = createMappingSchema({ follow_up_prompts: textListSchema.default([]), files: unknownSchema });

function readTask(node: DocumentNode, suite: DocumentNode, reading: ParseContext): ParsedCase {
  const task = node.read(taskSchema);
  const inputsNode = task.at('inputs')[0] ?? node;
  const inputs = inputsNode.read(inputsSchema);
  const expected = node.get('expected');
  const shouldTrigger = expected.get('should_trigger').value;
  const agentLoadsSkill =
    suite.get('config').get('inject_skill_body').value === false ||
    /^should (not )?(activate|trigger)/i.test(expected.texts[0] ?? '');
  const { assertions, unsupportedKeys, ...environment } = readWazaEnvironment(node, inputsNode, suite, reading);
  return {
    ...environment,
    at: node,
    id: task.id ?? task.name ?? posix.parse(node.file).name,
    name: task.name,
    skills: suite.get('skill').texts,
    requiredSkills: suite.get('config').get('required_skills').texts,
    turns: [readPrompt(inputsNode, reading), ...inputs.follow_up_prompts],
    inputs: [...readContextFixture(inputsNode, suite, reading), ...readInputs(inputs.at('files')[0])],
    inputDirectory: posix.relative(posix.dirname(node.file), resolveFixtureDirectory(node, suite, reading)),
    graders: [
      ...[...task.at('graders'), suite.get('graders')].flatMap((list) => list.items).flatMap(readGrader),
      ...applyReaders(EXPECTED, expected),
      ...applyReaders(BEHAVIOR_READERS, expected.get('behavior')),
      ...assertions,
    ],
    expected: expected.texts[0],
    shouldTrigger: typeof shouldTrigger === 'boolean' ? shouldTrigger : undefined,
    load: agentLoadsSkill ? 'auto' : undefined,
    skipped:
      node.get('enabled').value === false
        ? 'It sets "enabled" to false.'
        : describeUnsupportedKeys([...findUnsupportedTaskKeys(node, suite), ...unsupportedKeys]),
  };
}

/** microsoft/waza: `tasks` are globs of task files, or stand in the file itself. */
export const waza: EvalFormat = {
  matches: (root) =>
    root.get('skill').present &&
    root
      .get('tasks')
      .items.some((task) => !isMapping(task.value) || task.get('inputs', 'validators', 'graders').present),
  read: (root, reading) =>
    root.get('tasks').getItems((task) => {
      if (isMapping(task.value)) return readTask(task, root, reading);
      return findIncludedFiles(task, String(task.value), reading).map((file) =>
        readTask(openDocument(reading.tree, file), root, reading),
      );
    }),
};
