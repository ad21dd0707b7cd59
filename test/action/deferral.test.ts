import { expect, test } from 'vitest';
import { createScheduleEvent, runAction } from '../support/action.ts';
import { createMeteredRepository } from '../support/metered-repository.ts';
import { startWorkflow } from '../support/workflow-jobs.ts';
import { createGreeterSkill, getStatuses } from './skills.ts';

const getDeferredNames = ({ deferred }) => deferred.map(({ name }) => name);

test('a weekly run defers what it cannot afford, in one job and through shards, and names a skill that never fits', async () => {
  const { repo, github, model } = await createMeteredRepository(
    {
      ...createGreeterSkill('a', 'Be rude.'),
      ...createGreeterSkill('b'),
      ...createGreeterSkill('c'),
      ...createGreeterSkill('d'),
      ...createGreeterSkill('huge', undefined, { prompt: Array(7).fill('Greet me.') }),
    },
    2,
  );
  const readSeries = (name) => JSON.parse(github.files()['history.json']).skills.find((series) => series.name === name);

  // The cost of a command agent is unknown until it has run, so the budget runs out during this run.
  const first = await runAction(repo, createScheduleEvent(repo), { github, model });
  expect(getStatuses(first.record), first.log).toEqual({ a: 'failed', b: 'passed' });
  expect([first.record.fault, getDeferredNames(first.record)]).toEqual([undefined, ['c', 'd', 'huge']]);
  expect(first.summary).toMatch(/1 of 2 skills failed, 3 deferred.*Deferred: `c`, `d`, `huge`/s);
  expect(github.issues).toMatchObject([{ title: expect.stringContaining('Skill a fails'), state: 'open' }]);
  const expectedSeries = readSeries('b');

  const workflow = await startWorkflow(repo, createScheduleEvent(repo), github, {}, { model });
  expect((await workflow.runShard('1/1')).exitCode).toBe(0);
  const { record } = await workflow.runGate();
  expect(getStatuses(record)).toEqual({ a: 'failed', c: 'passed', huge: 'not-measured' });
  expect([record.spent.calls, getDeferredNames(record)]).toEqual([2, ['d', 'b']]);
  expect(readSeries('b')).toEqual(expectedSeries);
  expect(github.issues).toMatchObject([
    { state: 'open' },
    { state: 'open', body: expect.stringMatching(/`huge`: This skill alone would cost about .*Raise max-cost/) },
  ]);
});
