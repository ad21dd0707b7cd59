import { findBlockingCause } from './blocking.ts';
import type { CaseResult, Diagnostic, Gate, Lift, RunRecord, SkillResult } from './schema.ts';
import type { GradedTrial, Trial } from './trial.ts';

/** In the `file:line: message` form that editors and terminals link. */
export function formatDiagnostic({ file, line, message }: Diagnostic): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}

/** The trials of the version under test. */
export const getTrials = (result: CaseResult): Trial[] => result.arms.find(({ arm }) => arm === 'skill')?.trials ?? [];

export const getGradedCaseTrials = (result: CaseResult): GradedTrial[] =>
  getTrials(result).filter((trial) => trial.outcome === 'graded');

/** Whether a should-not-trigger case failed a trial for not loading its expected sibling, and not for loading the skill. */
export const isMisrouted = (result: CaseResult) =>
  result.shouldTrigger === false &&
  getGradedCaseTrials(result).some(
    ({ passed, evidence: { skillName, skillsLoaded } }) =>
      !passed && skillName !== undefined && skillsLoaded?.includes(skillName) === false,
  );

export const findCaseGate = ({ id }: CaseResult, skill: SkillResult) =>
  skill.gates.find(({ cases }) => cases.includes(id));

export type CaseStatus = Gate['status'] | 'skipped';

export function getCaseStatus(result: CaseResult, skill: SkillResult, threshold: number): CaseStatus {
  if (result.skipped !== undefined) return 'skipped';
  if (result.score === null) return 'not-measured';
  // A build case is a gate of its own, which can pass below the threshold while the judge is down.
  const gate = result.kind === 'build' ? findCaseGate(result, skill) : undefined;
  return gate?.status ?? (result.score < threshold ? 'failed' : 'passed');
}

/** The gate that gives the skill its score. */
export const findLowestGate = (skill: SkillResult): Gate | undefined =>
  skill.gates.find((gate) => gate.score !== null && gate.score === skill.score);

export const findLift = (skill: SkillResult, arm: Lift['against']) =>
  skill.lifts.find(({ against }) => against === arm);

export const isBlocking = (skill: SkillResult, record: RunRecord) => findBlockingCause(skill, record) !== undefined;
