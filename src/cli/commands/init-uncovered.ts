import { join, posix, resolve } from 'node:path';
import type { Skill } from '../../catalog/skill.ts';
import { describeFault, FaultError } from '../../core/errors.ts';
import { formatCount } from '../../core/text.ts';
import { DraftSession } from '../../pipelines/init/draft-session.ts';
import { createFile, isPathInUse } from '../../pipelines/init/files.ts';
import {
  type CoveredSkill,
  draftUncoveredEvals,
  findDraftedFile,
  formatSection,
  getUncoveredSections,
  loadCoveredSkills,
} from '../../pipelines/init/uncovered.ts';
import { COVERAGE_FILE } from '../../record/coverage.ts';
import { formatCost } from '../../report/format.ts';
import { getDefaultOutputDirectory, type Invocation } from '../invocation.ts';
import { printLines } from '../output.ts';

const NEXT_STEPS = [
  '',
  'Next steps:',
  '1. Read the drafts. Then run "skillgate coverage" again, to see whether they notice the removal of their sections.',
  '2. Delete "draft: true" from each new file. Until then, its cases are reported but do not block a merge.',
];

function findUnusedEvalPath(root: string, skill: Skill): string {
  for (let suffix = 1; ; suffix++) {
    const path = posix.join(skill.path, `evals/uncovered${suffix > 1 ? `-${suffix}` : ''}.yaml`);
    if (!isPathInUse(root, path)) return path;
  }
}

/** Why no cases are drafted for the skill, or undefined if some should be. */
function findSkipMessage(coveredSkill: CoveredSkill): string | undefined {
  if (getUncoveredSections(coveredSkill.coverage).length === 0)
    return `${coveredSkill.skill.name} has no uncovered section.`;
  const draftedFile = findDraftedFile(coveredSkill);
  return draftedFile && `Kept ${draftedFile}, which was drafted for the same sections. Delete it to draft them again.`;
}

async function writeSkillDrafts({ root, signal }: Invocation, session: DraftSession, coveredSkill: CoveredSkill) {
  const { text, drafts } = await draftUncoveredEvals(session, coveredSkill);
  if (signal.aborted) return { isWritten: false, hasFault: true };
  if (text) {
    const path = findUnusedEvalPath(root, coveredSkill.skill);
    createFile(root, path, text);
    printLines([`Wrote ${path}, with ${formatCount(drafts.flatMap(({ cases }) => cases).length, 'draft case')}.`]);
  }
  for (const { section, fault } of drafts.filter(({ cases }) => cases.length === 0)) {
    const reason = fault ? describeFault(fault) : 'It may have no effect on the agent, so consider deleting it.';
    printLines([`No case was drafted for ${formatSection(section)}. ${reason}`]);
  }
  return { isWritten: text !== undefined, hasFault: drafts.some(({ fault }) => fault) };
}

/** `init --uncovered`. Resolves to the exit code, which is 3 if a fault left a section without a draft. */
export async function writeUncoveredDrafts(invocation: Invocation, skills: Skill[]): Promise<number> {
  const { root, cwd, env, settings, signal, args } = invocation;
  const outputDirectory = settings.out ? resolve(cwd, settings.out) : getDefaultOutputDirectory(root);
  const pendingSkills: CoveredSkill[] = [];
  for (const coveredSkill of loadCoveredSkills(root, join(outputDirectory, COVERAGE_FILE), skills, args.length > 0)) {
    const skipMessage = findSkipMessage(coveredSkill);
    if (skipMessage) printLines([skipMessage]);
    else pendingSkills.push(coveredSkill);
  }
  if (pendingSkills.length === 0) return 0;

  await using session = new DraftSession({ root, env, settings, secrets: {}, signal });
  if (session.modelFault) throw new FaultError(session.modelFault);
  const results = await Promise.all(pendingSkills.map((pending) => writeSkillDrafts(invocation, session, pending)));
  const { calls, usd } = session.spent;
  printLines([`Drafting took ${formatCount(calls, 'model call')}, at a cost of ${formatCost(usd)}.`]);
  if (results.some(({ isWritten }) => isWritten)) printLines(NEXT_STEPS);
  return results.some(({ hasFault }) => hasFault) ? 3 : 0;
}
