import type { ArmName, Interval, Lift } from '../../record/schema.ts';
import type { GradedTrial } from '../../record/trial.ts';
import { runPairedTest } from './paired-test.ts';
import { type CaseTrials, computeCaseScore, filterGradedTrials } from './scores.ts';
import { computeDifferenceInterval, computeMean, roundScore, Z95 } from './statistics.ts';

const createDifference = (skill: number, other: number) => ({
  skill: roundScore(skill),
  other: roundScore(other),
  lift: roundScore(skill - other),
});

/** How often each assertion held, by its text. */
function computeAssertionPassRates(trials: GradedTrial[]): Map<string, number> {
  const outcomes = new Map<string, number[]>();
  for (const { text, passed } of trials.flatMap((trial) => trial.checks)) {
    outcomes.set(text, [...(outcomes.get(text) ?? []), Number(passed)]);
  }
  return new Map([...outcomes].map(([text, results]) => [text, computeMean(results)]));
}

function computeCaseLift({ case: { id, kind }, arms }: CaseTrials, against: Lift['against']): Lift['cases'] {
  const [skillTrials, otherTrials] = [filterGradedTrials(arms.skill), filterGradedTrials(arms[against])];
  const [skill, other] = [computeCaseScore(kind, skillTrials), computeCaseScore(kind, otherTrials)];
  if (skill === null || other === null) return [];
  const otherRates = computeAssertionPassRates(otherTrials);
  const assertions = [...computeAssertionPassRates(skillTrials)].flatMap(([text, rate]) => {
    const otherRate = otherRates.get(text);
    return otherRate === undefined ? [] : [{ text, ...createDifference(rate, otherRate) }];
  });
  return [{ id, ...createDifference(skill, other), assertions }];
}

function classifyEffect([low, high]: Interval): Lift['effect'] {
  if (low > 0) return 'better';
  return high < 0 ? 'worse' : 'unclear';
}

/** A single case has no interval over cases, so this one describes only the noise of its trials. */
function computeSingleCaseInterval({ arms }: CaseTrials, against: Lift['against'], lift: number): Interval {
  const getScores = (name: ArmName) => filterGradedTrials(arms[name]).map(({ score }) => score);
  const { standardError } = runPairedTest([{ head: getScores('skill'), base: getScores(against) }]);
  return [lift - Z95 * standardError, lift + Z95 * standardError];
}

/** The `skill` arm against each other arm that shares a graded case with it. */
export function computeLifts(caseTrials: CaseTrials[]): Lift[] {
  return (['no-skill', 'base'] as const).flatMap((against) => {
    const cases = caseTrials.flatMap((entry) => computeCaseLift(entry, against));
    const first = caseTrials.find((entry) => entry.case.id === cases[0]?.id);
    if (!first) return [];
    const overall = createDifference(
      computeMean(cases.map(({ skill }) => skill)),
      computeMean(cases.map(({ other }) => other)),
    );
    const interval = cases.length > 1 ? computeDifferenceInterval(cases.map(({ lift }) => lift)) : null;
    const effect = classifyEffect(interval ?? computeSingleCaseInterval(first, against, overall.lift));
    return [{ against, ...overall, interval, effect, cases }];
  });
}
