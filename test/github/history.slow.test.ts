import { expect, test } from 'vitest';
import {
  createDispatchEvent,
  createPullRequestEvent,
  createPushEvent,
  createScheduleEvent,
} from '../support/action.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getWarningMessages,
} from '../support/github-gated.ts';
import { createSkillFiles } from '../support/repository.ts';

const getStoredScores = (github) =>
  Object.fromEntries(
    JSON.parse(github.files()['history.json']).skills.map(({ name, results }) => [
      name,
      results.map(({ score }) => score),
    ]),
  );

test("the default branch's runs are kept, and a pull request shows its change from them", async () => {
  const { repo, github, run } = await createGatedRepository({ 'README.md': 'Skills' });
  await run(createPushEvent(repo, createWorkingSkill('a')));
  await run(createScheduleEvent(repo));
  const kept = github.files();
  expect(getStoredScores(github)).toEqual({ a: [1, 1] });
  expect(kept['RESULTS.md']).toMatch(/\| a \|.*1\.00/);
  expect(kept['badge.svg']).toContain('1/1 passing');

  await run(createPullRequestEvent(repo, createBrokenSkill('a')));
  expect(github.comments[0].body).toContain('-1.00');
  await run(createDispatchEvent(repo));
  await run({ ...createPushEvent(repo, createBrokenSkill('a')), ref: 'refs/heads/topic' });
  expect(github.files()).toEqual(kept);
});

test('a run that lands between the read and the write of another loses nothing', async () => {
  const { repo, github, run } = await createGatedRepository({ 'README.md': 'Skills' });
  await run(createPushEvent(repo, createWorkingSkill('a')));
  const [second, third] = [
    createPushEvent(repo, createWorkingSkill('b')),
    createPushEvent(repo, createBrokenSkill('a')),
  ];
  github.before(/update-ref/, () => run(third));
  expect(getWarningMessages(await run(second))).toEqual([]);
  expect(getStoredScores(github)).toEqual({ a: [1, 0], b: [1] });
});

test('a push counts once and in its place, however late or often it runs', async () => {
  const { repo, github, run } = await createGatedRepository({ 'README.md': 'Skills' });
  const older = { ...createPushEvent(repo, createBrokenSkill('a')), pushedAt: 1_790_000_000 };
  const newer = { ...createPushEvent(repo, createWorkingSkill('a')), pushedAt: 1_790_000_060 };
  for (const event of [newer, older, older]) await run(event);
  expect(getStoredScores(github)).toEqual({ a: [0, 1] });
});

test('without write permission the run says that it keeps no history, and still files its issue', async () => {
  const { repo, github, run } = await createGatedRepository(createBrokenSkill('a'));
  github.fail(/git\/(create|update)/, 403);
  const job = await run(createScheduleEvent(repo));
  expect(job.exitCode).toBe(1);
  expect(getWarningMessages(job)).toEqual([expect.stringMatching(/keeps no history.*contents: write/)]);
  expect(job.summary).toContain('keeps no history');
  expect(github.issues).toHaveLength(1);
});

test.each([
  ['cut short', '{"schemaVersion":1,"skills":[{"na', /is damaged/],
  ['empty', '', /is damaged/],
  ['of another shape', '{"schemaVersion":1,"skills":{}}', /is damaged/],
  ['from a newer version', '{"schemaVersion":2,"skills":[]}', /newer skillgate/],
])('a history that is %s is never overwritten, and the run goes on without it', async (_, text, cause) => {
  const { repo, github, run } = await createGatedRepository({ 'README.md': 'Skills' });
  github.commit({ 'history.json': text });
  const job = await run(createPushEvent(repo, createWorkingSkill('a')));
  expect(job.exitCode).toBe(0);
  expect(getWarningMessages(job)).toContainEqual(expect.stringMatching(cause));
  expect(github.files()).toEqual({ 'history.json': text });
});

test('a 502 on the read of the history closes no issue and does not move the baseline', async () => {
  const cases = [{ id: 'counts', prompt: 'Count.', assertions: createOutputAssertions('one', 'two', 'three', 'four') }];
  const { repo, github, run } = await createGatedRepository(createSkillFiles('a', cases, 'one two three four'));
  await run(createScheduleEvent(repo));
  await run(createScheduleEvent(repo));
  repo.commit(createSkillFiles('a', cases, 'one two three'));
  await run(createScheduleEvent(repo));
  expect(github.issues).toMatchObject([{ state: 'open' }]);

  // The first request and its two retries fail, so a later write of the history would succeed.
  github.fail(/git\/get-ref/, 502, 3);
  const job = await run(createScheduleEvent(repo));
  expect(job.record.skills).toMatchObject([{ status: 'passed', score: 0.75 }]);
  expect(getWarningMessages(job)).toContainEqual(expect.stringContaining('keeps no history'));
  expect(github.issues).toMatchObject([{ state: 'open' }]);
  expect(getStoredScores(github)).toEqual({ a: [1, 1, 0.75] });

  expect((await run(createScheduleEvent(repo))).record.skills[0].trend.dropped).toBe(true);
  expect(github.issues).toMatchObject([{ state: 'open' }]);
});
