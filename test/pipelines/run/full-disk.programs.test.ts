import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createCleanEnvironment, projectRoot } from '../../support/cli.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';
import { createProject, createTypedCase } from '../../support/trials.ts';

/** Runs the CLI with a file system of `size` bytes, whose mount point is passed to `getOptions`. */
async function runWithSmallDisk(evals, agent, getOptions, size = '256k') {
  const small = join(createTemporaryDirectory(), 'small');
  mkdirSync(small);
  const { env, flags = [] } = getOptions(small);
  const mount = [
    '--user',
    '--map-root-user',
    '--mount',
    'sh',
    '-c',
    `mount -t tmpfs -o size=${size} none "$0" && exec "$@"`,
    small,
  ];
  const run = [
    process.execPath,
    join(projectRoot, '.build/dist/cli.js'),
    'run',
    '--json',
    '--trials',
    '1',
    '--baseline',
    'none',
  ];
  const { exitCode, stdout, stderr } = await execa('unshare', [...mount, ...run, '--agent-command', agent, ...flags], {
    cwd: createProject(evals).dir,
    env: createCleanEnvironment(env),
    extendEnv: false,
    reject: false,
  });
  expect(stderr).not.toMatch(/\n\s+at /);
  return { exitCode, record: JSON.parse(stdout) };
}

const WRITER = 'yes text | head -c 600000 > big.txt; echo done';

test('a full disk under the output is no score, and the record is still printed', async () => {
  const { exitCode, record } = await runWithSmallDisk([createTypedCase('a', 'done')], WRITER, (dir) => ({
    flags: ['--out', dir],
  }));
  expect(exitCode).toBe(3);
  expect(record.fault).toMatchObject({ kind: 'disk', remedy: expect.stringContaining('--out') });
});

test("a full disk under the workspace is not the skill's failure", async () => {
  const evals = [{ id: 'a', prompt: 'Write', test: 'test $(wc -c < big.txt) = 600000' }];
  const { exitCode, record } = await runWithSmallDisk(evals, WRITER, (TMPDIR) => ({ env: { TMPDIR } }));
  expect(exitCode).toBe(3);
  expect(record.skills[0]).toMatchObject({ status: 'not-measured', fault: { kind: 'disk' } });
});

test('a full disk under the cache costs only a note', async () => {
  const { exitCode, record } = await runWithSmallDisk([createTypedCase('a', 'done')], WRITER, (dir) => ({
    flags: ['--cache-dir', dir],
  }));
  expect(exitCode).toBe(0);
  expect(record.notes.join()).toContain('cache could not be written');
});

test('a disk that another trial fills for a moment is not the failure of the trial that met it', async () => {
  // The first case frees the space again before either agent exits.
  const agent = `if grep -q filler; then sleep 1; yes > large.txt; sleep 1; rm large.txt; sleep 2; echo done
    else while head -c 65536 /dev/zero > probe.bin 2>/dev/null && test $((count += 1)) -lt 200; do sleep 0.05; done; sleep 2; fi`;
  const evals = [createTypedCase('filler', 'done'), createTypedCase('other', 'done')];
  const getOptions = (TMPDIR) => ({ env: { TMPDIR }, flags: ['--concurrency', '2'] });
  const { exitCode, record } = await runWithSmallDisk(evals, agent, getOptions, '16m');
  expect(exitCode).toBe(3);
  expect(record.skills[0].cases[1].arms[0].trials).toMatchObject([{ outcome: 'fault', fault: { kind: 'disk' } }]);
});

test('trials that fit on the disk only one at a time pass with --concurrency 1', async () => {
  const evals = ['a', 'b', 'c'].map((id) => createTypedCase(id, 'done'));
  const getOptions = (TMPDIR) => ({ env: { TMPDIR }, flags: ['--concurrency', '1'] });
  const agent = 'head -c 10000000 /dev/zero > "$HOME/large.bin" && echo done';
  const { exitCode, record } = await runWithSmallDisk(evals, agent, getOptions, '16m');
  expect([exitCode, record.skills[0].score]).toEqual([0, 1]);
});
