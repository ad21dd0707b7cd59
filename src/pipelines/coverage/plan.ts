import type { Skill } from '../../catalog/skill.ts';
import { describeFault } from '../../core/errors.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import type { SectionCoverage } from '../../record/coverage.ts';
import { estimateSearchTrials } from '../../scoring/verdict/coverage/search.ts';
import { RunContext } from '../run/context.ts';
import { estimateTrialUsd, findBudgetFault, type PlannedCase, sumEstimates } from '../run/estimate.ts';
import { planSkills, type SkillPlan } from '../run/plan.ts';
import type { RunRequest } from '../run/request.ts';
import { getShardAssignment } from '../shards/plan.ts';
import { findChangedSections } from './changed-lines.ts';
import { listSections, type Section } from './sections.ts';

export interface CoveragePlan {
  skill: Skill;
  /** The sections to try: all, or with a base those that changed. */
  sections: Section[];
  changedLines?: Map<Section, SectionCoverage['changedLines']>;
  /** One for each agent and model. */
  skillPlans: SkillPlan[];
}

/** A context whose plans have a no-skill arm, unless only the changed sections are tried. */
export function createCoverageContext(request: RunRequest): RunContext {
  const baseline = request.selection.change ? 'none' : 'no-skill';
  const coverageRequest: RunRequest = { ...request, settings: { ...request.settings, baseline } };
  return new RunContext(coverageRequest, new Runtime(coverageRequest, getShardAssignment(request).maxUsd));
}

/** Plans the selected skills that have a section to try. */
export async function planCoverage(run: RunContext, { dry = false } = {}): Promise<CoveragePlan[]> {
  const { root, selection } = run.request;
  const plans: Omit<CoveragePlan, 'skillPlans'>[] = [];
  for (const skill of getShardAssignment(run.request).skills) {
    const allSections = listSections(skill);
    const changedLines = selection.change && (await findChangedSections(root, selection.change, allSections));
    const sections = changedLines ? [...changedLines.keys()] : allSections;
    // A trigger case depends on the description alone, which is in no section.
    const cases = skill.cases.filter(({ kind }) => kind !== 'trigger');
    if (sections.length > 0) plans.push({ skill: { ...skill, cases }, sections, changedLines });
  }
  const skills = plans.map(({ skill }) => skill);
  const skillPlans = Map.groupBy(await planSkills(run, skills, { dry }), ({ skill }) => skill.path);
  return plans.map((plan) => ({ ...plan, skillPlans: skillPlans.get(plan.skill.path) ?? [] }));
}

/** The expected trials of each case. Only the cached trials of the intact skill and the no-skill arm are subtracted. */
export function estimateCases(run: RunContext, { sections, skillPlans }: CoveragePlan): PlannedCase[] {
  return skillPlans
    .flatMap(({ casePlans }) => casePlans)
    .flatMap(({ case: { id, kind }, arms }) => {
      if (!arms.skill) return [];
      const cached = Math.min(2, arms.skill.stored.length) + Math.min(1, arms['no-skill']?.stored.length ?? 0);
      const trials = Math.max(1, estimateSearchTrials(sections.length) - cached);
      return {
        id,
        kind,
        arm: 'skill',
        trials,
        laterTrials: 0,
        cached,
        estimatedUsd: trials * estimateTrialUsd(run, arms.skill),
      };
    });
}

/** What `measureCoverage` would try, and its estimated cost. It calls no model. */
export async function estimateCoverage(request: RunRequest) {
  const run = createCoverageContext(request);
  const plans = await planCoverage(run, { dry: true }).finally(() => run.close());
  const skills = plans.map((plan) => {
    const cases = estimateCases(run, plan);
    return {
      name: plan.skill.name,
      path: plan.skill.path,
      sectionCount: plan.sections.length,
      cases,
      ...sumEstimates(cases),
    };
  });
  const planned = skills.flatMap(({ cases }) => cases);
  const { maxUsd } = run.runtime;
  const faults = [
    ...plans.flatMap(({ skillPlans }) => skillPlans.map(({ fault }) => fault)),
    findBudgetFault(planned, maxUsd),
  ];
  const obstacles = [...new Set(faults.flatMap((fault) => (fault ? describeFault(fault) : [])))];
  return run.runtime.redact({ skills, ...sumEstimates(planned), maxUsd, obstacles });
}
