import { getSavedEvidenceSize, loadTrial } from '../../record/artifacts.ts';
import { readSavedFile } from '../../record/saved-files.ts';
import type { Gate } from '../../record/schema.ts';
import type { GradedTrial } from '../../record/trial.ts';
import { gradeTrial } from '../../scoring/grade/grade-trial.ts';
import { Judge } from '../../scoring/grade/judge/judge.ts';
import type { RegradedTrial, SecondGrading } from '../../scoring/verdict/diagnosis/strict-judge.ts';
import { filterGradedTrials } from '../../scoring/verdict/scores.ts';
import type { ArmRunner } from './arm.ts';
import type { RunContext } from './context.ts';
import type { SkillPlan } from './plan.ts';

async function regradeTrial(run: RunContext, judge: Judge, arm: ArmRunner, trial: GradedTrial): Promise<RegradedTrial> {
  const { out } = run.request;
  const { case: evalCase, installed, settings } = arm.spec;
  const evidence = trial.dir && loadTrial(out, trial.dir);
  if (!evidence) return { caseId: evalCase.id, trial, error: 'A trial is not saved.' };
  // A trial's directory ends with the random part of its ID.
  const id = run.cache.listTrials(arm.key).find((candidate) => trial.dir?.endsWith(candidate.slice(-8)));
  const grade = await gradeTrial(evalCase, evidence, {
    judge,
    memory:
      id === undefined
        ? undefined
        : {
            read: (part) => run.cache.read(arm.key, id, part),
            write: (part, value) => run.cache.write(arm.key, id, part, value),
          },
    threshold: settings.threshold,
    skill: installed?.skill.name ?? '',
    revision: installed,
    readFile: (file) => readSavedFile(out, trial.dir, file),
  });
  return { caseId: evalCase.id, trial, ...(grade.outcome === 'fault' ? { error: grade.fault.cause } : { grade }) };
}

/** Has a stronger model grade the saved trials of `gate`, and changes none of them. Undefined if there is no such model. */
export async function gradeWithStrongerJudge(
  run: RunContext,
  { casePlans, settings }: SkillPlan,
  gate: Gate,
): Promise<SecondGrading | undefined> {
  const { strongerModel } = run.judge.backend;
  if (!strongerModel) return undefined;
  const judge = new Judge(run.runtime, strongerModel);
  const arms = casePlans.flatMap((plan) => (gate.cases.includes(plan.case.id) && plan.arms.skill) || []);
  const enqueueTrial = (arm: ArmRunner, trial: GradedTrial) =>
    run.runtime.queues.addSavedTrial(getSavedEvidenceSize(run.request.out, trial.dir), () =>
      regradeTrial(run, judge, arm, trial),
    );
  const trials = await Promise.all(
    arms.flatMap((arm) => filterGradedTrials(arm.trials).map((trial) => enqueueTrial(arm, trial))),
  );
  return { strongerModel, threshold: settings.threshold, trials };
}
