import { chmodSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { createCleanEnvironment, hasSandbox, projectRoot, runCli, startCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createSleepCommand } from '../../support/sandbox.ts';
import { getTrialsByCase, readWrittenFiles } from '../../support/written.ts';

const ONCE = ['--trials', '1', '--baseline', 'none', '--json'];
const MODES = hasSandbox ? [['confined'], ['unconfined', '--no-sandbox']] : [['unconfined']];
const GREETING = [{ id: 'greet', prompt: 'Greet', assertions: ['It greets'] }];

/** Runs cases whose prompts are shell scripts. */
const runScripts = (files, flags = [], env = {}) =>
  runCli(createRepository(files).dir, ['run', '--agent-command', 'sh', ...ONCE, ...flags], env);

describe.runIf(process.platform === 'linux')('where no sandbox works', () => {
  it.each([
    ['is not installed', undefined, 'apt-get install bubblewrap'],
    ['may not make namespaces', 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1', 'user namespaces'],
  ])('a run refuses before it spends, if bubblewrap %s', async (_, bwrap, remedy) => {
    const PATH = createTemporaryDirectory();
    symlinkSync((await execa('sh', ['-c', 'command -v git'])).stdout, join(PATH, 'git'));
    if (bwrap) {
      writeFiles(PATH, { bwrap: `#!/bin/sh\n${bwrap}` });
      chmodSync(join(PATH, 'bwrap'), 0o755);
    }
    const api = await startModel();
    const args = [join(projectRoot, '.build/dist/cli.js'), 'run', '--agent-command', 'echo hello', ...ONCE];
    const env = createCleanEnvironment({ ...api.env, PATH });
    const options = {
      cwd: createRepository(createSkillFiles('probe', GREETING)).dir,
      env,
      extendEnv: false,
      reject: false,
    };

    const refused = await execa(process.execPath, args, options);
    expect(refused.exitCode).toBe(3);
    expect(JSON.parse(refused.stdout).fault).toMatchObject({
      kind: 'sandbox',
      remedy: expect.stringContaining(remedy),
    });
    expect(api.requests).toEqual([]);
    expect(await execa(process.execPath, [...args, '--no-sandbox'], options)).toMatchObject({ exitCode: 0 });
  });
});

describe.each(MODES)('%s', (_, ...flags) => {
  it("neither arm sees the user's own copy of the skill, or a CLAUDE.md at home or above the workspace", async () => {
    const [HOME, above] = [createTemporaryDirectory(), createTemporaryDirectory()];
    const own = {
      'CLAUDE.md': 'CANARY',
      'AGENTS.md': 'CANARY',
      '.claude/CLAUDE.md': 'CANARY',
      '.claude/skills/probe/SKILL.md': '---\nname: probe\ndescription: CANARY\n---\nCANARY',
    };
    writeFiles(HOME, own);
    writeFiles(above, own);
    const api = await startModel();
    const { dir } = createRepository({ ...createSkillFiles('probe', GREETING), 'CLAUDE.md': 'CANARY' });
    const run = await runCli(dir, ['run', '--trials', '1', ...flags], { ...api.env, HOME, TMPDIR: above });
    expect(run.exitCode, run.all).toBe(0);
    const sent = api.calls('agent').map(({ body }) => JSON.stringify(body));
    expect(sent.map((body) => body.includes('Instructions of probe')).sort()).toEqual([false, true]);
    expect(sent.join()).not.toContain('CANARY');
  });

  it.each(['SIGINT', 'SIGTERM'])('%s leaves no process and no workspace', async (signal) => {
    const { sleep, left } = createSleepCommand();
    const TMPDIR = createTemporaryDirectory();
    const { dir } = createRepository(
      createSkillFiles('probe', [{ id: 'hang', prompt: 'Build', test: `trap '' INT TERM HUP; ${sleep} & ${sleep}` }]),
    );
    const run = startCli(dir, ['run', '--agent-command', `${sleep} &`, ...ONCE, ...flags], {
      ...(await startModel()).env,
      TMPDIR,
    });
    await expect.poll(left, { timeout: 60_000 }).toBe(2);
    run.kill(signal);
    await run;
    expect(left()).toBe(0);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

it('follows no link that the agent leaves, in collecting, judging, saving or reading versions', async () => {
  const [outside, out] = [createTemporaryDirectory(), createTemporaryDirectory()];
  writeFiles(outside, { secret: 'CANARY', 'x/package.json': { name: 'x', version: '1.0.0-CANARY' } });
  const prompt = `ln -s ${outside}/secret a.test.js; ln -s ${outside} dir; ln -s ${outside} node_modules
    echo '{"dependencies":{"x":"1"}}' > package.json`;
  const assertions = ['a.test.js', 'dir/secret'].map((path) => ({ type: 'file_contains', path, value: 'ANAR' }));
  const api = await startModel();
  const cases = [
    { id: 'build', prompt, test: 'true' },
    { id: 'answer', prompt, assertions },
  ];
  const run = await runScripts(createSkillFiles('probe', cases), ['--out', out], api.env);
  expect(getTrialsByCase(run.json)).toMatchObject({
    build: [{ passed: true }],
    answer: [{ fault: { cause: expect.stringContaining('is a link') } }],
  });
  expect(run.all + readWrittenFiles(out) + JSON.stringify(api.requests)).not.toContain('CANARY');
});

it('sees a file that an assertion names in a folder that is not collected', async () => {
  const assertions = [{ type: 'file_contains', path: '.git/hooks/pre-commit', value: 'lint' }];
  const prompt = 'git init -q && mkdir -p .git/hooks && echo lint > .git/hooks/pre-commit';
  expect(await runScripts(createSkillFiles('probe', [{ id: 'hook', prompt, assertions }]))).toMatchObject({
    exitCode: 0,
  });
});

describe("a case's own commands and tests", () => {
  const TEST = "require('node:test')('answers', () => require('node:assert').equal(require('./answer.js'), 42));";

  it('sets up before the agent, and copies the tests in after it, over any forgery', async () => {
    const task = { setup: 'echo 42 > given', test: 'node --test', test_files: ['files/own.test.js'] };
    const cases = [
      { ...task, id: 'right', prompt: 'grep -rl "node:tes[t]" .; echo "module.exports = $(cat given)" > answer.js' },
      {
        ...task,
        id: 'forged',
        prompt: `echo "module.exports = 0" > answer.js; echo "require('node:test')('a', () => {})" > own.test.js`,
      },
    ];
    const api = await startModel();
    const run = await runScripts(
      { ...createSkillFiles('probe', cases), 'skills/probe/evals/files/own.test.js': TEST },
      [],
      api.env,
    );
    expect(getTrialsByCase(run.json)).toMatchObject({
      right: [{ passed: true, evidence: { turns: [{ reply: '' }] } }],
      forged: [{ passed: false }],
    });
    expect(api.calls('judge')[0].text).toContain("require('./answer.js'), 42");
  });

  it("fails an agent that wrote no test, although the skill's own would pass", async () => {
    const assets = { 'skills/probe/assets/a.test.js': TEST, 'skills/probe/assets/answer.js': 'module.exports = 42' };
    const cases = [{ id: 'idle', prompt: 'true', test: 'node --test' }];
    const run = await runScripts({ ...createSkillFiles('probe', cases), ...assets }, [], (await startModel()).env);
    expect(run.exitCode).toBe(1);
    expect(getTrialsByCase(run.json).idle[0].evidence.tests.result).toBe('no-tests');
  });

  it.each([
    ['a set-up that fails', { setup: 'echo no such image; false', test: 'true' }, 'not-measured', 'no such image'],
    ['a runner that is not installed', { test: 'no-runner test' }, 'not-measured', 'needs no-runner'],
    ['a dependency that the agent forgot', { test: 'node -e "require(\'forgotten\')"' }, 'failed', 'forgotten'],
    ['tests that hang', { test: 'sleep 300' }, 'failed', 'timed-out', '--timeout', '3'],
  ])('%s ends in the right status, with its cause', async (_, task, status, cause, ...flags) => {
    const run = await runScripts(
      createSkillFiles('probe', [{ id: 'one', prompt: 'true', ...task }]),
      flags,
      (await startModel()).env,
    );
    expect(run.json.skills[0].status).toBe(status);
    expect(run.stdout).toContain(cause);
  });
});
