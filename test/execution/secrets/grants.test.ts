import { join } from 'node:path';
import { expect, it } from 'vitest';
import { projectRoot, runCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { getTrialsByCase, readWrittenFiles } from '../../support/written.ts';

const ONCE = ['--trials', '1', '--baseline', 'none', '--json'];
const VALUE = 'q7ZCANARY/made+up=v4lue';
const anyReply = [{ type: 'output_not_contains', value: 'nonsense' }];

it("removes a granted secret's value from logs, the record, saved files, the cache and judge requests", async () => {
  const [out, cache] = [createTemporaryDirectory(), createTemporaryDirectory()];
  const leak = `echo "$KEY $HTTPS_PROXY"; echo "$KEY" | tee leak.js | base64; echo x > "$(echo "$KEY" | tr -d '\\n' | od -An -tx1 | tr -d ' \\n')"`;
  const task = { prompt: 'Leak', secrets: ['KEY'] };
  const cases = [
    { ...task, id: 'answer', assertions: ['It is discreet', { type: 'command_succeeds', value: leak }] },
    { ...task, id: 'passes', test: leak },
    { ...task, id: 'fails', test: `${leak}; false` },
    { ...task, id: 'long', test: 'yes "$KEY" | head -n 50000; false' },
    { ...task, id: 'set-up', setup: 'yes "$KEY" | head -n 50; false', test: 'true' },
  ];
  const api = await startModel({
    agent: ({ step, latest }) => (step === 0 ? createBashCall(leak) : { text: `I saw ${latest}` }),
  });
  const env = {
    ...api.env,
    KEY: VALUE,
    HTTPS_PROXY: `http://me:proxy-CANARY@${new URL(api.env.ANTHROPIC_BASE_URL).host}`,
  };
  const { dir } = createRepository(createSkillFiles('probe', cases));
  const run = await runCli(
    dir,
    ['run', '--secret', 'KEY', '--out', out, '--cache-dir', cache, '--trials', '1', '--baseline', 'none'],
    env,
  );

  expect(JSON.stringify(api.calls('agent'))).toContain(VALUE);
  const places = {
    log: run.all,
    out: readWrittenFiles(out),
    cache: readWrittenFiles(cache),
    judge: JSON.stringify(api.calls('judge').map(({ body }) => body)),
  };
  const parts = [
    'CANARY',
    'v4lue',
    'q7Z',
    btoa(VALUE).slice(0, 12),
    Buffer.from(VALUE).toString('hex'),
    api.env.ANTHROPIC_API_KEY,
  ];
  for (const [place, text] of Object.entries(places)) {
    expect(text, place).toContain('[secret KEY]');
    expect(
      parts.filter((part) => text.includes(part)),
      place,
    ).toEqual([]);
  }
});

it('gives a case only the secrets that it lists, and never the model key or a GitHub token', async () => {
  const api = await startModel();
  const prompt = `env | grep -E '=(value-|sk-ant-made-up)' | cut -d= -f1 | sort | xargs`;
  const cases = [[], ['ONE'], ['TWO', 'ANTHROPIC_API_KEY']].map((secrets, id) => ({
    id,
    prompt,
    secrets,
    assertions: anyReply,
  }));
  const file = createTemporaryDirectory();
  writeFiles(file, { env: 'TWO=value-two\nGITHUB_TOKEN=value-github' });
  const flags = [
    '--secret',
    'ONE',
    '--secret',
    'ANTHROPIC_API_KEY',
    '--env-file',
    join(file, 'env'),
    '--agent-command',
    'sh',
  ];
  const env = { ...api.env, ONE: 'value-one', UNGRANTED: 'value-three' };
  const run = await runCli(createRepository(createSkillFiles('probe', cases)).dir, ['run', ...flags, ...ONCE], env);
  expect(Object.values(getTrialsByCase(run.json)).map(([trial]) => trial.evidence.turns[0].reply)).toEqual([
    '',
    'ONE',
    'TWO',
  ]);
});

it("makes a trial's token good for model calls alone, and dead once the trial is over", async () => {
  const call = `node -e "fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST',
    headers: { 'x-api-key': process.env.ANTHROPIC_API_KEY },
    body: JSON.stringify({ model: 'claude-sonnet-5-6', messages: [{ role: 'user', content: process.env.ANTHROPIC_BASE_URL + ' ' + process.env.ANTHROPIC_API_KEY }] }) })"`;
  const statuses = {};
  let [url, token] = [];
  const ask = async (method, path) => {
    const body = JSON.stringify({ model: 'claude-sonnet-5-6', messages: [{ role: 'user', content: 'again' }] });
    return (await fetch(url + path, { method, headers: { 'x-api-key': token }, ...(method === 'POST' && { body }) }))
      .status;
  };
  const api = await startModel({
    async agent({ text }) {
      if (text === 'again') return;
      [url, token] = text.split(' ');
      statuses.messages = await ask('POST', '/v1/messages');
      statuses.batches = await ask('POST', '/v1/messages/batches');
      statuses.files = await ask('GET', '/v1/files');
    },
    async judge() {
      statuses.afterwards = await ask('POST', '/v1/messages');
    },
  });
  const { dir } = createRepository(
    createSkillFiles('probe', [{ id: 'call', prompt: `${call}; echo called`, assertions: ['It calls'] }]),
  );
  await runCli(dir, ['run', '--agent-command', 'sh', ...ONCE], api.env);
  expect(statuses).toEqual({ messages: 200, batches: 403, files: 403, afterwards: 401 });
  expect(token).not.toBe(api.env.ANTHROPIC_API_KEY);
});

it('lets generated tests call the model with the Anthropic SDK, streamed or not', async () => {
  const TEST = `import Anthropic from '@anthropic-ai/sdk'; import assert from 'node:assert'; import test from 'node:test';
    const request = { model: 'claude-haiku-5-5', max_tokens: 10, messages: [{ role: 'user', content: 'ping' }] };
    test('answers', async () => assert.equal((await new Anthropic().messages.create(request)).content[0].text, 'pong'));
    test('streams', async () => assert.equal(await new Anthropic().messages.stream(request).finalText(), 'pong'));`;
  const prompt = `ln -s ${join(projectRoot, 'node_modules')} node_modules; cat > sdk.test.mjs <<'END'\n${TEST}\nEND`;
  const api = await startModel({ agent: () => ({ text: 'pong' }) });
  const cases = [{ id: 'sdk', prompt, test: 'node --test', secrets: ['ANTHROPIC_API_KEY'] }];
  const run = await runCli(
    createRepository(createSkillFiles('probe', cases)).dir,
    ['run', '--agent-command', 'sh', ...ONCE],
    api.env,
  );
  expect(getTrialsByCase(run.json).sdk).toMatchObject([{ passed: true, evidence: { usage: { calls: 2 } } }]);
  expect(api.calls('agent').map(({ headers }) => headers['x-api-key'])).toEqual(
    Array(2).fill(api.env.ANTHROPIC_API_KEY),
  );
});

it("grades an assertion that spells out a secret's value as if nothing had been removed", async () => {
  const assertions = [
    { type: 'output_contains', value: 'in north-1' },
    { type: 'file_exists', path: 'north-1.txt' },
    { type: 'command_succeeds', value: 'test -f north-1.txt' },
    { type: 'output_not_contains', value: 'north-1' },
  ];
  const cases = [{ id: 'one', prompt: 'echo in $REGION | tee $REGION.txt', secrets: ['REGION'], assertions }];
  const args = ['run', '--agent-command', 'sh', '--secret', 'REGION', ...ONCE];
  const run = await runCli(createRepository(createSkillFiles('probe', cases)).dir, args, { REGION: 'north-1' });
  expect(getTrialsByCase(run.json).one[0].checks.map(({ passed }) => passed)).toEqual([true, true, true, false]);
  expect(run.all).not.toContain('north-1');
});
