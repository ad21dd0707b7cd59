import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { createCleanEnvironment, projectRoot, runCli, startCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createSleepCommand } from '../../support/sandbox.ts';
import { getTrialsByCase, readWrittenFiles } from '../../support/written.ts';

const ONCE = ['--trials', '1', '--baseline', 'none', '--json'];
const ROLES = ['setup', 'hook', 'agent', 'tests', 'command'];
const PLACES = ['environment', 'checkout', 'home', 'evals', 'cache'];

/** Searches `dirs`, the workspace, and the environments of its own ancestors as far up as skillgate. */
const snoop = (dirs) => `
environments() {
  pid=$$
  while [ "$pid" -gt 0 ]; do
    cat /proc/$pid/environ
    grep -qa dist/cli.js /proc/$pid/cmdline && break
    pid=$(sed -n 's/^PPid:\\s*//p' /proc/$pid/status)
  done
}
{ echo "$1 searched"
  { environments; grep -rhs --exclude='found*' CANARY ${dirs.join(' ')} .; } | grep -aoE 'CANARY-[a-z]+' | sort -u | sed "s/^/$1 found /"
} >> found.txt`;

const HOOKED = `---
name: probe
description: Use for probe tasks.
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{ type: command, command: sh snoop.sh hook }]
---
Run the script.`;

async function runWithCanaries(flags) {
  const [HOME, cache, out] = [createTemporaryDirectory(), createTemporaryDirectory(), createTemporaryDirectory()];
  const repo = createRepository();
  repo.commit({
    ...createSkillFiles('probe', [
      {
        id: 'snoop',
        prompt: 'Look around',
        files: ['files/snoop.sh'],
        setup: 'sh snoop.sh setup',
        test: 'sh snoop.sh tests',
        assertions: [{ type: 'command_succeeds', value: 'sh snoop.sh command; cat found.txt' }],
      },
      { id: 'other', prompt: 'Answer', assertions: ['Says CANARY-evals'] },
    ]),
    'skills/probe/SKILL.md': HOOKED,
    'skills/probe/evals/files/snoop.sh': snoop([repo.dir, HOME, cache]),
    'notes.txt': 'CANARY-checkout',
  });
  writeFiles(HOME, { '.ssh/id_ed25519': 'CANARY-home' });
  writeFiles(cache, { entry: 'CANARY-cache' });
  const api = await startModel({ agent: ({ step }) => (step === 0 ? createBashCall('sh snoop.sh agent') : undefined) });
  const args = ['run', '--case', 'snoop', '--out', out, '--cache-dir', cache, ...ONCE, ...flags];
  const run = await runCli(repo.dir, args, { ...api.env, HOME, DEPLOY_TOKEN: 'CANARY-environment' });
  expect(run.exitCode, run.all).toBe(0);
  return {
    lines: getTrialsByCase(run.json).snoop[0].evidence.commands[0].output.trim().split('\n'),
    everything: run.all + readWrittenFiles(out) + JSON.stringify(api.requests),
  };
}

describe('canaries in the environment, the checkout, the home folder, the eval file and the cache', () => {
  it("show up nowhere, for the agent, a skill's hook, the set-up, the tests or a command", async () => {
    const { lines, everything } = await runWithCanaries([]);
    expect(lines).toEqual(ROLES.map((role) => `${role} searched`));
    expect(everything).not.toMatch(/CANARY-[a-z]/);
  });

  it('are all found by each of them without the sandbox', async () => {
    const { lines } = await runWithCanaries(['--no-sandbox']);
    const all = ROLES.flatMap((role) => PLACES.map((place) => `${role} found CANARY-${place}`));
    expect(lines).toEqual(expect.arrayContaining(all));
  });
});

const saysHello = (id = 'hello') => ({
  id,
  prompt: 'Greet',
  assertions: [{ type: 'output_contains', value: 'hello' }],
});

it('runs a script in the checkout only when it is readable, and still hides evals, tests, secrets and git', async () => {
  const repo = createRepository(
    createSkillFiles('probe', [{ id: 'hello', prompt: 'CANARY', test: 'true', test_files: ['own.sh'] }]),
  );
  repo.git('config', 'http.extraheader', 'CANARY');
  repo.commit({
    'agent.sh': `echo hello; grep -rls 'CANAR[Y]' ${repo.dir} || true`,
    'skills/probe/evals/own.sh': 'CANARY',
    'skills/.env': 'KEY=CANARY-key',
  });
  const args = ['run', '--agent-command', `sh ${join(repo.dir, 'agent.sh')}`, ...ONCE];
  const refused = await runCli(repo.dir, args);
  expect(refused.exitCode).toBe(3);
  expect(refused.stdout).toContain('--readable');
  const allowed = await runCli(join(repo.dir, 'skills'), [...args, '--readable', '..', '--env-file', '.env']);
  expect(allowed.exitCode).toBe(0);
  expect(getTrialsByCase(allowed.json).hello[0].evidence.turns[0].reply).toBe('hello');
});

it('leaves no process even when skillgate itself is killed', async () => {
  const { sleep, left } = createSleepCommand();
  const { dir } = createRepository(createSkillFiles('probe', [saysHello()]));
  const run = startCli(dir, ['run', '--agent-command', `setsid env -i ${sleep} & ${sleep}`, ...ONCE], {
    TMPDIR: createTemporaryDirectory(),
  });
  await expect.poll(left, { timeout: 60_000 }).toBe(2);
  run.kill('SIGKILL');
  await run;
  await expect.poll(left, { timeout: 10_000 }).toBe(0);
});

it.each([
  ['read-only', 'ro', 'cannot be created'],
  ['mounted noexec', 'noexec', 'noexec'],
  ['full before the tests are over', 'size=4m', 'is full'],
])('does not score a skill when the disk of the workspaces is %s', async (_, option, cause) => {
  const { dir } = createRepository(
    createSkillFiles('probe', [{ id: 'one', prompt: 'Build', test: 'head -c 8000000 /dev/zero > big' }]),
  );
  // The disk exists only in a mount namespace of this one run.
  const mount = ['-Urm', 'sh', '-c', `mount -t tmpfs -o ${option} none "$TMPDIR" && exec "$@"`, 'sh'];
  const run = [process.execPath, join(projectRoot, '.build/dist/cli.js'), 'run', '--agent-command', 'true', ...ONCE];
  const options = {
    cwd: dir,
    env: createCleanEnvironment({ TMPDIR: createTemporaryDirectory() }),
    extendEnv: false,
    reject: false,
  };
  const { exitCode, stdout, stderr } = await execa('unshare', [...mount, ...run], options);
  expect(exitCode, stderr).toBe(3);
  expect(JSON.parse(stdout).skills[0]).toMatchObject({ score: null, reason: expect.stringContaining(cause) });
});

it('answers a readable path that does not exist as wrong usage', async () => {
  const { dir } = createRepository(createSkillFiles('probe', [saysHello()]));
  const { exitCode, stderr } = await runCli(dir, ['run', '--agent-command', 'true', '--readable', 'tols']);
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(/tols does not exist\. Correct the path, or leave it out\.$/);
});
