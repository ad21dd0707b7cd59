import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createAnswerCase,
  createAnswerTrial,
  createFaultTrial,
  createList,
  createSkillResult,
} from '../../support/records.ts';

/** Each pair is what held with the skill, and what held in the other arm. */
function compared(pairs, { repeats = 1, arm = 'without' } = {}) {
  const trials = (held) => createList(repeats, () => createAnswerTrial(held));
  return createSkillResult(
    'a',
    pairs.map(([ours, theirs], id) => createAnswerCase(`${id}`, trials(ours), { [arm]: trials(theirs) })),
  );
}

test('lift is given for each assertion, each case and the skill', () => {
  const [lift] = compared([
    [
      { short: 1, polite: 1 },
      { short: 0, polite: 1 },
    ],
    [{ cites: 1 }, { cites: 0 }],
  ]).lifts;
  expect(lift).toMatchObject({ against: 'no-skill', skill: 1, other: 0.25, lift: 0.75 });
  expect(lift.cases[0]).toMatchObject({
    lift: 0.5,
    assertions: [
      { text: 'short', other: 0, lift: 1 },
      { text: 'polite', other: 1, lift: 0 },
    ],
  });
});

test('repeating cases does not narrow the interval, and one case has none', () => {
  const pairs = [
    [[1], [0]],
    [[1], [1]],
    [
      [1, 1],
      [1, 0],
    ],
  ];
  expect(compared(pairs, { repeats: 10 }).lifts[0].interval).toEqual(compared(pairs).lifts[0].interval);
  expect(compared(pairs.slice(0, 1), { repeats: 10 }).lifts[0].interval).toBeNull();
});

test('the interval is paired: a steady gain shows through cases of very different difficulty', () => {
  const held = (amount) => createList(4, (index) => index < amount);
  const pairs = [0, 1, 2, 3, 0, 3].map((level) => [held(level + 1), held(level)]);
  expect(compared(pairs).lifts[0]).toMatchObject({ lift: 0.25, effect: 'better' });
});

test('two cases that happen to differ alike prove nothing', () => {
  expect(
    compared(
      createList(2, () => [
        [1, 1, 1, 0],
        [1, 1, 1, 1],
      ]),
    ).lifts[0].effect,
  ).toBe('unclear');
});

test('a skill that makes things worse is called so, and still passes its gate', () => {
  const result = compared(
    createList(6, () => [
      [1, 1, 1, 0],
      [1, 1, 1, 1],
    ]),
  );
  expect(result).toMatchObject({ status: 'passed', lifts: [{ lift: -0.25, effect: 'worse' }] });
});

test('a single case is called worse only when its own trials leave no doubt', () => {
  expect(compared([[[0], [1]]], { repeats: 2 }).lifts[0].effect).toBe('worse');
  expect(
    compared(
      [
        [
          [1, 0],
          [1, 1],
        ],
      ],
      { repeats: 2 },
    ).lifts[0].effect,
  ).toBe('unclear');
});

test('a fault in the other arm is left out, and is no score of 0', () => {
  const cases = [
    createAnswerCase('a', [createAnswerTrial([1])], { without: [createAnswerTrial([1])] }),
    createAnswerCase('b', [createAnswerTrial([1])], { without: [createFaultTrial()] }),
  ];
  expect(createSkillResult('a', cases).lifts).toMatchObject([{ lift: 0, cases: [{ id: 'a' }] }]);
});

test('swapping two versions turns the sign, the interval and the word round', async () => {
  const held = fc.array(fc.boolean(), { minLength: 4, maxLength: 4 });
  await fc.assert(
    fc.property(fc.array(fc.tuple(held, held), { minLength: 2, maxLength: 8 }), (pairs) => {
      const [forth] = compared(pairs, { arm: 'base' }).lifts;
      const [back] = compared(
        pairs.map((pair) => pair.toReversed()),
        { arm: 'base' },
      ).lifts;
      expect(forth.lift).toBeCloseTo(forth.skill - forth.other);
      expect(back.lift).toBeCloseTo(-forth.lift);
      expect(back.interval[0]).toBeCloseTo(-forth.interval[1]);
      expect(back.effect).toBe({ better: 'worse', worse: 'better', unclear: 'unclear' }[forth.effect]);
    }),
    { seed: 4 },
  );
});
