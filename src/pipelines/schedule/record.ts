import type { Fault } from '../../core/errors.ts';
import { compareByPath } from '../../core/paths.ts';
import { createBudgetFault } from '../../execution/relay/api-faults.ts';
import type { DeferredSkill } from '../../record/deferral.ts';
import { getTrials } from '../../record/queries.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';
import { getRunStatus, hasRegressed } from '../../scoring/verdict/decide.ts';
import { computeRecordedCost } from '../../scoring/verdict/history/cost.ts';
import { findTrialFault } from '../../scoring/verdict/scores.ts';
import type { Schedule } from '../shards/plan.ts';

const NOTHING_MEASURED: Fault = {
  kind: 'budget',
  cause: 'The budget ran out before any skill had a verdict.',
  remedy: 'The next scheduled run plans with the costs that this one recorded. If this happens again, raise max-cost.',
};

function updateRecord(record: RunRecord, changes: Partial<RunRecord> & Pick<RunRecord, 'skills'>): RunRecord {
  const skills = changes.skills.toSorted(compareByPath);
  const updatedRecord = { ...record, ...changes, skills, planned: skills.length };
  return { ...updatedRecord, status: getRunStatus(updatedRecord) };
}

/** The remedy tells the run's budget from a trial's own, which a later run would exceed again. */
const isRunBudgetFault = (fault?: Fault) =>
  fault?.kind === 'budget' && fault.remedy === createBudgetFault('run', 0).remedy;

/** Whether the run's budget kept `skill` from a verdict, or from completing the check for a drop from its history. */
function isInterrupted(skill: SkillResult): boolean {
  if (skill.status === 'not-measured') return isRunBudgetFault(skill.fault);
  const gatedCaseIds = new Set(skill.gates.flatMap(({ cases }) => cases));
  return (
    !hasRegressed(skill) &&
    skill.cases.some((result) => gatedCaseIds.has(result.id) && isRunBudgetFault(findTrialFault(getTrials(result))))
  );
}

/** Defers the skills of `record` that the budget did not cover, because the estimates were too low. */
export function deferInterruptedSkills(record: RunRecord, { selected }: Schedule): RunRecord {
  // A skill that had the whole budget would not get more in a later run.
  const hasSingleSkill = selected.length === 1 || selected.filter(({ usd }) => usd > 0).length === 1;
  const interruptedSkills = hasSingleSkill ? [] : record.skills.filter(isInterrupted);
  if (interruptedSkills.length === 0) return record;
  return updateRecord(record, {
    fault: isRunBudgetFault(record.fault) ? undefined : record.fault,
    skills: [...new Set(record.skills).difference(new Set(interruptedSkills))],
    deferred: interruptedSkills.map((skill) => ({
      name: skill.name,
      path: skill.path,
      partialRun: { agent: skill.agent.name, cost: computeRecordedCost(skill) },
    })),
  });
}

/** Adds the skills that `schedule` did not select to the record of the whole run. */
export function addUnselectedSkills(record: RunRecord, schedule: Schedule): RunRecord {
  const interruptedSkills = record.deferred ?? [];
  const unmeasuredPaths = new Set(schedule.unmeasuredPaths);
  const deferred = [...interruptedSkills, ...schedule.deferred].map(
    (skill): DeferredSkill => (unmeasuredPaths.has(skill.path) ? { ...skill, wasUnmeasured: true } : skill),
  );
  const hasMeasuredNothing = interruptedSkills.length > 0 && record.skills.every(({ score }) => score === null);
  return updateRecord(record, {
    skills: [...record.skills, ...schedule.overBudget],
    fault: record.fault ?? (hasMeasuredNothing ? NOTHING_MEASURED : undefined),
    deferred: deferred.length > 0 ? deferred : undefined,
  });
}
