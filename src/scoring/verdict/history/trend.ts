import { type HistoryEntry, hasSameGates, isHealthy, isOtherJudge } from '../../../record/history.ts';
import type { SkillResult, Trend } from '../../../record/schema.ts';
import { type GateSample, getTrialsPerCase } from '../scores.ts';
import { roundScore, summarizeSample } from '../statistics.ts';
import { computeBaseline, computeGateKey, computeZScore, getGateRuns, poolRuns } from './baseline.ts';
import { hasScoreDropped } from './regression.ts';

type CurrentResult = Pick<SkillResult, 'status' | 'score' | 'agent' | 'digest'>;

/** The standard errors at which a table marks a change. The mark only informs, so it needs less than an issue. */
const MIN_Z_SCORE = 2.3;

/** A smaller change is not marked, even if it is significant. */
const MIN_CHANGE = 0.1;

function findLastPass({ agent, digest }: CurrentResult, previousResults: HistoryEntry[]): Trend['lastPassed'] {
  const last = previousResults.findLast(isHealthy);
  if (!last) return undefined;
  const hasChanged = {
    skill: !digest.startsWith(last.digest),
    agent: last.version !== agent.version,
    model: last.model !== agent.model,
  };
  const changed = (['skill', 'agent', 'model'] as const).filter((part) => hasChanged[part]);
  return { at: last.at, commit: last.commit, changed };
}

/** Whether a gate has moved in the direction of `change`, by more than its noise. */
function hasGateMoved(sample: GateSample, change: number, previousResults: HistoryEntry[]): boolean {
  const baseline = computeBaseline(getGateRuns(sample, previousResults));
  if (!baseline) return false;
  const current = poolRuns([summarizeSample(sample.values)]);
  const sign = Math.sign(change);
  return sign * (current.mean - baseline.mean) >= MIN_CHANGE && sign * computeZScore(current, baseline) >= MIN_Z_SCORE;
}

/** `previousResults` must come from `maskOtherJudges`. Only scores that were measured alike are compared or listed. */
export function computeTrend(
  current: CurrentResult,
  samples: GateSample[],
  previousResults: HistoryEntry[],
): Trend | undefined {
  const scoredResults = previousResults.filter(({ score }) => score !== null);
  const last = scoredResults.at(-1);
  if (!last) return undefined;
  const measuredSamples = samples.filter((sample) => getTrialsPerCase(sample) > 0);
  const gateKeys = current.score === null ? Object.keys(last.gates) : measuredSamples.map(computeGateKey);
  const isComparable = (entry: HistoryEntry) => !isOtherJudge(entry) && hasSameGates(entry, gateKeys);
  const change = current.score !== null && isComparable(last) ? roundScore(current.score - Number(last.score)) : null;
  const sameStateResults = scoredResults.filter((entry) => isHealthy(entry) === isHealthy(last));
  const hasPassed = current.status === 'passed';
  const dropped = hasPassed && measuredSamples.some((sample) => hasScoreDropped(sample, previousResults));
  const hasEarlierDrop = isOtherJudge(last)
    ? last.dropped || last.unresolvedDrop
    : last.unresolvedDrop && change !== null;
  const difference = isOtherJudge(last) ? 'judge' : 'cases';
  return {
    scores: scoredResults.filter(isComparable).map(({ score }) => Number(score)),
    change,
    beyondNoise:
      change !== null &&
      Math.abs(change) >= MIN_CHANGE &&
      measuredSamples.some((sample) => hasGateMoved(sample, change, sameStateResults)),
    dropped,
    incomparable: current.score !== null && change === null ? difference : undefined,
    unresolvedDrop: (hasPassed && !dropped && hasEarlierDrop) || undefined,
    lastPassed: findLastPass(current, previousResults),
  };
}
