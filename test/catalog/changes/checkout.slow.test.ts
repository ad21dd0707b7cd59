import { expect, test } from 'vitest';
import { createMergeGroupEvent, createPullRequestEvent, createPushEvent } from '../../support/action.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createWorkingSkill,
  getStatuses,
} from '../../support/github-gated.ts';

// Every run here starts from a depth-1 checkout. `old` fails if it is evaluated.
const FILES = { ...createBrokenSkill('old'), ...createBrokenSkill('a') };

test('a pull request answers for all its commits, and not for what the base gained since', async () => {
  const { repo, run } = await createGatedRepository(FILES);
  const forkPoint = createPullRequestEvent(repo, createWorkingSkill('a')).pull.base;
  repo.commit(createBrokenSkill('later'));
  const event = createPullRequestEvent(repo, { 'README.md': 'Skills' });
  const checkoutOfHead = { ...event, sha: event.pull.head };
  expect(getStatuses(await run(checkoutOfHead))).toEqual({ a: 'passed' });
  // GitHub can make its test merge on a newer base than the event names.
  event.payload.pull_request.base.sha = forkPoint;
  expect(getStatuses(await run(event))).toEqual({ a: 'passed' });
});

test('a merge queue entry answers for what it adds, and makes no comment', async () => {
  const { repo, github, run } = await createGatedRepository(FILES);
  expect(getStatuses(await run(createMergeGroupEvent(repo, createWorkingSkill('a'))))).toEqual({ a: 'passed' });
  expect(github.comments).toEqual([]);
});

test('a push answers for all its commits', async () => {
  const { repo, run } = await createGatedRepository(FILES);
  const before = repo.commit();
  repo.commit(createWorkingSkill('a'));
  expect(getStatuses(await run(createPushEvent(repo, createWorkingSkill('b'), { before })))).toEqual({
    a: 'passed',
    b: 'passed',
  });
});

test('a force push answers for what it takes back, too', async () => {
  const { repo, run } = await createGatedRepository(FILES);
  const before = repo.commit(createWorkingSkill('a'));
  repo.git('reset', '--hard', 'HEAD^');
  expect(getStatuses(await run(createPushEvent(repo, createWorkingSkill('b'), { before })))).toEqual({
    a: 'failed',
    b: 'passed',
  });
});

test.each([
  ['a new branch', '0'],
  ['a force push whose earlier commit is gone', 'f'],
])('%s evaluates every skill, and says why', async (_, digit) => {
  const { repo, run } = await createGatedRepository(FILES);
  const job = await run(createPushEvent(repo, createWorkingSkill('a'), { before: digit.repeat(40) }));
  expect(getStatuses(job)).toEqual({ a: 'passed', old: 'failed' });
  expect(job.summary).toContain('every skill counts as touched');
});
