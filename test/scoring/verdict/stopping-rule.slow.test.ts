import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { simulateRun } from '../../../bench/simulation/skills.ts';
import { createSyntheticSource, simulateReruns, simulateVerdicts, TUNED } from '../../../bench/simulation/verdicts.ts';
import { planNextTrials, planRerunTrials } from '../../../src/scoring/verdict/stopping-rule.ts';
import { createAnswerCase, createAnswerTrial, createFaultTrial, createList } from '../../support/records.ts';

const rule = { threshold: 0.65 };
const seed = { seed: 4, numRuns: 300 };

/** A skill whose every case goes round these scores. */
const cycling = (kind, cases, scores) => ({
  kind,
  cases: createList(cases, () => {
    let drawn = 0;
    return () => scores[drawn++ % scores.length];
  }),
});

const anySkill = fc
  .tuple(
    fc.constantFrom('answer', 'build', 'trigger'),
    fc.integer({ min: 1, max: 20 }),
    fc.array(fc.constantFrom(0, 0.25, 0.5, 0.75, 1, 1), { minLength: 1, maxLength: 40 }),
  )
  .map(([kind, cases, scores]) => [
    kind,
    kind === 'build' ? 1 : cases,
    kind === 'answer' ? scores : scores.map(Math.round),
  ]);
const anyRule = fc.record({
  threshold: fc.constantFrom(0, 0.3, 0.65, 0.65, 0.9, 1),
  trials: fc.constantFrom(undefined, undefined, 1, 3),
});

describe('a first run', () => {
  test.each([
    ['answer', 4, 1, 1, 'passed'],
    ['answer', 4, 0, 1, 'failed'],
    ['answer', 1, 1, 2, 'passed'],
    ['trigger', 4, 1, 1, 'passed'],
    ['build', 1, 1, 2, 'passed'],
    ['build', 1, 0, 2, 'failed'],
  ])('of %s cases (%i) that all score %i ends after one round of %i', (kind, cases, score, trials, status) => {
    expect(simulateRun(cycling(kind, cases, [score]), rule)).toMatchObject({
      rounds: 1,
      trials,
      result: { status, unstable: false },
    });
  });

  test.each([
    ['answer', [0.5, 0.75, 0.75], 'passed'],
    ['answer', [0.5, 0.75], 'failed'],
    ['build', [0, 1, 1], 'failed'],
  ])('of a %s case near the threshold (%j) takes more trials, and is then unstable', (kind, scores, status) => {
    const { result, trials } = simulateRun(cycling(kind, 1, scores), rule);
    expect(trials).toBeGreaterThan(8);
    expect(result).toMatchObject({ status, unstable: true, reason: expect.stringContaining('unstable') });
  });

  test('takes exactly the fixed number of trials, however close the score', () => {
    expect(simulateRun(cycling('answer', 2, [0.5, 0.75]), { ...rule, trials: 3 })).toMatchObject({
      trials: 3,
      rounds: 1,
    });
  });

  test('adds trials only to the gate that is in doubt', () => {
    const clear = createList(4, (id) => ({
      case: { id: `t${id}`, kind: 'trigger' },
      arms: { skill: [createAnswerTrial([1])] },
    }));
    const close = createAnswerCase('close', [createAnswerTrial([1, 1, 0])]);
    expect(new Set(planNextTrials([...clear, close], rule))).toEqual(new Set(['close']));
  });

  test('gives no trial to a skipped case or to one that met a fault', () => {
    const cases = [
      createAnswerCase('a', []),
      createAnswerCase('b', [createFaultTrial()]),
      createAnswerCase('c', [], { skipped: 'No MCP.' }),
    ];
    expect(planNextTrials(cases, rule)).toEqual(['a']);
  });

  test('ends with a verdict within ten trials a case', async () => {
    await fc.assert(
      fc.property(anySkill, anyRule, (skill, terms) => {
        const { result, trials } = simulateRun(cycling(...skill), terms);
        expect(trials).toBeLessThanOrEqual(10);
        expect(result.score).not.toBeNull();
      }),
      seed,
    );
  });
});

describe('a re-run', () => {
  test('adds nothing to a pass, and adds to the trials of a failure', async () => {
    await fc.assert(
      fc.property(anySkill, anyRule, (shape, terms) => {
        const skill = cycling(...shape);
        let before = simulateRun(skill, terms);
        for (let count = 0; count < 4; count++) {
          const again = simulateRun(skill, terms, before.cases);
          if (before.result.status === 'passed') expect(again.rounds).toBe(0);
          else expect(again.trials).toBeGreaterThan(before.trials);
          before = again;
        }
      }),
      seed,
    );
  });

  test('runs only a new case, where the others are clear', () => {
    const cases = [
      ...createList(4, (id) => createAnswerCase(`${id}`, [createAnswerTrial([1])])),
      createAnswerCase('new', []),
    ];
    expect([planRerunTrials(cases, rule), planNextTrials(cases, rule)]).toEqual([[], ['new']]);
  });

  test('does not turn green when two lucky trials lift a failure just over the threshold', () => {
    const skill = cycling('build', 1, [1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0]);
    const { cases, result } = simulateRun(skill, { ...rule, trials: 10 });
    expect(result.score).toBe(0.6);
    simulateRun(skill, rule, cases);
    expect(simulateRun(skill, rule, cases)).toMatchObject({ trials: 13, result: { status: 'failed' } });
  });

  test('clears a failure that was bad luck', () => {
    const skill = cycling('build', 1, [0, 0, ...createList(20, () => 1)]);
    const { cases, result } = simulateRun(skill, rule);
    expect([result.status, simulateRun(skill, rule, cases).result.status]).toEqual(['failed', 'passed']);
  });

  test.each(['answer', 'build'])('ten times over wins a bad %s skill almost no greens', (kind) => {
    const { first, stored, afresh } = simulateReruns(TUNED[kind], 0.5, 10, 300);
    expect(stored - first).toBeLessThan(0.04);
    expect(afresh - first).toBeGreaterThan(0.25);
  });
});

test.each([
  ['answer', 0.006, 1.9],
  ['build', 0.045, 2.9],
])('simulated %s skills get at most %d of verdicts wrong at %d trials a case', (kind, wrong, trials) => {
  const found = simulateVerdicts(createSyntheticSource(TUNED[kind]), 30_000);
  expect(found.wrong).toBeLessThanOrEqual(wrong);
  expect(found.trials).toBeLessThanOrEqual(trials);
});
