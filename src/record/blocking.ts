import type { FailOnCondition, RunRecord, SkillResult, Status } from './schema.ts';

// Decides what blocks a merge. A skill's status says how it scored, and `fail-on` says whether that matters.

type Policy = Pick<RunRecord, 'threshold' | 'requireEvals' | 'failOn' | 'failOnBySkill'>;
export type GatedRun = Policy & Pick<RunRecord, 'skills' | 'fault' | 'blockingWeakened'>;

/** The rule of a record that has no `failOn`. */
const DEFAULT_FAIL_ON: FailOnCondition[] = ['threshold'];

export function getSkillFailOn(
  { name, path }: Pick<SkillResult, 'name' | 'path'>,
  { failOn = DEFAULT_FAIL_ON, failOnBySkill = {} }: Pick<Policy, 'failOn' | 'failOnBySkill'>,
): FailOnCondition[] {
  const key = [path, name].find((candidate) => Object.hasOwn(failOnBySkill, candidate));
  return (key && failOnBySkill[key]) || failOn;
}

/** The status with which each cause blocks. */
const BLOCKING_STATUSES = {
  'no-evals': 'failed',
  unloadable: 'failed',
  threshold: 'failed',
  'new-skill': 'failed',
  regression: 'failed',
  'crossed-threshold': 'failed',
  'history-drop': 'failed',
  'base-cases': 'failed',
  unmeasured: 'not-measured',
  'unmeasured-gate': 'not-measured',
  'unmeasured-regression': 'not-measured',
  'unmeasured-base-cases': 'not-measured',
} as const;

export type BlockingCause = keyof typeof BLOCKING_STATUSES;

/** Whether a failed gate met the threshold on the base, and the trials did not rule out a regression. */
function hasCrossedThreshold({ regression, gates }: SkillResult, threshold: number): boolean {
  const failedIds = new Set(gates.flatMap(({ status, cases }) => (status === 'failed' ? cases : [])));
  return (regression?.gates ?? []).some(
    ({ status, base, cases }) =>
      status === 'inconclusive' && base !== null && base >= threshold && cases.some((id) => failedIds.has(id)),
  );
}

function findRegressionCause(skill: SkillResult, runThreshold: number): BlockingCause | undefined {
  const { status, regression, baseVersion, trend } = skill;
  if (status === 'failed' && baseVersion === 'absent') return 'new-skill';
  if (regression?.status === 'regressed') return 'regression';
  if (hasCrossedThreshold(skill, skill.threshold ?? runThreshold)) return 'crossed-threshold';
  return baseVersion === undefined && trend?.dropped ? 'history-drop' : undefined;
}

/** Why `skill` blocks the merge, or undefined if it does not. A failure takes precedence over a missing measurement. */
export function findBlockingCause(skill: SkillResult, record: Policy): BlockingCause | undefined {
  const { status, score, gates, regression, baseCases } = skill;
  const failOn = getSkillFailOn(skill, record);
  if (failOn.includes('none') || skill.draft) return undefined;
  if (status === 'no-evals') return record.requireEvals ? 'no-evals' : undefined;
  if (status === 'not-measured') return 'unmeasured';
  if (status === 'failed' && score === null) return 'unloadable';
  if (status === 'failed' && failOn.includes('threshold')) return 'threshold';

  const regressionCause = failOn.includes('regression') ? findRegressionCause(skill, record.threshold) : undefined;
  if (regressionCause) return regressionCause;
  const baseCasesStatus = failOn.includes('weakened-evals') ? baseCases?.status : undefined;
  if (baseCasesStatus === 'failed') return 'base-cases';
  // A skill with a failed gate is `failed` even if another gate has no score.
  if (gates.some((gate) => gate.status === 'not-measured')) return 'unmeasured-gate';
  if (failOn.includes('regression') && regression?.status === 'not-measured') return 'unmeasured-regression';
  return baseCasesStatus === 'not-measured' ? 'unmeasured-base-cases' : undefined;
}

/** The status with which `skill` blocks the merge, or undefined if it does not. */
export function getBlockingStatus(skill: SkillResult, record: Policy) {
  const cause = findBlockingCause(skill, record);
  return cause && BLOCKING_STATUSES[cause];
}

/** The skills that the run's fault affects. Empty if they are unknown. */
function listFaultedSkills({ fault, skills }: GatedRun): SkillResult[] {
  // A record that is missing can hold any skill.
  if (fault?.kind === 'shard') return [];
  // A disk fault can also lose the evidence of a skill that has a verdict.
  const faultedSkills = fault?.kind === 'disk' ? [] : skills.filter((skill) => skill.fault?.kind === fault?.kind);
  return faultedSkills.length > 0 ? faultedSkills : skills.filter(({ status }) => status !== 'no-evals');
}

/** Whether the run has a fault of its own that blocks, which it does if a skill that it affects can block. */
export function hasBlockingFault(record: GatedRun): boolean {
  const { fault, failOn = DEFAULT_FAIL_ON, failOnBySkill = {} } = record;
  if (!fault) return false;
  const faultedSkills = listFaultedSkills(record);
  const rules =
    faultedSkills.length === 0
      ? [failOn, ...Object.values(failOnBySkill)]
      : faultedSkills.filter(({ draft }) => !draft).map((skill) => getSkillFailOn(skill, record));
  return rules.some((conditions) => !conditions.includes('none'));
}

/** Whether a missing measurement blocks, so that running the same trials again can change the verdict. */
export const isBlockedByFault = (record: GatedRun) =>
  hasBlockingFault(record) || record.skills.some((skill) => getBlockingStatus(skill, record) === 'not-measured');

/** The verdict on the merge, which decides the exit code and the commit status. `passed` means that nothing blocks. */
export function getMergeStatus(record: GatedRun): Exclude<Status, 'no-evals'> {
  const hasFailure = record.skills.some((skill) => getBlockingStatus(skill, record) === 'failed');
  if (hasFailure || record.blockingWeakened?.length) return 'failed';
  return isBlockedByFault(record) ? 'not-measured' : 'passed';
}

type MeasuredRun = Pick<RunRecord, 'requireEvals' | 'fault'> & { skills: Pick<SkillResult, 'status'>[] };

/** The worst of the skills' statuses, whatever `fail-on` is. A run with no skill to evaluate has passed. */
export function getWorstStatus({ skills, requireEvals, fault }: MeasuredRun): Status {
  const hasStatus = (status: Status) => skills.some((skill) => skill.status === status);
  if (hasStatus('failed') || (requireEvals && hasStatus('no-evals'))) return 'failed';
  if (fault || hasStatus('not-measured')) return 'not-measured';
  return hasStatus('no-evals') && !hasStatus('passed') ? 'no-evals' : 'passed';
}

export const getSkillThreshold = (skill: SkillResult, record: Pick<RunRecord, 'threshold'>) =>
  skill.threshold ?? record.threshold;
