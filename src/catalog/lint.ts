import { posix } from 'node:path';
import { getAncestorDirectories } from '../core/paths.ts';
import { createDiagnostic } from '../core/rules.ts';
import type { Diagnostic } from '../record/schema.ts';
import { SETTINGS_FILES } from '../settings/load.ts';
import { isEvalSuiteDirectory } from './evals/discover.ts';
import { UNKNOWN_FORMAT } from './evals/suites.ts';
import { listInvalidPluginFiles } from './plugin.ts';
import type { RepositoryScan } from './scan.ts';
import type { Skill } from './skill.ts';
import { isFixturePath } from './skills/discover.ts';

/** Reports skill files that no agent discovers, and settings that have no effect. */
export function findStrayFiles(
  { tree, layout, settings, isExcluded, getDeclaredPaths }: RepositoryScan,
  skills: Skill[],
): Diagnostic[] {
  const misnamed = tree.files.filter(
    (file) =>
      /(^|\/)skills\/[^/]+\/skill\.md$/i.test(file) &&
      !tree.has(`${posix.dirname(file)}/SKILL.md`) &&
      !isExcluded(file),
  );
  const dangling = [...tree.links].filter(
    (link) =>
      link.endsWith('/SKILL.md') &&
      !layout.skills.has(posix.dirname(link)) &&
      !tree.resolvePath(link) &&
      !isExcluded(link),
  );
  const file = SETTINGS_FILES.find((name) => tree.has(name)) ?? 'skillgate.yaml';
  const known = new Set([...layout.skills, ...skills.map(({ name }) => name)]);
  const used = new Set(Object.keys(settings['per-skill']).length > 0 ? tree.files.flatMap(getDeclaredPaths) : []);
  const nestedSettings = tree.files.filter(
    (path) =>
      path.includes('/') &&
      !path.startsWith('.github/workflows/') &&
      SETTINGS_FILES.includes(posix.basename(path)) &&
      !isExcluded(path),
  );
  const skillDirectories = new Set([...layout.skills].flatMap((path) => [path, ...getAncestorDirectories(path)]));
  return [
    ...nestedSettings
      .filter((path) => skillDirectories.has(posix.dirname(path)) || !isFixturePath(path, layout))
      .map((path) =>
        createDiagnostic(
          'unused-settings',
          { file: path },
          `Settings are read only from ${file} at the repository root, so this file has no effect. Move its settings there, with paths relative to the root, or add it to "exclude".`,
        ),
      ),
    ...listInvalidPluginFiles(tree)
      .filter((path) => !isExcluded(path) && !isFixturePath(path, layout))
      // A manifest that keeps a skill from loading is an error of that skill.
      .filter((path) => !skills.some(({ problems }) => problems.some((problem) => problem.file === path)))
      .map((path) =>
        createDiagnostic(
          'invalid-plugin-file',
          { file: path },
          'It is not a JSON object, so no trial has the components that it declares. Correct its syntax.',
        ),
      ),
    ...dangling.map((file) =>
      createDiagnostic(
        'dangling-symlink',
        { file },
        'This link leads to no file of the repository, so it is not counted as a skill. Correct it or remove it.',
      ),
    ),
    ...misnamed.map((file) =>
      createDiagnostic(
        'skill-file-name',
        { file },
        'Agents find a skill only by the name SKILL.md, in capitals. Rename it.',
      ),
    ),
    ...Object.entries(settings['per-skill']).flatMap(([key, { evals }]) => {
      if (!known.has(key))
        return createDiagnostic(
          'unused-settings',
          { file },
          `per-skill has "${key}", which is no skill's name or path. Correct it.`,
        );
      return evals && !used.has(key)
        ? createDiagnostic('unused-settings', { file }, `per-skill.${key}.evals matches no eval file. Correct it.`)
        : [];
    }),
  ];
}

const PROSE = /^evals?\.(md|txt)$/i;
const TABLE = /(^|[-_.])(evals?|evaluations?|prompts|trigger(s|ing)?)([-_.](?!.*result).*)?\.(csv|tsv|toml|xml|xlsx)$/i;

/** Reports evals in unsupported file types, and suite directories with none of `reportedFiles`, which were read or reported. */
export function findUnreadEvals({ tree, layout, isExcluded }: RepositoryScan, reportedFiles: string[]): Diagnostic[] {
  const used = new Set(reportedFiles.flatMap(getAncestorDirectories));
  const parentDirectories = new Set(['.', ...layout.skills, ...[...layout.skills].flatMap(getAncestorDirectories)]);
  const names = new Set([...layout.skills].map((directory) => posix.basename(directory)));
  const directories = new Set(
    [...new Set(tree.files.map((file) => posix.dirname(file)))].flatMap((path) => [
      path,
      ...getAncestorDirectories(path),
    ]),
  );
  const suiteDirectories = [...directories].filter(
    (directory) =>
      parentDirectories.has(posix.dirname(directory)) &&
      !parentDirectories.has(directory) &&
      isEvalSuiteDirectory(directory),
  );
  const listVisibleFiles = (directory: string) =>
    tree.listFilesUnder(directory).filter((file) => !/\/\.[^/]*$/.test(file) && !isExcluded(file));
  /** As in evals/<skill>/. */
  const listSkillSubdirectories = (directory: string) =>
    [...new Set(tree.listFilesUnder(directory).map((file) => file.slice(directory.length + 1).split('/')[0] ?? ''))]
      .filter((name) => names.has(name))
      .map((name) => `${directory}/${name}`);
  const unreadDirectories = suiteDirectories
    .flatMap((directory) => (used.has(directory) ? listSkillSubdirectories(directory) : directory))
    .filter((directory) => !used.has(directory));

  const besideEvals = new Set([...layout.skills, ...suiteDirectories.filter((directory) => used.has(directory))]);
  const files = tree.files.filter((file) => {
    const [directory, name] = [posix.dirname(file), posix.basename(file)];
    // A prose file beside evals that were read is their documentation.
    return (
      besideEvals.has(directory) &&
      (TABLE.test(name) || (PROSE.test(name) && !used.has(directory))) &&
      !isExcluded(file)
    );
  });
  const remedy =
    'Add an evals.yaml, name its files under per-skill.<skill>.evals in skillgate.yaml, or add it to "exclude".';
  return [
    ...unreadDirectories.flatMap((directory) => {
      const [file] = listVisibleFiles(directory);
      return file
        ? createDiagnostic(
            'unread-evals',
            { file },
            `${directory}/ holds no evals in a format that skillgate reads. ${remedy}`,
          )
        : [];
    }),
    ...files.map((file) => createDiagnostic('unread-evals', { file }, UNKNOWN_FORMAT)),
  ];
}
