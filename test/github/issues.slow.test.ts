import { expect, test } from 'vitest';
import { createScheduleEvent } from '../support/action.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getWarningMessages,
} from '../support/github-gated.ts';
import { createList } from '../support/records.ts';
import { createSkillFiles } from '../support/repository.ts';

const getIssueStates = (github) => github.issues.map(({ title, state }) => `${state}: ${title}`);

test('a skill that fails, fails and passes has one labelled issue: opened, updated, closed', async () => {
  const { repo, github, run } = await createGatedRepository({ ...createWorkingSkill('a'), ...createWorkingSkill('b') });
  const passingEvent = createScheduleEvent(repo);
  await run(passingEvent);
  expect([github.issues, github.labels]).toEqual([[], []]);

  repo.commit(createBrokenSkill('a'));
  expect((await run(createScheduleEvent(repo), { runId: 2 })).exitCode).toBe(1);
  const [issue] = github.issues;
  expect(github.labels).toMatchObject([{ name: 'eval-failure' }]);
  expect(issue).toMatchObject({ state: 'open', labels: [{ name: 'eval-failure' }] });
  expect(issue.body).toContain(`at commit ${passingEvent.sha.slice(0, 7)}. Changed since: the skill.`);
  expect(issue.body).toMatch(/skillgate\S* run /);

  await run(createScheduleEvent(repo), { runId: 3 });
  expect(issue.body).toContain('/actions/runs/3');
  expect(github.comments).toEqual([]);

  repo.commit(createWorkingSkill('a'));
  expect((await run(createScheduleEvent(repo))).exitCode).toBe(0);
  expect(getIssueStates(github)).toEqual(['closed: Skill a fails its evals']);
  expect(github.comments).toMatchObject([{ issue: issue.number, body: expect.stringContaining('has recovered') }]);
});

test('a missing key makes one issue for the run, and neither opens nor closes that of a skill', async () => {
  const { repo, github, run } = await createGatedRepository({
    ...createBrokenSkill('a'),
    ...createBrokenSkill('b'),
    ...createWorkingSkill('c'),
  });
  await run(createScheduleEvent(repo), { inputs: { skills: 'a' } });
  for (const _ of ['first week', 'second week']) {
    expect((await run(createScheduleEvent(repo), { inputs: { 'agent-command': '' } })).exitCode).toBe(3);
  }
  expect(getIssueStates(github)).toEqual(['open: Skill a fails its evals', 'open: Skill evals could not be measured']);
  expect(github.issues[1].body).toMatch(/ANTHROPIC_API_KEY/);

  await run(createScheduleEvent(repo));
  expect(github.issues.map(({ state }) => state)).toEqual(['open', 'closed', 'open']);
});

test("a deleted skill's issue is closed, and its history dropped", async () => {
  const { repo, github, run } = await createGatedRepository({
    ...createBrokenSkill('gone'),
    ...createWorkingSkill('kept'),
  });
  await run(createScheduleEvent(repo));
  github.push(repo.commit({ 'skills/gone': null }));
  await run(createScheduleEvent(repo));
  expect(github.issues).toMatchObject([{ state: 'closed', state_reason: 'not_planned' }]);
  expect(github.files()['RESULTS.md']).not.toContain('gone');
});

test('a confirmed drop that stays above the threshold has an issue until the score is back', async () => {
  const cases = createList(4, (id) => ({
    id,
    prompt: `Count ${id}.`,
    assertions: createOutputAssertions('uno', 'dos', 'tres', 'cuatro'),
  }));
  const { repo, github, run } = await createGatedRepository(createSkillFiles('a', cases, 'uno dos tres cuatro'));
  for (const _ of createList(2, Number)) await run(createScheduleEvent(repo));
  repo.commit(createSkillFiles('a', cases, 'uno dos tres'));
  for (const _ of createList(2, Number)) {
    expect((await run(createScheduleEvent(repo))).record.skills[0]).toMatchObject({ status: 'passed', score: 0.75 });
    expect(getIssueStates(github)).toEqual(['open: Skill a has dropped in its evals']);
  }
  repo.commit(createSkillFiles('a', cases, 'uno dos tres cuatro'));
  await run(createScheduleEvent(repo));
  expect(getIssueStates(github)).toEqual(['closed: Skill a has dropped in its evals']);
});

test.each([
  [403, /issues: write/],
  [410, /issues are switched off/],
])('a %i for an issue is explained, and leaves the verdict and the history', async (status, explanation) => {
  const { repo, github, run } = await createGatedRepository(createBrokenSkill('a'));
  github.fail(/issues\/create$/, status);
  const job = await run(createScheduleEvent(repo));
  expect(job.exitCode).toBe(1);
  expect(getWarningMessages(job)).toEqual([expect.stringMatching(explanation)]);
  expect(github.files()['RESULTS.md']).toContain('failed');
});
