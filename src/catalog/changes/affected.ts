import { isInside } from '../../core/paths.ts';
import type { Diagnostic } from '../../record/schema.ts';
import { SETTINGS_FILES } from '../../settings/load.ts';
import { getDependencies } from '../dependency-set.ts';
import { getFileErrors } from '../evals/suites.ts';
import type { Change } from '../git/git.ts';
import type { Catalog } from '../load.ts';
import { describePlugin, isManifestFile } from '../plugin.ts';
import { isPluginFile } from '../plugin-files.ts';
import type { RepositoryScan } from '../scan.ts';
import type { Skill } from '../skill.ts';
import { findEnclosingSkill } from '../skills/discover.ts';
import { loadBase } from './base-revision.ts';
import { ChangedPaths } from './dependency-changes.ts';
import { loadSettingsChange } from './settings-change.ts';

export interface AffectedSkill {
  skill: Skill;
  /** The errors of eval files that belonged to the skill at the base, and no longer parse far enough to name it. */
  problems: Diagnostic[];
}

/** The skills at the base of `change`, by path. */
export async function loadBaseSkills(root: string, { base }: Change): Promise<Map<string, Skill>> {
  const { catalog } = await loadBase(root, base);
  return new Map(catalog.skills.map((skill) => [skill.path, skill]));
}

/** The parts of a skill whose source files are shared with other skills, so that they are compared by value. */
const serializeSharedParts = (skill: Skill) =>
  JSON.stringify([
    describePlugin(skill.getRepository().findPlugin(skill)),
    skill.cases.map((evalCase) => ({ ...evalCase, source: undefined })),
    skill.problems.filter(({ level }) => level === 'error').map(({ message }) => message),
  ]);

/** The skills of `catalog` that depend on a changed file. */
export async function findAffectedSkills(
  scan: RepositoryScan,
  catalog: Catalog,
  change: Change,
): Promise<AffectedSkill[]> {
  const { root, tree, layout, settings } = scan;
  const changed = new ChangedPaths(tree, change.files);
  const settingsChange = await loadSettingsChange(tree, change, settings.threshold);
  // One file may hold the cases of many skills, and a deleted one no longer says whose it was.
  const needsBase = (file: string) =>
    SETTINGS_FILES.includes(file) ||
    isManifestFile(file) ||
    (scan.mayHoldEvals(file) && (findEnclosingSkill(file, layout) ?? '.') === '.');
  const baseSkills = change.files.some(needsBase) ? await loadBaseSkills(root, change) : undefined;
  // The checkout of the base has no submodules, so their content cannot be compared with it.
  const isInSubmodule = (path: string) => tree.nestedRepositories.some((directory) => isInside(path, directory));

  // Finding the skills that each skill uses reads all their text, which a change outside every skill does not need.
  const repository = catalog.skills[0]?.getRepository();
  const affectsCompanions =
    change.files.some((file) => file.endsWith('SKILL.md')) ||
    repository?.skills.values().some((skill) => {
      const plugin = repository.findPlugin(skill);
      return (
        getDependencies(tree, settings, skill, []).skillPaths.some((path) => changed.includesPath(path)) ||
        (plugin &&
          changed.includesPath(plugin.path) &&
          changed.includesFile((file) => isPluginFile(repository, plugin, file)))
      );
    });

  return catalog.skills.flatMap((skill) => {
    const baseSkill = baseSkills?.get(skill.path);
    // A file that no longer parses may no longer name its skill, which must not pass as having no evals.
    const problems = (baseSkill?.evalFiles ?? [])
      .filter((file) => !skill.evalFiles.includes(file) && tree.has(file) && !scan.isExcluded(file))
      .flatMap((file) => getFileErrors(tree, file));
    const isComparable = baseSkills !== undefined && !isInSubmodule(skill.path);
    const isComparedByCase = (path: string) =>
      isComparable && (skill.evalFiles.includes(path) || baseSkill?.evalFiles.includes(path));
    const dependencies = getDependencies(tree, settings, skill);
    const isAffected =
      problems.length > 0 ||
      settingsChange.affectsStatus(skill) ||
      changed.includesEnvironment(dependencies) ||
      (isComparable && (!baseSkill || serializeSharedParts(baseSkill) !== serializeSharedParts(skill))) ||
      dependencies.evalPaths.some((path) => changed.includesPath(path) && !isComparedByCase(path)) ||
      dependencies.skillPaths.some((path) => changed.includesPath(path)) ||
      (affectsCompanions && changed.includesCompanion(dependencies));
    return isAffected ? [{ skill, problems }] : [];
  });
}
