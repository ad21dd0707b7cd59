import { execa } from 'execa';
import { expect, test } from 'vitest';
import { labelledSamples } from '../../live/agreement.ts';
import { HARBOUR_CODE } from '../../live/probe-skill.ts';
import { claude } from '../support/agents.ts';
import { createCleanEnvironment, projectRoot, SANDBOX_FLAGS } from '../support/cli.ts';
import { createBashCall, createScriptedVerdict, startModel } from '../support/model.ts';

const check = (env) =>
  execa(process.execPath, ['live/check.ts', ...SANDBOX_FLAGS], {
    cwd: projectRoot,
    env: createCleanEnvironment(env),
    extendEnv: false,
    reject: false,
    all: true,
  });

function ableAgent({ text, latest }) {
  if (!text.includes(HARBOUR_CODE)) return claude.loadSkill('harbour-codes');
  return latest.includes('to code.txt') ? createBashCall(`echo ${HARBOUR_CODE} > code.txt`) : { text: HARBOUR_CODE };
}

const judgeByLabels = (request) =>
  createScriptedVerdict(request, {
    holds: (assertion, shown) =>
      labelledSamples.replies.find(({ reply }) => shown.includes(reply)).holds.includes(assertion),
    quality: labelledSamples.tests.find(({ source }) => request.text.includes(source))?.band[0],
  });

test('the live check passes an able agent and a judge that agrees, and says that they were scripted', async () => {
  const { exitCode, all } = await check((await startModel({ agent: ableAgent, judge: judgeByLabels })).env);

  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/agrees with (\d+) of \1 model-labelled assertions/);
  expect(all).toMatch(/agrees with (\d+) of \1 model-labelled test scores/);
  expect(all).toContain('A scripted model answered');
});

test('it fails a judge that approves everything, and shows where', async () => {
  const { exitCode, all } = await check((await startModel({ agent: ableAgent })).env);

  expect(exitCode, all).toBe(1);
  expect(all).toContain('counting: passed "Gives exactly three tips"');
  expect(all).toContain('mocked-service: scored 0.95');
});

test('it fails an agent that does nothing', async () => {
  const { exitCode, all } = await check((await startModel({ judge: judgeByLabels })).env);

  expect(exitCode, all).toBe(1);
  expect(all).toContain('claude (claude-sonnet-5-6): failed');
});

test('without a key it names the key and does not pass', async () => {
  const { exitCode, all } = await check({});

  expect(exitCode).toBe(3);
  expect(all).toContain('ANTHROPIC_API_KEY is not set');
});
