import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { UserSimulator } from '../../../src/execution/trial/user/simulated-user.ts';
import { codex, createPlainCase, runOnce } from '../../support/agents.ts';
import { runCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createSkillFiles, writeFiles } from '../../support/repository.ts';

const createUserAnswer = (reply) => ({ text: JSON.stringify({ needs_reply: reply !== '', reply }) });
const createToolQuestion = (question) => ({
  question,
  header: 'Ticket',
  multiSelect: false,
  options: ['First', 'Second'].map((label) => ({ label, description: `The ${label} option` })),
});

/** A command agent that replies with its first prompt, and says "Done" once it has received a second. */
const ECHO_AGENT = ['--agent-command', 'if [ "$SKILLGATE_TURN" = 1 ]; then cat; else echo Done; fi'];

test.each([
  ['Which PROJECT is it?', 'Billing'],
  ['Which project? How urgent? What is the project called?', 'Billing\n\nVery'],
  ['I know the project. How urgent is it?', 'Very'],
  ['I need a project. Which one?', 'Billing'],
  ['Filed in the project.\n\nWho owns it?', 'generated'],
  ['Filed in the project. Anything else?', undefined],
])('the reply to %j is %j', async (reply, expected) => {
  const answers = [
    { match: 'project', reply: 'Billing' },
    { match: '(?s)urgent', reply: 'Very' },
  ];
  const simulator = new UserSimulator({ answers, brief: 'A brief', maxTurns: 1 }, async () => 'generated');

  expect(await simulator.replyToMessage([{ reply, toolCalls: [] }])).toBe(expected);
  expect(await simulator.replyToMessage([{ reply, toolCalls: [] }])).toBeUndefined();
});

test("Claude Code's question tool is answered, and is offered only with a user", async () => {
  const questions = ['Which project?', 'Which priority?'].map(createToolQuestion);
  const api = await startModel({
    agent: ({ step, latest }) =>
      step === 0
        ? { tool: 'AskUserQuestion', input: { questions } }
        : { text: latest.includes('Second') ? 'Done.' : 'I give up.' },
    judge: () => createUserAnswer('Second'),
  });
  const answers = [{ match: 'which project', reply: 'Billing, of course' }];
  const files = {
    ...createSkillFiles('answered', [
      createPlainCase('answered', { user: { answers, brief: 'Prefers the last option.' } }),
    ]),
    ...createSkillFiles('partial', [createPlainCase('partial', { user: { answers } })]),
    ...createSkillFiles('alone', [createPlainCase('alone', { tools: ['AskUserQuestion'] })]),
  };

  const run = await runOnce(files, [], api.env);

  const { score, evidence } = run.trial('answered', 'answered');
  expect(score, run.all).toBe(1);
  expect(evidence.turns[0].toolCalls[0].output).toMatch(/project\?"="Billing, of course".*priority\?"="Second"/);
  expect(api.calls('judge').map(({ text }) => JSON.parse(text))).toEqual([
    {
      brief: 'Prefers the last option.',
      conversation: [{ from: 'user', text: 'TASK-answered' }],
      question: 'Ticket: Which priority?\n- First: The First option\n- Second: The Second option',
    },
  ]);
  expect(run.skill('partial').diagnosis.kind).toBe('question');
  expect(run.skill('partial').diagnosis.evidence[1]).toMatch(/user\.answers.*"Which priority"/);
  expect(run.skill('alone').diagnosis.evidence[1]).toMatch(/"user": .*"Which project"/);
  const aloneRequest = api.calls('agent').find(({ text }) => text.includes('TASK-alone'));
  expect(aloneRequest.body.tools.map(({ name }) => name)).not.toContain('AskUserQuestion');
});

test("Codex's question tool, which does not wait, is answered after the turn", async () => {
  const questionCall = {
    function: 'request_user_input_async',
    input: { questions: [{ title: 'The project', options: ['A', 'B'] }] },
  };
  const api = await codex.model({
    agent: ({ text, step }) => (text.includes('Billing') ? undefined : [questionCall, { text: 'I will wait.' }][step]),
  });
  const evalCase = createPlainCase('a', { user: { answers: [{ match: 'project', reply: 'Billing' }] } });

  const run = await runOnce(createSkillFiles('asks', [evalCase]), codex.flags, api.env);

  expect(run.trial('asks', 'a').evidence.turns, run.all).toMatchObject([
    { reply: 'I will wait.', toolCalls: [{ name: 'AskUserQuestion', input: expect.stringContaining('The project') }] },
    { prompt: 'Billing', isSimulated: true, reply: 'Done.' },
  ]);
});

test('with a user, a command that needs approval is refused without a wait', async () => {
  const api = await startModel({
    agent: ({ step }) => [createBashCall('echo allowed'), createBashCall('touch approved')][step],
  });
  const settings = { permissions: { ask: ['Bash(touch *)'] } };
  const setup = `mkdir .claude && echo '${JSON.stringify(settings)}' > .claude/settings.json`;

  const run = await runOnce(
    createSkillFiles('asks', [createPlainCase('a', { user: { brief: 'Busy.' }, setup })]),
    [],
    api.env,
  );

  expect(run.trial('asks', 'a').evidence.turns, run.all).toMatchObject([
    { reply: 'Done.', toolCalls: [{ failed: false }, { failed: true }] },
  ]);
});

test("the user's model may decline, is not timed, is never asked without a question, and its failure is no score", async () => {
  const api = await startModel({
    async judge({ text }) {
      if (text.includes('BRIEF-slow')) return sleep(3500, createUserAnswer('Yes'));
      if (text.includes('BRIEF-refused'))
        return { status: 400, error: { type: 'invalid_request_error', message: 'Too odd' } };
      return text.includes('BRIEF-malformed') ? { text: 'Sure!' } : createUserAnswer('');
    },
  });
  const prompts = {
    slow: 'Proceed?',
    refused: 'Proceed?',
    malformed: 'Proceed?',
    declining: 'Done. More?',
    unasked: 'Done.',
  };
  const files = Object.entries(prompts).map(([name, prompt]) =>
    createSkillFiles(name, [createPlainCase('a', { prompt, user: { brief: `BRIEF-${name}` } })]),
  );

  const run = await runOnce(Object.assign({}, ...files), [...ECHO_AGENT, '--timeout', '3'], api.env);

  for (const name of ['slow', 'declining', 'unasked']) expect(run.skill(name).status, run.all).toBe('passed');
  expect(run.trial('slow', 'a').evidence.durationMs).toBeLessThan(3000);
  expect(run.trial('declining', 'a')).toMatchObject({ spent: { calls: 1 }, evidence: { turns: [{}] } });
  expect(api.requests.filter(({ text }) => text.includes('BRIEF-unasked'))).toEqual([]);
  for (const name of ['refused', 'malformed'])
    expect(run.skill(name)).toMatchObject({ status: 'not-measured', fault: { kind: 'user' } });
  expect(run.trial('malformed', 'a').spent.calls).toBe(3);
  expect(run.json.scripted).toBe(true);
});

test('the diagnosis of an unanswered question gives lines that fix the case, whose trials can be graded again', async () => {
  const evalCase = createPlainCase('a', { prompt: 'I read the log. Which "project" (or team) is it for?' });
  const files = {
    ...createSkillFiles('asks', [evalCase]),
    ...createSkillFiles('offers', [createPlainCase('a', { prompt: 'It is 5. Would you like me to explain?' })]),
  };

  const run = await runOnce(files, ECHO_AGENT, {});

  expect(run.skill('offers').diagnosis.kind, run.all).toBe('undecided');
  const { kind, evidence } = run.skill('asks').diagnosis;
  expect([kind, evidence[0]]).toEqual(['question', expect.stringContaining('Which "project" (or team) is it for?')]);

  const addition = JSON.parse(`{${/`("user".*)`/.exec(evidence[1])[1]}}`);
  writeFiles(run.dir, createSkillFiles('asks', [{ ...evalCase, ...addition }]));
  const rerun = await runCli(run.dir, ['run', 'asks', '--out', 'fixed', ...ECHO_AGENT]);
  expect(rerun.exitCode, rerun.all).toBe(0);
  const regrade = await runCli(run.dir, ['grade', 'fixed']);
  expect(regrade.exitCode, regrade.all).toBe(0);
});
