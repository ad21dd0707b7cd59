import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { getExitCode, hasRegressed } from '../../../src/scoring/verdict/decide.ts';
import { planNextTrials } from '../../../src/scoring/verdict/stopping-rule.ts';
import {
  createAnswerCase,
  createAnswerTrial,
  createBuildCase,
  createBuildTrial,
  createFailingSkill,
  createFaultTrial,
  createList,
  createPassingSkill,
  createRunRecord,
  createSkillResult,
  createTriggerCase,
  createTriggerTrial,
  OUTAGE,
} from '../../support/records.ts';

const seed = { seed: 4, numRuns: 300 };
const share = fc.integer({ min: 0, max: 100 }).map((percent) => percent / 100);
const builds = (...passes) =>
  createBuildCase(
    'build',
    passes.map((passed) => createBuildTrial(Boolean(passed))),
  );
const perfect = (amount) => createList(amount, (id) => createAnswerCase(`good-${id}`, [createAnswerTrial([1])]));
const decide = (cases, options) => createSkillResult('a', cases, options);

describe('a build case', () => {
  test('scores the mean of its passing trials from a pass share of 0.65, and below that the share', () => {
    expect(decide([builds(1, 0, 1)])).toMatchObject({ status: 'passed', score: 0.95, cases: [{ trials: 3 }] });
    expect(decide([builds(1, 0, 1, 0, 1)])).toMatchObject({ status: 'failed', score: 0.6, cases: [{ passRate: 0.6 }] });
  });

  test('keeps its verdict and its number of trials whatever the judge answers', async () => {
    await fc.assert(
      fc.property(fc.array(fc.tuple(fc.boolean(), share), { minLength: 1, maxLength: 12 }), (trials) => {
        const judged = [
          createBuildCase(
            'build',
            trials.map(([passed, score]) => createBuildTrial(passed, { score })),
          ),
        ];
        const passes = trials.map(([passed]) => passed);
        const works = passes.filter(Boolean).length / passes.length >= 0.65;
        expect(decide(judged).status).toBe(works ? 'passed' : 'failed');
        expect(decide(judged).score >= 0.65).toBe(works);
        expect(planNextTrials(judged, { threshold: 0.65 })).toEqual(
          planNextTrials([builds(...passes)], { threshold: 0.65 }),
        );
      }),
      seed,
    );
  });

  test('passes at any threshold when its tests pass and the judge is down', async () => {
    const unjudged = createBuildTrial(true, { score: 0.85, quality: { judged: false, reasoning: '' } });
    await fc.assert(
      fc.property(share, fc.integer({ min: 1, max: 10 }), (threshold, trials) => {
        expect(decide([createBuildCase('build', Array(trials).fill(unjudged))], { threshold })).toMatchObject({
          status: 'passed',
          score: 0.85,
          reason: expect.stringContaining('not judged'),
        });
      }),
      seed,
    );
  });

  test('fails at any threshold when its tests never pass', async () => {
    await fc.assert(
      fc.property(share, (threshold) => decide([builds(0, 0)], { threshold }).status === 'failed'),
      seed,
    );
  });

  test('fails a raised threshold when the judge finds that its tests prove little', () => {
    const weak = createBuildCase(
      'build',
      createList(2, () => createBuildTrial(true, { score: 0.7 })),
    );
    expect(decide([weak], { threshold: 0.9 })).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('prove too little'),
    });
  });

  test('reports the chance that any, and that all, of three trials pass', () => {
    expect(decide([builds(1, 1, 1, 0, 0)]).cases[0].repeats).toEqual({ k: 3, passAtK: 1, passPowK: 0.1 });
    expect(decide([builds(1, 0, 0, 0, 0)]).cases[0].repeats).toEqual({ k: 3, passAtK: 0.6, passPowK: 0 });
    expect(decide([builds(1)]).cases[0].repeats).toBeUndefined();
  });
});

describe('a skill', () => {
  test('scores its lowest gate, so passing cases hide no broken build or trigger', () => {
    expect(decide([...perfect(9), builds(0, 0)])).toMatchObject({ status: 'failed', score: 0 });
    const triggers = [
      createTriggerCase('yes', true, [createTriggerTrial(true)]),
      createTriggerCase('no', false, [createTriggerTrial(false)]),
    ];
    expect(decide(triggers).gates.map(({ kind, status }) => [kind, status])).toEqual([
      ['should-trigger', 'passed'],
      ['should-not-trigger', 'failed'],
    ]);
  });

  test('counts a case that ran ten times once', () => {
    const often = createAnswerCase(
      'often',
      createList(10, () => createAnswerTrial([0])),
    );
    expect(decide([...perfect(3), often]).score).toBe(0.75);
  });

  test('passes with a mean that is exactly the threshold', () => {
    const scoring = (id, held) => createAnswerCase(id, [createAnswerTrial(createList(10, (index) => index < held))]);
    expect(decide([scoring('a', 6), scoring('b', 7)])).toMatchObject({ status: 'passed', score: 0.65 });
  });

  test('has an interval that holds its score and narrows with more trials', () => {
    const [few, many] = [2, 8].map((trials) => {
      const { gates } = decide([
        createAnswerCase(
          'a',
          createList(trials, (index) => createAnswerTrial([1, 1, 1, index % 2])),
        ),
      ]);
      return gates[0].interval;
    });
    expect(few[0]).toBeLessThan(many[0]);
    expect(many[0]).toBeLessThan(0.875);
    expect(many[1]).toBeGreaterThan(0.875);
  });
});

describe('a fault', () => {
  const notMeasured = { status: 'not-measured', score: null, fault: OUTAGE };

  test('in one case leaves the skill not measured, however good the others are', () => {
    const quiet = createList(20, (id) => createTriggerCase(`${id}`, false, [createTriggerTrial(true)]));
    const result = decide([...quiet, createTriggerCase('crashed', false, [createFaultTrial()])]);
    expect(result).toMatchObject({ ...notMeasured, reason: `${OUTAGE.cause} ${OUTAGE.remedy}` });
    expect(hasRegressed(result)).toBe(false);
  });

  test('hides no failure that the lost trials could not have mended', () => {
    const bad = createList(6, (id) => createAnswerCase(`${id}`, [createAnswerTrial([0])]));
    expect(decide([...bad, createAnswerCase('lost', [createFaultTrial()])])).toMatchObject({
      status: 'failed',
      score: 0,
    });
    expect(decide([builds(0, 0), createAnswerCase('lost', [createFaultTrial()])]).status).toBe('failed');
  });

  test('that stops a score still in doubt leaves it not measured', () => {
    expect(decide([builds(1, 0, 1)], { fault: OUTAGE })).toMatchObject(notMeasured);
    expect(decide([createBuildCase('build', [createBuildTrial(true), createFaultTrial()])])).toMatchObject(notMeasured);
  });

  test('changes nothing for a skill that had all its trials, or when it is in another arm', () => {
    expect(decide(perfect(4), { fault: OUTAGE }).status).toBe('passed');
    expect(decide([createAnswerCase('a', [createAnswerTrial([1])], { without: [createFaultTrial()] })]).status).toBe(
      'passed',
    );
  });
});

test.each([
  [[], {}, 0],
  [[createPassingSkill('a'), createSkillResult('b')], {}, 0],
  [[createPassingSkill('a'), createSkillResult('b')], { requireEvals: true }, 1],
  [[createPassingSkill('a'), decide([createAnswerCase('a', [])])], {}, 3],
  [[createFailingSkill('a'), decide([createAnswerCase('a', [])])], {}, 1],
  [[createPassingSkill('a')], { fault: OUTAGE }, 3],
])('a run exits with the code of its worst skill (%#)', (skills, overrides, code) => {
  expect(getExitCode(createRunRecord(skills, overrides))).toBe(code);
});
