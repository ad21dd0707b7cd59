import type { Skill } from '../../catalog/skill.ts';
import { describeFault, type Fault, FaultError } from '../../core/errors.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import { listTrials } from '../../record/artifacts.ts';
import { acquireTrialsDirectory, assertUsableCacheDirectory } from '../../record/output-directory.ts';
import { createOutputFault } from '../../record/output-files.ts';
import type { SkillResult } from '../../record/schema.ts';
import { REPORT_FORMATS } from '../../report/formats.ts';
import { JUDGE_VERSION } from '../../scoring/grade/judge/version.ts';
import { RunContext } from './context.ts';
import { findBudgetFault, limitConcurrency, planExpectedTrials } from './estimate.ts';
import { runGates } from './evaluate-skill.ts';
import { planSkills, type SkillPlan } from './plan.ts';
import type { RunRequest } from './request.ts';
import { getRerunFlags } from './run-record.ts';

/** Makes ready for the jobs' trials, or says why none should start. */
async function prepare(run: RunContext, skillPlans: SkillPlan[]): Promise<Fault | undefined> {
  const { runtime, request } = run;
  const planned = skillPlans.filter(({ fault }) => !fault).flatMap((skillPlan) => planExpectedTrials(run, skillPlan));
  // A schedule has already fitted the skills to the budget.
  const startFault = request.schedule ? undefined : findBudgetFault(planned, runtime.maxUsd);
  if (startFault) return startFault;
  try {
    if (request.cacheDir && request.settings['cache-dir']) assertUsableCacheDirectory(request.root, request.cacheDir);
    await acquireTrialsDirectory(request.root, request.out, REPORT_FORMATS);
  } catch (error) {
    return createOutputFault(request.out, error).fault;
  }
  limitConcurrency(runtime, planned);
  return undefined;
}

const isScripted = ({ cases }: SkillResult) =>
  cases.some(({ arms }) => arms.some(({ trials }) => trials.some(({ evidence }) => evidence?.scripted)));

/** Plans and runs the skills under every contender, and gives the parts of the record that come of it. */
export async function runSkills(request: RunRequest, selected: Skill[], maxUsd: number) {
  const runtime = new Runtime(request, maxUsd);
  const run = new RunContext(request, runtime);
  try {
    const planned = await planSkills(run, selected);
    const startFault = await prepare(run, planned);
    const jobs = planned.map((skillPlan) => ({ ...skillPlan, fault: skillPlan.fault ?? startFault }));
    // Every skill's verdict comes first, so that no further experiment spends what a verdict needed.
    const rest = await Promise.all(jobs.map((job) => runGates(run, job)));
    const skills = await Promise.all(rest.map((finish) => finish()));

    // A fault that is not one skill's own belongs to the run, if it cost a verdict. Otherwise it is worth a note.
    const faultControllers = [
      runtime.faultController,
      runtime.overspent,
      ...new Set(jobs.map(({ target }) => target.faultController)),
      run.judge.faultController,
    ];
    const met = faultControllers.flatMap(({ fault }) => (fault && fault !== run.judge.backend.fault ? [fault] : []));
    const shared = [...met, ...jobs.flatMap(({ fault }) => (fault && fault.kind !== 'secret' ? [fault] : []))];
    // So does a disk fault that left the record without the evidence of a trial.
    const hasUnsavedTrial = listTrials({ skills }).some(({ outcome, dir }) => outcome === 'graded' && !dir);
    const fault = shared.find(
      ({ kind }) => skills.some((skill) => skill.fault?.kind === kind) || (kind === 'disk' && hasUnsavedTrial),
    );
    for (const other of met.filter(({ kind }) => kind !== fault?.kind)) runtime.notes.add(describeFault(other));

    const scripted = run.judge.scripted || skills.some(isScripted);
    return runtime.redact({
      skills,
      fault,
      scripted,
      rerunFlags: getRerunFlags(request),
      judgeModel: run.judge.backend.model,
      judgeVersion: JUDGE_VERSION,
      spent: runtime.spent,
      notes: [...runtime.notes],
    });
  } catch (error) {
    runtime.faultController.abort(
      error instanceof FaultError ? error.fault : { kind: 'interrupted', cause: String(error), remedy: '' },
    );
    throw error;
  } finally {
    await run.close();
  }
}
