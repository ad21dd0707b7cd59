import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const SLOW_TESTS = 'test/**/*.slow.test.ts';
const PROGRAM_TESTS = 'test/**/*.programs.test.ts';

const sharedOptions = {
  // Most tests start real programs, so these timeouts only detect a hang.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  // No test mocks a module, so a worker loads the source and GitHub's 13 MB API description once for all its files.
  isolate: false,
  unstubEnvs: true,
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/bundle.ts',
    // Workers mostly wait for child processes, so more workers than cores are needed to use every core.
    maxWorkers: availableParallelism() + 2,
    projects: [
      {
        test: { ...sharedOptions, name: 'core', include: ['test/**/*.test.ts', `!${SLOW_TESTS}`, `!${PROGRAM_TESTS}`] },
      },
      { test: { ...sharedOptions, name: 'slow', include: [SLOW_TESTS] } },
      { test: { ...sharedOptions, name: 'programs', include: [PROGRAM_TESTS] } },
    ],
  },
});
