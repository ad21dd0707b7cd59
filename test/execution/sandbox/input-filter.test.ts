import { chmodSync, linkSync, statSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { createProject, createTypedCase, getArmTrials } from '../../support/trials.ts';

const FLAGS = ['--trials', '1', '--baseline', 'none', '--no-cache'];
/** Prints the content of every file in the workspace, the installed skill included. */
const PRINT_FILES = ['--agent-command', 'find -L . -type f -exec cat {} +'];
const FILES = 'skills/demo/evals/files';

const createCase = (id, files) => ({ ...createTypedCase(id, 'Instructions'), files });
const getReply = (result, id) =>
  JSON.stringify(getArmTrials({ cases: result.cases.filter((one) => one.id === id) })[0]);

test('an ignored file in an input directory or behind a link stays out of a trial, unless --readable grants it', async () => {
  const { dir, run, write, commit } = createProject([createCase('a', ['files/app', 'files/untracked'])], {
    flags: [...FLAGS, ...PRINT_FILES],
    body: 'Instructions. See [the settings](../../.env).',
    files: { '.gitignore': '.env\nprivate/\n', [`${FILES}/app/main.txt`]: 'TRACKED' },
  });
  write({ '.env': 'IGNORED-root', 'private/key': 'IGNORED-directory', [`${FILES}/app/.env`]: 'IGNORED-input' });
  symlinkSync('../../.env', join(dir, 'skills/demo/settings'));
  symlinkSync(join(dir, '.env'), join(dir, FILES, 'app/settings'));
  symlinkSync(join(dir, 'private'), join(dir, FILES, 'app/keys'));
  commit();
  write({ [`${FILES}/untracked/new.txt`]: 'NEW', [`${FILES}/untracked/deep/.env`]: 'IGNORED-untracked' });

  const reply = getReply((await run()).result, 'a');
  expect(reply).toContain('TRACKED');
  expect(reply).toContain('NEW');
  expect(reply).not.toContain('IGNORED');
  const grantedReply = getReply((await run('--readable', `${FILES}/app/.env`)).result, 'a');
  expect(new Set(grantedReply.match(/IGNORED-[a-z]+/g))).toEqual(new Set(['IGNORED-input']));
});

test("an untracked file that only the base's rules ignore stays out of a trial", async () => {
  const { run, write, commit, git } = createProject([createCase('a', ['files/app'])], {
    flags: [...FLAGS, ...PRINT_FILES],
    body: 'Instructions',
    files: { '.gitignore': '.env\n*.log\n', [`${FILES}/.gitignore`]: '/app/keys/\n' },
  });
  const base = git('rev-parse', 'HEAD');
  commit({ '.gitignore': '', [`${FILES}/.gitignore`]: '', [`${FILES}/app/build.log`]: 'TRACKED' });
  write({ [`${FILES}/app/.env`]: 'IGNORED', [`${FILES}/app/keys/key`]: 'IGNORED', [`${FILES}/app/new.txt`]: 'NEW' });

  const reply = getReply((await run('--base', base)).result, 'a');
  expect(new Set(reply.match(/TRACKED|NEW|IGNORED/g))).toEqual(new Set(['TRACKED', 'NEW']));
});

test.each([
  ['files', createCase('a', ['files/.env'])],
  ['test_files', { id: 'a', prompt: 'Build', test: 'cat .env files/.env', test_files: ['files/.env'] }],
])('an ignored file that %s names does not enter a trial', async (_, evalCase) => {
  const { run } = createProject([evalCase], {
    flags: [...FLAGS, ...PRINT_FILES],
    files: { '.gitignore': '.env\n', [`${FILES}/.env`]: 'IGNORED-value' },
  });
  const { exitCode, all } = await run();
  expect(exitCode).toBe(3);
  expect(all).toContain('.gitignore:1');
  expect(all).not.toContain('IGNORED-value');
});

test('an --env-file that git does not ignore stays out of a trial and of verify, under any name', async () => {
  const evals = [createCase('a', ['files/app']), createCase('b', ['files/app/keys.txt'])];
  const envFile = `${FILES}/app/keys.txt`;
  const { dir, run } = createProject(evals, {
    flags: [...FLAGS, ...PRINT_FILES],
    files: {
      // A comment is not redacted, so it shows whether the file was copied.
      [envFile]: '# ENV-FILE\nSERVICE_KEY=0123456789abcdef\n',
      '.gitignore': '.env\n',
      'skills/demo/assets/.env': 'A=1\n',
      'skills/demo/assets/package.json': { type: 'module', scripts: { test: 'node --test' } },
      'skills/demo/assets/a.test.js': `import assert from 'node:assert';
        import { readdirSync } from 'node:fs';
        import test from 'node:test';
        test('files', () => assert.deepEqual(readdirSync('.').filter((name) => /env/.test(name)), []));`,
    },
  });
  linkSync(join(dir, envFile), join(dir, FILES, 'app/hard-link.txt'));
  symlinkSync('evals/files/app/keys.txt', join(dir, 'skills/demo/keys.txt'));
  const { all, result } = await run('--env-file', envFile);
  expect(getReply(result, 'a')).toContain('Instructions');
  expect(all).not.toContain('ENV-FILE');
  expect(all).toContain('is an --env-file');

  linkSync(join(dir, envFile), join(dir, 'skills/demo/assets/keys.env'));
  const verification = await runCli(dir, ['verify', '--json', '--env-file', envFile]);
  expect(verification.json.skills, verification.all).toMatchObject([{ status: 'passed' }]);
});

test('an input with mode 444 is writable in the trial', async () => {
  const evalCase = { ...createTypedCase('a', '-rw-r--r--'), files: [{ from: 'files/a.txt', to: 'a.txt' }] };
  const { dir, run } = createProject([evalCase], { flags: FLAGS, files: { [`${FILES}/a.txt`]: 'text' } });
  chmodSync(join(dir, FILES, 'a.txt'), 0o444);
  expect((await run('--agent-command', 'echo more >> a.txt && ls -l a.txt')).result.status).toBe('passed');
  expect(statSync(join(dir, FILES, 'a.txt')).mode & 0o777).toBe(0o444);
});

test('a 900 MB input is refused before it is read', async () => {
  const { dir, run, write } = createProject([createCase('a', ['files/large.bin'])], {
    flags: [...FLAGS, ...PRINT_FILES],
  });
  const path = join(dir, FILES, 'large.bin');
  write({ [`${FILES}/large.bin`]: '' });
  truncateSync(path, 900e6);
  // A read updates an access time that is older than the modification time.
  utimesSync(path, 1000, 2000);
  const { exitCode, result } = await run();
  expect([exitCode, result.fault.cause]).toEqual([3, expect.stringContaining('500 MB')]);
  expect(statSync(path).atimeMs).toBe(1000 * 1000);
});
