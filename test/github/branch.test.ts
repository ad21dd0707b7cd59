import { expect, test } from 'vitest';
import { appendHistory, readHistory } from '../../src/github/history.ts';
import { createTestClient, startGitHubWithClient } from '../support/github-client.ts';
import { createList, createPassingSkill, createRunRecord } from '../support/records.ts';

const createDailyRecord = (day, ...names) =>
  createRunRecord(
    names.map((name) => createPassingSkill(name)),
    { startedAt: new Date(Date.UTC(2027, 0, day)).toISOString(), commit: `commit-${day}` },
  );
const readStoredCommits = async (client) =>
  Object.fromEntries(
    (await readHistory(client)).value.skills.map(({ name, results }) => [name, results.map(({ commit }) => commit)]),
  );

test('six runs that create and extend the branch at once lose nothing', async () => {
  const { github, client } = await startGitHubWithClient();
  const outcomes = await Promise.all(
    createList(6, (day) => appendHistory(createTestClient(github), { record: createDailyRecord(day, 'a') })),
  );
  expect(outcomes).toEqual(createList(6, () => ({ ok: true })));
  expect(github.requests.some(({ status }) => status === 422)).toBe(true);
  expect(await readStoredCommits(client)).toEqual({ a: createList(6, (day) => `commit-${day}`) });
});

test.each(['create-ref', 'update-ref'])('a %s that took effect but answered 502 counts once', async (operation) => {
  const { github, client } = await startGitHubWithClient();
  github.fail(new RegExp(operation), { status: 502, applied: true }, 1);
  for (const day of [1, 2])
    expect((await appendHistory(client, { record: createDailyRecord(day, 'a') })).ok).toBe(true);
  expect(await readStoredCommits(client)).toEqual({ a: ['commit-1', 'commit-2'] });
});

test('a late run does not forget a skill that was added since, and the newest forgets a deleted one', async () => {
  const { github, client } = await startGitHubWithClient();
  github.push('commit-2');
  await appendHistory(client, { record: createDailyRecord(2, 'new'), existing: ['skills/a', 'skills/new'] });
  await appendHistory(client, { record: createDailyRecord(1, 'a'), existing: ['skills/a'] });
  expect(await readStoredCommits(client)).toEqual({ new: ['commit-2'], a: ['commit-1'] });
  github.push('commit-3');
  await appendHistory(client, { record: createDailyRecord(3), existing: ['skills/new'] });
  expect(await readStoredCommits(client)).toEqual({ new: ['commit-2'] });
});

test('other files on the branch stay, and a run that adds nothing makes no commit', async () => {
  const { github, client } = await startGitHubWithClient();
  github.commit({ 'NOTES.md': 'Mine' });
  for (const record of [createDailyRecord(1, 'a'), createDailyRecord(1, 'a'), createDailyRecord(2)])
    await appendHistory(client, { record });
  expect(Object.keys(github.files()).sort()).toEqual(['NOTES.md', 'RESULTS.md', 'badge.svg', 'history.json']);
  expect(github.requests.filter(({ operation }) => operation === 'git/create-commit')).toHaveLength(1);
});

test('a history that an editor saved with a byte order mark and CRLF is read', async () => {
  const { github, client } = await startGitHubWithClient();
  await appendHistory(client, { record: createDailyRecord(1, 'größe') });
  const indented = JSON.stringify(JSON.parse(github.files()['history.json']), null, 2);
  github.commit({ 'history.json': `\ufeff${indented.replaceAll('\n', '\r\n')}` });
  expect(await readStoredCommits(client)).toEqual({ größe: ['commit-1'] });
});

test.each(['get-commit', 'get-tree', 'get-blob'])('a 404 from %s is not taken for an empty history', async (step) => {
  const { github, client } = await startGitHubWithClient();
  await appendHistory(client, { record: createDailyRecord(1, 'a') });
  github.fail(new RegExp(step), 404, 1);
  expect((await appendHistory(client, { record: createDailyRecord(2, 'b') })).ok).toBe(false);
  expect(await readStoredCommits(client)).toEqual({ a: ['commit-1'] });
});

test.each([
  ['create-ref', 422, 'Reference update failed', 'creation'],
  ['create-ref', 422, 'Repository rule violations found', 'creation'],
  ['update-ref', 422, 'Reference update failed', 'update'],
  ['update-ref', 409, 'Protected branch update failed', 'update'],
])('a rule that rejects %s with "%i %s" is reported after one attempt', async (operation, status, message, verb) => {
  const { github, client } = await startGitHubWithClient();
  if (operation === 'update-ref') github.commit({ 'NOTES.md': 'Mine' });
  github.fail(new RegExp(operation), { status, message });
  expect(await appendHistory(client, { record: createDailyRecord(1, 'a') })).toMatchObject({
    cause: expect.stringContaining(`rule blocks the ${verb} of the branch skillgate-results.`),
    remedy: expect.stringMatching(/^Exclude skillgate-results from .*Settings > Rules/),
  });
  expect(github.requests.filter(({ method }) => method !== 'GET')).toHaveLength(3);
});

test('"Reference update failed" is retried if a concurrent write moved the branch', async () => {
  const { github, client } = await startGitHubWithClient();
  github.before(/create-ref/, () => github.commit({ 'NOTES.md': 'Mine' }));
  github.fail(/create-ref/, { status: 422, message: 'Reference update failed' }, 1);
  await appendHistory(client, { record: createDailyRecord(1, 'a') });
  expect(await readStoredCommits(client)).toEqual({ a: ['commit-1'] });
});
