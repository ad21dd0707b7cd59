import { hashRevision } from '../../catalog/dependency-set.ts';
import { type Case, findCapabilityFault, getCaseForArm, needsJudge } from '../../catalog/evals/case.ts';
import { planInstallation } from '../../catalog/installation.ts';
import { findFirstError, getInstallDirectoryName, type Skill, type SkillRevision } from '../../catalog/skill.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { findMissingKeyFault } from '../../execution/agents/index.ts';
import { type AgentTarget, createAgentTarget, probeAgent } from '../../execution/runtime/agent-target.ts';
import { findSecretFault, resolveSecretGrant } from '../../execution/secrets/grants.ts';
import { computeTrialKey, hashAgentCommand } from '../../execution/trial/cache-key.ts';
import { planCheckout } from '../../execution/trial/checkout.ts';
import type { ArmName } from '../../record/schema.ts';
import { applySkillSettings, type Settings } from '../../settings/schema.ts';
import { ArmRunner } from './arm.ts';
import type { EvalsChange } from './base-cases.ts';
import type { RunContext } from './context.ts';
import { getSkipReason } from './skip-reason.ts';

/** A case and its arms. One that cannot run has none. */
export interface CasePlan {
  case: Case;
  arms: Partial<Record<ArmName, ArmRunner>>;
}

/** One skill with one agent and model. */
export interface SkillPlan {
  skill: Skill;
  /** The run's settings, with the skill's `per-skill` values applied. */
  settings: Settings;
  target: AgentTarget;
  digest: string;
  casePlans: CasePlan[];
  /** Why no trial of it can run. */
  fault?: Fault;
  /** Adds a base arm to `casePlans`. Resolves to false if there is no base version of the skill. */
  addBase(casePlans: CasePlan[]): Promise<boolean>;
  /** Plans that run the version under test on the base's cases. `fault` says why their new trials cannot run. */
  planBaseCases(change: EvalsChange): Promise<{ casePlans: CasePlan[]; fault?: Fault }>;
}

/** The fault for a capability, key or secret that is missing, found before any model call. */
function findPreflightFault(run: RunContext, skill: Skill, target: AgentTarget, cases: Case[]): Fault | undefined {
  const { credentials, request } = run.runtime;
  const [secret] = cases.flatMap(({ id, secrets }) => {
    const { missing: preflightFault } = resolveSecretGrant(credentials, request.settings, skill, secrets);
    return preflightFault.length > 0 ? [findSecretFault(credentials, `The case "${id}" needs`, preflightFault)] : [];
  });
  return (
    findCapabilityFault(target.agent, cases) ??
    findMissingKeyFault(credentials.env, target) ??
    secret ??
    (cases.some(needsJudge) ? run.judge.backend.fault : undefined)
  );
}

/** An agent and model, with the state that the plans of all skills share. */
interface AgentPlanning {
  target: AgentTarget;
  findAgentFault(): Promise<Fault | undefined>;
  /** For a command agent, the digest that replaces its version. */
  agent: string;
}

async function planSkill(
  run: RunContext,
  skill: Skill,
  { target, findAgentFault, agent }: AgentPlanning,
  dry: boolean,
): Promise<SkillPlan> {
  const { runtime, request } = run;
  const settings = applySkillSettings(request.settings, skill);
  const pair = request.compare?.pairs.get(skill);
  const testedRevision = pair?.skill ?? { root: request.root, skill };
  const digest = hashRevision(testedRevision);
  const hasGatingCase = skill.cases.some(({ draft }) => !draft);
  // A draft that lacks a key or a secret is skipped, so that it does not keep the gating cases from running.
  const findDraftSkipReason = (evalCase: Case) =>
    evalCase.draft && hasGatingCase ? findPreflightFault(run, skill, target, [evalCase])?.cause : undefined;
  const casePlans: CasePlan[] = skill.cases.map((evalCase) => ({
    case: { ...evalCase, skipped: getSkipReason(evalCase, target) ?? findDraftSkipReason(evalCase) },
    arms: {},
  }));
  const runnablePlans = findFirstError(skill)
    ? []
    : casePlans.filter((casePlan) => casePlan.case.skipped === undefined);
  const emptyPlan = {
    skill,
    settings,
    target,
    digest,
    casePlans,
    addBase: async () => false,
    planBaseCases: async () => ({ casePlans: [] }),
  };
  if (runnablePlans.length === 0) return emptyPlan;
  const preflightFault = findPreflightFault(
    run,
    skill,
    target,
    runnablePlans.map((casePlan) => casePlan.case),
  );
  if (preflightFault && !dry) return { ...emptyPlan, fault: preflightFault };
  const agentFault = await findAgentFault();
  if (agentFault && !dry) return { ...emptyPlan, fault: agentFault };

  const hasTriggerCase = (plans: CasePlan[]) => plans.some((casePlan) => casePlan.case.kind === 'trigger');
  let siblings = hasTriggerCase(runnablePlans) ? await request.selection.siblings(skill) : [];
  function addArm(
    plans: CasePlan[],
    name: ArmName,
    revision?: SkillRevision,
    casesRoot = pair?.casesRoot ?? request.root,
  ): void {
    const directory = getInstallDirectoryName(skill);
    const options = {
      directory,
      omitsSkill: !revision,
      triggerSiblings: siblings,
      maxListingBytes: target.agent.maxListingBytes,
    };
    for (const casePlan of plans) {
      const evalCase = getCaseForArm(casePlan.case, name);
      if (casePlan.arms[name] || (evalCase.kind === 'answer' && evalCase.assertions.length === 0)) continue;
      const spec = {
        target,
        case: evalCase,
        settings,
        root: casesRoot,
        installed: revision && { ...revision, directory },
        installation: planInstallation(revision ?? testedRevision, evalCase, options),
        checkout: planCheckout(runtime, skill, evalCase),
        grant: resolveSecretGrant(runtime.credentials, settings, skill, evalCase.secrets),
        faultControllers: [
          runtime.faultController,
          target.faultController,
          ...(needsJudge(evalCase) ? [run.judge.faultController] : []),
        ],
      };
      const key = computeTrialKey(runtime, skill, spec, agent);
      // Where the two versions do not differ for a case, the same trials stand for both.
      casePlan.arms[name] =
        casePlan.arms.skill?.key === key ? casePlan.arms.skill : new ArmRunner(run, skill, name, spec, key);
    }
  }
  async function addBase(plans: CasePlan[]): Promise<boolean> {
    const base = pair?.base ?? (await run.bases.of(skill));
    if (!base || findFirstError(base.skill, 'skill')) return false;
    addArm(
      plans.filter((casePlan) => casePlan.arms.skill),
      'base',
      base,
    );
    return true;
  }
  async function planBaseCases({ baseRoot, baseCases }: EvalsChange) {
    const isRequested = ({ id, name = id }: Case) =>
      settings.case.length === 0 || settings.case.includes(id) || settings.case.includes(name);
    const armsById = new Map(runnablePlans.map((casePlan) => [casePlan.case.id, casePlan.arms.skill]));
    const { caseFilters = [] } = request.selection;
    const basePlans = baseCases
      .filter(({ case: evalCase }) => caseFilters.every((isSelected) => isSelected(evalCase, skill)))
      .filter(({ case: evalCase }) => isRequested(evalCase) && getSkipReason(evalCase, target) === undefined)
      .map(({ case: evalCase, headId = '' }): CasePlan => ({ case: evalCase, arms: { skill: armsById.get(headId) } }));
    const editedPlans = basePlans.filter(({ arms }) => !arms.skill);
    const fault = findPreflightFault(
      run,
      skill,
      target,
      editedPlans.map((casePlan) => casePlan.case),
    );
    if (hasTriggerCase(editedPlans) && !hasTriggerCase(runnablePlans))
      siblings = await request.selection.siblings(skill);
    if (!fault) addArm(editedPlans, 'skill', testedRevision, baseRoot);
    return { casePlans: basePlans, fault };
  }

  addArm(runnablePlans, 'skill', testedRevision);
  if (settings.baseline === 'no-skill')
    addArm(
      runnablePlans.filter((casePlan) => casePlan.case.kind === 'answer'),
      'no-skill',
    );
  if ((settings.baseline === 'base' || pair) && !(await addBase(runnablePlans))) {
    runtime.notes.add(`${skill.name} has no base version that can be loaded, so it is compared with nothing.`);
  }
  // A case whose trials both versions share differs by exactly 0, which would dilute the difference in the other cases.
  if (runnablePlans.some(({ arms }) => arms.base !== arms.skill))
    for (const { arms } of runnablePlans) if (arms.base === arms.skill) delete arms.base;
  return { ...emptyPlan, fault: preflightFault ?? agentFault, addBase, planBaseCases };
}

/** Plans the trials without a model call. With `dry`, a preflight fault does not stop the planning of arms. */
export async function planSkills(run: RunContext, skills: Skill[], { dry = false } = {}): Promise<SkillPlan[]> {
  const agentPlannings = run.runtime.agentConfigs.map(createAgentTarget).map((target): AgentPlanning => {
    let probeResult: Promise<Fault | undefined> | undefined;
    const findAgentFault = () => {
      probeResult ??= probeAgent(run.runtime, target).then(
        () => undefined,
        (error) => (error instanceof FaultError ? error.fault : Promise.reject(error)),
      );
      return probeResult;
    };
    return { target, findAgentFault, agent: target.agent.program ? '' : hashAgentCommand(run.runtime) };
  });
  return Promise.all(skills.flatMap((skill) => agentPlannings.map((planning) => planSkill(run, skill, planning, dry))));
}
