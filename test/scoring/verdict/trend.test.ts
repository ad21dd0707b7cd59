import { describe, expect, test } from 'vitest';
import { createUniformSkill, simulateRun } from '../../../bench/simulation/skills.ts';
import { DROPPING, HEALTHY, simulateDetection, simulateFalseIssues } from '../../../bench/simulation/weeks.ts';
import { getPreviousResults } from '../../../src/record/history.ts';
import { renderMarkdown } from '../../../src/report/markdown/summary.ts';
import { hasRegressed } from '../../../src/scoring/verdict/decide.ts';
import { appendRun } from '../../../src/scoring/verdict/history/append.ts';
import { planNextTrials } from '../../../src/scoring/verdict/stopping-rule.ts';
import {
  CLAUDE,
  createAnswerCase,
  createAnswerTrial,
  createBuildCase,
  createBuildTrial,
  createList,
  createRunRecord,
  createSkillResult,
} from '../../support/records.ts';

/** Cases of 20 assertions that score `level` in every trial. */
const scoring = (level, trials = 3, cases = 4) =>
  createList(cases, (id) =>
    createAnswerCase(
      `${id}`,
      createList(trials, () => createAnswerTrial(createList(20, (index) => index < level * 20 - 0.5))),
    ),
  );

/** The past after one run a day, each with these cases and options. */
function pastAfter(...runs) {
  const history = runs.reduce((before, [cases, options], day) => {
    const result = createSkillResult('a', cases, {
      previousResults: getPreviousResults(before, 'skills/a', CLAUDE),
      ...options,
    });
    return appendRun(
      before,
      createRunRecord([result], { startedAt: new Date(Date.UTC(2027, 0, day + 1)).toISOString() }),
    );
  }, undefined);
  return getPreviousResults(history, 'skills/a', CLAUDE);
}
const healthy = pastAfter([scoring(0.95)], [scoring(0.95)]);

describe('the change from the last score', () => {
  test('from 0.95 to 0.70 passes the gate, and the comment shows the drop', () => {
    const result = createSkillResult('a', scoring(0.7), { previousResults: healthy });
    expect(result).toMatchObject({
      status: 'passed',
      trend: { scores: [0.95, 0.95], change: -0.25, beyondNoise: true },
    });
    expect(renderMarkdown(createRunRecord([result]), { limit: 65_000 })).toMatch(/0\.25 ▼.*beyond noise/);
  });

  test('is marked upwards too, from a failure', () => {
    const previousResults = pastAfter([scoring(0.95)], [scoring(0.3)]);
    expect(createSkillResult('a', scoring(0.95), { previousResults }).trend).toMatchObject({
      change: 0.65,
      beyondNoise: true,
    });
  });

  test('is not marked when it is small, or rests on one failed trial', () => {
    expect(createSkillResult('a', scoring(0.9, 10), { previousResults: healthy }).trend.beyondNoise).toBe(false);
    const lucky = createList(4, (id) => createAnswerCase(`${id}`, [createAnswerTrial([1])]));
    const unlucky = lucky.with(0, createAnswerCase('0', [createAnswerTrial([0])]));
    expect(createSkillResult('a', unlucky, { previousResults: pastAfter([lucky]) }).trend).toMatchObject({
      change: -0.25,
      beyondNoise: false,
    });
  });

  test('is no drop when the cases or their assertions are not the same', () => {
    const otherAssertions = createList(4, (id) =>
      createAnswerCase(
        `${id}`,
        createList(3, () => createAnswerTrial([1, 1, 1, 0])),
      ),
    );
    for (const cases of [scoring(0.7, 3, 5), otherAssertions]) {
      expect(createSkillResult('a', cases, { previousResults: healthy }).trend).toMatchObject({
        beyondNoise: false,
        dropped: false,
      });
    }
  });
});

describe('the weekly run', () => {
  const weekly = (cases, previousResults) =>
    planNextTrials(cases, { threshold: 0.65, previousResults, isWeekly: true });

  test('confirms a drop with more trials before it counts as a regression', () => {
    expect(hasRegressed(createSkillResult('a', scoring(0.7, 1), { previousResults: healthy }))).toBe(false);
    expect(weekly(scoring(0.7, 1), healthy)).not.toEqual([]);
    expect(hasRegressed(createSkillResult('a', scoring(0.7, 5), { previousResults: healthy }))).toBe(true);
    expect(weekly(scoring(0.7, 10), healthy)).toEqual([]);
  });

  test.each([1, 4, 12])('catches a steady drop in %i cases after a single earlier run', (cases) => {
    const first = simulateRun(
      createUniformSkill('answer', cases, () => 0.95),
      { threshold: 0.65 },
    ).result;
    const previousResults = getPreviousResults(appendRun(undefined, createRunRecord([first])), first.path, first.agent);
    expect(
      hasRegressed(
        simulateRun(
          createUniformSkill('answer', cases, () => 0.7),
          { threshold: 0.65, previousResults, isWeekly: true },
        ).result,
      ),
    ).toBe(true);
  });

  test('takes no more trials of a skill with no history, one that holds its level, or one known to fail', () => {
    expect(weekly(scoring(0.95, 1), [])).toEqual([]);
    expect(weekly(scoring(0.95, 2), healthy)).toEqual([]);
    expect(weekly(scoring(0, 1), pastAfter([scoring(0.95)], [scoring(0)]))).toEqual([]);
  });

  test('keeps a lasting drop open for longer than the history is kept, until the skill recovers', () => {
    const previousResults = pastAfter([scoring(0.95)], [scoring(0.95)], ...createList(30, () => [scoring(0.7, 5)]));
    expect(createSkillResult('a', scoring(0.7, 5), { previousResults }).trend).toMatchObject({
      dropped: true,
      lastPassed: { at: '2027-01-02T00:00:00.000Z', changed: [] },
    });
    expect(hasRegressed(createSkillResult('a', scoring(0.95), { previousResults }))).toBe(false);
  });

  test('measures from the level that an edit of the skill brought it to', () => {
    const previousResults = pastAfter(...createList(8, () => [scoring(0.7)]), [scoring(0.95), { digest: 'better' }]);
    expect(hasRegressed(createSkillResult('a', scoring(0.7, 5), { previousResults, digest: 'better' }))).toBe(true);
  });

  test("watches each build case's own pass share, and not its judge", () => {
    const build = (id, passes, score) =>
      createBuildCase(
        id,
        createList(30, (index) => createBuildTrial(index < passes, { score })),
      );
    const previousResults = pastAfter(...createList(3, () => [[build('steady', 30), build('flaky', 21)]]));
    expect(
      hasRegressed(createSkillResult('a', [build('steady', 30, 0.7), build('flaky', 21)], { previousResults })),
    ).toBe(false);
    expect(hasRegressed(createSkillResult('a', [build('steady', 21), build('flaky', 21)], { previousResults }))).toBe(
      true,
    );
  });

  test.each([
    [['skill'], { digest: 'edited' }],
    [['agent'], { agent: { ...CLAUDE, version: '9' } }],
    [['model'], { agent: { ...CLAUDE, model: 'next' } }],
  ])('says that %j changed since the last pass', (changed, options) => {
    expect(
      createSkillResult('a', scoring(0), { previousResults: healthy, ...options }).trend.lastPassed.changed,
    ).toEqual(changed);
  });

  test('files at most one false issue a year for 20 simulated skills that score 0.72 to 1', () => {
    expect(simulateFalseIssues(HEALTHY['answer, each trial in 0.72-1'], 1).issues).toBeLessThanOrEqual(1);
  });

  test('catches nine in ten simulated drops from 0.95 to 0.70 in their first week', () => {
    expect(simulateDetection(DROPPING['answer, 4 assertions'], 12, 100).first).toBeGreaterThanOrEqual(0.9);
  });
});
