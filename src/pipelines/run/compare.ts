import { existsSync, realpathSync } from 'node:fs';
import { join, posix, relative, resolve } from 'node:path';
import { exportCommit, findCommit, findRepositoryRoot } from '../../catalog/git/git.ts';
import { loadCatalog } from '../../catalog/load.ts';
import type { Skill } from '../../catalog/skill.ts';
import { UsageError } from '../../core/errors.ts';
import type { Settings } from '../../settings/schema.ts';

interface ComparisonOptions {
  root: string;
  cwd: string;
  settings: Settings;
}

/** One side of a comparison: a single skill, or all those of a checkout. */
export interface ComparisonSide {
  root: string;
  skills: Skill[];
  isOneSkill: boolean;
}

const getSkillDirectory = (path: string) => posix.normalize(path).replace(/(^|\/)SKILL\.md$|\/$/, '') || '.';

async function loadDirectorySide(sourceDirectory: string, { settings }: ComparisonOptions): Promise<ComparisonSide> {
  const isOneSkill = existsSync(join(sourceDirectory, 'SKILL.md'));
  // A copy that its repository ignores, or classifies as a fixture, is loaded with its own directory as the root.
  for (const root of new Set([findRepositoryRoot(sourceDirectory), sourceDirectory])) {
    const { skills: allSkills } = await loadCatalog(root, settings);
    const relativePath = relative(root, sourceDirectory) || '.';
    const skills = allSkills.filter(
      ({ path }) =>
        path === relativePath || (!isOneSkill && (relativePath === '.' || path.startsWith(`${relativePath}/`))),
    );
    if (skills.length > 0) return { root, skills, isOneSkill };
  }
  return { root: sourceDirectory, skills: [], isOneSkill };
}

/** Loads `argument`, which is a path, a git ref or REF:PATH. The removal of an exported commit is added to `cleanUps`. */
export async function openComparisonSide(
  argument: string,
  options: ComparisonOptions,
  cleanUps: (() => Promise<void>)[],
): Promise<ComparisonSide> {
  const { root, cwd, settings } = options;
  const directory = resolve(cwd, getSkillDirectory(argument));
  const [, ref = argument, path] = /^([^:]+):(.+)$/.exec(argument) ?? [];
  const isRef = !existsSync(join(directory, 'SKILL.md')) && (await findCommit(root, ref).catch(() => undefined));
  if (!isRef && !existsSync(directory)) {
    throw new UsageError(
      `"${argument}" is neither a directory nor a git ref. Give a skill's path, a ref, or REF:PATH.`,
    );
  }
  let side: ComparisonSide;
  if (isRef) {
    const { dir: sourceDirectory, remove } = await exportCommit(root, ref);
    cleanUps.push(remove);
    const { skills } = await loadCatalog(sourceDirectory, settings);
    side = {
      root: sourceDirectory,
      skills: skills.filter((skill) => !path || skill.path === getSkillDirectory(path)),
      isOneSkill: Boolean(path),
    };
  } else side = await loadDirectorySide(realpathSync(directory), options);
  if (side.skills.length > 0) return side;
  throw new UsageError(`There is no skill in "${argument}". A skill is a directory with a SKILL.md.`);
}
