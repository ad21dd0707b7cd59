import { expect, test } from 'vitest';
import { startModel } from '../support/model.ts';
import { createProject, createTypedCase, getArmTrials, RECITER } from '../support/trials.ts';

const HALF = [
  { id: 'a', prompt: 'Task', assertions: ['demo', 'absent'].map((value) => ({ type: 'output_contains', value })) },
];
const flags = ['--trials', '1', '--agent-command', RECITER];

test('a flag wins over the file, which may have a byte-order mark and CRLF', async () => {
  const { run } = createProject(HALF, { flags, files: { 'skillgate.yaml': '\ufeff# ours\r\nthreshold: 0.5\r\n' } });
  expect([(await run()).exitCode, (await run('--threshold', '0.6')).exitCode]).toEqual([0, 1]);
});

test.each([
  [{ 'skillgate.yaml': 'trials: 2\ntreshold: 0.5\n' }, [], /skillgate\.yaml:2: .*Did you mean "threshold"/],
  [{ 'skillgate.yaml': 'threshold: 65\n' }, [], /skillgate\.yaml:1: threshold/],
  [{ 'skillgate.yaml': 'threshold: [\n' }, [], /skillgate\.yaml:\d: .*Correct the YAML/],
  [{ 'skillgate.yaml': 'no-sandbox: true\n' }, [], /cannot be set from a file in the repository/],
  [{ 'skillgate.yaml': 'secret: [HOME]\n' }, [], /cannot be set from a file in the repository/],
  [{ 'skillgate.yaml': 'workspace: repository\n' }, [], /skillgate\.yaml:1: .*per-skill: { SKILL: { workspace:/],
  [{}, ['--trials', 'many'], /trials: .*number/],
  [{ 'skillgate.yaml': '```yaml\ntrials: 2\n```\n' }, [], /skillgate\.yaml:1: .*Markdown fence/],
  [{ 'skillgate.yaml': 'exclude:\n\u00a0 - a\n' }, [], /skillgate\.yaml:2: .*no-break space/],
  [{}, ['--timeout', '5m'], /timeout: .*Seconds .* 900 by default/],
  [{}, ['unrelated'], /no skill "unrelated"\. "skillgate list"/],
  [{}, ['--shard', '3/2'], /shard: /],
  [{}, ['--agent', 'nobody'], /no agent "nobody"/],
  [{}, ['--baseline', 'base'], /Add --base/],
  [{}, ['--secret', 'KEY=a-value-typed-by-mistake'], /takes the name/],
  [{}, ['--readable', 'absent'], /does not exist/],
  [{}, ['--no-such-flag'], /unknown option/],
  [{}, ['dmeo'], /Did you mean "demo"/],
])('%j with %j exits 2 with the cause', async (files, args, message) => {
  const { exitCode, stderr } = await createProject(HALF, { flags, files }).run(...args);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/\n\s+at |a-value-typed/);
});

test('a secret that a case lists and nobody granted is named before any model call', async () => {
  const api = await startModel();
  const evals = [createTypedCase('a', 'Done'), { ...createTypedCase('b', 'Done'), secrets: ['WEATHER_API_KEY'] }];
  const { result } = await createProject(evals, { env: { ...api.env, WEATHER_API_KEY: 'set-but-not-granted' } }).run();
  expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('--secret WEATHER_API_KEY') });
  expect(api.requests).toEqual([]);
});

test('a model key in an env file pays for the run, and no trial holds it or a GitHub token', async () => {
  const api = await startModel();
  const key = api.env.ANTHROPIC_API_KEY;
  const files = {
    '.env': `\ufeffexport ANTHROPIC_API_KEY="${key}"\r\nGITHUB_TOKEN=ghs_canary0123456789\r\n\r\nSERVICE_KEY=granted-value\r\n`,
  };
  const evals = [{ id: 'a', prompt: 'Task', secrets: ['ANTHROPIC_API_KEY', 'SERVICE_KEY'], assertions: ['Is polite'] }];
  const { result } = await createProject(evals, { env: { ANTHROPIC_BASE_URL: api.env.ANTHROPIC_BASE_URL }, files }).run(
    ...['--trials', '1', '--env-file', '.env', '--agent-command', 'env | grep -E "_KEY|_TOKEN" | sort'],
  );
  expect(getArmTrials(result)[0].evidence.turns[0].reply).toBe(
    'ANTHROPIC_API_KEY=[relay token]\nSERVICE_KEY=[secret SERVICE_KEY]',
  );
  expect(api.requests[0].headers['x-api-key']).toBe(key);
});

test.each(['trials: 1\rthreshold: 0.5\r', 'threshold: "0.5"\n'])(
  'the file %j is read like a clean one',
  async (text) => {
    const { json } = await createProject(HALF, { flags, files: { 'skillgate.yaml': text } }).run();
    expect(json).toMatchObject({ threshold: 0.5, status: 'passed' });
  },
);

test('a # inside a value of an env file is part of the secret', async () => {
  const evals = [{ ...createTypedCase('a', '11'), secrets: ['SERVICE_KEY'] }];
  const { result } = await createProject(evals, { files: { '.env': 'SERVICE_KEY=first#later # ours\n' } }).run(
    ...['--trials', '1', '--env-file', '.env', '--agent-command', 'printf %s "$SERVICE_KEY" | wc -c'],
  );
  expect(result.status).toBe('passed');
});

test('a secret that a flag spells out is in neither the record nor the command to run a case again', async () => {
  const env = { SERVICE_KEY: 'canary-0123456789' };
  const { all, json } = await createProject([createTypedCase('a', 'absent')], { env }).run(
    ...['--trials', '1', '--secret', 'SERVICE_KEY', '--agent-command', `true ${env.SERVICE_KEY}`],
  );
  expect(json.rerunFlags).toContain('true [secret SERVICE_KEY]');
  expect(all).not.toContain(env.SERVICE_KEY);
});
