import { compareByPath } from '../../core/paths.ts';
import { MAX_ESTIMATE_RATIO } from '../run/cost-model.ts';

/** Skills that did not pass go first with at most this share of the budget, so that they cannot starve the others. */
const MAX_UNHEALTHY_SHARE = 0.5;

/** Recorded costs are rounded, which must not exclude a skill that fits exactly. */
const BUDGET_TOLERANCE = 1.001;

interface Candidate {
  path: string;
  /** Its expected cost. */
  usd: number;
  /** `usd` rests on the skill's own runs. */
  isRecorded: boolean;
  /** The time of its last result in milliseconds, or undefined if it has none. */
  lastRunMs?: number;
  /** Its last result failed, had dropped or was not measured. */
  isUnhealthy: boolean;
}

const compareByAge = (a: Candidate, b: Candidate) => (a.lastRunMs ?? 0) - (b.lastRunMs ?? 0) || compareByPath(a, b);

/** The candidates that no run with a budget of `maxUsd` can measure. */
function findOverBudget<T extends Candidate>(candidates: T[], maxUsd: number): T[] {
  const overBudget = candidates.filter(
    ({ usd, isRecorded }) => usd > maxUsd * (isRecorded ? BUDGET_TOLERANCE : MAX_ESTIMATE_RATIO),
  );
  // If assumptions alone exclude every skill, one skill runs, so that its recorded cost can correct them.
  const isAllAssumed = overBudget.length === candidates.length && !candidates.some(({ isRecorded }) => isRecorded);
  return isAllAssumed ? [] : overBudget;
}

/** Splits `queue` into consecutive batches that each fit `maxUsd`, and moves the batch of `weekIndex` to the front. */
function rotateQueue<T extends Candidate>(queue: T[], maxUsd: number, weekIndex: number): T[] {
  const batchStarts: number[] = [];
  let batchUsd = Infinity;
  for (const [index, { usd }] of queue.entries()) {
    batchUsd += usd;
    if (batchUsd <= BUDGET_TOLERANCE * maxUsd) continue;
    batchStarts.push(index);
    batchUsd = usd;
  }
  const startIndex = batchStarts[weekIndex % batchStarts.length] ?? 0;
  return [...queue.slice(startIndex), ...queue.slice(0, startIndex)];
}

/**
 * Chooses the candidates that fit `maxUsd`, in the order in which they should start. Pass `weekIndex` if there is no
 * history, so that a repository that never stores one does not measure the same skills every week.
 */
export function selectWithinBudget<T extends Candidate>(candidates: T[], maxUsd: number, weekIndex?: number) {
  const paidCandidates = candidates.filter(({ usd }) => usd > 0);
  const overBudget = new Set(findOverBudget(paidCandidates, maxUsd));
  const oldestFirst = paidCandidates.filter((candidate) => !overBudget.has(candidate)).sort(compareByAge);
  const queue = weekIndex === undefined ? oldestFirst : rotateQueue(oldestFirst, maxUsd, weekIndex);

  const selected = new Set(candidates.filter(({ usd }) => usd === 0));
  let plannedUsd = 0;
  function addCandidates(additions: T[], limitUsd: number): void {
    for (const candidate of additions) {
      // A skill whose assumed cost exceeds the budget runs alone.
      const usd = Math.min(candidate.usd, maxUsd);
      if (selected.has(candidate) || plannedUsd + usd > BUDGET_TOLERANCE * limitUsd) continue;
      selected.add(candidate);
      plannedUsd += usd;
    }
  }

  // The unhealthy skills get only what the oldest skill leaves, or a large skill would never fit.
  const oldestUsd = Math.min(queue[0]?.usd ?? 0, maxUsd);
  addCandidates(
    queue.filter(({ isUnhealthy }) => isUnhealthy),
    Math.min(MAX_UNHEALTHY_SHARE * maxUsd, maxUsd - oldestUsd),
  );
  addCandidates(queue, maxUsd);
  return {
    selected: [...selected],
    deferred: queue.filter((candidate) => !selected.has(candidate)),
    overBudget: [...overBudget],
  };
}
