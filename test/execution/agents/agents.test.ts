import { expect, test } from 'vitest';
import { claude, codex, copilot, createPlainCase, runOnce } from '../../support/agents.ts';
import { runCli } from '../../support/cli.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const files = createSkillFiles('poet', [createPlainCase('a')]);
const getColumns = (run) => run.json.skills.map(({ agent, status }) => `${agent.name} ${agent.model} ${status}`).sort();

test('each agent and model of a run is gated by itself', async () => {
  const anthropic = await claude.model({
    agent: ({ body }) => (body.model.includes('haiku') ? { text: 'No.' } : undefined),
  });
  const openai = await codex.model();
  const flags = ['--agent', 'claude,codex', '--model', 'claude:sonnet', '--model', 'claude:haiku'];

  const run = await runOnce(files, flags, { ...anthropic.env, ...openai.env });

  expect(run.exitCode, run.all).toBe(1);
  expect(getColumns(run)).toEqual([
    'claude claude-haiku-5-5 failed',
    'claude claude-sonnet-5-6 passed',
    'codex gpt-6.2-sol passed',
  ]);
  expect(openai.requests.map(({ model }) => model)).toEqual(['gpt-6.2-sol']);
});

test('an agent without its key blocks the run, and the other is still measured', async () => {
  const anthropic = await claude.model();

  const run = await runOnce(files, ['--agent', 'claude', '--agent', 'gemini'], anthropic.env);

  expect(run.exitCode, run.all).toBe(3);
  expect(getColumns(run)).toEqual(['claude claude-sonnet-5-6 passed', 'gemini gemini-3.8-flash not-measured']);
  expect(run.stdout).toContain('GEMINI_API_KEY');
});

test('Copilot CLI needs the key of its model, and refuses a subscription token', async () => {
  const api = await claude.model();
  const env = { ANTHROPIC_BASE_URL: api.env.ANTHROPIC_BASE_URL, CLAUDE_CODE_OAUTH_TOKEN: 'made-up-subscription-token' };

  const run = await runOnce(files, [...copilot.flags, '--model', 'sonnet,gpt-6.2-sol'], env);

  expect(run.exitCode, run.all).toBe(3);
  expect(run.json.skills.map(({ fault }) => fault.cause)).toEqual([
    expect.stringContaining('valid only for Claude Code'),
    expect.stringContaining('OPENAI_API_KEY is not set'),
  ]);
  expect(api.requests).toEqual([]);
});

test.each([
  [['--agent', 'cursor'], 'Use one of claude, codex, gemini, copilot'],
  [['--agent', 'claude,codex', '--model', 'sonnet'], 'AGENT:MODEL'],
  [['--agent', 'claude', '--model', 'codex:gpt-6-luna'], 'AGENT:MODEL'],
])('%j is wrong usage, with its remedy', async (flags, remedy) => {
  const { exitCode, stderr } = await runCli(createRepository(files).dir, ['run', ...flags]);

  expect(exitCode).toBe(2);
  expect(stderr).toContain(remedy);
});
