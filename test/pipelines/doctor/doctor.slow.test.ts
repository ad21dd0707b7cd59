import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createBinDirectory } from '../../action/registry.ts';
import { hasPrivateNetwork, hasSandbox, runCli, startCli } from '../../support/cli.ts';
import { getCheck, getStatuses, startDoctorModel } from '../../support/doctor.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createTemporaryDirectory } from '../../support/repository.ts';

/** The test's CLI has a sandbox and a private network only on a machine where they work. */
const ISOLATION_STATUSES = {
  sandbox: hasSandbox ? 'passed' : 'warning',
  network: hasPrivateNetwork ? 'passed' : 'warning',
};
/** This agent runs the indented command of the skill. */
const SHELL_AGENT = ['--agent-command', `grep '^    ' "$SKILLGATE_SKILL_DIR/SKILL.md" | sh`];

const runDoctor = (flags, env) => runCli(createTemporaryDirectory(), ['doctor', '--json', ...flags], env);
const createApiError = (status, message) => ({ status, error: { type: 'error', message } });

test('a working installation passes with three model calls, and nothing is written', async () => {
  const api = await startDoctorModel();
  const repository = createRepository({
    'skillgate.yaml': 'model: haiku\n',
    'keys.env': `ANTHROPIC_API_KEY=${api.env.ANTHROPIC_API_KEY}\n`,
  });
  const entriesBefore = readdirSync(repository.dir);
  const [TMPDIR, HOME] = [createTemporaryDirectory(), createTemporaryDirectory()];
  const { exitCode, json, stderr, all } = await runCli(
    repository.dir,
    ['doctor', '--json', '--env-file', 'keys.env', '--readable', '.'],
    { ANTHROPIC_BASE_URL: api.env.ANTHROPIC_BASE_URL, TMPDIR, HOME },
  );
  expect(getStatuses(json), all).toEqual({
    ...ISOLATION_STATUSES,
    agent: 'passed',
    credentials: 'passed',
    trial: 'passed',
    judge: 'passed',
  });
  expect(exitCode).toBe(0);
  expect(json).toMatchObject({ status: 'passed', scripted: true, spent: { calls: 3 } });
  expect(getCheck(json, 'trial').agent).toMatch(/^claude \(claude-haiku/);
  expect(stderr).toMatch(/^✓ credentials +The model API accepted ANTHROPIC_API_KEY\.$/m);
  expect(stderr).toMatch(/skillgate can run here.*scripted model/);
  expect(readdirSync(repository.dir)).toEqual(entriesBefore);
  expect([...readdirSync(TMPDIR), ...readdirSync(HOME)].filter((name) => /skillgate|cache/.test(name))).toEqual([]);
});

test('a missing agent and a missing key are both reported, and block the later checks', async () => {
  const PATH = createBinDirectory('sh', ...(hasSandbox && process.platform === 'linux' ? ['bwrap'] : []));
  const { exitCode, json, stderr } = await runDoctor(['--allow-host', '*'], { PATH });
  expect(getStatuses(json)).toEqual({
    ...ISOLATION_STATUSES,
    network: 'warning',
    agent: 'failed',
    credentials: 'failed',
    trial: 'not-run',
    judge: 'not-run',
  });
  expect(exitCode).toBe(3);
  expect(getCheck(json, 'agent').remedy).toContain('npm install --global @anthropic-ai/claude-code');
  expect(getCheck(json, 'credentials').detail).toContain('ANTHROPIC_API_KEY is not set');
  expect(stderr).toContain('2 checks failed, and 2 did not run.');
});

test.for(['claude', 'copilot'])(
  'with %s, an unusable temporary directory fails the sandbox, and a key that was never sent does not pass',
  async (agent) => {
    const api = await startModel();
    const { json } = await runDoctor(['--agent', agent], {
      ...api.env,
      TMPDIR: `${createTemporaryDirectory()}/missing`,
    });
    expect(json.checks.map(({ status }) => status)).toEqual(['failed', ...Array(5).fill('not-run')]);
    expect(getCheck(json, 'sandbox').remedy).toContain('TMPDIR');
    expect(api.requests).toEqual([]);
  },
);

test("Copilot's unpacked files are removed from the temporary directory", async () => {
  const TMPDIR = createTemporaryDirectory();
  const { json } = await runDoctor(['--agent', 'copilot'], { TMPDIR });
  expect(getStatuses(json)).toMatchObject({ agent: 'passed', credentials: 'failed' });
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('each model gets its own diagnosis: a rejected key, an unknown model and a failing tool', async () => {
  const api = await startModel({
    agent({ body, step }) {
      if (body.model === 'rejected') return createApiError(401, `invalid key ${api.env.ANTHROPIC_API_KEY}`);
      if (body.model === 'unknown') return createApiError(404, 'no such model');
      return step === 0 ? createBashCall('echo shell is broken; exit 1') : undefined;
    },
  });
  const { json, all } = await runDoctor(['--model', 'unknown,haiku,rejected'], api.env);
  const getChecks = (expectedName) => json.checks.filter(({ name }) => name === expectedName);
  expect(getChecks('credentials')).toMatchObject([
    { status: 'not-run' },
    { status: 'passed' },
    { status: 'failed', remedy: expect.stringContaining('ANTHROPIC_API_KEY') },
  ]);
  expect(getChecks('trial')).toMatchObject([
    { status: 'failed', detail: expect.stringContaining('does not know the model unknown') },
    { status: 'failed', detail: expect.stringContaining('shell is broken') },
    { status: 'not-run' },
  ]);
  expect(getCheck(json, 'judge').status).toBe('not-run');
  expect(all).not.toContain(api.env.ANTHROPIC_API_KEY);
});

test.each([
  ['has no key', undefined, 'failed', 'the judge needs it'],
  ['has an unknown model', () => createApiError(404, 'no such model'), 'failed', 'does not know the model'],
  ['gives no verdict', () => ({ text: 'Hello.' }), 'failed', 'no usable verdict'],
  ['approves everything', () => undefined, 'warning', 'wrongly passed'],
])('a judge that %s is reported after a passing trial', async (_, judge, status, detail) => {
  const { exitCode, json } = await runDoctor(SHELL_AGENT, judge ? (await startModel({ judge })).env : {});
  expect(getStatuses(json)).toEqual({ ...ISOLATION_STATUSES, trial: 'passed', judge: status });
  expect(getCheck(json, 'judge')).toMatchObject({
    detail: expect.stringContaining(detail),
    remedy: expect.any(String),
  });
  expect(exitCode).toBe(status === 'failed' ? 3 : 0);
});

test.each([
  ['no-such-agent', [], 'failed', 'could not start'],
  ['sleep 60', ['--timeout', '0.2'], 'failed', 'within 0.2 seconds'],
  ['echo Hello', [], 'warning', 'replied "Hello", but did not write result.txt'],
])('the trial of the agent command "%s" is diagnosed', async (command, flags, status, detail) => {
  const { json } = await runDoctor(['--agent-command', command, ...flags], (await startDoctorModel()).env);
  expect(getCheck(json, 'trial')).toMatchObject({ status, detail: expect.stringContaining(detail) });
});

test('an interruption fails no check, and does not exit with 0', async () => {
  const api = await startModel({
    judge() {
      subprocess.kill('SIGINT');
      return { fault: 'hang' };
    },
  });
  const subprocess = startCli(createTemporaryDirectory(), ['doctor', '--json', ...SHELL_AGENT], api.env);
  const { exitCode, stdout } = await subprocess;
  expect(getStatuses(JSON.parse(stdout))).toEqual({ ...ISOLATION_STATUSES, trial: 'passed', judge: 'not-run' });
  expect(exitCode).toBe(3);
});
