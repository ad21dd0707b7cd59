import { decideRegression, planComparisonTrials } from '../../src/scoring/verdict/base-comparison.ts';
import { computeMean } from '../../src/scoring/verdict/statistics.ts';
import {
  continueRun,
  createEmptyCases,
  createHistory,
  createSeededRandom,
  drawTrial,
  type Random,
  type SimulatedSkill,
} from './skills.ts';
import type { SkillSource } from './verdicts.ts';

/** Draws the two versions of a skill in a pull request, with the true difference of their means. */
export type ChangeSource = (random: Random) => { head: SimulatedSkill; base: SimulatedSkill; drop: number };

export const createUnchangedSource =
  (drawSkill: SkillSource): ChangeSource =>
  (random) => {
    const { skill } = drawSkill(random);
    return { head: skill, base: skill, drop: 0 };
  };

interface StoredData {
  /** The cached trials of the base version, per case. */
  storedBaseCount?: number;
  /** The runs in the history. The last one counts as a run of the base version. */
  historyLength?: number;
}

/** One pull request, in the order in which the pipeline calls the rules. */
function simulateChange(
  { head, base }: ReturnType<ChangeSource>,
  { storedBaseCount = 0, historyLength = 0 }: StoredData,
) {
  const { previousResults } = createHistory(base, historyLength);
  const options = { threshold: 0.65, previousResults, baseResults: previousResults.slice(-1) };
  const cases = createEmptyCases(head);
  const addTrials = (caseIndex: number, arm: 'skill' | 'base', count: number) => {
    const trials = cases[caseIndex].arms[arm];
    while (trials.length < count) trials.push(drawTrial(arm === 'base' ? base : head, caseIndex));
  };
  for (const index of cases.keys()) addTrials(index, 'base', storedBaseCount);
  continueRun(head, options, cases);
  for (let round = planComparisonTrials(cases, options); round.size > 0; round = planComparisonTrials(cases, options)) {
    for (const [id, counts] of round) {
      addTrials(Number(id), 'skill', counts.skill);
      addTrials(Number(id), 'base', counts.base);
    }
    continueRun(head, options, cases);
  }
  const { status } = decideRegression(cases, options);
  return {
    regressed: Number(status === 'regressed'),
    newTrials: computeMean(cases.map(({ arms }) => arms.skill.length + arms.base.length - storedBaseCount)),
  };
}

/** The means over `size` pull requests. */
export function simulateChanges(drawChange: ChangeSource, size: number, stored: StoredData = {}) {
  const random = createSeededRandom(2027);
  const outcomes = Array.from({ length: size }, () => {
    const change = drawChange(random);
    return { ...simulateChange(change, stored), drop: change.drop };
  });
  const keys = Object.keys(outcomes[0]);
  return Object.fromEntries(
    keys.map((key) => [key, computeMean(outcomes.map((outcome) => outcome[key]))]),
  ) as (typeof outcomes)[0];
}
