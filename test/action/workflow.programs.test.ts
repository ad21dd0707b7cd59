import { expect, test } from 'vitest';
import {
  createDispatchEvent,
  createMergeGroupEvent,
  createPullRequestEvent,
  createPushEvent,
  createScheduleEvent,
} from '../support/action.ts';
import { createCallerRepository } from './act/caller.ts';
import { createGreeterSkill, createLongSkill } from './skills.ts';

// The real workflow files under act, with the built Action and Claude Code in the sandbox.

const SETTINGS = { 'skillgate.yaml': 'trials: 1\nbaseline: none\n' };
const FILES = { ...SETTINGS, ...createGreeterSkill('a'), ...createGreeterSkill('b') };
const ALL_SUCCEEDED = { plan: 'succeeded', shard: 'succeeded', gate: 'succeeded' };
const matchBody = (pattern) => [{ body: expect.stringMatching(pattern) }];

test('a failing pull request is red at the gate, its fix is green, and an unchanged re-run calls no model', async () => {
  const { repo, play } = createCallerRepository(FILES);
  const failedRun = await play(createPullRequestEvent(repo, createGreeterSkill('a', 'Be rude.')));
  expect(failedRun.jobs, failedRun.log).toEqual({ ...ALL_SUCCEEDED, gate: 'failed' });
  expect(failedRun.comments).toMatchObject(matchBody(/1 skill failed.*artifacts\/report\.html/s));
  expect(failedRun.artifacts).toContain('report.html');

  const fixEvent = createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, warmly.'));
  const passedRun = await play(fixEvent);
  expect(passedRun, passedRun.log).toMatchObject({
    exitCode: 0,
    jobs: ALL_SUCCEEDED,
    comments: matchBody(/1 skill passed/),
  });
  expect(passedRun.modelCalls).toBeGreaterThan(0);
  expect(await play(fixEvent)).toMatchObject({ exitCode: 0, modelCalls: 0 });
});

test('a pull request that touches no skill is green without a shard', async () => {
  const { repo, play } = createCallerRepository(FILES);
  const run = await play(createPullRequestEvent(repo, { 'README.md': 'Hi\n' }));
  expect(run.jobs, run.log).toEqual({ plan: 'succeeded', gate: 'succeeded' });
  expect(run).toMatchObject({ exitCode: 0, modelCalls: 0, comments: [] });
});

test('two shards make one verdict, and a lost one makes it red, although every job before the gate was green', async () => {
  const settings = 'trials: 1\nbaseline: none\nagent-command: echo Hello\n';
  const { repo, play } = createCallerRepository({ 'skillgate.yaml': settings });
  const event = createPullRequestEvent(repo, { ...createLongSkill('a'), ...createLongSkill('b') });
  const completeRun = await play(event);
  expect(completeRun, completeRun.log).toMatchObject({ exitCode: 0, comments: matchBody(/2 skills passed/) });

  const run = await play(event, { lose: '-shard-2' });
  expect(run.jobs, run.log).toEqual({
    plan: 'succeeded',
    'shard-1': 'succeeded',
    'shard-2': 'succeeded',
    gate: 'failed',
  });
  expect(run.comments).toMatchObject(matchBody(/not measured.*Shard 2 of 2 left no result/s));
});

test("a fork is red with instructions, until a maintainer's dispatch has passed its commit", async () => {
  const { repo, play } = createCallerRepository(FILES);
  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, warmly.'), { fork: true });
  const waitingRun = await play(event, { keyless: true, runId: 1 });
  expect(waitingRun.jobs, waitingRun.log).toEqual({ plan: 'succeeded', gate: 'failed' });
  expect(waitingRun.log).toContain(`-f pull-request=1 -f commit=${event.pull.head}`);

  const reviewRun = await play(createDispatchEvent(repo, { 'pull-request': '1', commit: event.pull.head }), {
    runId: 2,
  });
  expect(reviewRun, reviewRun.log).toMatchObject({ jobs: ALL_SUCCEEDED, comments: matchBody(/1 skill passed/) });
  const rerun = await play(event, { keyless: true, runId: 1 });
  expect(rerun, rerun.log).toMatchObject({ exitCode: 0, modelCalls: 0, comments: reviewRun.comments });
});

test('a push keeps history, and the weekly run files an issue for what has broken since', async () => {
  const { repo, play } = createCallerRepository(FILES);
  const pushRun = await play(createPushEvent(repo, createGreeterSkill('a', 'Say Hello, warmly.')));
  expect(pushRun.jobs, pushRun.log).toEqual(ALL_SUCCEEDED);
  expect(pushRun.results['RESULTS.md']).toContain('1.00');

  repo.commit(createGreeterSkill('a', 'Be rude.'));
  const weeklyRun = await play(createScheduleEvent(repo));
  expect(weeklyRun.jobs, weeklyRun.log).toEqual({ ...ALL_SUCCEEDED, gate: 'failed' });
  expect(weeklyRun.issues).toMatchObject(matchBody(/last passed.*Changed since: the skill/s));
});

test('a merge queue entry is gated, after the set-up command has run', async () => {
  const settings = 'agent-command: greet\ntrials: 1\nbaseline: none\n';
  const setup =
    'mkdir ../bin; echo "echo Hello" > ../bin/greet; chmod +x ../bin/greet; realpath ../bin >> $GITHUB_PATH';
  const { repo, play } = createCallerRepository({ 'skillgate.yaml': settings }, { setup });
  const run = await play(createMergeGroupEvent(repo, createGreeterSkill('a')));
  expect(run, run.log).toMatchObject({ jobs: ALL_SUCCEEDED, comments: [] });
});

test("with an input that needs the OIDC token, the shards run in the job that inherits the caller's permissions", async () => {
  // The API key takes precedence, so this run needs no OIDC provider.
  const { repo, play } = createCallerRepository(FILES, { 'anthropic-federation-rule-id': 'fdrl_1' });
  const run = await play(createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, warmly.')));
  expect(run.jobs, run.log).toEqual({ plan: 'succeeded', 'shard-oidc': 'succeeded', gate: 'succeeded' });
  expect(run.comments).toMatchObject(matchBody(/1 skill passed/));
});
