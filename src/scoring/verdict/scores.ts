import { type Case, filterScoredCases } from '../../catalog/evals/case.ts';
import type { ArmName, CaseResult, Gate } from '../../record/schema.ts';
import type { GradedTrial, Trial } from '../../record/trial.ts';
import { computeAllPassProbability, computeMean, roundScore } from './statistics.ts';
import { createTrialPrior, type DispersionEvidence } from './variance.ts';

/** A case, and its trials so far in each arm. */
export interface CaseTrials {
  case: Pick<Case, 'id' | 'name' | 'expectedOutput' | 'kind' | 'skipped' | 'draft'> & {
    shouldTrigger?: boolean;
    load?: 'explicit' | 'auto';
    digest?: string;
  };
  arms: Partial<Record<ArmName, Trial[]>>;
}

/** The share of a build case's trials whose tests must pass, and the least that such a trial scores. */
export const MIN_BUILD_PASS_RATE = 0.65;

export const filterGradedTrials = (trials: Trial[] = []): GradedTrial[] =>
  trials.filter((trial) => trial.outcome === 'graded');
export const findTrialFault = (trials: Trial[] = []) => trials.find((trial) => trial.outcome === 'fault')?.fault;
const computePassRate = (trials: GradedTrial[]) => roundScore(computeMean(trials.map((trial) => Number(trial.passed))));

/** The mean score of build trials that passed. The judge cannot put one below `MIN_BUILD_PASS_RATE`. */
export const computeQuality = (passing: GradedTrial[]) =>
  roundScore(computeMean(passing.map((trial) => Math.max(MIN_BUILD_PASS_RATE, trial.score))));

export function computeCaseScore(kind: Case['kind'], trials: GradedTrial[]): number | null {
  if (trials.length === 0) return null;
  if (kind !== 'build') return roundScore(computeMean(trials.map((trial) => trial.score)));
  const passRate = computePassRate(trials);
  return passRate >= MIN_BUILD_PASS_RATE ? computeQuality(trials.filter((trial) => trial.passed)) : passRate;
}

/** The cases behind one gated score. */
export interface GateSample {
  kind: Gate['kind'];
  cases: CaseTrials[];
  /** `getTrialValues` of each case's `skill` arm. */
  values: number[][];
  /** What is known about the variance of a trial without `values`. */
  prior: DispersionEvidence;
}

/** The value that a gate tests for each graded trial: its score, or for a build trial 1 if it passed and 0 if not. */
export const getTrialValues = (kind: Gate['kind'], trials?: Trial[]) =>
  filterGradedTrials(trials).map((trial) => (kind === 'build' ? Number(trial.passed) : trial.score));

/** The smallest trial count of any case of the gate. */
export const getTrialsPerCase = ({ values }: GateSample) => Math.min(...values.map(({ length }) => length));

function getGateKind({ case: { kind, shouldTrigger } }: CaseTrials): Gate['kind'] {
  if (kind !== 'trigger') return kind;
  return shouldTrigger ? 'should-trigger' : 'should-not-trigger';
}

/** One sample for each build case, then one for each other kind of gate. */
export function createGateSamples(caseTrials: CaseTrials[]): GateSample[] {
  const filterByKind = (kind: Gate['kind']) =>
    filterScoredCases(caseTrials).filter((entry) => entry.case.skipped === undefined && getGateKind(entry) === kind);
  const createSample = (kind: Gate['kind'], cases: CaseTrials[]): GateSample => ({
    kind,
    cases,
    values: cases.map(({ arms }) => getTrialValues(kind, arms.skill)),
    prior: createTrialPrior(kind === 'answer' ? cases.flatMap(({ arms }) => filterGradedTrials(arms.skill)) : []),
  });
  return [
    ...filterByKind('build').map((entry) => createSample('build', [entry])),
    ...(['answer', 'should-trigger', 'should-not-trigger'] as const).map((kind) =>
      createSample(kind, filterByKind(kind)),
    ),
  ].filter(({ cases }) => cases.length > 0);
}

/** With k equal to the number of trials, both probabilities could only be 0 or 1. */
const MAX_K = 3;

function computeRepeatStatistics(trials: GradedTrial[]): CaseResult['repeats'] {
  const { length } = trials;
  if (length < 2) return undefined;
  const k = Math.min(MAX_K, length);
  const passed = trials.filter((trial) => trial.passed).length;
  return {
    k,
    passAtK: roundScore(1 - computeAllPassProbability(length - passed, length, k)),
    passPowK: roundScore(computeAllPassProbability(passed, length, k)),
  };
}

export function createCaseResult({ case: evalCase, arms }: CaseTrials): CaseResult {
  const { id, name, expectedOutput, kind, shouldTrigger, load, skipped, draft, digest } = evalCase;
  const trials = filterGradedTrials(arms.skill);
  return {
    id,
    name,
    expectedOutput,
    kind,
    shouldTrigger,
    load,
    skipped,
    draft,
    digest,
    score: computeCaseScore(kind, trials),
    trials: trials.length,
    passRate: trials.length > 0 ? computePassRate(trials) : null,
    repeats: computeRepeatStatistics(trials),
    arms: (['skill', 'no-skill', 'base'] as const).flatMap((arm) => {
      const armTrials = arms[arm] ?? [];
      return armTrials.length > 0
        ? [{ arm, score: computeCaseScore(kind, filterGradedTrials(armTrials)), trials: armTrials }]
        : [];
    }),
  };
}
