import { findFirstError } from '../../catalog/skill.ts';
import { describeFault, FaultError } from '../../core/errors.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import { previewTrial } from '../../execution/trial/preview.ts';
import type { CasePreview } from '../../record/trial-preview.ts';
import { getShardAssignment } from '../shards/plan.ts';
import { RunContext } from './context.ts';
import { type CasePlan, planSkills, type SkillPlan } from './plan.ts';
import type { RunRequest } from './request.ts';

async function previewCase(runtime: Runtime, { skill, target }: SkillPlan, casePlan: CasePlan): Promise<CasePreview> {
  const { id, kind, source, skipped = findFirstError(skill)?.message } = casePlan.case;
  const identity = { skill: skill.name, path: skill.path, agent: target.info, id, kind, source };
  const spec = casePlan.arms.skill?.spec;
  if (!spec) return runtime.redact({ ...identity, skipped });
  try {
    return { ...runtime.redact(identity), trial: await previewTrial(runtime, spec) };
  } catch (error) {
    if (!(error instanceof FaultError)) throw error;
    return runtime.redact({ ...identity, skipped: describeFault(error.fault) });
  }
}

/** Previews the first `maxCount` pairs of a selected case and an agent. `omittedCount` counts the other pairs. */
export async function previewCases(request: RunRequest, maxCount: number) {
  const run = new RunContext(request, new Runtime(request));
  const skillPlans = await planSkills(run, getShardAssignment(request).skills, { dry: true }).finally(() =>
    run.close(),
  );
  const plans = skillPlans.flatMap((skillPlan) => skillPlan.casePlans.map((casePlan) => ({ skillPlan, casePlan })));
  // A preview only copies files and starts no process, so it also works on a machine that has no sandbox.
  const runtime = new Runtime({ ...request, settings: { ...request.settings, 'no-sandbox': true } });
  const previews: CasePreview[] = [];
  try {
    for (const { skillPlan, casePlan } of plans.slice(0, maxCount)) {
      if (!request.signal.aborted) previews.push(await previewCase(runtime, skillPlan, casePlan));
    }
  } finally {
    await runtime.close();
  }
  return { previews, omittedCount: plans.length - previews.length };
}
