import { expect, test } from 'vitest';
import { upsertComment } from '../../src/github/comment.ts';
import { createTestClient, startGitHubWithClient } from '../support/github-client.ts';

const report = { pull: 7, head: 'aaa', runId: 1, body: 'Report' };
const countRequests = (github, operation) =>
  github.requests.filter((request) => request.operation === operation).length;
const createPrimaryRateLimit = (seconds) => ({
  status: 403,
  message: 'API rate limit exceeded for installation',
  headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': Math.floor(Date.now() / 1000) + seconds },
});
const createSecondaryRateLimit = (seconds, status) => ({
  status,
  message: 'You have exceeded a secondary rate limit',
  headers: { 'retry-after': seconds },
});

test.each([
  ['a rate limit that is about to reset', () => createPrimaryRateLimit(0)],
  ['a secondary rate limit', () => createSecondaryRateLimit(1, 403)],
  ['a bare 429', () => ({ status: 429, headers: { 'retry-after': 1 } })],
])('retries after %s', async (_, failure) => {
  const { github, client } = await startGitHubWithClient();
  github.fail(/create-comment/, failure(), 1);
  expect((await upsertComment(client, report)).ok).toBe(true);
  expect(github.comments).toHaveLength(1);
});

test('a server error is retried after a backoff, or after the delay in Retry-After', async () => {
  const { github, client } = await startGitHubWithClient();
  const requestTimes = [];
  github.before(/create-comment/, () => requestTimes.push(performance.now()), 3);
  github.fail(/create-comment/, { status: 503, headers: {} }, 1);
  github.fail(/create-comment/, { status: 503, headers: { 'retry-after': 0 } }, 1);
  expect((await upsertComment(client, report)).ok).toBe(true);
  expect(requestTimes[1] - requestTimes[0]).toBeGreaterThan(990);
  // The second backoff would be 4 s.
  expect(requestTimes[2] - requestTimes[1]).toBeLessThan(3900);
});

test('a creation that took effect but answered 502 is not sent again', async () => {
  const { github, client } = await startGitHubWithClient();
  github.fail(/create-comment/, { status: 502, applied: true }, 1);
  expect((await upsertComment(client, report)).ok).toBe(true);
  expect(countRequests(github, 'issues/create-comment')).toBe(1);
});

test('a list that breaks off is fetched again, not taken for empty', async () => {
  const { github, client } = await startGitHubWithClient();
  await upsertComment(client, report);
  github.fail(/list-comments/, { status: 200, cut: true }, 1);
  expect(await upsertComment(client, { ...report, runId: 2 })).toEqual({ ok: true, value: 'updated' });
});

test.each([
  ['a missing permission', 403, /lacks the permission/, /pull-requests: write/, 1],
  ['a bad token', 401, /rejected the token/, /github-token/, 1],
  ['a rate limit that lasts an hour', createPrimaryRateLimit(3600), /rate limit/, /once the limit has reset/, 1],
  ['a long secondary rate limit', createSecondaryRateLimit(900, 403), /rate limit/, /once the limit has reset/, 1],
  ['an outage', { status: 500, message: '<html>\n'.repeat(999) }, /^.{0,300}$/, /again later/, 3],
])('gives up on %s with its cause and remedy', async (_, failure, cause, remedy, attemptCount) => {
  const { github, client } = await startGitHubWithClient();
  github.fail(/create-comment/, failure);
  expect(await upsertComment(client, report)).toEqual({
    ok: false,
    cause: expect.stringMatching(cause),
    remedy: expect.stringMatching(remedy),
  });
  expect(countRequests(github, 'issues/create-comment')).toBe(attemptCount);
});

test('an empty token is named, and no request is made', async () => {
  const { github } = await startGitHubWithClient();
  expect((await upsertComment(createTestClient(github, ''), report)).cause).toMatch(/github-token is empty/);
  expect(github.requests).toEqual([]);
});

test("the stand-in objects to requests that GitHub's description does not allow", async () => {
  const { github, client } = await startGitHubWithClient();
  const { issues, repos } = client.rest;
  await Promise.allSettled([
    issues.createComment({ ...client.repo, issue_number: 7 }),
    issues.create({ ...client.repo, title: 'A', label: ['misspelt'] }),
    issues.listForRepo({ ...client.repo, state: 'opened' }),
    repos.createCommitStatus({ ...client.repo, sha: 'aaa', state: 'passed' }),
  ]);
  expect(github.invalid.splice(0)).toHaveLength(4);
});
