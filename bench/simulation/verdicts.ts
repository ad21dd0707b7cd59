import type { StoppingOptions } from '../../src/scoring/verdict/stopping-rule.ts';
import {
  createAnswerSkill,
  createBinarySkill,
  createHistory,
  createSeededRandom,
  createUniformSkill,
  type Random,
  type SimulatedSkill,
  sampleCaseCount,
  sampleUniform,
  simulateRun,
} from './skills.ts';

type Quality = (random: Random) => number;
type SkillFactory = (random: Random, quality: number) => SimulatedSkill;

const drawMostlyHighQuality: Quality = (random) => {
  const draw = random();
  if (draw < 0.7) return sampleUniform(random, 0.85, 1);
  return draw < 0.85 ? sampleUniform(random, 0.55, 0.85) : sampleUniform(random, 0.1, 0.55);
};
const drawUniformQuality: Quality = (random) => random();
const drawBorderlineQuality: Quality = (random) => sampleUniform(random, 0.45, 0.85);

const createAnswerShape =
  (correlation: number): SkillFactory =>
  (random, quality) =>
    createUniformSkill('answer', sampleCaseCount(random), createAnswerSkill(random, quality, correlation));
const createSingleAssertionSkill: SkillFactory = (random, quality) => {
  const skill = createAnswerShape(1)(random, quality);
  return { ...skill, assertionCounts: skill.cases.map(() => 1) };
};
const createBuildSkill: SkillFactory = (random, quality) =>
  createUniformSkill('build', 1, createBinarySkill(random, quality));
const createTriggerSkill: SkillFactory = (random, quality) =>
  createUniformSkill('trigger', 5 + sampleCaseCount(random), createBinarySkill(random, quality));

/** Half of the cases are as much harder than the skill's mean as the others are easier. */
const createUnevenSkill: SkillFactory = (random, quality) => {
  const gap = Math.min(quality, 1 - quality);
  const pair = [createAnswerSkill(random, quality - gap), createAnswerSkill(random, quality + gap)];
  return { kind: 'answer', cases: Array.from({ length: Math.ceil(sampleCaseCount(random) / 2) }, () => pair).flat() };
};

type Population = [Quality, SkillFactory];

export const TUNED = {
  answer: [drawMostlyHighQuality, createAnswerShape(0.5)],
  build: [drawMostlyHighQuality, createBuildSkill],
} satisfies Record<string, Population>;

export const UNTUNED: Record<string, Population> = {
  'answer, independent assertions': [drawMostlyHighQuality, createAnswerShape(0)],
  'answer, one assertion': [drawMostlyHighQuality, createSingleAssertionSkill],
  'answer, hard and easy cases': [drawMostlyHighQuality, createUnevenSkill],
  'answer, q in 0-1': [drawUniformQuality, createAnswerShape(0.5)],
  'answer, q in 0.45-0.85': [drawBorderlineQuality, createAnswerShape(0.5)],
  '6-17 trigger cases': [drawMostlyHighQuality, createTriggerSkill],
  'build, q in 0-1': [drawUniformQuality, createBuildSkill],
  'build, q in 0.45-0.85': [drawBorderlineQuality, createBuildSkill],
};

/** Draws a skill, with the true mean of its trials. */
export type SkillSource = (random: Random) => { skill: SimulatedSkill; quality: number };

export const createSyntheticSource =
  ([drawQuality, createSkill]: Population): SkillSource =>
  (random) => {
    const quality = drawQuality(random);
    return { skill: createSkill(random, quality), quality };
  };

/** Building a history takes many runs, so each history serves this many simulated runs of its skill. */
const RUNS_PER_HISTORY = 10;

/**
 * The verdicts of `size` runs. One counts as wrong only where the quality is 0.1 or more from the threshold.
 * `trials` fixes the trials per case, and `historyLength` is the number of earlier runs of each skill.
 */
export function simulateVerdicts(
  drawSkill: SkillSource,
  size: number,
  { trials, historyLength = 0 }: { trials?: number; historyLength?: number } = {},
) {
  const random = createSeededRandom(2027);
  const total = { runs: 0, clear: 0, red: 0, green: 0, trials: 0, rounds: 0, unstable: 0, covered: 0 };
  while (total.runs < size) {
    const { skill, quality } = drawSkill(random);
    const { previousResults } = createHistory(skill, historyLength);
    for (let index = 0; index < (historyLength > 0 ? RUNS_PER_HISTORY : 1); index++) {
      const { result, ...cost } = simulateRun(skill, { threshold: 0.65, trials, previousResults });
      const [low, high] = result.gates[0].interval;
      total.runs++;
      total.clear += Number(quality >= 0.75 || quality <= 0.55);
      total.red += Number(quality >= 0.75 && result.status === 'failed');
      total.green += Number(quality <= 0.55 && result.status === 'passed');
      total.trials += cost.trials;
      total.rounds += cost.rounds;
      total.unstable += Number(result.unstable);
      total.covered += Number(low <= quality && quality <= high);
    }
  }
  return {
    wrong: (total.red + total.green) / total.clear,
    falseRed: total.red / total.clear,
    trials: total.trials / total.runs,
    rounds: total.rounds / total.runs,
    unstable: total.unstable / total.runs,
    covered: total.covered / total.runs,
  };
}

/** The fractions of skills with `quality` that pass at once, and within `rerunCount` re-runs with and without a cache. */
export function simulateReruns(
  [, shape]: Population,
  quality: number,
  rerunCount: number,
  size: number,
  trials?: number,
) {
  const random = createSeededRandom(2027);
  const rule: StoppingOptions = { threshold: 0.65, trials };
  const total = { first: 0, stored: 0, afresh: 0 };
  for (let index = 0; index < size; index++) {
    const skill = shape(random, quality);
    const first = simulateRun(skill, rule);
    const everPasses = (stored?: typeof first.cases) => {
      let { result } = first;
      for (let count = 0; count < rerunCount && result.status !== 'passed'; count++)
        result = simulateRun(skill, rule, stored).result;
      return Number(result.status === 'passed');
    };
    total.first += Number(first.result.status === 'passed');
    total.stored += everPasses(first.cases);
    total.afresh += everPasses();
  }
  return { first: total.first / size, stored: total.stored / size, afresh: total.afresh / size };
}
