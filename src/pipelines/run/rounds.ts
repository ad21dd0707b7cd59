import type { Case } from '../../catalog/evals/case.ts';
import type { ArmName } from '../../record/schema.ts';
import { type CaseTrials, createGateSamples } from '../../scoring/verdict/scores.ts';
import { planNextTrials, planRerunTrials, type StoppingOptions } from '../../scoring/verdict/stopping-rule.ts';
import { hashCaseContent } from './base-cases.ts';
import type { CasePlan } from './plan.ts';

export interface RoundOptions {
  /** The arm whose gates are to be decided. */
  arm: ArmName;
  /** The skill has had a score before, so its builds are known to have the secrets that they need. */
  isProven: boolean;
  /** Called for each round, because only a trial shows whether the scripted or the real history applies. */
  getStoppingOptions(): StoppingOptions;
}

const caseDigests = new WeakMap<Case, string>();

/** The case with its digest, which identifies it in the history. */
export function describeCase({ case: evalCase, arms }: CasePlan): CaseTrials['case'] {
  if (!arms.skill) return evalCase;
  const digest = caseDigests.get(evalCase) ?? hashCaseContent(arms.skill.spec.root, evalCase).slice(0, 16);
  caseDigests.set(evalCase, digest);
  return { ...evalCase, digest };
}

/** Returns the trials of `arm` under the key `skill`, so that the stopping rule can be applied to any arm. */
export function getArmAsGated(casePlans: CasePlan[], arm: ArmName): CaseTrials[] {
  return casePlans.map((casePlan) => ({
    case: describeCase(casePlan),
    arms: { skill: casePlan.arms[arm]?.trials ?? [] },
  }));
}

/** Runs rounds until the stopping rule plans no more trials. `firstIds` replaces the rule's first round. */
export async function runTrialRounds(casePlans: CasePlan[], options: RoundOptions, firstIds: string[] = []) {
  const armsById = new Map(casePlans.map((casePlan) => [casePlan.case.id, casePlan.arms]));
  const planRound = () => planNextTrials(getArmAsGated(casePlans, options.arm), options.getStoppingOptions());
  let ids = firstIds.length > 0 ? firstIds : planRound();
  for (let round = 1; ids.length > 0; round++, ids = planRound()) {
    // Later rounds have a higher priority, so that the running skills finish before others start.
    const gatedTrials = ids.map((id) => armsById.get(id)?.[options.arm]?.addTrial(round));
    const baseTrials = [...new Set(options.arm === 'skill' ? ids : [])].map((id) => {
      const { skill, base } = armsById.get(id) ?? {};
      const count = (skill?.trials.length ?? 0) + ids.filter((other) => other === id).length;
      return base === skill ? undefined : base?.ensureTrialCount(count, round);
    });
    await Promise.all([...gatedTrials, ...baseTrials]);
  }
}

async function runGateRounds(casePlans: CasePlan[], options: RoundOptions): Promise<void> {
  const arms = casePlans.flatMap((casePlan) => casePlan.arms[options.arm] ?? []);
  await Promise.all(arms.map((arm) => arm.loadCachedTrials()));
  const stoppingOptions = options.getStoppingOptions();
  if (options.arm === 'skill' && arms.every((arm) => arm.isRerun))
    return runTrialRounds(casePlans, options, planRerunTrials(getArmAsGated(casePlans, 'skill'), stoppingOptions));
  // One trial shows that a build lacks a secret, so an untried build starts with only one.
  const untriedBuilds = arms.filter(({ spec, trials }) => spec.case.kind === 'build' && trials.length === 0);
  const firstIds = options.isProven || stoppingOptions.trials ? [] : untriedBuilds.map(({ spec }) => spec.case.id);
  return runTrialRounds(casePlans, options, firstIds);
}

/** Adds trials until each gate is decided, or can have no more. No gate waits for another. */
export async function runTrialsUntilDecided(casePlans: CasePlan[], options: RoundOptions): Promise<void> {
  const gateRuns = createGateSamples(getArmAsGated(casePlans, options.arm)).map((sample) => {
    const caseIds = new Set(sample.cases.map((entry) => entry.case.id));
    const gatePlans = casePlans.filter((casePlan) => caseIds.has(casePlan.case.id));
    return runGateRounds(gatePlans, options);
  });
  await Promise.all(gateRuns);
}

/** Adds the trials that confirm or rule out a drop from `options.previousResults`, while `isAffordable` holds. */
export async function checkForDrop(casePlans: CasePlan[], options: StoppingOptions, isAffordable: () => boolean) {
  const armsById = new Map(casePlans.map((casePlan) => [casePlan.case.id, casePlan.arms.skill]));
  for (let round = 1; isAffordable(); round++) {
    const ids = planNextTrials(getArmAsGated(casePlans, 'skill'), { ...options, isWeekly: true });
    if (ids.length === 0) return;
    await Promise.all(ids.map((id) => armsById.get(id)?.addTrial(round, isAffordable)));
  }
}
