import { createHash } from 'node:crypto';
import type { HistoryEntry } from '../../../record/history.ts';
import { type CaseTrials, createGateSamples, filterGradedTrials, type GateSample } from '../scores.ts';
import { computeKlDivergence, computeMean, computeSum, type SampleStatistics } from '../statistics.ts';
import {
  computeMaxVariance,
  type DispersionEvidence,
  estimateDispersion,
  getSampleEvidence,
  sumEvidence,
  updatePrior,
} from '../variance.ts';

/** Identifies what a gate measures. Scores with different keys are never compared. */
export function computeGateKey({ kind, cases }: GateSample): string {
  const descriptions = cases.map(({ case: { id, digest }, arms }) => {
    if (digest) return JSON.stringify([kind, id, digest]);
    // A record can lack the digests of its cases. The assertions are then all that it shows of them.
    const checks = kind === 'answer' ? filterGradedTrials(arms.skill).flatMap((trial) => trial.checks) : [];
    return JSON.stringify([kind, id, [...new Set(checks.map(({ text }) => text))].sort()]);
  });
  return createHash('sha256').update(descriptions.sort().join()).digest('hex').slice(0, 8);
}

/** A gate's statistics in one earlier run. */
export type GateRun = SampleStatistics & { entry: HistoryEntry };

/** The runs in `previousResults` that measured the same cases as `sample`, oldest first. */
export function getGateRuns(sample: GateSample, previousResults: HistoryEntry[]): GateRun[] {
  if (previousResults.length === 0) return [];
  const key = computeGateKey(sample);
  return previousResults.flatMap((entry) => {
    const stored = entry.gates[key];
    if (!stored) return [];
    const [mean, effectiveSampleSize, variance, degreesOfFreedom] = stored;
    return [{ entry, mean, effectiveSampleSize, variance, degreesOfFreedom }];
  });
}

/** A gate's pooled mean over earlier runs. */
export interface Baseline {
  mean: number;
  effectiveSampleSize: number;
  runs: SampleStatistics[];
}

export function poolRuns(runs: SampleStatistics[]): Baseline {
  const effectiveSampleSize = computeSum(runs.map((run) => run.effectiveSampleSize));
  return {
    mean: computeSum(runs.map((run) => run.mean * run.effectiveSampleSize)) / effectiveSampleSize,
    effectiveSampleSize,
    runs,
  };
}

const sumSquaresBetweenRuns = ({ mean, runs }: Baseline) =>
  computeSum(runs.map((run) => run.effectiveSampleSize * (run.mean - mean) ** 2));

/** How much a gate's trials have varied: within runs that repeated a case, and between runs of one skill version. */
function getHistoryEvidence(sample: GateSample, previousResults: HistoryEntry[]): DispersionEvidence {
  // Runs that share cached trials agree for that reason alone.
  const runs = getGateRuns(sample, previousResults).filter(({ entry }) => !entry.cached);
  const withinRuns = runs.filter((run) => run.effectiveSampleSize > sample.cases.length).map(getSampleEvidence);
  const betweenRuns = [...Map.groupBy(runs, ({ entry }) => entry.digest).values()].map(poolRuns).map((version) => ({
    squares: sumSquaresBetweenRuns(version),
    maxSquares: (version.runs.length - 1) * computeMaxVariance(version.mean),
  }));
  return sumEvidence([...withinRuns, ...betweenRuns]);
}

/** `createGateSamples`, with each prior fitted to the gate's own history. */
export function createSamplesWithHistory(cases: CaseTrials[], previousResults: HistoryEntry[] = []): GateSample[] {
  return createGateSamples(cases).map((sample) => ({
    ...sample,
    prior: updatePrior(sample.prior, getHistoryEvidence(sample, previousResults)),
  }));
}

/** The weekly run opens issues unattended, so it assumes pass/fail trials until the runs show otherwise. */
const WEEKLY_PRIOR = { squares: 0.2, maxSquares: 0.2 };

export const computeDispersion = (runs: SampleStatistics[]) => estimateDispersion(WEEKLY_PRIOR, runs);

/** The variance between runs that their trials do not explain, divided by `trialVariance`. More trials do not reduce it. */
function computeDrift(baseline: Baseline, trialVariance: number): number {
  const { runs } = baseline;
  if (runs.length < 2) return 0;
  const varianceRatio = sumSquaresBetweenRuns(baseline) / (runs.length - 1) / trialVariance;
  return Math.max(0, varianceRatio - 2) / computeMean(runs.map((run) => run.effectiveSampleSize));
}

/** A baseline without a failure is partly chance, so its mean is capped. */
const MAX_BASELINE_MEAN = 0.98;

/**
 * The signed distance of `current` from `baseline`, in standard errors. It is the root of a likelihood ratio
 * statistic, which stays accurate near 1, where the normal approximation overrates a few failures.
 */
export function computeZScore(current: Baseline, baseline: Baseline): number {
  const dispersion = computeDispersion([...baseline.runs, ...current.runs]);
  const baselineMean = Math.min(baseline.mean, Math.max(MAX_BASELINE_MEAN, current.mean));
  const trialVariance = dispersion * Math.max(0.01, computeMaxVariance(baselineMean));
  const pooledMean =
    (current.mean * current.effectiveSampleSize + baselineMean * baseline.effectiveSampleSize) /
    (current.effectiveSampleSize + baseline.effectiveSampleSize);
  const currentSampleSize = 1 / (1 / current.effectiveSampleSize + computeDrift(baseline, trialVariance));
  const logRatio =
    currentSampleSize * computeKlDivergence(current.mean, pooledMean) +
    baseline.effectiveSampleSize * computeKlDivergence(baselineMean, pooledMean);
  return Math.sign(current.mean - baseline.mean) * Math.sqrt(Math.max(0, (2 * logRatio) / dispersion));
}

/** Pools the runs of the newest skill version in `runs`, and the runs of older versions that agree with them. */
export function computeBaseline(runs: GateRun[]): Baseline | undefined {
  const newestDigest = runs.at(-1)?.entry.digest;
  if (newestDigest === undefined) return undefined;
  const isNewest = ({ entry }: GateRun) => entry.digest === newestDigest;
  const newest = poolRuns(runs.filter(isNewest));
  return poolRuns(runs.filter((run) => isNewest(run) || Math.abs(computeZScore(poolRuns([run]), newest)) < 2));
}
