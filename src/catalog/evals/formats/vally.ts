import {
  createMappingSchema,
  flagSchema,
  textListSchema,
  textSchema,
  unknownSchema,
} from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import {
  createLimitAssertion,
  createSkillLoadAssertion,
  createToolAssertion,
  readLimit,
} from './assertion-builders.ts';
import { type EvalFormat, type ParsedAssertion, readInputs } from './format.ts';
import { readAssertion } from './parse-assertion.ts';
import { describeUnsupportedKeys, findUnsupportedKeys, type SupportedKeys } from './supported-keys.ts';
import { readVallyGrader } from './vally-graders.ts';
import { readVallyEnvironment } from './vally-mocks.ts';

const ENVIRONMENT_NAMES = ['environment', 'agent_environment'];
const SUITE_KEYS: SupportedKeys = {
  supported: ['stimuli', 'tags', 'defaults', 'config', 'grading_environment', ...ENVIRONMENT_NAMES],
  ignored: ['name', 'description', 'version', 'type', 'scoring'],
};
const DEFAULTS_KEYS: SupportedKeys = {
  supported: [],
  ignored: [
    'runs',
    'timeout',
    'model',
    'reasoning_effort',
    'executor',
    'judge_model',
    'judge_reasoning_effort',
    'judge_provider',
  ],
};
const STIMULUS_KEYS: SupportedKeys = {
  supported: [
    'name',
    'prompt',
    'turns',
    'graders',
    'rubric',
    'constraints',
    'expect_activation',
    'simulation',
    'grading_environment',
    ...ENVIRONMENT_NAMES,
  ],
  ignored: [
    'description',
    'tags',
    'artifacts',
    'supported_executors',
    'golden_patch',
    'golden_trajectory',
    'golden_custom_metrics',
    'golden_command',
  ],
};
const CONSTRAINT_KEYS: SupportedKeys = {
  supported: ['expect_skills', 'reject_skills', 'expect_tools', 'reject_tools', 'max_tokens'],
  ignored: ['max_turns', 'max_duration'],
};
const ENVIRONMENT_KEYS: SupportedKeys = {
  supported: ['skills', 'files', 'commands', 'env', 'mcpServers'],
  ignored: ['commandTimeout'],
};
const GRADING_ENVIRONMENT_KEYS: SupportedKeys = { supported: ['files'] };
const FILE_KEYS: SupportedKeys = { supported: ['src', 'dest', 'path', 'content'] };

const stimulusSchema = createMappingSchema(
  {
    name: textSchema,
    turns: textListSchema,
    graders: unknownSchema,
    rubric: unknownSchema,
    expect_activation: flagSchema.default(true),
  },
  { turns: ['prompt'] },
);

/** A constraint is omitted if it repeats one of `graders`. */
function readConstraints(constraints: DocumentNode, graders: ParsedAssertion[]): ParsedAssertion[] {
  return [
    ...constraints.get('expect_skills').texts.map((skill) => createSkillLoadAssertion([skill], true)),
    ...constraints.get('reject_skills').texts.map((skill) => createSkillLoadAssertion([skill], false)),
    ...constraints.get('expect_tools').texts.map((tool) => createToolAssertion(tool, true)),
    ...constraints.get('reject_tools').texts.map((tool) => createToolAssertion(tool, false)),
    ...constraints.get('max_tokens').items.map((limit) => createLimitAssertion('max_tokens', readLimit(limit))),
  ].filter((constraint) => !graders.some((grader) => grader.text === constraint.text));
}

/** Vally: `stimuli`, each with graders and a rubric, in an environment that the file and the stimulus share. */
export const vally: EvalFormat = {
  matches: (root) => Array.isArray(root.get('stimuli').value),
  read: (root) =>
    root.get('stimuli').getItems((stimulusNode) => {
      const stimulus = stimulusNode.read(stimulusSchema);
      const environments = [root, stimulusNode].map((part) => part.get(...ENVIRONMENT_NAMES));
      const getEnvironmentNodes = (key: string) => environments.map((environment) => environment.get(key));
      const { unsupportedKeys: unsupportedMockKeys, ...trialEnvironment } = readVallyEnvironment(
        environments,
        stimulusNode.get('simulation'),
      );
      const gradingEnvironments = [root, stimulusNode].map((part) => part.get('grading_environment'));
      const gradingFileLists = gradingEnvironments.map((environment) => environment.get('files'));
      const unsupportedKeys = [
        ...unsupportedMockKeys,
        ...findUnsupportedKeys(root, SUITE_KEYS),
        ...findUnsupportedKeys(root.get('defaults', 'config'), DEFAULTS_KEYS),
        ...findUnsupportedKeys(stimulusNode, STIMULUS_KEYS),
        ...findUnsupportedKeys(stimulusNode.get('constraints'), CONSTRAINT_KEYS),
        ...environments.flatMap((environment) => findUnsupportedKeys(environment, ENVIRONMENT_KEYS)),
        ...gradingEnvironments.flatMap((environment) => findUnsupportedKeys(environment, GRADING_ENVIRONMENT_KEYS)),
        ...[...getEnvironmentNodes('files'), ...gradingFileLists]
          .flatMap((list) => list.items)
          .flatMap((file) =>
            findUnsupportedKeys(file, FILE_KEYS).filter(
              (key) => key !== 'dest_root' || file.get(key).value !== 'workdir',
            ),
          ),
      ];
      const [environmentName] = [...environments, ...gradingEnvironments].flatMap((environment) => environment.texts);
      const graders = stimulusNode
        .get('graders')
        .items.flatMap((item) => readVallyGrader(item, stimulusNode.get('rubric').items.length > 0));
      return {
        ...trialEnvironment,
        at: stimulusNode,
        id: stimulus.name,
        skills: [root.get('tags').get('skill'), ...getEnvironmentNodes('skills')].flatMap((node) => node.texts),
        optionalSkills: getEnvironmentNodes('skills').flatMap((node) => node.texts),
        turns: stimulus.turns,
        inputs: getEnvironmentNodes('files').flatMap(readInputs),
        gradingInputs: gradingFileLists.flatMap(readInputs),
        setup:
          getEnvironmentNodes('commands')
            .flatMap((node) => node.texts)
            .join(' &&\n') || undefined,
        graders: [
          ...graders,
          ...readConstraints(stimulusNode.get('constraints'), graders),
          ...stimulusNode.get('rubric').items.flatMap((item) => readAssertion(item)),
        ],
        load: stimulus.expect_activation ? undefined : ('auto' as const),
        skipped: environmentName
          ? `Its environment uses ${environmentName}, which only Vally can set up.`
          : describeUnsupportedKeys(unsupportedKeys),
      };
    }),
};
