import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createUnchangedSource, simulateChanges } from '../../../bench/simulation/changes.ts';
import { createSyntheticSource, TUNED } from '../../../bench/simulation/verdicts.ts';
import { renderMarkdown } from '../../../src/report/markdown/summary.ts';
import { decideRegression, planComparisonTrials } from '../../../src/scoring/verdict/base-comparison.ts';
import { runPairedTest } from '../../../src/scoring/verdict/paired-test.ts';
import {
  createAnswerCase,
  createAnswerTrial,
  createBuildCase,
  createBuildTrial,
  createFaultTrial,
  createList,
  createRunRecord,
  createSkillResult,
  createUsage,
  OUTAGE,
} from '../../support/records.ts';

const createTrials = (count, passCount, options) =>
  createList(count, () =>
    createAnswerTrial(
      createList(10, (index) => index < passCount),
      options,
    ),
  );
const createCases = (head, base, caseCount = 6) =>
  createList(caseCount, (id) => createAnswerCase(`${id}`, head, { base }));
const planRound = (cases, options = {}) => planComparisonTrials(cases, options).get('0');

describe('the comparison with the base', () => {
  test('plans base trials only where the head leaves room for a drop', () => {
    expect(planRound(createCases(createTrials(1, 10)))).toBeUndefined();
    expect(planRound(createCases(createTrials(1, 8)))).toEqual({ skill: 1, base: 1 });
    expect(planRound(createCases(createTrials(1, 8), createTrials(3, 8)))).toBeUndefined();
  });

  test('repeats each case before it confirms a drop, unless the number of trials is fixed', () => {
    const cases = createCases(createTrials(1, 7), createTrials(1, 10), 12);
    expect(planRound(cases)).toEqual({ skill: 2, base: 2 });
    expect(planRound(cases, { trials: 1 })).toBeUndefined();
    expect(decideRegression(cases, { trials: 1 }).status).toBe('regressed');
    expect(decideRegression(createCases(createTrials(2, 7), createTrials(2, 10)), {}).status).toBe('regressed');
  });

  test("compares a build case's pass rate, and is inconclusive where the maximum cannot decide", () => {
    const compareBuilds = (passCount, score) => {
      const head = createList(10, (index) => createBuildTrial(index < passCount, { score }));
      return decideRegression([createBuildCase('0', head, { base: createList(10, () => createBuildTrial(true)) })], {});
    };
    expect([compareBuilds(10, 0.7), compareBuilds(8, 1), compareBuilds(2, 1)].map(({ status }) => status)).toEqual([
      'not-regressed',
      'inconclusive',
      'regressed',
    ]);
  });

  test('is not measured, with the cause, if a base trial has a fault or planned trials did not run', () => {
    const cases = createCases(createTrials(1, 7), [createFaultTrial()]);
    expect(planRound(cases)).toBeUndefined();
    expect(decideRegression(cases, {})).toMatchObject({ status: 'not-measured', fault: OUTAGE });
    expect(decideRegression(createCases(createTrials(1, 7)), {}, OUTAGE)).toMatchObject({
      status: 'not-measured',
      fault: OUTAGE,
    });
  });

  test('never finds a drop in both directions, or between equal scores', async () => {
    const scores = fc.array(fc.constantFrom(0, 0.25, 0.5, 0.75, 1), { minLength: 1, maxLength: 6 });
    const isDropped = (pairs) => runPairedTest(pairs, { isFinal: true }).outcome === 'dropped';
    await fc.assert(
      fc.property(fc.array(fc.record({ head: scores, base: scores }), { minLength: 1, maxLength: 8 }), (pairs) => {
        expect(isDropped(pairs) && isDropped(pairs.map(({ head, base }) => ({ head: base, base: head })))).toBe(false);
        expect(isDropped(pairs.map(({ head }) => ({ head, base: head })))).toBe(false);
        expect(runPairedTest(pairs).standardError).toBeGreaterThanOrEqual(0);
      }),
      { seed: 4, numRuns: 300 },
    );
  });

  test('finds a regression in at most 1% of simulated changes that have no effect', () => {
    const { regressed } = simulateChanges(createUnchangedSource(createSyntheticSource(TUNED.answer)), 2000);
    expect(regressed).toBeLessThanOrEqual(0.01);
  });
});

describe('the change in tokens and time', () => {
  const createUsageTrials = (...factors) =>
    factors.flatMap((factor) =>
      createTrials(1, 10, {
        evidence: {
          usage: { ...createUsage(), inputTokens: 1000 * factor, outputTokens: 0 },
          durationMs: 1000 * factor,
        },
      }),
    );

  test('is reported where it is beyond noise', () => {
    const cases = createCases(createUsageTrials(38, 42), createUsageTrials(19, 21), 2);
    const result = createSkillResult('a', cases, { regression: decideRegression(cases, {}) });
    const markdown = renderMarkdown(createRunRecord([result]), { limit: 65_000 });
    expect(markdown).toContain('Tokens per trial rose from 20,000 on the base to 40,000.');
    expect(markdown).toContain('Time per trial rose from 20s on the base to 40s.');
  });

  test.each([
    ['noisy', [10, 90], [8, 40], 2],
    ['small', [105, 105], [100, 100], 6],
    ['based on one trial of each version', [80], [20], 1],
    ['unknown', [0, 0], [20, 20], 6],
  ])('is omitted where it is %s', (_, head, base, caseCount) => {
    const { tokens, seconds } = decideRegression(
      createCases(createUsageTrials(...head), createUsageTrials(...base), caseCount),
      {},
    );
    expect([tokens, seconds]).toEqual([undefined, undefined]);
  });
});
