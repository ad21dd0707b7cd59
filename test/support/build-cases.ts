import { dirname } from 'node:path';
import { startModel } from './model.ts';
import { createProject } from './trials.ts';

const convertToInputs = (files = {}) =>
  Object.entries(files).map(([path, content]) => ({
    path,
    content: typeof content === 'string' ? content : JSON.stringify(content),
  }));

/**
 * Runs build cases in one CLI run. The agent executes its prompt, which writes the case's `writes`.
 * `trials` has each case's only trial, by id.
 */
export async function runBuildCases(cases, flags = []) {
  const evals = Object.entries(cases).map(([id, { test, files, testFiles, writes }]) => ({
    id,
    prompt: [
      'true',
      ...convertToInputs(writes).map(
        ({ path, content }) =>
          `mkdir -p ${dirname(path)}; echo ${btoa(content)} | base64 -d > ${path}; chmod +x ${path}`,
      ),
    ].join('\n'),
    test,
    files: convertToInputs(files),
    test_files: convertToInputs(testFiles),
  }));
  const api = await startModel();
  const repository = createProject(evals, { env: api.env });
  const run = await repository.run('--trials', '1', '--baseline', 'none', '--agent-command', 'sh', ...flags);
  const trials = Object.fromEntries(run.result.cases.map(({ id, arms }) => [id, arms[0]?.trials[0]]));
  return { ...run, dir: repository.dir, trials };
}

/** Maps each case id to 'passed', or to the reason for its failure. */
export const getOutcomes = (trials) =>
  Object.fromEntries(
    Object.entries(trials).map(([id, trial]) => [id, trial.passed ? 'passed' : (trial.reason ?? trial.fault.cause)]),
  );
