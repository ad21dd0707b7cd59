import type { Gate, Interval } from '../../record/schema.ts';
import type { GradedTrial } from '../../record/trial.ts';
import {
  computeCaseScore,
  computeQuality,
  filterGradedTrials,
  findTrialFault,
  type GateSample,
  getTrialsPerCase,
  MIN_BUILD_PASS_RATE,
} from './scores.ts';
import { computeWilsonInterval, type SampleStatistics, summarizeSample } from './statistics.ts';
import { computeMaxVariance, estimateDispersion } from './variance.ts';

// `npm run simulate` measures the effect of the constants in this file.

/**
 * The distance between the mean and the threshold, in standard errors, that ends the trials. A failure needs more
 * than a pass, because a false failure teaches users to re-run. Build trials cost the most, so they need less.
 */
const MARGINS = { build: { above: 0.55, below: 1.6 }, other: { above: 1, below: 1.8 } };

/** The trials per case at which the mean decides, however close it is to the threshold. */
export const getMaxTrials = (caseCount: number) => Math.max(3, Math.min(10, Math.ceil(50 / caseCount)));

/** The mean that a gate's values must reach. It is positive for a build gate, so that failing tests always fail. */
export function getPassThreshold(kind: Gate['kind'], threshold: number): number {
  return kind === 'build' ? Math.max(Number.MIN_VALUE, Math.min(threshold, MIN_BUILD_PASS_RATE)) : threshold;
}

type Sample = Pick<GateSample, 'kind' | 'values' | 'prior'>;

/** The standard error of the mean, if the true mean were at the threshold. */
function computeStandardError({ kind, prior }: Sample, summary: SampleStatistics, passThreshold: number): number {
  // A threshold of 0 or 1 would imply no variance at all, so the observed mean counts too.
  const variance =
    kind === 'build'
      ? computeMaxVariance(MIN_BUILD_PASS_RATE)
      : estimateDispersion(prior, [summary]) * Math.max(...[passThreshold, summary.mean].map(computeMaxVariance));
  return Math.sqrt(variance / summary.effectiveSampleSize);
}

const isUnanimous = ({ mean }: SampleStatistics) => mean === 0 || mean === 1;

/** A mean cannot be far above a threshold near 1 or far below one near 0, but unanimous trials must still end. */
const MIN_UNANIMOUS_DISTANCE = 0.15;

/** Whether the mean is far enough from `passThreshold` to decide the gate. `margin` overrides `MARGINS`. */
export function isSignificant(sample: Sample, passThreshold: number, margin?: number): boolean {
  const summary = summarizeSample(sample.values);
  const { above, below } = MARGINS[sample.kind === 'build' ? 'build' : 'other'];
  const requiredMargin = margin ?? (summary.mean >= passThreshold ? above : below);
  const distance = Math.max(Math.abs(summary.mean - passThreshold), isUnanimous(summary) ? MIN_UNANIMOUS_DISTANCE : 0);
  return (
    summary.effectiveSampleSize > 1 && distance >= requiredMargin * computeStandardError(sample, summary, passThreshold)
  );
}

/** Pads each case's values to `trialsPerCase` with `value`, which gives the best or the worst possible outcome. */
export function padTrials(values: GateSample['values'], trialsPerCase: number, value: 0 | 1): number[][] {
  return values.map((trials) => trials.concat(Array(Math.max(0, trialsPerCase - trials.length)).fill(value)));
}

/** Whether the verdict is the same for all outcomes of the remaining trials up to `trialsPerCase`. */
export function isOutcomeFixed(values: number[][], passThreshold: number, trialsPerCase: number): boolean {
  return (
    summarizeSample(padTrials(values, trialsPerCase, 0)).mean >= passThreshold ||
    summarizeSample(padTrials(values, trialsPerCase, 1)).mean < passThreshold
  );
}

/** A re-run turns a failure into a pass at this margin, or else at this number of trials per case. */
const OVERTURN = { margin: 1.85, trialsPerCase: 30 };

/**
 * Whether the trials beyond `limit` per case have raised a failed gate above the threshold by less than the margin.
 * If that were a pass, anyone could re-run until the mean crossed the threshold by chance.
 */
export function isNarrowOverturn(sample: Sample, passThreshold: number, limit: number): boolean {
  const { values } = sample;
  if (values.some(({ length }) => length < limit) || values.every(({ length }) => length >= OVERTURN.trialsPerCase))
    return false;
  const firstValues = values.map((trials) => trials.slice(0, limit));
  return (
    summarizeSample(firstValues).mean < passThreshold &&
    summarizeSample(values).mean >= passThreshold &&
    !isSignificant(sample, passThreshold, OVERTURN.margin)
  );
}

interface GateOptions {
  threshold: number;
  trials?: number;
  /** The run ended before the stopping rule was satisfied. */
  stopped?: boolean;
}

/** Whether the quality of the passing trials reaches `threshold`. A trial that was not judged cannot lower it. */
function isQualitySufficient(trials: GradedTrial[], threshold: number): boolean {
  const passing = trials.filter((trial) => trial.passed);
  const judged = passing.filter((trial) => trial.quality?.judged !== false);
  return judged.length === 0 || Math.max(computeQuality(passing), computeQuality(judged)) >= threshold;
}

/** Whether the missing trials could not change the verdict. No gate passes with a case that was never graded. */
function isDecidedWithoutMissingTrials(sample: GateSample, passThreshold: number, limit: number): boolean {
  const { values } = sample;
  const bestValues = padTrials(values, 1, 1);
  const couldPass = summarizeSample(bestValues).mean >= passThreshold;
  if (couldPass && (getTrialsPerCase(sample) === 0 || isNarrowOverturn(sample, passThreshold, limit))) return false;
  return (
    isSignificant({ ...sample, values: bestValues }, passThreshold) || isOutcomeFixed(values, passThreshold, limit)
  );
}

/** A Wilson interval, in which an answer trial counts as 1 / dispersion pass/fail trials. */
function computeGateInterval({ kind, values, prior }: Sample, summary: SampleStatistics): Interval {
  // Without repeats, the observed variance is only an upper bound, so it cannot raise the estimate.
  const upperBound = values.some(({ length }) => length > 1) ? 1 : estimateDispersion(prior, []);
  const dispersion = kind === 'answer' ? Math.min(upperBound, estimateDispersion(prior, [summary])) : 1;
  return computeWilsonInterval(summary.mean, summary.effectiveSampleSize / dispersion);
}

export function decideGate(sample: GateSample, { threshold, trials: fixedTrialCount, stopped }: GateOptions): Gate {
  const { kind, cases } = sample;
  const passThreshold = getPassThreshold(kind, threshold);
  const trials = cases.flatMap(({ arms }) => filterGradedTrials(arms.skill));
  const values = sample.values.filter((caseValues) => caseValues.length > 0);
  const identity = { kind, cases: cases.map((entry) => entry.case.id), trials: trials.length };

  const isIncomplete = stopped || values.length < cases.length || cases.some(({ arms }) => findTrialFault(arms.skill));
  if (
    values.length === 0 ||
    (isIncomplete &&
      !isDecidedWithoutMissingTrials(sample, passThreshold, fixedTrialCount ?? getMaxTrials(cases.length)))
  ) {
    return { ...identity, status: 'not-measured', score: null, interval: null, unstable: false };
  }

  const summary = summarizeSample(values);
  const passed = summary.mean >= passThreshold && (kind !== 'build' || isQualitySufficient(trials, threshold));
  return {
    ...identity,
    status: passed ? 'passed' : 'failed',
    score: kind === 'build' ? computeCaseScore(kind, trials) : summary.mean,
    interval: computeGateInterval({ ...sample, values }, summary),
    unstable: !isUnanimous(summary) && !isSignificant({ ...sample, values }, passThreshold),
  };
}
