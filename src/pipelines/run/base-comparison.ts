import { hashFiles } from '../../catalog/digest.ts';
import type { Fault } from '../../core/errors.ts';
import type { Regression } from '../../record/schema.ts';
import { decideRegression, planComparisonTrials } from '../../scoring/verdict/base-comparison.ts';
import type { CaseTrials } from '../../scoring/verdict/scores.ts';
import type { RunContext } from './context.ts';
import type { CasePlan, SkillPlan } from './plan.ts';
import { describeCase, type RoundOptions, runTrialRounds } from './rounds.ts';

const BUDGET_FAULT: Fault = {
  kind: 'budget',
  cause: 'The budget has no room for the trials that compare it with the base.',
  remedy: 'Raise --max-cost.',
};

interface ComparisonContext extends Omit<RoundOptions, 'arm'> {
  /** The cases that can run. */
  casePlans: CasePlan[];
  /** Whether the budget allows a trial that no verdict needs. */
  isAffordable(): boolean;
}

const getCaseTrials = (casePlan: CasePlan): CaseTrials => ({
  case: describeCase(casePlan),
  arms: { skill: casePlan.arms.skill?.trials, base: casePlan.arms.base?.trials },
});

/**
 * Runs the trials that compare a skill with its base version. It can add trials to the `skill` arm.
 * Undefined if there is no base version that can be loaded, or if it does not differ for any case.
 */
export async function compareWithBase(
  run: RunContext,
  skillPlan: SkillPlan,
  { casePlans, isAffordable, ...roundOptions }: ComparisonContext,
): Promise<Regression | undefined> {
  const plansWithoutBase = casePlans.filter(({ arms }) => !arms.base);
  const base = await run.bases.of(skillPlan.skill);
  if (!base || !(await skillPlan.addBase(casePlans))) return undefined;

  // A shared arm means that the change does not affect the case, so there is nothing to compare or to report.
  const changedPlans = casePlans.filter(({ arms }) => arms.base !== arms.skill);
  for (const { arms } of plansWithoutBase) if (arms.base === arms.skill) delete arms.base;
  if (changedPlans.length === 0) return undefined;
  await Promise.all(changedPlans.map(({ arms }) => arms.base?.loadCachedTrials()));

  const { info } = skillPlan.target;
  const baseDigest = hashFiles(base.root, base.skill.files);
  const stoppingOptions = roundOptions.getStoppingOptions();
  const baseResults = stoppingOptions.previousResults?.filter(
    ({ digest, version, model }) =>
      digest !== '' && baseDigest.startsWith(digest) && version === info.version && model === info.model,
  );
  const options = { ...stoppingOptions, baseResults };

  for (let round = 1; isAffordable(); round++) {
    const trialCounts = planComparisonTrials(changedPlans.map(getCaseTrials), options);
    if (trialCounts.size === 0) break;
    // The trials of both versions run in the same round.
    const trials = changedPlans.flatMap(({ case: { id }, arms }) =>
      (['skill', 'base'] as const).flatMap((name) => {
        const length = (trialCounts.get(id)?.[name] ?? 0) - (arms[name]?.trials.length ?? 0);
        return Array.from({ length }, () => arms[name]?.addTrial(round, isAffordable));
      }),
    );
    await Promise.all(trials);
    // The added trials of the head can reopen a gate.
    await runTrialRounds(casePlans, { ...roundOptions, arm: 'skill' });
  }
  return decideRegression(changedPlans.map(getCaseTrials), options, BUDGET_FAULT);
}
