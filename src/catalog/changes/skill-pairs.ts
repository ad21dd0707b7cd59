import type { SettingOverrides } from '../../settings/load.ts';
import type { Settings } from '../../settings/schema.ts';
import { type RepositoryScan, scanRepository } from '../scan.ts';
import type { Skill } from '../skill.ts';
import { type Base, loadBase } from './base-revision.ts';
import { pairItems } from './weakened-evals.ts';

export interface SkillPairs {
  base: Base;
  /** Maps a skill of the base to the same skill in the working tree. One that left the gate has no entry. */
  pairs: Map<Skill, Skill>;
  headSkills: Skill[];
}

/** Matches the skills at `commit` with those of `head`: by path, then by name, then by their cases' prompts. */
export async function pairSkills(
  head: RepositoryScan,
  commit: string,
  givenAtBase: SettingOverrides,
): Promise<SkillPairs> {
  const [base, { readCatalog }] = await Promise.all([loadBase(head.root, commit, givenAtBase), import('../load.ts')]);
  const headSkills = readCatalog(head).skills;
  const pairs = pairItems<Skill>(base.catalog.skills, headSkills, [
    ({ path }) => path,
    ({ name }) => name,
    ({ path, cases }) => (cases.length > 0 ? cases.map(({ turns }) => turns) : path),
  ]);
  return { base, pairs, headSkills };
}

/** `pairSkills` for the working tree at `root`, with the same `exclude` on both sides. */
export async function loadSkillPairs(root: string, commit: string, settings: Settings): Promise<SkillPairs> {
  return pairSkills(await scanRepository(root, settings), commit, { exclude: settings.exclude });
}
