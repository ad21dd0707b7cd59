import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseTestSummary } from '../../../src/execution/test-runners/parse-output.ts';
import { runCommand, runTests } from '../../../src/execution/test-runners/run-tests.ts';
import { projectRoot } from '../../support/cli.ts';
import { createSleepCommand, createTestSandbox, createTimeoutSignal, runTestCommand } from '../../support/sandbox.ts';

const node = (body) =>
  `const { test, describe } = require('node:test'); const assert = require('node:assert');\n${body}`;
const PASSES = node("test('adds', () => assert.equal(1 + 1, 2));");
const FAILS = node("test('adds', () => assert.equal(1 + 1, 3));");
const BARE = "require('node:assert').equal(1 + 1, 2);";
const script = (test) => ({ 'package.json': { name: 'work', version: '1.0.0', scripts: { test } } });

describe.each(['tap', 'spec'])('node --test, with the %s reporter', (reporter) => {
  it.each([
    ['a passing test', 'passed', { 'a.test.js': PASSES }],
    ['a failing test beside a passing one', 'failed', { 'a.test.js': PASSES, 'b.test.js': FAILS }],
    ['no test file', 'no-tests', {}],
    ['an empty test file', 'no-tests', { 'a.test.js': '' }],
    ['a file that only prints', 'no-tests', { 'a.test.js': '// assert(works)\nconsole.log("all good")' }],
    [
      'tests that are never declared',
      'no-tests',
      { 'a.test.js': node("if (process.env.NOPE) test('a', () => assert(1));") },
    ],
    [
      'only skipped tests',
      'no-tests',
      { 'a.test.js': node("test.skip('a', () => {}); test.todo('b'); describe('c', () => {});") },
    ],
    ['a skipped test beside a passing one', 'passed', { 'a.test.js': `${PASSES} test.skip('b', () => {});` }],
    ['a script of bare assertions', 'passed', { 'a.test.js': BARE }],
  ])('%s: %s', async (_, result, files) => {
    expect(await runTestCommand(`node --test --test-reporter=${reporter}`, files)).toMatchObject({ result });
  });
});

describe('npm test', () => {
  it.each([
    ['a passing runner', 'passed', { ...script('node --test'), 'a.test.js': PASSES }],
    ['a failure that the script swallows', 'failed', { ...script('node --test || true'), 'a.test.js': FAILS }],
    ['a script that only prints', 'no-tests', { ...script('echo "tests; pass" && exit 0'), 'a.test.js': FAILS }],
    ['a script that runs the program', 'no-tests', { ...script('node index.js'), 'index.js': 'console.log(1)' }],
    ['a script of bare assertions', 'passed', { ...script('node check.js'), 'check.js': BARE }],
    ['a runner that the agent did not install', 'failed', script('jest')],
    ['no package.json', 'failed', {}],
  ])('%s: %s', async (_, result, files) => {
    expect(await runTestCommand('npm test', files)).toMatchObject({ result });
  });
});

describe('vitest', () => {
  const file = (body) => ({ 'a.test.js': `import { test, expect } from 'vitest';\n${body}` });
  it.each([
    ['a passing test', 'passed', file("test('a', () => expect(1).toBe(1))")],
    ['a failure that the command swallows', 'failed', file("test('a', () => expect(1).toBe(2))")],
    ['only skipped tests', 'no-tests', file("test.skip('a', () => {})")],
    ['no test file', 'no-tests', {}],
  ])('%s: %s', async (_, result, files) => {
    const sandbox = await createTestSandbox({ files: { ...files, 'node_modules/.keep': '' } });
    symlinkSync(join(projectRoot, 'node_modules/vitest'), join(sandbox.host.workspace, 'node_modules/vitest'));
    expect(
      await runTests(sandbox, { command: 'vitest run --passWithNoTests || true', signal: createTimeoutSignal() }),
    ).toMatchObject({
      result,
    });
  });
});

describe('any other command', () => {
  it('is decided by its exit code, and keeps both streams without escapes', async () => {
    expect(await runTestCommand("printf '\\033[31mout\\n'; echo err >&2", {})).toMatchObject({
      result: 'passed',
      output: 'out\nerr\n',
    });
    expect(await runTestCommand('exit 3', {})).toMatchObject({ result: 'failed' });
  });

  it('finds a runner that the agent installed in the project', async () => {
    const sandbox = await createTestSandbox({ files: { 'app/node_modules/.bin/runner': '#!/bin/sh\necho ran' } });
    await sandbox.sh('chmod +x app/node_modules/.bin/runner');
    expect(await runTests(sandbox, { command: 'runner', cwd: 'app', signal: createTimeoutSignal() })).toMatchObject({
      output: 'ran\n',
    });
  });

  it('fails, and says why, when the agent did not make the folder it runs in', async () => {
    const run = await runTests(await createTestSandbox(), {
      command: 'node --test',
      cwd: 'app',
      signal: createTimeoutSignal(),
    });
    expect(run).toMatchObject({ result: 'failed', output: expect.stringContaining('workspace/app') });
  });

  it('times out when it hangs, and leaves nothing running', async () => {
    const { sleep, left } = createSleepCommand();
    const stop = new AbortController();
    const running = runTests(await createTestSandbox(), {
      command: `echo begun; ${sleep} & ${sleep}`,
      signal: stop.signal,
    });
    await expect.poll(left, { timeout: 30_000 }).toBe(2);
    stop.abort();
    expect(await running).toMatchObject({ result: 'timed-out', output: 'begun\n' });
    expect(left()).toBe(0);
  });

  it('fails when it floods, with a bounded output', async () => {
    const { result, output } = await runCommand(await createTestSandbox(), {
      command: 'yes',
      signal: createTimeoutSignal(),
    });
    expect(result).toBe('failed');
    expect(output.length).toBeLessThan(65_000);
    expect(output).toContain('printed too much');
  });
});

describe('a runner that is not installed', () => {
  it.each([
    'no-runner test',
    'cd . && CI=1 no-runner test',
    'no-runner | cat',
    'env CI=1 no-runner',
    'sh -c "no-runner"',
  ])('is a set-up fault in: %s', async (command) => {
    await expect(runTestCommand(command, {})).rejects.toMatchObject({
      fault: { kind: 'setup', cause: expect.stringContaining('needs no-runner') },
    });
  });

  it('cannot be feigned by the tests', async () => {
    const files = { 'a.js': "console.log('sh: 1: node: not found'); process.exit(127)" };
    expect(await runTestCommand('node a.js', files)).toMatchObject({ result: 'failed' });
  });

  it('is not a script that the agent was to write', async () => {
    expect(await runTestCommand('./run-tests.sh', {})).toMatchObject({ result: 'failed' });
  });
});

it('counts a reported failure whatever else is printed', async () => {
  const summary = '\n# tests 2\n# pass 1\n# fail 1\n';
  const text = fc.string({
    unit: fc.constantFrom('1 ', 'passed', ', ', '=', ' in ', '\n', '# pass ', 'OK (skipped=', '.'),
    maxLength: 300,
    size: 'max',
  });
  await fc.assert(
    fc.property(text, text, (before, after) => parseTestSummary(before + summary + after).failed > 0),
    { seed: 1 },
  );
});

it.each([
  ['Playwright', 'Running 3 tests using 1 worker\n  1 failed\n  2 passed (1.2s)\n'],
  ['RSpec', '3 examples, 1 failure\n'],
  ['Minitest', '3 runs, 5 assertions, 1 failures, 0 errors, 0 skips\n'],
])("counts the failure in %s's summary", (_, summary) => {
  expect(parseTestSummary(summary)).toMatchObject({ known: true, failed: 1 });
});
