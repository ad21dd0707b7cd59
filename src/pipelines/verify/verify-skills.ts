import type { Selection } from '../../catalog/changes/select.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { RuntimeOptions } from '../../execution/runtime/runtime.ts';
import { getWorstStatus } from '../../record/blocking.ts';
import type { Verification } from '../../record/schema.ts';
import type { Progress } from '../../report/terminal/progress.ts';
import type { Settings } from '../../settings/schema.ts';
import { hasReferenceTests } from './detect-suites.ts';

/** The named skills, or else the seed skills. Without a base or a seed skill, all skills, so that each reports its cause. */
export function selectSkillsToVerify(
  { skills: selectedSkills, base }: Selection,
  settings: Settings,
  names: string[],
): Skill[] {
  // A changed sibling cannot break a skill's reference tests.
  const skills = selectedSkills.filter(({ changedSiblings }) => !changedSiblings);
  if (names.length > 0) return skills;
  const seedSkills = skills.filter((skill) => hasReferenceTests(skill, settings));
  return seedSkills.length > 0 || base ? seedSkills : skills;
}

type Request = RuntimeOptions & { onProgress?(progress: Progress): void };

async function runVerifications(request: Request, skills: Skill[]): Promise<Verification[]> {
  const [{ Runtime }, { verifySkill }] = await Promise.all([
    import('../../execution/runtime/runtime.ts'),
    import('./verify.ts'),
  ]);
  const runtime = new Runtime(request);
  let doneCount = 0;
  const reportProgress = () =>
    request.onProgress?.({
      done: doneCount,
      total: skills.length,
      running: runtime.queues.builds.pending,
      usd: runtime.spent.usd,
    });
  const verifyAndReport = async (skill: Skill) => {
    const result = await verifySkill(runtime, { root: request.root, skill });
    doneCount++;
    reportProgress();
    return result;
  };
  try {
    const pendingResults = Promise.all(skills.map(verifyAndReport));
    reportProgress();
    return await pendingResults;
  } finally {
    await runtime.close();
  }
}

export async function verifySkills(request: Request, selectedSkills: Skill[]) {
  const skills = selectedSkills.length > 0 ? await runVerifications(request, selectedSkills) : [];
  return { schemaVersion: 1, status: getWorstStatus({ skills, requireEvals: false }), skills };
}
