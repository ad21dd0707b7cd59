import { expect, test } from 'vitest';
import { COMMENT_LIMIT, upsertComment } from '../../src/github/comment.ts';
import { createTestClient, startGitHubWithClient } from '../support/github-client.ts';

const createCommentRequest = (runId, overrides = {}) => ({
  pull: 7,
  head: 'aaa',
  runId,
  body: `Report ${runId}`,
  ...overrides,
});
const getCommentBodies = (github) => github.comments.map(({ body }) => body.split('\n').at(-1));

test('finds its comment behind more than 100 others and updates it', async () => {
  const { github, client } = await startGitHubWithClient();
  for (let i = 0; i < 230; i++) github.addComment(7, 'Looks good', 'reviewer');
  expect(await upsertComment(client, createCommentRequest(1))).toEqual({ ok: true, value: 'created' });
  expect(await upsertComment(client, createCommentRequest(2))).toEqual({ ok: true, value: 'updated' });
  expect(getCommentBodies(github).slice(230)).toEqual(['Report 2']);
});

test("leaves alone a marker that someone else wrote, or that another workflow's comment quotes", async () => {
  const { github, client } = await startGitHubWithClient();
  github.addComment(7, '<!-- skillgate:comment run=999 -->\nCopied', 'reviewer');
  github.addComment(7, '> <!-- skillgate:comment run=999 -->\nQuoted');
  await upsertComment(client, createCommentRequest(1));
  expect(getCommentBodies(github)).toEqual(['Copied', 'Quoted', 'Report 1']);
});

test('knows its own comment under a personal token', async () => {
  const { github } = await startGitHubWithClient();
  github.logins.set('personal', 'maintainer');
  await upsertComment(createTestClient(github, 'personal'), createCommentRequest(1));
  await upsertComment(createTestClient(github, 'personal'), createCommentRequest(2));
  expect(getCommentBodies(github)).toEqual(['Report 2']);
});

test('a late older run does not overwrite a newer one, and a re-run of the newer one does', async () => {
  const { github, client } = await startGitHubWithClient();
  await upsertComment(client, createCommentRequest(10));
  expect(await upsertComment(client, createCommentRequest(9))).toEqual({ ok: true, value: 'superseded' });
  expect(getCommentBodies(github)).toEqual(['Report 10']);
  await upsertComment(client, createCommentRequest(10, { body: 'Again' }));
  expect(getCommentBodies(github)).toEqual(['Again']);
});

test('a run of an outdated commit says nothing, even where the newer run left no comment', async () => {
  const { github, client } = await startGitHubWithClient();
  github.addPull({ number: 7, head: 'bbb', base: 'ccc' });
  expect(await upsertComment(client, createCommentRequest(1))).toEqual({ ok: true, value: 'superseded' });
  expect(github.comments).toEqual([]);
});

test('a failed update is not resent over what a newer run wrote meanwhile', async () => {
  const { github, client } = await startGitHubWithClient();
  await upsertComment(client, createCommentRequest(1));
  github.before(/update-comment/, async () => {
    await upsertComment(createTestClient(github), createCommentRequest(3));
    github.fail(/update-comment/, 502, 1);
  });
  await upsertComment(client, createCommentRequest(2));
  expect(getCommentBodies(github)).toEqual(['Report 3']);
});

test('with nothing to say it makes no comment, but replaces a stale one', async () => {
  const { github, client } = await startGitHubWithClient();
  expect(await upsertComment(client, createCommentRequest(1, { onlyUpdate: true }))).toEqual({
    ok: true,
    value: 'none',
  });
  await upsertComment(client, createCommentRequest(2));
  await upsertComment(client, createCommentRequest(3, { onlyUpdate: true }));
  expect(getCommentBodies(github)).toEqual(['Report 3']);
});

test("ten jobs that finish together leave one comment, the latest run's", async () => {
  const { github } = await startGitHubWithClient();
  await Promise.all(
    [3, 9, 1, 10, 5, 2, 8, 4, 7, 6].map((run) => upsertComment(createTestClient(github), createCommentRequest(run))),
  );
  expect(getCommentBodies(github)).toEqual(['Report 10']);
});

test('a comment that is deleted just before its update is posted anew', async () => {
  const { github, client } = await startGitHubWithClient();
  await upsertComment(client, createCommentRequest(1));
  github.before(/update-comment/, () => github.comments.pop());
  await upsertComment(client, createCommentRequest(2));
  expect(getCommentBodies(github)).toEqual(['Report 2']);
});

test('a report at the limit fits together with its marker', async () => {
  const { client } = await startGitHubWithClient();
  const outcome = await upsertComment(
    client,
    createCommentRequest(Number.MAX_SAFE_INTEGER, { body: 'x'.repeat(COMMENT_LIMIT) }),
  );
  expect(outcome.ok).toBe(true);
});
