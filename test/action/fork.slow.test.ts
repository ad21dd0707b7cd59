import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkOut, createDispatchEvent, createPullRequestEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { startModel } from '../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../support/repository.ts';
import { createGreeterSkill, createRecitingRepository, followSkill, getStatuses } from './skills.ts';

const FORK = { number: 7, fork: true };
const createReviewEvent = (repo, { pull }) =>
  createDispatchEvent(repo, { 'pull-request': `#${pull.number}`, commit: pull.head });

async function createProject() {
  const repo = createRepository({
    'skillgate.yaml': 'trials: 1\nbaseline: none\n',
    ...createGreeterSkill('a'),
    ...createGreeterSkill('b'),
  });
  return { repo, github: await startTestGitHub(), api: await startModel(followSkill) };
}

test.for([
  ['a fork', FORK],
  ['Dependabot', { number: 7, author: 'dependabot[bot]' }],
])('a skill changed by %s is checked, not measured, and a maintainer is told how to run it', async ([, origin]) => {
  const { repo, github } = await createProject();
  github.readOnly();
  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, as [this](missing.md) says.'), origin);
  const { exitCode, outputs, summary, annotations } = await runAction(repo, event, { github });

  expect([exitCode, outputs.status]).toEqual([3, 'not-measured']);
  const command = `gh workflow run skills.yml -R acme/skills -f pull-request=7 -f commit=${event.pull.head}`;
  expect(summary).toContain(command);
  expect(summary).not.toContain('ANTHROPIC_API_KEY');
  expect(annotations).toMatchObject([
    { command: 'warning', file: 'skills/a/SKILL.md' },
    { command: 'error', message: expect.stringContaining(command) },
  ]);
});

test("a fork's change that needs no key is green", async () => {
  const { repo, github } = await createProject();
  github.readOnly();
  const run = await runAction(repo, createPullRequestEvent(repo, createSkillFiles('bare'), FORK), { github });
  expect(run).toMatchObject({ exitCode: 0, outputs: { status: 'no-evals' }, annotations: [] });
});

test("a maintainer's run turns the same check green for that commit, and a later push needs another", async () => {
  const { repo, github, api } = await createProject();
  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello, warmly.'), FORK);
  expect((await runAction(repo, event, { github, runId: 1 })).exitCode).toBe(3);
  const waitingRun = github.addRun({ id: 1, workflow: 'skills.yml', head: event.pull.head });

  const reviewRun = await runAction(repo, createReviewEvent(repo, event), { github, model: api, runId: 2 });
  expect(getStatuses(reviewRun.record), reviewRun.log).toEqual({ a: 'passed' });
  expect(reviewRun.record.commit).toBe(event.pull.head);
  expect(api.calls('agent')[0].text).toContain('warmly');
  expect(waitingRun.status).toBe('queued');

  const rerun = await runAction(repo, event, { github, runId: 1 });
  expect(rerun).toMatchObject({ exitCode: 0, outputs: { status: 'passed' } });
  expect(rerun.summary).toContain('actions/runs/2');
  expect(github.comments).toMatchObject([{ body: expect.stringContaining('1 skill passed') }]);

  const pushEvent = createPullRequestEvent(repo, createGreeterSkill('a', 'Be rude.'), FORK);
  expect((await runAction(repo, pushEvent, { github })).exitCode).toBe(3);
  const staleReview = await runAction(repo, createReviewEvent(repo, event), { github, model: api });
  expect([staleReview.exitCode, staleReview.log]).toEqual([
    2,
    expect.stringContaining(`is ${pushEvent.pull.head}, not`),
  ]);

  // The first review has already covered the real agent.
  const inputs = { 'agent-command': 'echo Goodbye' };
  expect((await runAction(repo, createReviewEvent(repo, pushEvent), { github, inputs })).exitCode).toBe(1);
  expect(await runAction(repo, pushEvent, { github })).toMatchObject({ exitCode: 1, outputs: { status: 'failed' } });
});

test("a maintainer's run takes neither settings nor git hooks from the fork", async () => {
  const [repo, github] = [createRecitingRepository(createGreeterSkill('a'), { trials: 1 }), await startTestGitHub()];
  const markerPath = join(createTemporaryDirectory(), 'hook-ran');
  createPullRequestEvent(
    repo,
    { ...createGreeterSkill('a', 'Be rude.'), 'skillgate.yaml': 'agent-command: echo Hello\nthreshold: 0\n' },
    FORK,
  );
  repo.git('switch', 'pull-7');
  repo.write({ 'hooks/post-checkout': `#!/bin/sh\ntouch ${markerPath}\n` });
  chmodSync(join(repo.dir, 'hooks/post-checkout'), 0o755);
  const event = createPullRequestEvent(repo, {}, FORK);
  github.addPull(event.pull);

  const env = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.hooksPath', GIT_CONFIG_VALUE_0: 'hooks' };
  const { record } = await runAction(repo, createReviewEvent(repo, event), { github, env });
  expect(record).toMatchObject({ status: 'failed', threshold: 0.65 });
  expect(record.weakened.join()).toContain('threshold');
  expect(existsSync(markerPath)).toBe(false);
});

test("a maintainer's run evaluates a skill that the fork stops excluding", async () => {
  const [repo, github] = [
    createRecitingRepository(createGreeterSkill('a', 'Be rude.'), { exclude: 'skills/a', trials: 1 }),
    await startTestGitHub(),
  ];
  const event = createPullRequestEvent(repo, { 'skillgate.yaml': 'baseline: none\n' }, FORK);
  expect((await runAction(repo, event, { github })).exitCode).toBe(3);
  expect(getStatuses((await runAction(repo, createReviewEvent(repo, event), { github })).record)).toEqual({
    a: 'failed',
  });
});

test("a maintainer's verdict does not cover evals that cannot be read", async () => {
  const { repo, github } = await createProject();
  const event = createPullRequestEvent(repo, { 'skills/a/evals/evals.json': '{' }, FORK);
  const context = 'skillgate / reviewed commit of #7';
  github.statuses.push({ sha: event.pull.head, context, state: 'success', creator: { login: 'github-actions[bot]' } });
  expect((await runAction(repo, event, { github })).exitCode).toBe(3);
});

test('a review with an invalid form, branch or pull request is refused', async () => {
  const { repo, github } = await createProject();
  const commit = 'a'.repeat(40);
  const workspace = checkOut(repo, repo.git('rev-parse', 'main'));
  for (const [form, ref, expectedMessage] of [
    [{ 'pull-request': '7' }, 'refs/heads/main', /both its number and the full SHA/],
    [{ 'pull-request': '7', commit: 'abc1234' }, 'refs/heads/main', /full SHA/],
    [{ 'pull-request': '7', commit, skills: 'a' }, 'refs/heads/main', /Leave "skills" empty/],
    [{ 'pull-request': '7', commit }, 'refs/heads/other', /Dispatch it on that branch/],
    [{ 'pull-request': '70', commit }, 'refs/heads/main', /#70 could not be read.*Check its number/],
  ]) {
    const event = { ...createDispatchEvent(repo, form), ref };
    const { exitCode, log } = await runAction(repo, event, { github, workspace });
    expect([exitCode, log]).toEqual([2, expect.stringMatching(expectedMessage)]);
  }
  expect([github.statuses, github.comments]).toEqual([[], []]);
});
