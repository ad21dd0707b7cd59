import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUN, UV_VERSION } from '../../src/action/install.ts';
import { createDispatchEvent, createPullRequestEvent, runAction } from '../support/action.ts';
import { createTemporaryDirectory, writeFiles } from '../support/repository.ts';
import { createBinDirectory, getProgramPath, startRegistry } from './registry.ts';
import { createGreeterSkill, createRecitingRepository } from './skills.ts';

const createSkillWithCommand = (command) =>
  createRecitingRepository(
    createGreeterSkill('a', undefined, { assertions: [{ type: 'command_succeeds', value: command }] }),
  );

test('bun is installed for a case that calls it, and works in the sandbox', async () => {
  const [repo, npm] = [createSkillWithCommand('bun --version'), await startRegistry(BUN)];
  const env = { ...npm.env, PATH: `${createBinDirectory('node', 'npm', 'git')}:/usr/bin:/bin` };
  const { outputs, log } = await runAction(repo, createDispatchEvent(repo), { env });
  expect([outputs.status, log]).toEqual(['passed', expect.stringContaining('Installing bun')]);
});

test('uv is installed from its wheel for a case that calls it, and works in the sandbox', async () => {
  const [repo, wheels, name] = [createSkillWithCommand('uv --version'), createTemporaryDirectory(), `uv-${UV_VERSION}`];
  writeFiles(wheels, {
    [`${name}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: uv\nVersion: ${UV_VERSION}\n`,
    [`${name}.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n',
    [`${name}.dist-info/RECORD`]: '',
    [`${name}.data/scripts/.keep`]: '',
  });
  writeFileSync(join(wheels, `${name}.data/scripts/uv`), readFileSync(getProgramPath('uv')), { mode: 0o755 });
  const zip = ['-m', 'zipfile', '-c', `${name}-py3-none-any.whl`, `${name}.dist-info`, `${name}.data`];
  execFileSync(getProgramPath('python3'), zip, { cwd: wheels });

  const bin = createBinDirectory('node', 'git');
  // The system's Python may have no pip, and the one beside pytest always has.
  const python = join(getProgramPath('pytest'), '../python3');
  writeFileSync(join(bin, 'python3'), `#!/bin/sh\nexec ${python} "$@"\n`, { mode: 0o755 });
  const env = { PIP_NO_INDEX: '1', PIP_FIND_LINKS: wheels, PATH: `${bin}:/usr/bin:/bin` };
  const { outputs, log } = await runAction(repo, createDispatchEvent(repo), { env });
  expect([outputs.status, log]).toEqual(['passed', expect.stringContaining('Installing uv')]);
});

/** A runner without bubblewrap. Its sudo only logs its arguments, and has stale package lists. */
function createBareRunner(kind) {
  const bin = createBinDirectory('node', 'git', 'sh', 'bash', 'cat', 'ln', 'grep', 'unshare', 'nsenter');
  const sudoLogPath = join(createTemporaryDirectory(), 'sudo.log');
  const sudo = `#!/bin/sh
echo "$*" >> ${sudoLogPath}
case "$*" in *install*) grep -q update ${sudoLogPath} && ln -s ${getProgramPath('bwrap')} ${getProgramPath('pasta')} ${bin};; esac`;
  writeFileSync(join(bin, 'sudo'), sudo, { mode: 0o755 });
  return { sudoLogPath, env: { PATH: bin, RUNNER_ENVIRONMENT: kind } };
}

test("the sandbox is set up on GitHub's runners, but only when there is something to run", async () => {
  const [repo, { sudoLogPath, env }] = [
    createRecitingRepository(createGreeterSkill('a')),
    createBareRunner('github-hosted'),
  ];
  await runAction(repo, createPullRequestEvent(repo, { 'README.md': 'Hi\n' }), { env });
  expect(existsSync(sudoLogPath)).toBe(false);

  const { outputs, log } = await runAction(repo, createDispatchEvent(repo), { env, inputs: { 'allow-host': '' } });
  expect(outputs.status, log).toBe('passed');
  const sudoCalls = readFileSync(sudoLogPath, 'utf8');
  expect(sudoCalls).toContain('sysctl kernel.apparmor_restrict_unprivileged_userns=0');
  expect(sudoCalls).toMatch(/install .*bubblewrap passt.*apparmor_parser --remove \S+pasta/s);
});

test("someone's own runner is left as it is, and the run says how to get a sandbox", async () => {
  const [repo, { sudoLogPath, env }] = [
    createRecitingRepository(createGreeterSkill('a')),
    createBareRunner('self-hosted'),
  ];
  const { exitCode, summary } = await runAction(repo, createDispatchEvent(repo), { env });
  expect([exitCode, existsSync(sudoLogPath)]).toEqual([3, false]);
  expect(summary).toContain('apt-get install bubblewrap');
});
