import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createBudgetFault } from '../../../src/execution/relay/api-faults.ts';
import { planIssues } from '../../../src/github/issue-plan.ts';
import { planSchedule } from '../../../src/pipelines/schedule/plan.ts';
import { addUnselectedSkills, deferInterruptedSkills } from '../../../src/pipelines/schedule/record.ts';
import { selectWithinBudget } from '../../../src/pipelines/schedule/select.ts';
import { planShards } from '../../../src/pipelines/shards/plan.ts';
import { type History, historySchema } from '../../../src/record/history.ts';
import { appendRun } from '../../../src/scoring/verdict/history/append.ts';
import { computeSum } from '../../../src/scoring/verdict/statistics.ts';
import { settingsSchema } from '../../../src/settings/schema.ts';
import {
  CLAUDE,
  createAnswerCase,
  createAnswerTrial,
  createFailingSkill,
  createFaultTrial,
  createList,
  createPassingSkill,
  createRunRecord,
  createSkillResult,
  createUsage,
} from '../../support/records.ts';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const RUN_BUDGET = createBudgetFault('run', 25);
const getPaths = (skills) => skills.map(({ path }) => path);

const createSkill = (name, caseCount = 10, caseFields = {}) => ({
  name,
  path: `skills/${name}`,
  problems: [],
  cases: createList(caseCount, (index) => ({
    id: `case-${index + 1}`,
    kind: 'answer',
    turns: ['Do it.'],
    assertions: [{ type: 'judged' }],
    ...caseFields,
  })),
});

function createPlan(skills, history, { week = 0, ...rawSettings } = {}) {
  const settings = settingsSchema.parse({ model: CLAUDE.model, baseline: 'none', ...rawSettings });
  const env = { ANTHROPIC_API_KEY: 'made-up' };
  const options = { root: '.', settings, env, secrets: {}, signal: new AbortController().signal };
  return { settings, ...planSchedule(options, { skills, history, nowMs: week * WEEK_MS }) };
}

/** Simulates one shard: each case takes two trials, in the order of `skills`, until `maxUsd` is spent. */
function simulateShard(skills, maxUsd, getTrialUsd) {
  let spentUsd = 0;
  const createTrial = (skill) => {
    if (spentUsd >= maxUsd) return createFaultTrial(RUN_BUDGET);
    spentUsd += getTrialUsd(skill);
    return createAnswerTrial([true], { spent: createUsage(getTrialUsd(skill)) });
  };
  return skills.map((skill) =>
    createSkillResult(
      skill.name,
      skill.cases.map(({ id }) => createAnswerCase(id, [createTrial(skill), createTrial(skill)])),
    ),
  );
}

test.each([0.01, 0.06, 0.3])(
  'at $%d per trial, 140 skills that are ten times over budget are measured within twelve weekly runs',
  (meanTrialUsd) => {
    const skills = createList(140, (index) => createSkill(`skill-${index}`, 2 + ((index * 7) % 17)));
    const trialCosts = new Map(skills.map((skill, index) => [skill, meanTrialUsd * (0.5 + ((index * 3) % 11) / 10)]));
    const totalUsd = computeSum(skills.map((skill) => 2 * skill.cases.length * trialCosts.get(skill)));
    let history: History | undefined;
    for (let week = 0; week < 12; week++) {
      const plan = createPlan(skills, history, { week, 'max-cost': totalUsd / 10 });
      const results = planShards(plan.skills, { ...plan, history }).shards.flatMap((shard) =>
        simulateShard(shard.skills, (shard.budgetShare * totalUsd) / 10, (skill) => trialCosts.get(skill)),
      );
      const shardRecord = createRunRecord(results, { startedAt: new Date((week + 1) * WEEK_MS).toISOString() });
      const record = addUnselectedSkills(deferInterruptedSkills(shardRecord, plan.schedule), plan.schedule);
      expect([record.status, record.skills.length + record.deferred.length]).toEqual(['passed', skills.length]);
      history = historySchema.parse(JSON.parse(JSON.stringify(appendRun(history, record))));
    }
    expect(history.skills.filter(({ results }) => results.some(({ score }) => score === 1))).toHaveLength(140);
  },
);

describe('the order of a scheduled run', () => {
  const createCandidate = (path, usd, fields = {}) => ({ path, usd, isRecorded: true, isUnhealthy: false, ...fields });

  test('is failing skills, then never-measured ones, then the oldest', () => {
    const candidates = [
      createCandidate('newest', 1, { lastRunMs: 3 }),
      createCandidate('oldest', 1, { lastRunMs: 1 }),
      createCandidate('unmeasured', 1),
      createCandidate('failing', 1, { lastRunMs: 4, isUnhealthy: true }),
      createCandidate('free', 0, { lastRunMs: 4 }),
    ];
    const { selected, deferred } = selectWithinBudget(candidates, 3);
    expect([getPaths(selected), getPaths(deferred)]).toEqual([['free', 'failing', 'unmeasured', 'oldest'], ['newest']]);
  });

  test('stays within the budget and reaches every skill, however many always fail', async () => {
    const candidateFields = fc.record({ usd: fc.integer({ min: 1, max: 100 }), isUnhealthy: fc.boolean() });
    await fc.assert(
      fc.property(fc.array(candidateFields, { minLength: 1, maxLength: 40 }), (allFields) => {
        const candidates = allFields.map((fields, index) => createCandidate(`${index}`, fields.usd, fields));
        for (let week = 1; week <= candidates.length; week++) {
          const { selected } = selectWithinBudget(candidates, 100);
          expect(computeSum(selected.map(({ usd }) => usd))).toBeLessThanOrEqual(100);
          for (const candidate of selected) candidate.lastRunMs = week;
        }
        expect(candidates.filter(({ lastRunMs }) => !lastRunMs)).toEqual([]);
      }),
      { seed: 5 },
    );
  });

  test('rotates by week if no history is stored', () => {
    const candidates = createList(10, (index) => createCandidate(`${index}`, 1));
    const paths = createList(4, (week) => getPaths(selectWithinBudget(candidates, 3, 2900 + week).selected));
    expect(new Set(paths.flat()).size).toBe(10);
  });

  test('excludes a skill on its recorded cost, but tries one whose cost is only assumed', () => {
    const assumed = { isRecorded: false };
    const result = selectWithinBudget(
      [createCandidate('a', 2, assumed), createCandidate('b', 2), createCandidate('c', 4, assumed)],
      1,
    );
    expect([getPaths(result.selected), getPaths(result.overBudget)]).toEqual([['a'], ['b', 'c']]);
    expect(getPaths(selectWithinBudget([createCandidate('c', 4, assumed)], 1).selected)).toEqual(['c']);
  });
});

test('an estimate uses the recorded cost, and otherwise counts later rounds and the simulated user', () => {
  const estimateUsd = (skill, history, settings) => createPlan([skill], history, settings).schedule.selected[0].usd;
  // The record has three cases with two trials each, at $0.02 per trial.
  const history = appendRun(undefined, createRunRecord([createPassingSkill('a')]));
  expect(estimateUsd(createSkill('a', 3), history)).toBeCloseTo(0.12);
  expect(estimateUsd(createSkill('a', 6), history, { baseline: 'no-skill' })).toBeCloseTo(0.36);
  expect(estimateUsd(createSkill('new', 3), history, { trials: 1 })).toBeCloseTo(0.06);
  const historyWithoutCost = { ...history, skills: history.skills.map(({ cost, ...series }) => series) };
  expect(estimateUsd(createSkill('a', 3), historyWithoutCost)).toBeCloseTo(0.18, 1);

  const assumedUsd = estimateUsd(createSkill('a', 30));
  expect(assumedUsd).toBeCloseTo(1.5 * estimateUsd(createSkill('a', 30), undefined, { trials: 1 }));
  const user = { answers: [], brief: 'A user.', maxTurns: 5 };
  expect(estimateUsd(createSkill('a', 30, { user }))).toBeGreaterThan(2.5 * assumedUsd);
  expect(estimateUsd(createSkill('a', 3), history, { model: 'claude-opus-5-5' })).toBeGreaterThan(0.3);
});

describe('when the budget runs out', () => {
  const createSchedule = (names, fields = {}) => ({
    selected: names.map((name) => ({ path: `skills/${name}`, usd: 1 })),
    deferred: [],
    unmeasuredPaths: [],
    overBudget: [],
    ...fields,
  });
  const createSkillWithTrials = (name, ...trials) => createSkillResult(name, [createAnswerCase('case', trials)]);
  const applySchedule = (skills, schedule = createSchedule(['a', 'b'])) =>
    addUnselectedSkills(deferInterruptedSkills(createRunRecord(skills), schedule), schedule);
  const interruptedSkill = createSkillWithTrials('b', createFaultTrial(RUN_BUDGET));

  test('a pass whose check for a drop is incomplete is deferred, and its estimate rises', () => {
    const trials = createList(4, () => createAnswerTrial([true]));
    const skill = createSkillWithTrials('b', ...trials, createFaultTrial(RUN_BUDGET));
    expect(skill.status).toBe('passed');
    const record = applySchedule([createPassingSkill('a'), skill]);
    expect(getPaths(record.deferred)).toEqual(['skills/b']);
    expect(appendRun(undefined, record).skills[1]).toMatchObject({
      results: [],
      cost: { kinds: { answer: { usdPerPrompt: 0.02, trialsPerCase: 5 } } },
    });
  });

  test("the run is not measured after a trial's own budget, a single skill, or no verdict at all", () => {
    const expensiveSkill = createSkillWithTrials('b', createFaultTrial(createBudgetFault('trial', 2)));
    const records = [
      applySchedule([createPassingSkill('a'), expensiveSkill]),
      applySchedule([interruptedSkill], createSchedule(['b'])),
      applySchedule([createSkillWithTrials('a', createFaultTrial(RUN_BUDGET)), interruptedSkill]),
    ];
    expect(records.map(({ status }) => status)).toEqual(Array(3).fill('not-measured'));
  });

  test("the issue of a deferred or partly run skill stays open, and so does the run's issue that names it", () => {
    const existing = ['skills/a', 'skills/b', 'skills/c'];
    const earlierRecord = createRunRecord([createFailingSkill('b'), createSkillWithTrials('c', createFaultTrial())]);
    const openIssues = planIssues([], { record: earlierRecord, links: {} }).map(({ text: { body } }, number) => ({
      number,
      body,
      subject: body.split(' ')[2],
      scripted: false,
    }));
    expect(openIssues).toHaveLength(2);
    const planOperations = (unmeasuredPaths) => {
      const schedule = createSchedule(['a', 'b'], { deferred: [{ name: 'c', path: 'skills/c' }], unmeasuredPaths });
      const otherAgentResult = createPassingSkill('b', { agent: { ...CLAUDE, name: 'codex' } });
      const record = applySchedule([createPassingSkill('a'), interruptedSkill, otherAgentResult], schedule);
      return planIssues(openIssues, { record, existing, links: {} });
    };
    expect(planOperations(['skills/c'])).toEqual([]);
    const partialRecord = createRunRecord([createPassingSkill('b', { omittedCaseCount: 1 })]);
    expect(planIssues(openIssues.slice(1), { record: partialRecord, links: {} })).toEqual([]);
    expect(planOperations([])).toMatchObject([{ kind: 'closed', number: 0 }]);
  });
});
