import { expect, test } from 'vitest';
import { createScheduleEvent, runAction } from '../support/action.ts';
import { createMeteredRepository } from '../support/metered-repository.ts';
import { createList } from '../support/records.ts';
import { createGreeterSkill } from './skills.ts';

test('a repository ten times over budget is fully measured within twelve weekly runs, with no issue', async () => {
  const names = createList(20, (index) => `skill-${index}`);
  const { repo, github, model } = await createMeteredRepository(
    Object.assign({}, ...names.map((name) => createGreeterSkill(name))),
    2,
  );
  const measuredNames = [];
  for (let week = 1; week <= 12 && measuredNames.length < names.length; week++) {
    const { exitCode, record, log } = await runAction(repo, createScheduleEvent(repo), { github, model });
    expect(exitCode, log).toBe(0);
    expect(record.spent.calls).toBeLessThanOrEqual(2);
    expect(record.skills.length + record.deferred.length).toBe(names.length);
    measuredNames.push(...record.skills.map(({ name }) => name));
  }
  expect(measuredNames.toSorted()).toEqual(names.toSorted());
  expect(github.issues).toEqual([]);
  expect(github.files()['badge.svg']).toContain('20/20 passing');
});
