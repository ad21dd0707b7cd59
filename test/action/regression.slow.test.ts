import { expect, test } from 'vitest';
import { createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { createChecklistSkill } from '../support/checklist-skill.ts';
import { startTestGitHub } from '../support/github.ts';
import { getArmTrials } from '../support/trials.ts';
import { createRecitingRepository } from './skills.ts';

test("a pull request's comment opens with its regression, and the history replaces base trials", async () => {
  const repo = createRecitingRepository({ ...createChecklistSkill('worse', 4), ...createChecklistSkill('same', 3) });
  const github = await startTestGitHub();
  await runAction(repo, createScheduleEvent(repo), { github });

  const files = { ...createChecklistSkill('worse', 3), ...createChecklistSkill('same', 3, 'Edited.') };
  const job = await runAction(repo, createPullRequestEvent(repo, files), { github });
  expect(job, job.log).toMatchObject({ exitCode: 0, outputs: { status: 'passed' } });
  expect(github.comments[0].body).toMatch(/1 regression, 2 skills passed\n`worse` regressed.*`case-1`.*delta/);

  const unchanged = job.record.skills.find(({ name }) => name === 'same');
  expect(unchanged.regression).toMatchObject({ status: 'not-regressed', gates: [{ head: 0.75, base: 0.75 }] });
  expect(getArmTrials(unchanged, 'base')).toEqual([]);
});

test('another judge shows no drop, opens no issue, and closes no issue about a drop', async () => {
  const repo = createRecitingRepository({ ...createChecklistSkill('early', 4), ...createChecklistSkill('late', 4) });
  const github = await startTestGitHub();
  const runWeekly = (inputs) => runAction(repo, createScheduleEvent(repo), { github, inputs });
  const openIssue = { state: 'open', title: expect.stringContaining('early has dropped') };
  await runWeekly();
  repo.commit(createChecklistSkill('early', 3));
  await runWeekly();
  expect(github.issues).toMatchObject([openIssue]);

  repo.commit(createChecklistSkill('late', 3));
  const otherJudge = { 'judge-model': 'claude-sonnet-5-6' };
  const { record, summary } = await runWeekly(otherJudge);
  const trend = { scores: [], change: null, dropped: false, incomparable: 'judge' };
  expect(record.skills).toMatchObject([{ trend }, { trend }]);
  expect(summary).toContain('judge changed');
  expect(github.files()['RESULTS.md']).not.toContain('-0.25');
  const { results } = JSON.parse(github.files()['history.json']).skills[0];
  expect(results.at(-1).judge).toEqual({ model: 'claude-sonnet-5-6', version: record.judgeVersion });

  await runWeekly(otherJudge);
  expect(github.issues).toMatchObject([openIssue]);
});
