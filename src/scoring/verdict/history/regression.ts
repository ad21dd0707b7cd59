import { type HistoryEntry, isHealthy } from '../../../record/history.ts';
import { padTrials } from '../gate.ts';
import { type GateSample, getTrialsPerCase } from '../scores.ts';
import { computeKlDivergence, summarizeSample } from '../statistics.ts';
import { type Baseline, computeBaseline, computeDispersion, computeZScore, getGateRuns, poolRuns } from './baseline.ts';

// `npm run simulate` measures the effect of the constants in this file.

/** The weekly run takes enough trials to detect a drop of this size. */
const TARGET_DROP = 0.25;

/** A drop is at least `minDrop` and `margin` standard errors. A log likelihood ratio of `ruleOut` against it ends the trials. */
interface DropCriteria {
  minDrop: number;
  margin: number;
  ruleOut: number;
}

const CRITERIA = {
  healthy: { minDrop: 0.15, margin: 3.5, ruleOut: 3 },
  /** Build trials cost the most, so each run takes few, and a lasting drop is detected over several runs. */
  healthyBuild: { minDrop: 0.15, margin: 3.2, ruleOut: 0.9 },
  /** A skill that has dropped must show that it has recovered, or its issue would close and reopen by chance. */
  unhealthy: { minDrop: 0.1, margin: 2, ruleOut: 4 },
} satisfies Record<string, DropCriteria>;

/** The most trials of one gate in a weekly run: in total, and for each trial in its baseline. */
const MAX_TRIALS = { total: 70, perBaselineTrial: 8 };

/** A build gate's drop can have begun this many runs ago without having been confirmed. */
const MAX_UNCONFIRMED_RUNS = 2;

const findLastMeasured = (previousResults: HistoryEntry[]) => previousResults.findLast(({ score }) => score !== null);

function getCriteria({ kind }: GateSample, previousResults: HistoryEntry[]): DropCriteria {
  const last = findLastMeasured(previousResults);
  if (last && !isHealthy(last)) return CRITERIA.unhealthy;
  return kind === 'build' ? CRITERIA.healthyBuild : CRITERIA.healthy;
}

/** One baseline for each run at which a drop could have begun, with the healthy runs since then. */
function listChangePoints(sample: GateSample, previousResults: HistoryEntry[]) {
  const runs = getGateRuns(sample, previousResults.filter(isHealthy));
  // Other gates take enough trials in one run, and pooling runs would mistake their weekly variation for a drop.
  const maxRunCount = sample.kind === 'build' ? MAX_UNCONFIRMED_RUNS : 0;
  return Array.from({ length: Math.min(maxRunCount + 1, runs.length) }, (_, runCount) => ({
    baseline: computeBaseline(runs.slice(0, runs.length - runCount)) as Baseline,
    recentRuns: runs.slice(runs.length - runCount),
  })).filter(({ recentRuns }) => recentRuns.every(({ entry }) => !entry.cached));
}

/** Whether a gate has dropped beyond noise from its healthy results, in more than one round of trials. */
export function hasScoreDropped(sample: GateSample, previousResults: HistoryEntry[]): boolean {
  const current = summarizeSample(sample.values);
  // Among a thousand weekly runs, two failures in a row are common.
  if (getTrialsPerCase(sample) < 2 || current.effectiveSampleSize < 4) return false;
  const { minDrop, margin } = getCriteria(sample, previousResults);
  return listChangePoints(sample, previousResults).some(
    ({ baseline, recentRuns }) =>
      baseline.mean - current.mean >= minDrop && computeZScore(poolRuns([...recentRuns, current]), baseline) <= -margin,
  );
}

/** Whether `values` favor the baseline's mean enough over a mean that is `TARGET_DROP` lower. */
function isDropRuledOut(values: number[][], baseline: Baseline, { ruleOut }: DropCriteria): boolean {
  const current = summarizeSample(values);
  const baselineMean = Math.min(0.97, Math.max(TARGET_DROP + 0.05, baseline.mean));
  const logRatio =
    current.effectiveSampleSize *
    (computeKlDivergence(current.mean, baselineMean - TARGET_DROP) - computeKlDivergence(current.mean, baselineMean));
  // A skill whose trials used to agree may break in only some of them.
  return logRatio >= ruleOut * Math.max(0.5, computeDispersion([...baseline.runs, current]));
}

/** The trials per case that the weekly run needs next, to confirm or rule out a drop. At most twice the current count. */
export function getConfirmationTrialCount(
  sample: GateSample,
  passThreshold: number,
  previousResults: HistoryEntry[],
): number {
  // The highest baseline, because recent runs with an unconfirmed drop lower the others.
  const [baseline] = listChangePoints(sample, previousResults)
    .map((changePoint) => changePoint.baseline)
    .toSorted((a, b) => b.mean - a.mean);
  if (!baseline) return 0;
  const isStillFailing =
    summarizeSample(sample.values).mean < passThreshold && findLastMeasured(previousResults)?.status === 'failed';
  if (isStillFailing || hasScoreDropped(sample, previousResults)) return 0;

  const maxTotal = Math.min(MAX_TRIALS.total, MAX_TRIALS.perBaselineTrial * baseline.effectiveSampleSize);
  const criteria = getCriteria(sample, previousResults);
  let trialsPerCase = getTrialsPerCase(sample);
  const limit = Math.min(Math.max(3, Math.ceil(maxTotal / sample.cases.length)), 2 * trialsPerCase);
  while (trialsPerCase < limit && !isDropRuledOut(padTrials(sample.values, trialsPerCase, 1), baseline, criteria))
    trialsPerCase++;
  return trialsPerCase;
}
