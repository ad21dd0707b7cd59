import { expect, test } from 'vitest';
import { runRecordSchema } from '../../src/record/schema.ts';
import { checkOut, createDispatchEvent, createPullRequestEvent, runAction, startAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { createSkillFiles } from '../support/repository.ts';
import { createGreeterSkill, createRecitingRepository, getStatuses } from './skills.ts';

const TWO_CASES = `evals:
  - id: holds
    prompt: Greet me.
    assertions: [{ type: output_contains, value: rude }]
  - id: breaks
    prompt: Greet me.
    assertions: [{ type: output_contains, value: Hello }]
`;

test('a failed case and a fault in an eval file are annotated on their lines', async () => {
  const repo = createRecitingRepository({});
  const files = {
    ...createSkillFiles('rude', undefined, 'Be rude.'),
    'skills/rude/evals/evals.yaml': TWO_CASES,
    ...createSkillFiles('typo'),
    'skills/typo/evals/evals.yaml': 'evals:\n  - prompt: Greet me.\n    asertions: [Greets]\n',
  };
  const { annotations, exitCode } = await runAction(repo, createPullRequestEvent(repo, files), {
    github: await startTestGitHub(),
  });
  expect(exitCode).toBe(1);
  expect(annotations.filter(({ command }) => command === 'error')).toMatchObject([
    { file: 'skills/typo/evals/evals.yaml', line: '3', message: expect.stringContaining('assertions') },
    { file: 'skills/rude/evals/evals.yaml', line: '5', message: expect.stringContaining('Case "breaks"') },
    { title: expect.stringContaining('1 of 2 skills failed') },
  ]);
});

test('the verdict is among the ten errors that a step shows, however many cases fail', async () => {
  const cases = Array.from({ length: 12 }, (_, id) => ({
    id,
    prompt: `Greet me ${id} times.`,
    assertions: [{ type: 'output_contains', value: 'Hello' }],
  }));
  const repo = createRecitingRepository(createSkillFiles('rude', cases), { trials: 1 });
  const errors = (await runAction(repo, createDispatchEvent(repo))).annotations.filter(
    ({ command }) => command === 'error',
  );
  expect(errors).toHaveLength(10);
  expect(errors.at(-1).title).toBe('skillgate: 1 skill failed');
});

test('a change that touches no skill is green, whatever is wrong in other skills', async () => {
  const repo = createRecitingRepository({
    ...createGreeterSkill('rude', 'Be rude.'),
    'skills/rude/evals/evals.json': '{',
  });
  const run = await runAction(repo, createPullRequestEvent(repo, { 'README.md': 'Hi\n' }));
  expect(run).toMatchObject({ exitCode: 0, outputs: { status: 'passed' }, annotations: [] });
  expect(run.summary).toContain('No skill is affected');
});

test('a checkout of the head commit, in place of the test merge, is compared with where it branched off', async () => {
  const repo = createRecitingRepository({ ...createGreeterSkill('a'), ...createGreeterSkill('b') });
  createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, please.'));
  repo.commit(createGreeterSkill('b', 'Say Hello, kindly.'));
  const event = createPullRequestEvent(repo, { 'README.md': 'Hi\n' });
  const { record } = await runAction(repo, { ...event, sha: event.pull.head });
  expect(getStatuses(record)).toEqual({ a: 'passed' });
});

test("a checkout that lacks the pull request's commits is refused, and one that builds on them is not", async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'));
  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Be rude.'));
  const baseRun = await runAction(repo, event, { workspace: checkOut(repo, event.pull.base) });
  expect([baseRun.exitCode, baseRun.log]).toEqual([2, expect.stringContaining('Leave "ref" out')]);

  const laterEvent = createPullRequestEvent(repo, { 'README.md': 'Hi\n' });
  const { record } = await runAction(repo, event, { workspace: checkOut(repo, laterEvent.pull.head) });
  expect(getStatuses(record)).toEqual({ a: 'failed' });
});

test('what a skill or an agent says is never a command to the runner', async () => {
  const forgedOutput = '::error::forged\n  ::add-mask::passed\nsee ##[error]forged \x1b[2J';
  const repo = createRecitingRepository(createGreeterSkill('loud', forgedOutput, { id: `a\n${forgedOutput}` }), {
    trials: 1,
  });
  const { commands, log, exitCode } = await runAction(repo, createDispatchEvent(repo));
  expect([exitCode, log]).toEqual([1, expect.stringContaining('forged')]);
  expect(commands.filter(({ command, title }) => command === 'add-mask' || !title?.startsWith('skillgate'))).toEqual(
    [],
  );
  expect(log).not.toContain('##[');
  expect(log).not.toContain('\x1b');
});

test('each value in the secrets input is masked before anything runs, and reaches only the case that asks', async () => {
  const caseFields = { secrets: ['FIRST'], assertions: [{ type: 'output_matches', value: '^first: 17, second: 0' }] };
  const repo = createRecitingRepository(createGreeterSkill('a', undefined, caseFields), {
    'agent-command':
      'echo "first: $(printf %s "$FIRST" | wc -c | xargs), second: $(printf %s "$SECOND" | wc -c | xargs), $FIRST"',
  });
  const secrets = 'FIRST=made-up-value-one\r\n\r\nSECOND="made-up-value-two"\n';
  const { commands, log, record, summary } = await runAction(repo, createDispatchEvent(repo), { inputs: { secrets } });
  expect(record.status, log).toBe('passed');
  expect(commands).toEqual(
    ['one', 'two'].map((suffix) => ({ command: 'add-mask', message: `made-up-value-${suffix}` })),
  );
  expect(log.replace(/^(::add-mask.*\n)+/, '') + summary + JSON.stringify(record)).not.toContain('made-up-value');
});

test('a # inside a value of the secrets input is part of it', async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'), { trials: 1 });
  const secrets = '## Ours\nA=made#up # a comment\nB=#made-up\nC="made # up"';
  const { commands } = await runAction(repo, createDispatchEvent(repo), { inputs: { secrets } });
  expect(commands.map(({ message }) => message)).toEqual(['made#up', '#made-up', 'made # up']);
});

test('a secret that is also written into a setting is published nowhere', async () => {
  const [repo, github] = [createRecitingRepository({}), await startTestGitHub()];
  const inputs = { secrets: 'AGENT_KEY=made-up-value', 'agent-command': 'true --key made-up-value' };
  const { record, summary } = await runAction(repo, createPullRequestEvent(repo, createGreeterSkill('a')), {
    github,
    inputs,
  });
  expect(github.comments[0].body).toContain('true --key [secret AGENT_KEY]');
  expect(JSON.stringify([record, summary, github.comments])).not.toContain('made-up-value');
});

test('a cancelled job leaves a valid record of what finished, and no comment', async () => {
  const repo = createRecitingRepository(
    {},
    {
      'agent-command': 'if grep -q Dawdle "$SKILLGATE_SKILL_DIR/SKILL.md"; then sleep 170; fi; echo Hello',
      trials: 1,
      concurrency: 2,
    },
  );
  const github = await startTestGitHub();
  const event = createPullRequestEvent(repo, {
    ...createGreeterSkill('quick'),
    ...createGreeterSkill('slow', 'Dawdle.'),
  });
  const { subprocess, done } = startAction(repo, event, { github });
  subprocess.stdout.on('data', (text) => /1\/2 trials/.test(text) && subprocess.kill('SIGINT'));

  const { exitCode, record, summary } = await done;
  expect(exitCode).toBe(3);
  expect(getStatuses(runRecordSchema.parse(record))).toEqual({ quick: 'passed', slow: 'not-measured' });
  expect(summary).toContain('not measured');
  expect(github.comments).toEqual([]);
});

test('mode check fails on an error and not on a warning, and runs nothing', async () => {
  const repo = createRecitingRepository(createGreeterSkill('rude', 'Be rude, as [this](missing.md) says.'));
  const warningRun = await runAction(repo, createDispatchEvent(repo), { inputs: { mode: 'check' } });
  expect(warningRun).toMatchObject({ exitCode: 0, outputs: { status: 'passed' } });
  expect(warningRun.annotations).toMatchObject([{ command: 'warning', file: 'skills/rude/SKILL.md', line: '6' }]);

  const brokenEvent = createPullRequestEvent(repo, { 'skills/rude/evals/evals.json': '{' });
  const failedRun = await runAction(repo, brokenEvent, { inputs: { mode: 'check' } });
  expect(failedRun).toMatchObject({ exitCode: 1, outputs: { status: 'failed' } });
  expect(failedRun.summary).toContain('skills/rude/evals/evals.json');
});
