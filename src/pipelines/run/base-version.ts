import { ChangedPaths } from '../../catalog/changes/dependency-changes.ts';
import { loadSettingsChange } from '../../catalog/changes/settings-change.ts';
import { getDependencies } from '../../catalog/dependency-set.ts';
import { findFirstError } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { getPreviousResults } from '../../record/history.ts';
import type { SkillResult } from '../../record/schema.ts';
import type { RunContext } from './context.ts';
import type { SkillPlan } from './plan.ts';

const NO_BASE_FAULT: Fault = {
  kind: 'setup',
  cause: 'The skills of the base commit cannot be read.',
  remedy: 'Make sure that the base commit can be fetched, then run again.',
};

const UPSTREAM_FAULT: Fault = {
  kind: 'setup',
  cause: "The skill's reference tests fail, so trials would show nothing about the change.",
  remedy: 'Repair the reference tests, or run again when the service works.',
};

const SHARED_INPUT_FAULT: Fault = {
  kind: 'setup',
  cause:
    'The change edits a shared path, a sibling skill or a setting, which the trials of both versions use, and the history does not show that the skill failed before.',
  remedy: 'Make the skill pass, or run the workflow on the default branch so that its result is recorded.',
};

/** Whether the change affects the skill through something that the base arm also takes from the working tree. */
async function hasSharedInputChanged({ request }: RunContext, { skill }: SkillPlan): Promise<boolean> {
  const { tree, change } = request.selection;
  if (!change) return false;
  const dependencies = getDependencies(tree, request.settings, skill);
  return (
    skill.changedSiblings !== undefined ||
    new ChangedPaths(tree, change.files).includesEnvironment(dependencies) ||
    (await loadSettingsChange(tree, change, request.settings.threshold)).affectsTrials(skill)
  );
}

/** Why the absence of a regression in `result` does not show that a failure is older than the change. */
function findComparisonFault(run: RunContext, result: SkillResult, isSharedInputChanged: boolean): Fault | undefined {
  if (result.status !== 'failed' || result.regression?.status === 'regressed') return undefined;
  if (result.diagnosis?.kind === 'upstream') return UPSTREAM_FAULT;
  if (!isSharedInputChanged) return undefined;
  const previousResults = getPreviousResults(run.request.history, result.path, result.agent, run.isScripted);
  return previousResults.findLast(({ score }) => score !== null)?.status === 'failed' ? undefined : SHARED_INPUT_FAULT;
}

/**
 * Adds what `fail-on: regression` needs to the `result` of a run that gates a change: whether the skill has a base
 * version, and a `not-measured` regression wherever a comparison was due and could not be made.
 */
export async function addBaseVersion(run: RunContext, skillPlan: SkillPlan, result: SkillResult): Promise<SkillResult> {
  const { weakened, compare } = run.request;
  const isRequired = skillPlan.settings['fail-on'].includes('regression');
  if (!isRequired || weakened === undefined || compare || result.score === null) return result;

  const addFault = (fault: Fault): SkillResult => ({
    ...result,
    baseVersion: 'present',
    regression: { gates: [], ...result.regression, status: 'not-measured', fault },
  });
  const skillPairs = await run.loadSkillPairs();
  if (!skillPairs || skillPairs.base.error) return addFault(NO_BASE_FAULT);
  const base = await run.bases.of(skillPlan.skill);
  if (!base || findFirstError(base.skill, 'skill')) return { ...result, baseVersion: 'absent' };

  const isSharedInputChanged = await hasSharedInputChanged(run, skillPlan);
  const fault = findComparisonFault(run, result, isSharedInputChanged);
  if (fault) return addFault(fault);
  if (isSharedInputChanged) {
    run.runtime.notes.add(
      'The trials of the base use the changed shared paths, sibling skills and settings too, so a regression that those cause is not detected.',
    );
  }
  return { ...result, baseVersion: 'present' };
}
