import { computeMean, roundScore, type SampleStatistics, summarizeSample } from './statistics.ts';
import { computeMaxVariance, createTrialPrior, type DispersionEvidence, estimateDispersion } from './variance.ts';

/** A drop is confirmed if it is at least `MIN_DROP`, and at least `CONFIRM_MARGIN` standard errors. */
const MIN_DROP = 0.07;
const CONFIRM_MARGIN = 2.7;

/** A drop is ruled out if it is less than `MIN_DROP`, and `RULE_OUT_MARGIN` standard errors less than `TARGET_DROP`. */
const TARGET_DROP = 0.15;
const RULE_OUT_MARGIN = 1;

/** The scores of one case's trials under two versions of a skill. Both arrays are non-empty. */
export interface PairedScores {
  head: number[];
  base: number[];
}

export interface PairedTestResult {
  /** `undecided`: the trials so far neither confirm a drop nor rule one out. */
  outcome: 'dropped' | 'not-dropped' | 'undecided';
  /** The means over the cases, in which each case counts once. */
  head: number;
  base: number;
  standardError: number;
}

export interface PairedTestOptions {
  /** Defaults to the prior of pass/fail trials, which is the most cautious. See `createTrialPrior`. */
  prior?: DispersionEvidence;
  /** No further trial will run, so one trial per case may confirm a drop. */
  isFinal?: boolean;
}

/** Whether a version whose mean is `headMean` can be far enough below another version to count as a drop. */
export const hasRoomForDrop = (headMean: number) => roundScore(1 - headMean) >= MIN_DROP;

/** Tests whether `head` scores lower than `base` on the same cases. Call it again after each round of trials. */
export function runPairedTest(pairs: PairedScores[], options: PairedTestOptions = {}): PairedTestResult {
  const { prior = createTrialPrior([]), isFinal = false } = options;
  const head = summarizeSample(pairs.map((pair) => pair.head));
  const base = summarizeSample(pairs.map((pair) => pair.base));
  const hasRepeats = (arm: keyof PairedScores) => pairs.some((pair) => pair[arm].length > 1);
  // Without repeats, a case's two trials are the only measure of the noise that is free of the cases' difficulty.
  const samples =
    hasRepeats('head') || hasRepeats('base')
      ? [hasRepeats('head') ? [head] : [], hasRepeats('base') ? [base] : []].flat()
      : [summarizeSample(pairs.map((pair) => [...pair.head, ...pair.base]))];
  const result = testDifference(head, base, estimateDispersion(prior, samples));
  const isRepeated = isFinal || pairs.every((pair) => pair.head.length > 1 && pair.base.length > 1);
  return result.outcome === 'dropped' && !isRepeated ? { ...result, outcome: 'undecided' } : result;
}

type SampleMean = Pick<SampleStatistics, 'mean' | 'effectiveSampleSize'>;

/** The test on two means over the same cases, whose trials have the given `dispersion`. */
export function testDifference(head: SampleMean, base: SampleMean, dispersion: number): PairedTestResult {
  const variance = dispersion * computeMaxVariance(computeMean([head.mean, base.mean]));
  const standardError = Math.sqrt(variance * (1 / head.effectiveSampleSize + 1 / base.effectiveSampleSize));
  const drop = roundScore(base.mean - head.mean);
  const isDropped = drop >= MIN_DROP && drop >= CONFIRM_MARGIN * standardError;
  const isRuledOut =
    !hasRoomForDrop(head.mean) || (drop < MIN_DROP && TARGET_DROP - drop >= RULE_OUT_MARGIN * standardError);
  const outcome = isDropped ? 'dropped' : isRuledOut ? 'not-dropped' : 'undecided';
  return { outcome, head: head.mean, base: base.mean, standardError };
}
