import {
  createMappingSchema,
  flagSchema,
  textListSchema,
  textSchema,
  unknownSchema,
} from '../parser/mapping-schema.ts';
import { isMapping } from '../parser/node.ts';
import { createLimitAssertion, createToolAssertion, readLimit } from './assertion-builders.ts';
import { type EvalFormat, readInputs } from './format.ts';
import { readAssertion } from './parse-assertion.ts';
import { describeUnsupportedKeys, findUnsupportedKeys, type SupportedKeys } from './supported-keys.ts';

const SUITE_KEYS: SupportedKeys = {
  supported: ['scenarios', 'config', 'skill', 'skill_name'],
  ignored: ['name', 'description', 'version'],
};
const CONFIG_KEYS: SupportedKeys = { supported: [], ignored: ['max_parallel_scenarios', 'max_parallel_runs'] };
const SCENARIO_KEYS: SupportedKeys = {
  supported: [
    'name',
    'prompt',
    'setup',
    'assertions',
    'rubric',
    'expect_tools',
    'reject_tools',
    'expect_activation',
    'max_tokens',
  ],
  ignored: ['timeout', 'id', 'description', 'tags'],
};
const SETUP_KEYS: SupportedKeys = { supported: ['copy_test_files', 'files', 'commands'] };
const FILE_KEYS: SupportedKeys = { supported: ['path', 'source', 'content'] };
const ASSERTION_KEYS: SupportedKeys = {
  supported: ['type', 'path', 'value', 'pattern'],
  ignored: ['name', 'description'],
};

const scenarioSchema = createMappingSchema({
  name: textSchema,
  prompt: textSchema,
  setup: unknownSchema,
  assertions: unknownSchema,
  rubric: unknownSchema,
  expect_tools: textListSchema.default([]),
  reject_tools: textListSchema.default([]),
  expect_activation: flagSchema.default(true),
});

/** dotnet/skills: `scenarios`, each with typed assertions and a rubric. */
export const dotnetScenarios: EvalFormat = {
  matches: (root) =>
    /\.ya?ml$/.test(root.file) &&
    root
      .get('scenarios')
      .items.some(
        (scenarioNode) =>
          scenarioNode.get('name').present &&
          scenarioNode.get('prompt').present &&
          (scenarioNode.get('rubric', 'timeout', 'expect_activation').present ||
            isMapping(scenarioNode.get('setup').value)),
      ),
  read: (root) =>
    root.get('scenarios').getItems((node) => {
      const scenario = node.read(scenarioSchema);
      const setup = node.get('setup');
      const adjacentInputs = setup.get('copy_test_files').value === true ? [{ at: setup, from: '.', to: '.' }] : [];
      return {
        at: node,
        id: scenario.name,
        skills: [],
        turns: [scenario.prompt],
        inputs: [...adjacentInputs, ...readInputs(setup.get('files'))],
        setup: setup.get('commands').texts.join(' &&\n') || undefined,
        graders: [
          ...node.get('assertions').items.flatMap((item) => readAssertion(item, { replyInAnyCase: true })),
          ...node.get('rubric').items.flatMap((item) => readAssertion(item)),
          ...scenario.expect_tools.map((tool) => createToolAssertion(tool, true)),
          ...scenario.reject_tools.map((tool) => createToolAssertion(tool, false)),
          ...node.get('max_tokens').items.map((limit) => createLimitAssertion('max_tokens', readLimit(limit))),
        ],
        load: scenario.expect_activation ? undefined : ('auto' as const),
        skipped: describeUnsupportedKeys([
          ...findUnsupportedKeys(root, SUITE_KEYS),
          ...findUnsupportedKeys(root.get('config'), CONFIG_KEYS),
          ...findUnsupportedKeys(node, SCENARIO_KEYS),
          ...findUnsupportedKeys(setup, SETUP_KEYS),
          ...setup.get('files').items.flatMap((file) => findUnsupportedKeys(file, FILE_KEYS)),
          ...node.get('assertions').items.flatMap((item) => findUnsupportedKeys(item, ASSERTION_KEYS)),
        ]),
      };
    }),
};
