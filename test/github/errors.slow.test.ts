import { expect, test } from 'vitest';
import { createPullRequestEvent } from '../support/action.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getWarningMessages,
} from '../support/github-gated.ts';
import { createList } from '../support/records.ts';

const createRateLimit = (seconds) => ({
  status: 403,
  message: 'You have exceeded a secondary rate limit',
  headers: { 'retry-after': seconds },
});

test('a token that cannot comment changes neither verdict, and the summary has the report', async () => {
  const { repo, github, run } = await createGatedRepository({});
  github.readOnly();
  for (const [files, exitCode, status] of [
    [createWorkingSkill('a'), 0, 'passed'],
    [createBrokenSkill('a'), 1, 'failed'],
  ]) {
    const job = await run(createPullRequestEvent(repo, files));
    expect(job).toMatchObject({ exitCode, outputs: { status } });
    expect(getWarningMessages(job)).toEqual([expect.stringContaining('pull-requests: write')]);
    expect(job.summary).toMatch(/\| a \|/);
  }
});

test.each([
  ['a rate limit that lasts', createRateLimit(3600), /rate limit.*once the limit has reset/],
  ['an outage', 503, /503.*again later/],
])('%s at GitHub leaves a pass green, with the cause and the remedy', async (_, failure, explanation) => {
  const { repo, github, run } = await createGatedRepository({});
  github.fail(/./, failure);
  const job = await run(createPullRequestEvent(repo, createWorkingSkill('a')));
  expect(job.exitCode).toBe(0);
  expect(getWarningMessages(job)).toContainEqual(expect.stringMatching(explanation));
});

test('a short rate limit and a 502 are waited out, and make one comment', async () => {
  const { repo, github, run } = await createGatedRepository({});
  github.fail(/create-comment/, createRateLimit(1), 1);
  github.fail(/create-comment/, { status: 502, applied: true }, 1);
  expect(getWarningMessages(await run(createPullRequestEvent(repo, createWorkingSkill('a'))))).toEqual([]);
  expect(github.comments).toHaveLength(1);
});

test('behind 150 comments the report is updated, and not by an older run that ends late', async () => {
  const { repo, github, run } = await createGatedRepository({});
  createList(150, () => github.addComment(1, 'Looks good', 'reviewer'));
  const olderEvent = createPullRequestEvent(repo, createBrokenSkill('a'));
  await run(olderEvent, { runId: 1 });
  await run(createPullRequestEvent(repo, createWorkingSkill('a')), { runId: 2 });
  expect((await run(olderEvent, { runId: 1 })).exitCode).toBe(1);
  expect(github.comments.slice(150)).toMatchObject([{ body: expect.stringContaining('1 skill passed') }]);
});

test('a report over the size limit shrinks until it can be posted, and keeps every skill', async () => {
  const { repo, github, run } = await createGatedRepository({});
  const assertions = createOutputAssertions(...createList(8, (index) => `${index} ${'größer '.repeat(60)}`));
  const cases = createList(6, (id) => ({ id, prompt: `Task ${id}.`, assertions }));
  const skills = createList(8, (index) => createBrokenSkill(`skill-${index}`, cases));
  const job = await run(createPullRequestEvent(repo, Object.assign({}, ...skills)), { inputs: { trials: 1 } });
  expect(job.summary.length).toBeGreaterThan(65_536);
  const [{ body }] = github.comments;
  expect(new Set(body.match(/\| skill-\d \|/g)).size).toBe(8);
  expect(body.split('<details').length).toBe(body.split('</details>').length);
});
