import { expect } from 'vitest';
import { createCatalog } from './catalog.ts';
import { createSkillFiles } from './repository.ts';

export const RUBRIC = { type: 'llm-rubric', value: 'Greets' };

/** Each builder returns the files of one valid case, relative to the skill's `evals` directory. */
export const buildPromptfoo = (config = {}, testCase = {}) => ({
  'promptfooconfig.yaml': {
    prompts: ['Greet {{who}}'],
    providers: ['echo'],
    tests: [{ vars: { who: 'Ada' }, assert: [RUBRIC], ...testCase }],
    ...config,
  },
});
export const buildPluginEval = (overrides = {}) => ({
  'one/case.yaml': { execution: { prompt: 'Hi' }, graders: [{ type: 'llm', criteria: 'Greets' }], ...overrides },
});
export const buildWaza = (suite = {}, task = {}) => ({
  'eval.yaml': {
    skill: 'greeter',
    tasks: [{ id: 'one', inputs: { prompt: 'Hi' }, expected: { output_contains: ['hello'] }, ...task }],
    ...suite,
  },
});
export const buildVally = (suite = {}, stimulus = {}) => ({
  'eval.yaml': { stimuli: [{ name: 'one', prompt: 'Hi', rubric: ['Greets'], ...stimulus }], ...suite },
});
export const buildSkillgrade = (suite = {}, task = {}) => ({
  'eval.yaml': {
    tasks: [{ name: 'one', instruction: 'Hi', graders: [{ type: 'llm_rubric', rubric: 'Greets' }], ...task }],
    ...suite,
  },
});
export const buildDotnet = (scenario = {}) => ({
  'eval.yaml': { scenarios: [{ name: 'one', prompt: 'Hi', rubric: ['Greets'], ...scenario }] },
});
export const buildPromptsJsonl = (line = {}) => ({
  'prompts.jsonl': JSON.stringify({ id: 'one', input: 'Hi', metadata: { cwd: 'tests' }, ...line }),
});

export const buildSkillFiles = (name, evalFiles) => ({
  ...createSkillFiles(name),
  ...Object.fromEntries(Object.entries(evalFiles).map(([path, content]) => [`skills/${name}/evals/${path}`, content])),
});

export async function readCases(evalFiles) {
  const { cases, findings } = await createCatalog(buildSkillFiles('greeter', evalFiles));
  expect(findings).toEqual([]);
  return cases;
}
