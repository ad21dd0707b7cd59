import type { Interval } from '../../record/schema.ts';

export const computeSum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const computeMean = (values: number[]) => computeSum(values) / values.length;

/** Removes floating-point error, so that the mean of 0.6 and 0.7 is exactly 0.65. */
export const roundScore = (value: number) => Math.round(value * 1e9) / 1e9 + 0;

export function sumSquaredDeviations(values: number[]): number {
  const center = computeMean(values);
  return computeSum(values.map((value) => (value - center) ** 2));
}

/** The summary statistics of a gate's trials. */
export interface SampleStatistics {
  /** The mean of the cases' means, so that a case run ten times still counts once. */
  mean: number;
  /** Less than the trial count if the cases have unequal numbers of trials. */
  effectiveSampleSize: number;
  /** The observed variance of one trial, and its degrees of freedom. */
  variance: number;
  degreesOfFreedom: number;
}

/** `values` holds each case's trials, at least one per case. */
export function summarizeSample(values: number[][]): SampleStatistics {
  const means = values.map(computeMean);
  const repeats = computeSum(values.map((trials) => trials.length - 1));
  // Without repeats, the variance between cases is an upper bound, because it includes their difficulty.
  const [squares, degreesOfFreedom] =
    repeats > 0
      ? [computeSum(values.map(sumSquaredDeviations)), repeats]
      : [sumSquaredDeviations(means), values.length - 1];
  return {
    mean: roundScore(computeMean(means)),
    effectiveSampleSize: values.length ** 2 / computeSum(values.map((trials) => 1 / trials.length)),
    variance: degreesOfFreedom > 0 ? squares / degreesOfFreedom : 0,
    degreesOfFreedom,
  };
}

/** The Kullback-Leibler divergence between Bernoulli distributions with the means `actual` and `supposed`. */
export function computeKlDivergence(actual: number, supposed: number): number {
  const computeTerm = (share: number, other: number) => (share > 1e-9 ? share * Math.log(share / other) : 0);
  return computeTerm(actual, supposed) + computeTerm(1 - actual, 1 - supposed);
}

export const Z95 = 1.96;

const createClampedInterval = (low: number, high: number, center: number, margin: number): Interval => [
  roundScore(Math.max(low, center - margin)),
  roundScore(Math.min(high, center + margin)),
];

/** Wilson's 95% interval for a share. */
export function computeWilsonInterval(share: number, trials: number): Interval {
  const correction = Z95 ** 2 / trials;
  const margin = Z95 * Math.sqrt((share * (1 - share) + correction / 4) / trials);
  return createClampedInterval(0, 1, (share + correction / 2) / (1 + correction), margin / (1 + correction));
}

/** Student's 97.5% point for 2 or more degrees of freedom. From 3 on, the series is within 1%. */
export function getStudentQuantile(degreesOfFreedom: number): number {
  return degreesOfFreedom < 3
    ? 4.303
    : Z95 + 2.372 / degreesOfFreedom + 2.823 / degreesOfFreedom ** 2 + 2.556 / degreesOfFreedom ** 3;
}

/** One more degree of freedom for `computeDifferenceInterval`: a case that deviates by 0.22 from the mean. */
const PRIOR_SQUARES = 0.05;

/** A 95% interval for the mean of two or more paired differences. Its width is positive even if they are equal. */
export function computeDifferenceInterval(differences: number[]): Interval {
  const { length } = differences;
  const variance = (sumSquaredDeviations(differences) + PRIOR_SQUARES) / length;
  return createClampedInterval(
    -1,
    1,
    computeMean(differences),
    getStudentQuantile(length) * Math.sqrt(variance / length),
  );
}

/** The probability that k trials, drawn from `trials` without replacement, are all among `passCount` given ones. */
export function computeAllPassProbability(passCount: number, trials: number, k: number): number {
  let probability = 1;
  for (let drawn = 0; drawn < k; drawn++) probability *= Math.max(0, passCount - drawn) / (trials - drawn);
  return probability;
}
