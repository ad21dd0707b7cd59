import { type Case, filterScoredCases } from '../../catalog/evals/case.ts';
import { describeFault, type Fault } from '../../core/errors.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import type { ArmName } from '../../record/schema.ts';
import { computeSum } from '../../scoring/verdict/statistics.ts';
import { getShardAssignment } from '../shards/plan.ts';
import type { ArmRunner } from './arm.ts';
import { RunContext } from './context.ts';
import { formatEstimate, MAX_ESTIMATE_RATIO } from './cost-model.ts';
import { planSkills, type SkillPlan } from './plan.ts';
import type { RunRequest } from './request.ts';

/** The expected trials of one case in one arm. */
export interface PlannedCase {
  id: string;
  kind: Case['kind'];
  arm: ArmName;
  /** The trials that the first round runs, in addition to the cached ones. */
  trials: number;
  /** The mean number of trials that later rounds add. */
  laterTrials: number;
  cached: number;
  /** The cost of `trials` and `laterTrials`. */
  estimatedUsd: number;
}

export function estimateTrialUsd({ costModel }: RunContext, { skill, spec }: ArmRunner): number {
  return costModel.estimateTrialUsd(skill, spec.target, spec.case, spec.settings);
}

/** `comparisonArms` are the base arms that get trials only after the first round. */
export function planExpectedTrials(
  run: RunContext,
  { skill, target, casePlans, settings }: SkillPlan,
  comparisonArms = new Set<ArmRunner>(),
): PlannedCase[] {
  const cases = casePlans.map((casePlan) => casePlan.case);
  const trialCounts = run.costModel.estimateTrialCounts(skill, target, cases, settings);
  return casePlans.flatMap(({ case: { id, kind }, arms }) =>
    [...new Set(Object.values(arms))].map((arm) => {
      const { firstRound = 1, total = 1 } = (arm.name !== 'no-skill' && trialCounts.get(id)) || {};
      const cached = arm.stored.length;
      // The run that cached the first round also ran the later ones.
      const missingCount = cached >= firstRound ? 0 : total - cached;
      const trials = comparisonArms.has(arm) ? 0 : Math.max(0, firstRound - cached);
      const estimatedUsd = missingCount * estimateTrialUsd(run, arm);
      return { id, kind, arm: arm.name, trials, laterTrials: missingCount - trials, cached, estimatedUsd };
    }),
  );
}

export function sumEstimates(plannedCases: PlannedCase[]) {
  const sumField = (field: 'trials' | 'laterTrials' | 'cached' | 'estimatedUsd') =>
    computeSum(plannedCases.map((plannedCase) => plannedCase[field]));
  return {
    trials: sumField('trials'),
    laterTrials: Math.round(sumField('laterTrials')),
    cached: sumField('cached'),
    estimatedUsd: sumField('estimatedUsd'),
  };
}

const computeFirstRoundUsd = (plannedCases: PlannedCase[]) =>
  computeSum(
    plannedCases.map(({ trials, laterTrials, estimatedUsd }) =>
      trials > 0 ? (estimatedUsd * trials) / (trials + laterTrials) : 0,
    ),
  );

/** Only the first round counts, because it alone is certain to run. */
export function findBudgetFault(plannedCases: PlannedCase[], maxUsd: number): Fault | undefined {
  const firstRoundUsd = computeFirstRoundUsd(plannedCases);
  if (firstRoundUsd <= MAX_ESTIMATE_RATIO * maxUsd) return undefined;
  return {
    kind: 'budget',
    cause: `The run does not start: its first ${sumEstimates(plannedCases).trials} trials would cost about ${formatEstimate(firstRoundUsd)}, which is far over the budget of ${formatEstimate(maxUsd)}.`,
    remedy: 'Raise --max-cost, or run fewer skills.',
  };
}

/** Calls that are in progress when the budget runs out are still charged, so a small budget allows few at once. */
export function limitConcurrency({ maxUsd, queues }: Runtime, plannedCases: PlannedCase[]): void {
  const firstRoundUsd = computeFirstRoundUsd(plannedCases);
  const affordableTrials =
    firstRoundUsd > 0 ? Math.floor((maxUsd * sumEstimates(plannedCases).trials) / firstRoundUsd) : Infinity;
  queues.agents.concurrency = Math.max(1, Math.min(queues.agents.concurrency, affordableTrials));
}

/** Where the run gates a change, adds the base arms that the comparison with the base can need, and returns them. */
async function addComparisonArms({ request }: RunContext, skillPlan: SkillPlan): Promise<Set<ArmRunner>> {
  if (request.weakened === undefined || request.compare) return new Set();
  const casePlans = filterScoredCases(skillPlan.casePlans).filter(({ arms }) => arms.skill && !arms.base);
  if (casePlans.length > 0) await skillPlan.addBase(casePlans);
  return new Set(casePlans.flatMap(({ arms }) => (arms.base && arms.base !== arms.skill ? [arms.base] : [])));
}

async function estimateSkillPlan(run: RunContext, skillPlan: SkillPlan) {
  const { skill, target } = skillPlan;
  const cases = planExpectedTrials(run, skillPlan, await addComparisonArms(run, skillPlan));
  return { name: skill.name, path: skill.path, agent: target.info, cases };
}

export type RunEstimate = Awaited<ReturnType<typeof estimateRun>>;

/** The expected trials of a run, their estimated cost, and the faults that would keep them from running. */
export async function estimateRun(request: RunRequest) {
  const { skills: selected, maxUsd } = getShardAssignment(request);
  const run = new RunContext(request, new Runtime(request, maxUsd));
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => run.close());
  const skillPlans = await planSkills(run, selected, { dry: true });
  const skills = await Promise.all(skillPlans.map((skillPlan) => estimateSkillPlan(run, skillPlan)));
  const planned = skills.flatMap(({ cases }) => cases);
  const faults = [...skillPlans.map(({ fault }) => fault), findBudgetFault(planned, maxUsd)];
  const errors = selected.flatMap(({ problems }) => problems.filter(({ level }) => level === 'error'));
  const obstacles = new Set([
    ...faults.flatMap((fault) => (fault ? describeFault(fault) : [])),
    ...errors.map(({ file, message }) => `${file}: ${message}`),
  ]);
  return run.runtime.redact({ skills, ...sumEstimates(planned), maxUsd, obstacles: [...obstacles] });
}
