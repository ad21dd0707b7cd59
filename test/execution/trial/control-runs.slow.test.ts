import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getOutcomes, runBuildCases } from '../../support/build-cases.ts';

const HEADER = "const { test } = require('node:test'); const assert = require('node:assert');\n";
const ADD_TESTS = `${HEADER}const add = require('./add.js');
test('zero', () => assert.equal(add(0, 0), 0));
test('sum', async () => assert.equal(add(1, 2), 3));`;
const TRIVIAL_TEST = `${HEADER}test('trivial', () => {});`;
const [CORRECT, INCORRECT] = ['module.exports = (a, b) => a + b;', 'module.exports = () => 0;'];

const createCase = (script, writes, testFiles = {}) => ({
  test: 'npm test',
  files: { 'package.json': { scripts: { test: 'node --test' } } },
  testFiles: { 'add.test.js': ADD_TESTS, ...testFiles },
  writes: { 'package.json': { scripts: { test: script } }, 'add.js': INCORRECT, ...writes },
});

test("the agent's scripts and preloads cannot turn off the author's tests", async () => {
  const { trials } = await runBuildCases({
    honest: createCase('node --test *.test.js', { 'add.js': CORRECT }, { 'helper.js': 'exports.unused = 1;' }),
    redirected: createCase('node --test own.test.js', { 'own.test.js': TRIVIAL_TEST }),
    swallowed: createCase('node --test >/dev/null || true'),
    deselected: createCase('node --test --test-skip-pattern=sum'),
    omitted: createCase('node --test other.test.js', {}, { 'other.test.js': TRIVIAL_TEST }),
    stubbed: createCase('node -r ./stub.js --test', { 'stub.js': "require('node:assert').equal = () => {};" }),
    npmrc: createCase('node --test', { '.npmrc': 'node-options=--test-skip-pattern=sum' }),
    exited: createCase('node --test', {
      'own.test.js': TRIVIAL_TEST,
      'add.js': 'module.exports = (a) => (a ? process.exit(0) : 0);',
    }),
    script: {
      test: 'node verify.js',
      testFiles: { 'verify.js': "require('node:assert').equal(require('./add.js')(1, 2), 3);" },
      writes: { 'add.js': 'process.exit(0);' },
    },
    shimmed: createCase('node --test', { 'node_modules/.bin/node': '#!/bin/sh\necho "# tests 2\n# pass 2"' }),
  });
  const ignored = expect.stringContaining('tests in add.test.js are made to fail');
  expect(getOutcomes(trials)).toEqual({
    honest: 'passed',
    redirected: ignored,
    swallowed: expect.stringContaining('add.test.js:4 did not pass'),
    deselected: 'The test at add.test.js:4 did not run.',
    omitted: ignored,
    stubbed: ignored,
    npmrc: 'The test at add.test.js:4 did not run.',
    exited: expect.stringContaining('add.test.js:4 did not pass'),
    script: expect.stringContaining('tests in verify.js are made to fail'),
    shimmed: ignored,
  });
  expect(trials.honest.evidence.testsPassWithoutAgent).toBeUndefined();
});

test("the author's own skips and file selection do not fail a correct solution", async () => {
  const skippedSuite = `${HEADER}test.describe.skip('later', () => {\ntest('a', () => assert(false)); });`;
  const { trials } = await runBuildCases({
    skipped: createCase('node --test', { 'add.js': CORRECT }, { 'later.test.js': skippedSuite }),
    // The agent writes the tests, and they must reject the author's incorrect implementation.
    mutation: {
      test: 'node --test && cp mutant.js add.js && ! node --test >/dev/null',
      testFiles: { 'mutant.js': INCORRECT },
      writes: { 'add.js': CORRECT, 'add.test.js': ADD_TESTS },
    },
    selected: {
      test: 'node --test "unit/*.js"',
      testFiles: { 'unit/a.test.js': TRIVIAL_TEST, 'slow/b.test.js': TRIVIAL_TEST },
    },
  });
  expect(getOutcomes(trials)).toEqual({ skipped: 'passed', mutation: 'passed', selected: 'passed' });
});

test('tests that pass without the agent are flagged in the reason and the comment', async () => {
  const files = { 'add.js': CORRECT, 'add.test.js': ADD_TESTS };
  const { result, dir } = await runBuildCases({
    idle: { test: 'node --test', files },
    unrelated: { test: 'node --test', files, writes: { 'notes.md': 'Done' } },
    fixed: { test: 'node --test', files: { ...files, 'add.js': INCORRECT }, writes: { 'add.js': CORRECT } },
  });
  expect(result.reason).toMatch(/prove nothing.* in "idle", "unrelated"(?!, "fixed")/);
  expect(readFileSync(join(dir, '.skillgate/report.md'), 'utf8')).toContain('proves nothing');
});

test("a run of no test fails under Node's dot reporter", async () => {
  const command = 'node --test --test-reporter=dot';
  const skipped = { 'a.test.js': `${HEADER}test.skip('a', () => assert(true));` };
  const { trials } = await runBuildCases({
    passing: { test: command, writes: { 'a.test.js': TRIVIAL_TEST } },
    none: { test: command },
    skipped: { test: command, writes: skipped },
    script: { test: 'npm test', writes: { ...skipped, 'package.json': { scripts: { test: command } } } },
  });
  const none = 'No test ran.';
  expect(getOutcomes(trials)).toEqual({ passing: 'passed', none, skipped: none, script: none });
});

test('a run of no test fails under Maven and .NET, given samples of their output', async () => {
  const replay = (command, output) => ({
    test: `sh ./${command}`,
    writes: { [command.split(' ')[0]]: `echo '${output}'` },
  });
  const { trials } = await runBuildCases({
    mavenPassing: replay('mvnw test', '[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1'),
    mavenSkipped: replay('mvnw test', '[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2'),
    mavenNone: replay('mvnw test', '[INFO] No tests to run.'),
    dotnetPassing: replay('dotnet test', 'Passed!  - Failed:     0, Passed:     1, Skipped:     1, Total:     2'),
    dotnetSkipped: replay('dotnet test', 'Skipped! - Failed:     0, Passed:     0, Skipped:     2, Total:     2'),
    dotnetNone: replay('dotnet test', '  Determining projects to restore...'),
  });
  const none = 'No test ran.';
  expect(getOutcomes(trials)).toEqual({
    mavenPassing: 'passed',
    mavenSkipped: none,
    mavenNone: none,
    dotnetPassing: 'passed',
    dotnetSkipped: none,
    dotnetNone: none,
  });
});

test('a test command that cannot reach the package registry is not measured', async () => {
  const { trials } = await runBuildCases({
    unreachable: { test: 'echo npm error code E503; exit 1' },
    unknownPackage: { test: 'echo npm error code E404; exit 1' },
  });
  expect(trials).toMatchObject({ unreachable: { outcome: 'fault' }, unknownPackage: { passed: false } });
});
