import type { Fault } from '../../core/errors.ts';
import type { HistoryEntry } from '../../record/history.ts';
import type { Regression } from '../../record/schema.ts';
import { getMaxTrials } from './gate.ts';
import { createSamplesWithHistory, getGateRuns, poolRuns } from './history/baseline.ts';
import { hasRoomForDrop, runPairedTest, testDifference } from './paired-test.ts';
import { type CaseTrials, findTrialFault, type GateSample, getTrialsPerCase, getTrialValues } from './scores.ts';
import { roundScore, summarizeSample } from './statistics.ts';
import { computeUsageChanges } from './usage-change.ts';
import { estimateDispersion } from './variance.ts';

export interface ComparisonOptions {
  /** A fixed number of trials per case, for both versions. */
  trials?: number;
  /** The skill's history, which shows how much its trials vary. */
  previousResults?: HistoryEntry[];
  /** The results of the history that measured the base version with the same agent and model. */
  baseResults?: HistoryEntry[];
}

/** The number of trials that each case of a gate must have after the next round. */
export interface TrialCounts {
  skill: number;
  base: number;
}

type GateComparison = Regression['gates'][number] & { nextRound?: TrialCounts };

/** The history has no scores of single cases, so it rules out a drop only if the means are this close. */
const MAX_DROP_FROM_HISTORY = 0.02;

/** The base version's mean in the history, if that rules out a drop. Only paired trials can confirm one. */
function findClearingBaseMean(sample: GateSample, baseResults: HistoryEntry[]): number | undefined {
  const runs = getGateRuns(sample, baseResults);
  // A run with cached trials repeats the trials of an earlier run.
  const independentRuns = runs.filter(({ entry }, index) => index === 0 || !entry.cached);
  if (independentRuns.length === 0) return undefined;
  const [head, base] = [summarizeSample(sample.values), poolRuns(independentRuns)];
  const { outcome } = testDifference(head, base, estimateDispersion(sample.prior, [head]));
  return outcome === 'not-dropped' && base.mean - head.mean <= MAX_DROP_FROM_HISTORY
    ? roundScore(base.mean)
    : undefined;
}

function compareGate(sample: GateSample, { trials, baseResults = [] }: ComparisonOptions): GateComparison {
  const { kind, cases, values, prior } = sample;
  const gate = { kind, cases: cases.map((entry) => entry.case.id), head: summarizeSample(values).mean };
  const pairs = cases.map(({ arms }, index) => ({ head: values[index] ?? [], base: getTrialValues(kind, arms.base) }));
  const headCount = getTrialsPerCase(sample);
  const baseCount = Math.min(...pairs.map(({ base }) => base.length));

  if (baseCount === 0) {
    const base = findClearingBaseMean(sample, baseResults) ?? null;
    if (base !== null || !hasRoomForDrop(gate.head)) return { ...gate, base, status: 'not-regressed' };
    return { ...gate, base, status: 'not-measured', nextRound: { skill: headCount, base: trials ?? headCount } };
  }
  const maxCount = trials ?? getMaxTrials(cases.length);
  const pairedCount = Math.min(headCount, baseCount);
  const isFinal = pairedCount >= maxCount;
  const { outcome, base } = runPairedTest(pairs, { prior, isFinal });
  if (outcome !== 'undecided') return { ...gate, base, status: outcome === 'dropped' ? 'regressed' : 'not-regressed' };
  if (isFinal) return { ...gate, base, status: 'inconclusive' };
  // Rounds are serial, so each one doubles the trial count, but the base gets no trial while it has more than the head.
  const count = trials ?? Math.min(maxCount, 2 * pairedCount, baseCount > headCount ? baseCount : Infinity);
  return { ...gate, base, status: 'not-measured', nextRound: { skill: count, base: count } };
}

/** The gates that have a graded trial of the version under test in every case. */
const createComparableSamples = (cases: CaseTrials[], { previousResults }: ComparisonOptions) =>
  createSamplesWithHistory(cases, previousResults).filter((sample) => getTrialsPerCase(sample) > 0);

const findComparisonFault = ({ cases }: GateSample) =>
  cases.map(({ arms }) => findTrialFault(arms.base) ?? findTrialFault(arms.skill)).find(Boolean);

/** The next round of the comparison, by case id. Empty once every gate's comparison is decided or has a fault. */
export function planComparisonTrials(cases: CaseTrials[], options: ComparisonOptions): Map<string, TrialCounts> {
  return new Map(
    createComparableSamples(cases, options).flatMap((sample) => {
      const { nextRound, cases: caseIds } = compareGate(sample, options);
      return nextRound && !findComparisonFault(sample) ? caseIds.map((id) => [id, nextRound] as const) : [];
    }),
  );
}

const WORST_FIRST = ['regressed', 'not-measured', 'inconclusive'] as const;

/** Compares the `skill` arm with the `base` arm. `stopFault` is the reason if planned trials did not run. */
export function decideRegression(cases: CaseTrials[], options: ComparisonOptions, stopFault?: Fault): Regression {
  const comparisons = createComparableSamples(cases, options).map((sample) => {
    const { nextRound, ...gate } = compareGate(sample, options);
    return { gate, fault: nextRound && (findComparisonFault(sample) ?? stopFault) };
  });
  const gates = comparisons.map(({ gate }) => gate);
  return {
    status: WORST_FIRST.find((status) => gates.some((gate) => gate.status === status)) ?? 'not-regressed',
    gates,
    ...computeUsageChanges(cases),
    fault: comparisons.find(({ fault }) => fault)?.fault,
  };
}
