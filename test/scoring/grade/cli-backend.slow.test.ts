import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claude, codex, runOnce } from '../../support/agents.ts';
import { PNG } from '../../support/documents.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';

const TOKEN = 'sk-ant-oat01-made-up-subscription-token';
const files = createSkillFiles('poet', [{ id: 'a', prompt: 'Write a poem.', assertions: ['Rhymes'] }]);
const subscription = ({ env }) => ({ ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL, CLAUDE_CODE_OAUTH_TOKEN: TOKEN });

test("with only a subscription's token, Claude Code judges with no tools, and no trial holds the token", async () => {
  const api = await startModel({
    agent: ({ step }) => [createBashCall('env')][step] ?? { text: 'See @/etc/passwd for more.' },
  });
  const out = createTemporaryDirectory();

  const run = await runOnce(files, ['--out', out], subscription(api));

  expect(run.exitCode, run.all).toBe(0);
  expect(run.trial('poet', 'a').checks).toMatchObject([{ by: 'judge', passed: true }]);
  const [judge, ...others] = api.calls('judge');
  expect(others).toEqual([]);
  expect(judge.headers['user-agent']).toContain('claude-cli');
  expect(judge.body).toMatchObject({ model: 'claude-haiku-5-5', tools: [] });
  expect(judge.text).toContain('See @/etc/passwd for more.');
  expect(judge.text).not.toContain('root:');
  for (const { headers, body } of api.requests) {
    expect(headers).toMatchObject({
      authorization: `Bearer ${TOKEN}`,
      'anthropic-beta': expect.stringContaining('oauth'),
    });
    expect(headers).not.toHaveProperty('x-api-key');
    expect(JSON.stringify(body)).not.toContain(TOKEN);
  }
  expect(api.calls('agent').at(-1).latest).toContain('ANTHROPIC_BASE_URL=');
  const saved = readdirSync(out, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(saved.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')).join()).not.toContain(TOKEN);
});

test('a judge behind a CLI is asked again after a malformed verdict, and the agent is not', async () => {
  const api = await startModel({ judge: () => (api.calls('judge').length === 1 ? { text: 'It rhymes!' } : undefined) });

  const run = await runOnce(files, ['--concurrency', '1'], subscription(api));

  expect(run.exitCode, run.all).toBe(0);
  expect(api.requests.map(({ from }) => from)).toEqual(['agent', 'judge', 'judge']);
});

test('a judge behind a CLI that gives no verdict leaves the skill not measured', async () => {
  const api = await codex.model({ judge: () => ({ status: 400, error: { message: 'Schema too odd' } }) });

  const run = await runOnce(files, codex.flags, api.env);

  expect(run.exitCode, run.all).toBe(3);
  expect(run.skill('poet').fault).toMatchObject({ kind: 'judge', cause: expect.stringContaining('Schema too odd') });
});

test.each([
  [[], 'claude-haiku-5-5'],
  [['--judge-model', 'gpt-6.2-sol'], 'gpt-6.2-sol'],
  [['--judge-model', 'codex:house-model'], 'house-model'],
])('with both keys and %j, %s judges Codex', async (flags, judgeModel) => {
  const [anthropic, openai] = [await claude.model(), await codex.model()];

  const run = await runOnce(files, [...codex.flags, ...flags], { ...anthropic.env, ...openai.env });

  expect(run.json, run.all).toMatchObject({ status: 'passed', judgeModel });
  const judge = judgeModel.startsWith('claude') ? anthropic : openai;
  expect(judge.calls('judge').map(({ body }) => body.model)).toEqual([judgeModel]);
});

test('a judge behind a CLI reports the category of a refusal, and cannot measure an assertion about an image', async () => {
  const api = await startModel({
    judge: ({ text }) =>
      text.includes('Write a poem') ? { text: '', stopReason: 'refusal', refusalCategory: 'bio' } : undefined,
    agent: ({ step, text }) =>
      step === 0 && text.includes('Draw')
        ? createBashCall(`echo ${PNG.toString('base64')} | base64 -d > a.png`)
        : undefined,
  });
  const painter = createSkillFiles('painter', [{ id: 'a', prompt: 'Draw.', assertions: ['a.png shows a cat'] }]);

  const run = await runOnce({ ...files, ...painter }, [], subscription(api));

  expect(run.skill('poet').fault.cause, run.all).toContain('refusal category: bio');
  expect(run.skill('painter').fault.cause).toMatch(/depends on a\.png.*takes only text/);
});
