import { expect, test } from 'vitest';
import { createDispatchEvent, createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { startCacheService } from './cache-service.ts';
import { createGreeterSkill, createRecitingRepository } from './skills.ts';

const getCachedFlags = ({ record }, name = 'a') =>
  record.skills.find((skill) => skill.name === name).cases[0].arms[0].trials.map((trial) => trial.cached);

test('a later run on another runner reuses the trials, even among other skills, but the weekly run never looks', async () => {
  const [repo, service] = [createRecitingRepository(createGreeterSkill('a'), { trials: 1 }), await startCacheService()];
  const run = (event) => runAction(repo, event, { env: service.env });
  expect(getCachedFlags(await run(createDispatchEvent(repo)))).toEqual([false]);
  repo.commit(createGreeterSkill('b'));
  const laterRun = await run(createDispatchEvent(repo));
  expect([getCachedFlags(laterRun), getCachedFlags(laterRun, 'b')]).toEqual([[true], [false]]);

  const { lookups } = service;
  expect(getCachedFlags(await run(createScheduleEvent(repo)))).toEqual([false]);
  expect(service.lookups).toBe(lookups);
});

test('a failed run saves its trials too, so that running it again cannot replace them', async () => {
  const [repo, { env }] = [createRecitingRepository(createGreeterSkill('a', 'Be rude.')), await startCacheService()];
  expect((await runAction(repo, createDispatchEvent(repo), { env })).exitCode).toBe(1);
  const rerun = await runAction(repo, createDispatchEvent(repo), { env });
  expect([rerun.exitCode, getCachedFlags(rerun)[0]]).toEqual([1, true]);
});

test("nothing is saved under no-cache, by a change that touches no skill, or from a fork's files", async () => {
  const [repo, service, github] = [
    createRecitingRepository(createGreeterSkill('a')),
    await startCacheService(),
    await startTestGitHub(),
  ];
  const { env } = service;
  await runAction(repo, createDispatchEvent(repo), { env, inputs: { 'no-cache': true } });
  await runAction(repo, createPullRequestEvent(repo, { 'README.md': 'Hi\n' }), { env });
  expect(service.lookups).toBe(0);

  const { pull } = createPullRequestEvent(repo, createGreeterSkill('b'), { number: 2, fork: true });
  github.addPull(pull);
  const reviewRun = await runAction(repo, createDispatchEvent(repo, { 'pull-request': '2', commit: pull.head }), {
    env,
    github,
  });
  expect(getCachedFlags(reviewRun, 'b')[0]).toBe(false);
  expect(service.entries).toEqual([]);
});

test('a cache service that refuses never changes the verdict', async () => {
  const [repo, service] = [createRecitingRepository(createGreeterSkill('a')), await startCacheService()];
  service.status = 403;
  expect((await runAction(repo, createDispatchEvent(repo), { env: service.env })).outputs.status).toBe('passed');
});
