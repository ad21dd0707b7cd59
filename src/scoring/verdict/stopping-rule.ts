import type { HistoryEntry } from '../../record/history.ts';
import {
  decideGate,
  getMaxTrials,
  getPassThreshold,
  isNarrowOverturn,
  isOutcomeFixed,
  isSignificant,
  padTrials,
} from './gate.ts';
import { createSamplesWithHistory } from './history/baseline.ts';
import { getConfirmationTrialCount } from './history/regression.ts';
import { type CaseTrials, findTrialFault, type GateSample, getTrialsPerCase } from './scores.ts';

export interface StoppingOptions {
  threshold: number;
  /** A fixed number of trials per case. */
  trials?: number;
  /** The skill's history, which shows how much its trials vary. */
  previousResults?: HistoryEntry[];
  /** Also plans the trials that confirm or rule out a drop from `previousResults`. */
  isWeekly?: boolean;
}

/** The fewest trials per case at which the gate could be decided, so that they all run in one round. */
function getMinTrialsToDecide(sample: GateSample, passThreshold: number): number {
  const isDecidedWith = (trialsPerCase: number, value: 0 | 1) => {
    const values = padTrials(sample.values, trialsPerCase, value);
    return (
      isSignificant({ ...sample, values }, passThreshold) ||
      isOutcomeFixed(values, passThreshold, getMaxTrials(values.length))
    );
  };
  let trialsPerCase = 1;
  while (!isDecidedWith(trialsPerCase, 1) && !isDecidedWith(trialsPerCase, 0)) trialsPerCase++;
  return trialsPerCase;
}

/** A case's id for each trial that it lacks to reach `getTargetCount`. A case with a fault gets no trial. */
function listMissingTrials({ cases, values }: GateSample, getTargetCount: (trialCount: number) => number): string[] {
  return cases.flatMap(({ case: { id }, arms }, index) => {
    const trialCount = values[index]?.length ?? 0;
    return findTrialFault(arms.skill) ? [] : Array(Math.max(0, getTargetCount(trialCount) - trialCount)).fill(id);
  });
}

function planGateTrials(sample: GateSample, options: StoppingOptions): string[] {
  const { threshold, trials, previousResults = [], isWeekly } = options;
  const passThreshold = getPassThreshold(sample.kind, threshold);
  const trialsPerCase = isNarrowOverturn(sample, passThreshold, trials ?? getMaxTrials(sample.cases.length))
    ? getTrialsPerCase(sample) + 1
    : (trials ?? getMinTrialsToDecide(sample, passThreshold));
  if (trialsPerCase > getTrialsPerCase(sample) || trials || !isWeekly)
    return listMissingTrials(sample, () => trialsPerCase);
  const confirmationCount = getConfirmationTrialCount(sample, passThreshold, previousResults);
  return listMissingTrials(sample, () => confirmationCount);
}

/** The next round: a case's id for each further trial in the `skill` arm. Empty once every gate is decided. */
export function planNextTrials(cases: CaseTrials[], options: StoppingOptions): string[] {
  return createSamplesWithHistory(cases, options.previousResults).flatMap((sample) => planGateTrials(sample, options));
}

/** The round that a re-run adds to the gates that fail on their stored trials. `planNextTrials` continues from there. */
export function planRerunTrials(cases: CaseTrials[], options: StoppingOptions): string[] {
  return createSamplesWithHistory(cases, options.previousResults)
    .filter((sample) => planGateTrials(sample, options).length === 0 && decideGate(sample, options).status === 'failed')
    .flatMap((sample) => listMissingTrials(sample, (trialCount) => trialCount + (options.trials ?? 1)));
}
