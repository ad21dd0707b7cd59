import type { RecordedCost } from '../../../record/deferral.ts';
import { getGradedCaseTrials, getTrials } from '../../../record/queries.ts';
import type { CaseResult, SkillResult } from '../../../record/schema.ts';
import { addUsage } from '../../../record/trial.ts';
import { filterGradedTrials } from '../scores.ts';
import { computeSum } from '../statistics.ts';

const roundForStorage = (value: number) => Number(value.toPrecision(4));

function computeKindCost(cases: CaseResult[]): RecordedCost['kinds']['answer'] {
  // A cached trial cost nothing in this run, and a trial with a fault may have ended early.
  const paidTrials = cases
    .flatMap(({ arms }) => arms.flatMap(({ trials }) => filterGradedTrials(trials)))
    .filter(({ cached }) => !cached);
  const { usd } = addUsage(paidTrials.map(({ spent }) => spent));
  if (paidTrials.length === 0 || usd === null) return undefined;
  const promptCount = computeSum(
    paidTrials.map(({ evidence }) => Math.max(1, evidence.turns.filter(({ isSimulated }) => !isSimulated).length)),
  );
  // The cache accumulates the trials of several runs, so their number is not what one run needs.
  const hasCachedTrial = cases.flatMap(getTrials).some(({ cached }) => cached);
  const trialsPerCase = cases.flatMap(getGradedCaseTrials).length / cases.length;
  return {
    usdPerPrompt: roundForStorage(usd / promptCount),
    ...(!hasCachedTrial && { trialsPerCase: roundForStorage(trialsPerCase) }),
  };
}

/** What the trials of `skill` cost. It omits each kind of case that had no paid trial, or that has no known price. */
export function computeRecordedCost({ agent, cases }: SkillResult): RecordedCost {
  const casesByKind = Map.groupBy(
    cases.filter(({ skipped }) => skipped === undefined),
    ({ kind }) => kind,
  );
  const entries = [...casesByKind].map(([kind, kindCases]) => [kind, computeKindCost(kindCases)] as const);
  return { model: agent.model, kinds: Object.fromEntries(entries.filter(([, cost]) => cost)) };
}

/** A skill that ran out of budget needs more trials than it got. This factor raises its estimate until it completes. */
const PARTIAL_RUN_FACTOR = 1.25;

/** Updates `previous` with `latest`. `isPartial` means that the trials ended early, so their number is a lower bound. */
export function updateRecordedCost(
  previous: RecordedCost | undefined,
  latest: RecordedCost,
  { isPartial }: { isPartial: boolean },
): RecordedCost | undefined {
  const kinds = previous?.model === latest.model ? { ...previous.kinds } : {};
  for (const kind of Object.keys(latest.kinds) as (keyof RecordedCost['kinds'])[]) {
    const { usdPerPrompt = 0, trialsPerCase: latestCount } = latest.kinds[kind] ?? {};
    const previousCount = kinds[kind]?.trialsPerCase;
    const trialsPerCase =
      isPartial && latestCount !== undefined
        ? Math.max(previousCount ?? 0, roundForStorage(PARTIAL_RUN_FACTOR * latestCount))
        : (latestCount ?? previousCount);
    kinds[kind] = { usdPerPrompt, trialsPerCase };
  }
  return Object.keys(kinds).length > 0 ? { model: latest.model, kinds } : undefined;
}
