import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { runRecordSchema } from '../../../src/record/schema.ts';
import { createCleanEnvironment, startCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import {
  createJudgedCase,
  createProject,
  createTypedCase,
  findProcesses,
  getArmTrials,
  RECITER,
} from '../../support/trials.ts';

const ONCE = ['--trials', '1', '--baseline', 'none'];
const marker = () => `600.${Math.floor(Math.random() * 1e9)}`;

/** A PATH on which `claude` is this shell script. */
function pathWithClaude(script) {
  const bin = join(createTemporaryDirectory(), 'bin');
  writeFiles(bin, { claude: `#!/bin/sh\n[ "$1" = --version ] && echo 9.9.9 && exit\n${script}\n` });
  chmodSync(join(bin, 'claude'), 0o755);
  return `${bin}:${createCleanEnvironment().PATH}`;
}

describe('an agent', () => {
  test('that has no key is not measured, and the key is named', async () => {
    const { exitCode, result, stderr } = await createProject([createJudgedCase('a')]).run();
    expect(exitCode).toBe(3);
    expect(result.reason).toMatch(/ANTHROPIC_API_KEY is not set.*Set it/);
    expect(stderr).not.toMatch(/\n\s+at /);
  });

  test('that is not installed says how to install it', async () => {
    const api = await startModel();
    const bin = join(createTemporaryDirectory(), 'bin');
    mkdirSync(bin);
    symlinkSync(process.execPath, join(bin, 'node'));
    const PATH = createCleanEnvironment()
      .PATH.replace(dirname(process.execPath), bin)
      .replace(/:[^:]*node_modules\/\.bin/, '')
      .replace(':/usr/local/bin', '');
    const { result } = await createProject([createJudgedCase('a')], { env: { ...api.env, PATH } }).run();
    expect(result.reason).toMatch(/not installed.*npm install --global @anthropic-ai\/claude-code/);
    expect(api.requests).toEqual([]);
  });

  test('that rejects a flag stops the run at once, and its words are shown', async () => {
    const api = await startModel();
    const PATH = pathWithClaude(`echo "error: unknown option '--tools'" >&2; exit 1`);
    const evals = ['a', 'b', 'c'].map((id) => createJudgedCase(id));
    const { result, exitCode } = await createProject(evals, { env: { ...api.env, PATH } }).run(
      ...ONCE,
      '--concurrency',
      '1',
    );
    expect(exitCode).toBe(3);
    expect(result.reason).toContain("unknown option '--tools'");
    expect(getArmTrials(result).filter(({ evidence }) => evidence)).toHaveLength(1);
  });

  test('that crashes is not measured, even where it was to do nothing', async () => {
    const api = await startModel();
    const PATH = pathWithClaude(`echo '{"type":"system","subtype":"init"}'; echo 'Segmentation fault' >&2; exit 139`);
    const evals = [{ id: 'quiet', prompt: 'Boil an egg', should_trigger: false }];
    const { result } = await createProject(evals, { env: { ...api.env, PATH } }).run(...ONCE);
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('Segmentation fault') });
  });

  test('that hangs has failed the trial, and is gone with its children', async () => {
    const sleep = `sleep ${marker()}`;
    const { result } = await createProject([createTypedCase('a', 'x')]).run(
      ...ONCE,
      '--timeout',
      '1',
      '--agent-command',
      `setsid ${sleep} & ${sleep}`,
    );
    expect(result).toMatchObject({ status: 'failed', score: 0 });
    expect(getArmTrials(result)[0].reason).toBe('The agent ran out of time.');
    expect(findProcesses(sleep.slice(6))).toEqual([]);
  });

  test('that leaves children is scored, and they are gone', async () => {
    const seconds = marker();
    const { result } = await createProject([createTypedCase('a', 'done')]).run(
      ...ONCE,
      '--agent-command',
      `setsid sleep ${seconds} & echo done`,
    );
    expect(result.status).toBe('passed');
    expect(findProcesses(seconds)).toEqual([]);
  });

  test('that exceeds the output limit is killed, and not measured', async () => {
    const { result } = await createProject([createTypedCase('a', 'y')]).run(...ONCE, '--agent-command', 'yes');
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('output exceeded') });
  });

  test('that is denied its tools is a set-up fault', async () => {
    const api = await startModel({ agent: ({ step }) => (step === 0 ? createBashCall('touch made') : undefined) });
    const files = { 'skills/demo/evals/.claude/settings.json': { permissions: { deny: ['Bash(touch:*)'] } } };
    const setup = `mkdir -p .claude && echo '${JSON.stringify(Object.values(files)[0])}' > .claude/settings.json`;
    const evals = [{ id: 'a', prompt: 'Make it', setup, assertions: [{ type: 'file_exists', path: 'made' }] }];
    const { result } = await createProject(evals, { env: api.env }).run(...ONCE);
    expect(result).toMatchObject({ status: 'not-measured', fault: { kind: 'setup' } });
    expect(result.reason).toContain('denied its tools');
  });
});

describe('a command of a case', () => {
  const run = (task, ...flags) =>
    createProject([{ id: 'a', prompt: 'Build', ...task }]).run(...ONCE, '--agent-command', 'true', ...flags);

  test("whose runner is not installed is a set-up fault, not the skill's", async () => {
    const { result } = await run({ test: 'no-such-runner test' });
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('no-such-runner') });
  });

  test('whose program is not installed is a set-up fault in an assertion too', async () => {
    const { result } = await run({ assertions: [{ type: 'command_succeeds', value: 'no-such-linter .' }] });
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('no-such-linter') });
  });

  test('that hangs has failed', async () => {
    const seconds = marker();
    const { result } = await run({ test: `sleep ${seconds}` }, '--timeout', '1');
    expect(result).toMatchObject({ status: 'failed', reason: expect.stringContaining('timed out') });
    expect(findProcesses(seconds)).toEqual([]);
  });

  test('that cannot set the case up is no score', async () => {
    const { result } = await run({ setup: 'echo no database; exit 1', test: 'true' });
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('no database') });
  });
});

describe('a run', () => {
  test.each(['SIGINT', 'SIGTERM'])('that gets %s leaves a valid record of what finished', async (signal) => {
    const seconds = marker();
    const { dir } = createProject([createTypedCase('quick', 'done')], {
      files: createSkillFiles('slow', [createTypedCase('slow', 'done')]),
    });
    const running = startCli(dir, ['run', ...ONCE, '--agent-command', `grep -q slow && sleep ${seconds}; echo done`]);
    let log = '';
    running.stderr.on('data', (chunk) => {
      log += chunk;
    });
    await vi.waitFor(
      () => expect([log.includes('demo / quick'), findProcesses(`sleep\0${seconds}`).length]).toEqual([true, 1]),
      60_000,
    );
    running.kill(signal);

    expect((await running).exitCode).toBe(3);
    const record = runRecordSchema.parse(JSON.parse(readFileSync(join(dir, '.skillgate/run.json'), 'utf8')));
    expect(record.skills).toMatchObject([
      { status: 'passed' },
      { status: 'not-measured', fault: { kind: 'interrupted' } },
    ]);
    expect(findProcesses(seconds)).toEqual([]);
  });

  test('whose output cannot be written spends nothing', async () => {
    const api = await startModel();
    const { exitCode, result } = await createProject([createJudgedCase('a')], {
      env: api.env,
      files: { taken: 'a file' },
    }).run('--out', 'taken');
    expect(exitCode).toBe(3);
    expect(result.reason).toMatch(/cannot be written.*--out/);
    expect(api.requests).toEqual([]);
  });

  test("keeps what is in an output directory's trials that it did not write", async () => {
    const { run, dir } = createProject([createTypedCase('a', 'demo')], {
      files: { 'results/trials/mine.txt': 'mine' },
    });
    for (const _ of [1, 2]) await run('--out', 'results', '--agent-command', RECITER);
    expect(readFileSync(join(dir, 'results/trials/mine.txt'), 'utf8')).toBe('mine');
  });

  test('that is clearly over budget refuses before spending, and names the setting', async () => {
    const api = await startModel();
    const { exitCode, result } = await createProject([createJudgedCase('a'), createJudgedCase('b')], {
      env: api.env,
    }).run('--max-cost', '0.01');
    expect(exitCode).toBe(3);
    expect(result.reason).toMatch(/would cost about \$.*--max-cost/);
    expect(api.requests).toEqual([]);
  });

  const busy = () =>
    startModel({ agent: ({ text }) => (text.includes('Task endless') ? createBashCall('true') : undefined) });

  test('that reaches its budget stops there, and keeps the verdicts that it has', async () => {
    const api = await busy();
    const { run } = createProject([createTypedCase('a', 'Done')], {
      env: api.env,
      files: createSkillFiles('endless', [createTypedCase('endless', 'Done')]),
    });
    const { exitCode, json } = await run(...ONCE, '--max-cost', '0.04');
    expect(exitCode).toBe(3);
    expect(json.skills).toMatchObject([
      { status: 'passed' },
      { status: 'not-measured', reason: expect.stringContaining('--max-cost') },
    ]);
    expect(json.spent.usd).toBeGreaterThanOrEqual(0.04);
    expect(json.spent.usd).toBeLessThan(0.045);
  });

  test('stops a trial at its own budget', async () => {
    const api = await busy();
    const { result } = await createProject([createTypedCase('endless', 'Done')], { env: api.env }).run(
      ...ONCE,
      '--max-trial-cost',
      '0.01',
    );
    expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('--max-trial-cost') });
    expect(api.requests).toHaveLength(4);
  });
});
