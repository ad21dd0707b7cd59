import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { syncIssues } from '../../src/github/issues.ts';
import { createTestClient, startGitHubWithClient } from '../support/github-client.ts';
import {
  CLAUDE,
  createBuildCase,
  createFailingSkill,
  createFaultTrial,
  createList,
  createPassingSkill,
  createRunRecord,
  createSkillResult,
} from '../support/records.ts';

const createUnmeasuredSkill = (name, options) =>
  createSkillResult(name, [createBuildCase('builds', [createFaultTrial()])], options);
const createDroppedSkill = (name) =>
  createPassingSkill(name, { trend: { scores: [1], change: -0.25, beyondNoise: true, dropped: true } });
const syncWeeklyIssues = (client, skills, existing) =>
  syncIssues(client, { record: createRunRecord(skills), existing, links: {} });
const open = (github) => github.issues.filter(({ state }) => state === 'open').map(({ title }) => title);

test('after any weeks, the open issues are those of the skills that last measured as regressed', async () => {
  const { github } = await startGitHubWithClient();
  const kinds = {
    passed: createPassingSkill,
    failed: createFailingSkill,
    dropped: createDroppedSkill,
    unmeasured: createUnmeasuredSkill,
    bare: (name) => createSkillResult(name),
  };
  const state = fc.constantFrom(...Object.keys(kinds), 'deleted', 'unselected');
  const property = fc.property(fc.array(fc.record({ a: state, b: state }), { maxLength: 5 }), async (weeks) => {
    github.issues.length = 0;
    const last = {};
    for (const week of weeks) {
      const states = Object.entries(week);
      const skills = states.flatMap(([name, kind]) => kinds[kind]?.(name) ?? []);
      const existing = states.flatMap(([name, kind]) => (kind === 'deleted' ? [] : `skills/${name}`));
      expect((await syncWeeklyIssues(createTestClient(github), skills, existing)).ok).toBe(true);

      for (const [name, kind] of states) if (!['unmeasured', 'unselected'].includes(kind)) last[name] = kind;
      const wording = { failed: 'fails its evals', dropped: 'has dropped in its evals' };
      const expected = Object.entries(last).flatMap(([name, kind]) =>
        wording[kind] ? `Skill ${name} ${wording[kind]}` : [],
      );
      if (Object.values(week).includes('unmeasured')) expected.push('Skill evals could not be measured');
      expect(open(github).sort()).toEqual(expected.sort());
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 20 });
});

test('an issue is known by its marker and author on any page, whatever became of its title and label', async () => {
  const { github, client } = await startGitHubWithClient();
  await syncWeeklyIssues(client, [createFailingSkill('a')]);
  const [{ body }] = github.issues;
  Object.assign(github.issues[0], { title: 'Renamed', labels: [] });
  github.addIssue({ body, login: 'someone-else' });
  github.addIssue({ body, pull_request: {} });
  github.addIssue({ body: `Quoted: ${body}` });
  createList(220, () => github.addIssue({}));
  expect((await syncWeeklyIssues(client, [createPassingSkill('a')])).value).toEqual({
    opened: [],
    updated: [],
    closed: [1],
  });
});

test('a skill has one issue for all its agents, which stays open until each has passed', async () => {
  const { github, client } = await startGitHubWithClient();
  const codex = { agent: { ...CLAUDE, name: 'codex' } };
  await syncWeeklyIssues(client, [createFailingSkill('a'), createFailingSkill('a', codex)]);
  await syncWeeklyIssues(client, [createPassingSkill('a'), createUnmeasuredSkill('a', codex)]);
  expect(open(github)).toEqual(['Skill a fails its evals', 'Skill evals could not be measured']);
  await syncWeeklyIssues(client, [createPassingSkill('a'), createPassingSkill('a', codex)]);
  expect(open(github)).toEqual([]);
});

test('skills of one name have an issue each, also where a path could end the marker', async () => {
  const { github, client } = await startGitHubWithClient();
  const odd = { path: 'old --> new/a' };
  await syncWeeklyIssues(client, [createFailingSkill('a'), createFailingSkill('a', odd)]);
  await syncWeeklyIssues(client, [createPassingSkill('a'), createFailingSkill('a', odd)]);
  expect(open(github)).toEqual(['Skill old --> new/a fails its evals']);
  expect(github.issues).toHaveLength(2);
});

test('a run that does not know which skills exist closes none as deleted', async () => {
  const { github, client } = await startGitHubWithClient();
  await syncWeeklyIssues(client, [createFailingSkill('a')]);
  await syncWeeklyIssues(client, []);
  expect(open(github)).toHaveLength(1);
});

test('an issue that was created although GitHub answered 502 is not created again', async () => {
  const { github, client } = await startGitHubWithClient();
  github.fail(/issues\/create$/, { status: 502, applied: true }, 1);
  expect((await syncWeeklyIssues(client, [createFailingSkill('a'), createFailingSkill('b')])).ok).toBe(true);
  expect(open(github)).toEqual(['Skill a fails its evals', 'Skill b fails its evals']);
});

test('of the issues that two runs at once opened, the next run keeps the first', async () => {
  const { github, client } = await startGitHubWithClient();
  github.before(/issues\/create$/, () => syncWeeklyIssues(createTestClient(github), [createFailingSkill('a')]));
  await syncWeeklyIssues(client, [createFailingSkill('a')]);
  expect((await syncWeeklyIssues(client, [createFailingSkill('a')])).value.closed).toEqual([2]);
  expect(github.comments[0].body).toContain('Duplicate of #1');
});

test('a locked issue is closed without a comment', async () => {
  const { github, client } = await startGitHubWithClient();
  await syncWeeklyIssues(client, [createFailingSkill('a'), createFailingSkill('b')]);
  github.fail(/create-comment/, 403);
  expect((await syncWeeklyIssues(client, [createPassingSkill('a'), createPassingSkill('b')])).value.closed).toEqual([
    1, 2,
  ]);
});

test('20 failures among 500 skills take under 100 requests', async () => {
  const { github, client } = await startGitHubWithClient();
  await syncWeeklyIssues(
    client,
    createList(500, (index) => (index < 20 ? createFailingSkill : createPassingSkill)(`skill-${index}`)),
  );
  expect(open(github)).toHaveLength(20);
  expect(github.requests.length).toBeLessThan(100);
});
