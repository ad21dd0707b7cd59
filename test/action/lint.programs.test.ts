import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createCleanEnvironment, projectRoot } from '../support/cli.ts';

const CALLER_WORKFLOW = 'src/pipelines/init/workflow.yml';

test.for([
  ['actionlint'],
  ['actionlint', CALLER_WORKFLOW],
  [
    'zizmor',
    '--offline',
    '--strict-collection',
    '--config',
    '.github/zizmor.yml',
    '.github/workflows',
    'action.yml',
    CALLER_WORKFLOW,
  ],
])('%s finds nothing in the workflows', async ([program, ...args]) => {
  const options = { cwd: projectRoot, env: createCleanEnvironment(), extendEnv: false, reject: false, all: true };
  const { exitCode, all } = await execa(program, args, options);
  expect(exitCode, all).toBe(0);
});
