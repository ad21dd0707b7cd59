import type { Case } from '../evals/case.ts';
import { findFirstError, type Skill } from '../skill.ts';

export type CaseFilter = (evalCase: Case, skill: Skill) => boolean;

/** A copy of `skill` with only the cases that `isSelected` accepts. It counts the others in `omittedCaseCount`. */
export function filterSkillCases(skill: Skill, isSelected: CaseFilter): Skill {
  const cases = skill.cases.filter((evalCase) => isSelected(evalCase, skill));
  const omittedCaseCount = (skill.omittedCaseCount ?? 0) + skill.cases.length - cases.length;
  return { ...skill, cases, ...(omittedCaseCount > 0 && { omittedCaseCount }) };
}

/** Whether the skill has an eval file that cannot be read, so that its cases are unknown. */
export const hasUnreadableEvals = (skill: Skill) => findFirstError(skill, 'evals') !== undefined;
