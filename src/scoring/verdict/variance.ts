import type { GradedTrial } from '../../record/trial.ts';
import { computeMean, computeSum, type SampleStatistics } from './statistics.ts';

// A score in [0, 1] with mean m has a variance of at most m(1 - m). The dispersion is the fraction of that maximum
// that a gate's trials have: 1 for pass/fail trials, and at most 1/k for k assertions that fail independently.

/** Evidence about the dispersion: a sum of squared deviations, and the largest sum that the means allow. */
export interface DispersionEvidence {
  squares: number;
  maxSquares: number;
}

/** The `maxSquares` of the prior. It equals that of about two repeated trials with a mean of 0.8. */
const PRIOR_WEIGHT = 0.3;

/** The correlation that is assumed between the assertions of a trial in which they all had the same result. */
const UNANIMOUS_CORRELATION = 2 / 3;

/** The most `maxSquares` that a history adds to the prior, so that the trials of a changed skill can outweigh it. */
const MAX_HISTORY_WEIGHT = 2;

export const computeMaxVariance = (mean: number) => mean * (1 - mean);

/** The prior that the assertions of `trials` imply. Without trials, it is that of pass/fail trials. */
export function createTrialPrior(trials: Pick<GradedTrial, 'checks' | 'score'>[]): DispersionEvidence {
  const dispersions = trials.map(({ checks, score }) => {
    const correlation = score === 0 || score === 1 ? UNANIMOUS_CORRELATION : 0;
    return correlation + (1 - correlation) / Math.max(1, checks.length);
  });
  return { squares: PRIOR_WEIGHT * (trials.length > 0 ? computeMean(dispersions) : 1), maxSquares: PRIOR_WEIGHT };
}

/** Trials that all score 0 or all score 1 give no evidence, because any dispersion explains them. */
export function getSampleEvidence({ mean, variance, degreesOfFreedom }: SampleStatistics): DispersionEvidence {
  return { squares: degreesOfFreedom * variance, maxSquares: degreesOfFreedom * computeMaxVariance(mean) };
}

export function sumEvidence(sources: DispersionEvidence[]): DispersionEvidence {
  return {
    squares: computeSum(sources.map(({ squares }) => squares)),
    maxSquares: computeSum(sources.map(({ maxSquares }) => maxSquares)),
  };
}

/** Pools `prior` with the evidence from a gate's history, and limits the weight of the result. */
export function updatePrior(prior: DispersionEvidence, history: DispersionEvidence): DispersionEvidence {
  const dispersion = (prior.squares + history.squares) / (prior.maxSquares + history.maxSquares);
  const maxSquares = prior.maxSquares + Math.min(MAX_HISTORY_WEIGHT, history.maxSquares);
  return { squares: dispersion * maxSquares, maxSquares };
}

/** `prior` must have a positive `maxSquares`. */
export function estimateDispersion(prior: DispersionEvidence, samples: SampleStatistics[]): number {
  const { squares, maxSquares } = sumEvidence([prior, ...samples.map(getSampleEvidence)]);
  return Math.min(1, squares / maxSquares);
}
