import type { Regression } from '../../record/schema.ts';
import type { Evidence } from '../../record/trial.ts';
import { type CaseTrials, filterGradedTrials } from './scores.ts';
import { computeMean, computeSum, getStudentQuantile, sumSquaredDeviations } from './statistics.ts';

/** A smaller ratio between the two versions is not reported, even if it is significant. */
const MIN_RATIO = 1.2;

/** A smaller change in duration can come from the machine's load alone. */
const MIN_SECONDS = 5;

/** The fewest degrees of freedom that give a usable estimate of the noise. */
const MIN_DEGREES_OF_FREEDOM = 2;

/** The two versions' mean usage per trial, if a t-test on the logarithms, paired by case, separates them. */
function computeChange(cases: CaseTrials[], getUsage: (evidence: Evidence) => number, minDifference = 0) {
  const pairs = cases
    .map(({ arms }) =>
      [arms.skill, arms.base].map((trials) =>
        // An agent that does not report its tokens has a usage of 0.
        filterGradedTrials(trials).flatMap(({ evidence }) => getUsage(evidence) || []),
      ),
    )
    .flatMap(([head = [], base = []]) => (head.length > 0 && base.length > 0 ? [{ head, base }] : []));
  const logArms = pairs.flatMap(({ head, base }) => [head.map(Math.log), base.map(Math.log)]);
  const logRatios = pairs.map(({ head, base }) => computeMean(head.map(Math.log)) - computeMean(base.map(Math.log)));
  const repeatCount = computeSum(logArms.map(({ length }) => length - 1));
  // The noise comes from repeated trials or from the cases' ratios, whichever has more degrees of freedom.
  const degreesOfFreedom = Math.max(repeatCount, pairs.length - 1);
  if (degreesOfFreedom < MIN_DEGREES_OF_FREEDOM) return undefined;
  const squares =
    repeatCount === degreesOfFreedom
      ? (computeSum(logArms.map(sumSquaredDeviations)) * computeSum(logArms.map(({ length }) => 1 / length))) /
        pairs.length
      : sumSquaredDeviations(logRatios);
  const margin = getStudentQuantile(degreesOfFreedom) * Math.sqrt(squares / degreesOfFreedom / pairs.length);

  const getMeanUsage = (arm: 'head' | 'base') => Math.round(computeMean(pairs.map((pair) => computeMean(pair[arm]))));
  const change = { head: getMeanUsage('head'), base: getMeanUsage('base') };
  const isSignificant = Math.abs(computeMean(logRatios)) >= Math.max(margin, Math.log(MIN_RATIO));
  return isSignificant && Math.abs(change.head - change.base) >= minDifference ? change : undefined;
}

/** How the agent's tokens and time per trial differ from the base version's, where that is beyond noise. */
export function computeUsageChanges(cases: CaseTrials[]): Pick<Regression, 'tokens' | 'seconds'> {
  // A trigger trial ends when the skill loads, so its usage does not describe the skill.
  const taskCases = cases.filter((entry) => entry.case.kind !== 'trigger');
  return {
    tokens: computeChange(taskCases, ({ usage }) => usage.inputTokens + usage.outputTokens),
    seconds: computeChange(taskCases, ({ durationMs }) => durationMs / 1000, MIN_SECONDS),
  };
}
