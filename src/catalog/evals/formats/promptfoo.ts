import { posix } from 'node:path';
import { openDocument } from '../parser/document.ts';
import { createMappingSchema, textSchema, unknownSchema } from '../parser/mapping-schema.ts';
import { type DocumentNode, isMapping } from '../parser/node.ts';
import { type EvalFormat, findIncludedFiles, type ParseContext, type ParsedCase } from './format.ts';
import { readPromptfooAssertion } from './promptfoo-assertions.ts';
import { buildRequests, readTemplates, type Template, type Variables } from './promptfoo-prompts.ts';
import { describeUnsupportedKeys, findUnsupportedKeys, type SupportedKeys } from './supported-keys.ts';

const MAX_VARIABLE_COMBINATIONS = 100;

const CONFIG_KEYS: SupportedKeys = {
  supported: ['prompts', 'providers', 'tests', 'scenarios', 'defaultTest', 'assertionTemplates', 'definitions'],
  ignored: [
    ...['description', 'tags', 'metadata', 'derivedMetrics', 'outputPath', 'sharing', 'writeLatestResults'],
    ...['tracing', 'evaluateOptions', 'commandLineOptions'],
  ],
};
const PROVIDER_KEYS: SupportedKeys = { supported: ['config'], ignored: ['id', 'label', 'delay'] };
/** skillgate's agent replaces the provider, with its model, credentials, permissions and way to find skills. */
const PROVIDER_CONFIG_KEYS: SupportedKeys = {
  supported: [],
  ignored: [
    ...['model', 'temperature', 'top_p', 'top_k', 'seed', 'max_tokens', 'max_completion_tokens', 'max_output_tokens'],
    ...['thinking', 'showThinking', 'reasoning', 'reasoning_effort', 'model_reasoning_effort', 'effort', 'stream'],
    ...['apiKey', 'apiKeyEnvar', 'apiKeyRequired', 'apiBaseUrl', 'apiHost', 'apiVersion', 'region', 'headers'],
    ...['max_turns', 'max_budget_usd', 'timeout', 'timeoutMs', 'maxRetries', 'enable_streaming', 'deep_tracing'],
    ...['setting_sources', 'skills', 'plugins', 'permission_mode', 'append_allowed_tools', 'allow_all_tools'],
    ...['allow_dangerously_skip_permissions', 'sandbox_mode', 'approval_policy', 'skip_git_repo_check'],
  ],
};
const SCENARIO_KEYS: SupportedKeys = { supported: ['config', 'tests'], ignored: ['description'] };
const TEST_KEYS: SupportedKeys = {
  supported: ['description', 'vars', 'assert', 'options', 'metadata', 'provider'],
  ignored: ['threshold', 'providers'],
};
const OPTION_KEYS: SupportedKeys = {
  supported: ['prefix', 'suffix', 'disableDefaultAsserts', 'disableVarExpansion'],
  ignored: ['provider', 'repeat', 'runSerially', 'disableConversationVar'],
};

const testSchema = createMappingSchema(
  { description: textSchema.optional(), vars: unknownSchema, assert: unknownSchema },
  {},
  ['asserts'],
);

/** What a test inherits from its config file and its scenario. */
interface Scope {
  root: DocumentNode;
  reading: ParseContext;
  templates: Template[];
  defaultTests: DocumentNode[];
  scenarioConfig?: DocumentNode;
  unsupportedKeys: string[];
}

/** A string that refers to a script, a spreadsheet, a URL or a templated path. */
const isUnreadableReference = ({ value }: DocumentNode) =>
  typeof value === 'string' && !/^(?!.*\{\{|https?:).*\.(ya?ml|jsonl?)$/.test(value);

/** The items of `list`, with each reference to a YAML or JSON file replaced by the items of that file. */
function resolveItems(list: DocumentNode, reading: ParseContext): DocumentNode[] {
  return list.items.flatMap((item) =>
    typeof item.value !== 'string' || isUnreadableReference(item)
      ? item
      : findIncludedFiles(item, item.value.replace('file://', ''), reading).flatMap(
          (file) => openDocument(reading.tree, file).items,
        ),
  );
}

function findUnsupportedProviderKeys(provider: DocumentNode, { tree }: ParseContext): string[] {
  const config = provider.get('config');
  const directory = posix.join(provider.file, '..', config.get('working_dir').texts[0] ?? '').replace(/\/$/, '');
  // A working directory that only installs skills gives the agent no input.
  const hasOnlySkills = () =>
    tree.isDirectory(directory) &&
    tree.listFilesUnder(directory).every((file) => /^\.\w+\/skills\//.test(posix.relative(directory, file)));
  return [
    ...findUnsupportedKeys(provider, PROVIDER_KEYS),
    ...findUnsupportedKeys(config, PROVIDER_CONFIG_KEYS).filter((key) => key !== 'working_dir' || !hasOnlySkills()),
  ];
}

function readScope(root: DocumentNode, reading: ParseContext): Scope {
  const defaultTests = resolveItems(root.get('defaultTest'), reading);
  // A provider may be the name of a model or a script, so only a YAML or JSON path is resolved.
  const providers = resolveItems(root.get('providers'), reading);
  return {
    root,
    reading,
    templates: readTemplates(root, reading),
    defaultTests,
    unsupportedKeys: [
      ...findUnsupportedKeys(root, CONFIG_KEYS),
      ...providers.flatMap((provider) => findUnsupportedProviderKeys(provider, reading)),
      ...(defaultTests.every(({ value }) => isMapping(value)) ? [] : ['defaultTest']),
    ],
  };
}

/** promptfoo runs a test once for each combination of the variables that are lists of strings. */
function expandVariables(values: Record<string, unknown>, expandsLists: boolean): Variables[] {
  let combinations: Variables[] = [{}];
  for (const [name, value] of Object.entries(values)) {
    if (value === null) continue;
    const choices: unknown[] = expandsLists && Array.isArray(value) && typeof value[0] === 'string' ? value : [value];
    const texts = choices.map((choice) => (typeof choice === 'string' ? choice : JSON.stringify(choice)));
    combinations = combinations
      .flatMap((combination) => texts.map((choice) => ({ ...combination, [name]: choice })))
      .slice(0, MAX_VARIABLE_COMBINATIONS + 1);
  }
  return combinations;
}

function createSkippedCase(node: DocumentNode, id: string, skipped: string): ParsedCase {
  return { at: node, id, skills: [], turns: [''], skipped };
}

function readTest(node: DocumentNode, index: number, scope: Scope): ParsedCase[] {
  if (typeof node.value === 'string')
    return [createSkippedCase(node, node.value, 'Its tests come from a script or a spreadsheet. Write them in YAML.')];
  const { root, reading, templates, defaultTests } = scope;
  const id = node.read(testSchema).description ?? `${posix.parse(node.file).name}-${index + 1}`;
  const ownLayers = scope.scenarioConfig ? [scope.scenarioConfig, node] : [node];
  const layers = [...defaultTests, ...ownLayers];
  const getOption = (key: string) =>
    layers.map((layer) => layer.get('options').get(key).value).findLast((value) => value !== undefined);
  const variableMaps = layers.flatMap((layer) => resolveItems(layer.get('vars'), reading).map(({ value }) => value));
  const combinations = expandVariables(
    Object.assign({}, ...variableMaps.filter(isMapping)),
    getOption('disableVarExpansion') !== true,
  );
  if (combinations.length > MAX_VARIABLE_COMBINATIONS) {
    const reason = `Its "vars" have more than ${MAX_VARIABLE_COMBINATIONS} combinations. Split the test.`;
    return [createSkippedCase(node, id, reason)];
  }
  const assertions = [...ownLayers, ...(getOption('disableDefaultAsserts') === true ? [] : defaultTests)].flatMap(
    (layer) => layer.get('assert').items,
  );
  const assertionSource = JSON.stringify(assertions.map(({ value }) => value));
  const skipped = layers.some((layer) => layer.get('provider').present)
    ? 'It has a provider of its own, which takes the place of the agent.'
    : describeUnsupportedKeys([
        ...scope.unsupportedKeys,
        ...layers.flatMap((layer) => findUnsupportedKeys(layer, TEST_KEYS)),
        ...layers.flatMap((layer) => findUnsupportedKeys(layer.get('options'), OPTION_KEYS)),
        ...(variableMaps.every(isMapping) ? [] : ['vars']),
      ]);
  return combinations
    .flatMap((variables) =>
      buildRequests(templates, variables, assertionSource).map((request) => ({ variables, request })),
    )
    .map(({ variables, request }, variantIndex) => ({
      at: node,
      id: variantIndex === 0 ? id : `${id} (${variantIndex + 1})`,
      skills: [
        ...layers.toReversed().flatMap((layer) => layer.get('metadata').get('skill').texts),
        ...[...Object.values(variables), ...root.get('prompts').texts].filter((value) => /^\S*SKILL\.md$/.test(value)),
        variables.skill ?? variables.skill_name ?? [],
      ].flat(),
      turns: [`${getOption('prefix') ?? ''}${request.prompt}${getOption('suffix') ?? ''}`],
      graders: assertions.flatMap((item) => readPromptfooAssertion(item, root, variables)),
      skipped: skipped ?? request.skipped,
    }));
}

/** `item` is one entry of a `tests` list: a test, or a reference to files of tests. */
function readTests(item: DocumentNode, index: number, scope: Scope): ParsedCase[] {
  if (typeof item.value !== 'string') return readTest(item, index, scope);
  return resolveItems(item, scope.reading).flatMap((node, indexInFile) => readTest(node, indexInFile, scope));
}

/** A scenario runs each of its `tests` with each item of its `config`. */
function readScenario(scenario: DocumentNode, scope: Scope): ParsedCase[] {
  const configs = resolveItems(scenario.get('config'), scope.reading);
  if (configs.length === 0 || !configs.every(({ value }) => isMapping(value)))
    return [createSkippedCase(scenario, 'scenarios', 'Its "scenarios" entry has no "config" in YAML or JSON.')];
  const unsupportedKeys = [...scope.unsupportedKeys, ...findUnsupportedKeys(scenario, SCENARIO_KEYS)];
  return configs.flatMap((scenarioConfig, configIndex) =>
    scenario
      .get('tests')
      .items.flatMap((item, index) => readTests(item, index, { ...scope, scenarioConfig, unsupportedKeys }))
      .map((parsedCase) => ({ ...parsedCase, id: `${parsedCase.id} (config ${configIndex + 1})` })),
  );
}

const getTestList = (root: DocumentNode) => (Array.isArray(root.value) ? root : root.get('tests'));

/** promptfoo: a config with `tests` or `scenarios`, or a bare list of tests. */
export const promptfoo: EvalFormat = {
  matches: (root) =>
    getTestList(root).items.some((item) => item.get('vars').present) ||
    (root.get('providers').present &&
      (root.get('tests').present || root.get('scenarios').items.some((item) => item.get('tests').present))),
  read(root, reading) {
    const scope = readScope(root, reading);
    return [
      ...getTestList(root).getItems((item, index) => readTests(item, index, scope)),
      ...root
        .get('scenarios')
        .getItems((item) => resolveItems(item, reading).flatMap((scenario) => readScenario(scenario, scope))),
    ];
  },
};
