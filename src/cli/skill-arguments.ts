import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { findSkills } from '../catalog/changes/select.ts';
import type { Skill } from '../catalog/skill.ts';
import { isInside } from '../core/paths.ts';
import type { Invocation } from './invocation.ts';

/** The first match of: the skill at `path`, the skills under it, the skills with that eval file, the enclosing skill. */
function findSkillsAtPath(path: string, allSkills: Skill[]): Skill[] {
  const enclosingSkills = allSkills.filter((skill) => skill.path !== '.' && isInside(path, skill.path));
  const matchesByPriority = [
    allSkills.filter((skill) => skill.path === path),
    allSkills.filter((skill) => isInside(skill.path, path)),
    allSkills.filter(({ evalFiles }) => evalFiles.includes(path)),
    enclosingSkills.sort((a, b) => b.path.length - a.path.length).slice(0, 1),
  ];
  return matchesByPriority.find(({ length }) => length > 0) ?? [];
}

/** Converts the arguments, which may be comma-separated lists or paths relative to `cwd`, to skill names and paths. */
export async function resolveSkillNames({ root, cwd, settings, args }: Invocation): Promise<string[]> {
  const isPath = (argument: string) => argument !== '' && existsSync(resolve(cwd, argument));
  const isSkillDirectory = (argument: string) =>
    existsSync(resolve(cwd, argument, 'SKILL.md')) && realpathSync(resolve(cwd, argument)) === join(root, argument);
  const references = args.flatMap((argument) => (isPath(argument) ? argument : (argument.match(/[^,]+/g) ?? argument)));
  // Names and skill directories are resolved without scanning the repository.
  if (references.every((argument) => !isPath(argument) || isSkillDirectory(argument))) return references;

  const { skills: allSkills } = await findSkills({ root, settings: { ...settings, case: [] }, names: [] });
  const names = references.flatMap((argument) => {
    if (!isPath(argument) || allSkills.some(({ name }) => name === argument)) return argument;
    // A linked skill matches the path of its symbolic link or of the link's target.
    const candidatePaths = [resolve(cwd, argument), realpathSync(resolve(cwd, argument))];
    const matchingSkills = candidatePaths
      .map((candidatePath) => findSkillsAtPath(relative(root, candidatePath) || '.', allSkills))
      .find(({ length }) => length > 0);
    return matchingSkills?.map(({ path }) => path) ?? argument;
  });
  // A directory that contains every skill equals no argument, so `verify skills/` selects only the seed skills.
  return references.length === 1 && allSkills.length > 1 && names.length === allSkills.length ? [] : names;
}
