import { posix } from 'node:path';
import { memoize } from '../core/memoize.ts';
import { getAncestorDirectories, isInside } from '../core/paths.ts';
import { isEvalDirectory, isEvalSuiteDirectory } from './evals/discover.ts';
import { listInstallableFiles } from './installed-files.ts';
import { COMPONENT_KEYS, getManifestPaths, isManifestFile, type Plugin } from './plugin.ts';
import type { InstalledFile, Skill, SkillRepository } from './skill.ts';
import { findEnclosingSkill } from './skills/discover.ts';
import { isHumanDocument } from './skills/links.ts';

/** The entries of a plugin's root that Claude Code reads by default. */
const COMPONENT_NAMES = [
  ...['skills', 'commands', 'agents', 'hooks', 'bin', 'output-styles', 'themes', 'monitors', 'workflows'],
  ...['.mcp.json', '.lsp.json', 'settings.json'],
];
/** The entries that serve the plugin's developers. They count only if a file of the plugin refers to them. */
const DEVELOPMENT_NAME =
  /^\.|^(README|CHANGELOG|CONTRIBUTING|LICEN[CS]E|SECURITY|CODE_OF_CONDUCT|RELEASE.NOTES)|^(CLAUDE|AGENTS|GEMINI)\.md$|^(docs?|tests?|skillgate\.ya?ml)$/i;
/** The files that tell an interpreter how to run the plugin's scripts. */
const PACKAGE_FILE_NAMES = ['package.json', 'pyproject.toml', 'requirements.txt'];

/** Captures the entry that follows the variable. Without one, the reference can reach any entry. */
const ROOT_VARIABLE = /PLUGIN_ROOT(?::-[^}\n]{0,200})?\}?["']?(?:\/([\w.-]*[\w-]))?/g;

/** The directory of the skill that `path` is part of. A skill that contains the whole plugin does not count. */
function findOwningSkill({ layout }: SkillRepository, plugin: Plugin, path: string): string | undefined {
  const directory = findEnclosingSkill(path, layout);
  return directory !== undefined && !isInside(plugin.path, directory) ? directory : undefined;
}

/** The files in the entry `name` of the plugin's root, without its skills and evals. */
function listEntryFiles(repository: SkillRepository, plugin: Plugin, name: string): InstalledFile[] {
  const linkedSkillPaths = new Set([...plugin.skillPaths.values()].filter((path) => path !== plugin.path));
  const isEvalPath = (directory: string) =>
    !isInside(plugin.path, directory) && (isEvalDirectory(directory) || isEvalSuiteDirectory(directory));
  const isOmitted = (path: string) =>
    repository.isGradingPath(path, plugin.path) ||
    getAncestorDirectories(path).some((directory) => isEvalPath(directory) && !repository.layout.skills.has(directory));
  const path = posix.join(plugin.path, name);
  if (!repository.tree.has(path)) return [];
  const files = listInstallableFiles(repository.tree, path, path, isOmitted);
  return files.filter(
    ({ to }) =>
      findOwningSkill(repository, plugin, to) === undefined &&
      !getAncestorDirectories(to).some((directory) => linkedSkillPaths.has(directory)),
  );
}

/** Whether `text`, which is the content of `file`, may refer to the entry `name` of the plugin's root. */
function refersToEntry({ tree }: SkillRepository, plugin: Plugin, file: string, text: string, name: string): boolean {
  if (!text.includes(name)) return false;
  const pattern = RegExp.escape(name);
  if (new RegExp(`\\.\\./${pattern}(?![\\w-])`).test(text)) return true;
  // Code can name an entry in any syntax. In prose, a path such as `src/` is usually one in the user's project.
  if (!file.endsWith('.md') && !DEVELOPMENT_NAME.test(name))
    return new RegExp(`(?<![\\w-])${pattern}(?![\\w-])`).test(text);
  const paths = text.matchAll(new RegExp(`(?<![\\w.-])${pattern}/[\\w./-]{0,500}\\w`, 'g'));
  return paths.map(([path]) => posix.join(plugin.path, path)).some((path) => tree.has(path) && !tree.isDirectory(path));
}

/** The names of the entries in the plugin's root that a trial can use. Some may not exist. */
const findUsedEntries = memoize((plugin: Plugin, repository: SkillRepository): Set<string> => {
  const { tree, skills } = repository;
  const existingNames = new Set(tree.listEntryNames(plugin.path));
  const ordinaryNames = [...existingNames].filter((name) => !DEVELOPMENT_NAME.test(name));
  const declaredNames = COMPONENT_KEYS.flatMap((key) => getManifestPaths(plugin.manifest[key])).map(
    (path) => posix.normalize(path).split('/', 1)[0] ?? '',
  );
  // A plugin at the repository root shares its directory with unrelated code, so only what it refers to counts.
  const names = new Set([...COMPONENT_NAMES, ...declaredNames, ...(plugin.path === '.' ? [] : ordinaryNames)]);

  function scanText(file: string, text: string): void {
    for (const [, name] of text.matchAll(ROOT_VARIABLE))
      for (const usedName of name ? [name] : ordinaryNames) names.add(usedName);
    for (const name of existingNames)
      if (!names.has(name) && refersToEntry(repository, plugin, file, text, name)) names.add(name);
  }
  function scanFiles(files: InstalledFile[]): void {
    for (const { from } of files.filter(({ from }) => !isHumanDocument(from))) {
      const text = repository.readText(from);
      scanText(from, text);
      const isRootScript = /\.([cm]?[jt]s|py)$/.test(from) && findOwningSkill(repository, plugin, from) === undefined;
      if (isRootScript) for (const name of PACKAGE_FILE_NAMES) names.add(name);
    }
  }

  scanText('manifest.md', JSON.stringify(COMPONENT_KEYS.map((key) => plugin.manifest[key])));
  for (const directory of plugin.skillPaths.keys()) scanFiles(skills.get(directory)?.files ?? []);
  // The loop also visits the names that it adds. A package file names directories that no script uses.
  for (const name of names) if (!PACKAGE_FILE_NAMES.includes(name)) scanFiles(listEntryFiles(repository, plugin, name));
  for (const name of ['', '.', '..', '.claude-plugin']) names.delete(name);
  return names;
});

/** What a trial installs of `plugin`, other than its skills and manifest. `to` is relative to the repository root. */
export const getPluginFiles = memoize((plugin: Plugin, repository: SkillRepository): InstalledFile[] =>
  [...findUsedEntries(plugin, repository)].sort().flatMap((name) => listEntryFiles(repository, plugin, name)),
);

const getPluginSources = memoize(
  (plugin: Plugin, repository: SkillRepository) => new Set(getPluginFiles(plugin, repository).map(({ to }) => to)),
);

/** Whether a change to `path`, which may have been deleted, changes the result of `getPluginFiles`. */
export function isPluginFile(repository: SkillRepository, plugin: Plugin, path: string): boolean {
  const { tree } = repository;
  if (!isInside(path, plugin.path) || isManifestFile(path)) return false;
  if (findOwningSkill(repository, plugin, path) !== undefined) return false;
  if (tree.has(path) && !tree.links.has(path) && !tree.isDirectory(path))
    return getPluginSources(plugin, repository).has(path);
  const [name = '', ...segments] = posix.relative(plugin.path, path).split('/');
  // A deleted skill affects only the skills that name it.
  if (name === 'skills' && segments.length > 0 && !tree.isDirectory(posix.join(plugin.path, name, segments[0] ?? '')))
    return false;
  if (getAncestorDirectories(path).some(isEvalSuiteDirectory)) return false;
  return findUsedEntries(plugin, repository).has(name) || (plugin.path !== '.' && !DEVELOPMENT_NAME.test(name));
}

/** The names of the programs that `skill`'s plugin puts on PATH. */
export function listPluginPrograms(skill: Skill): string[] {
  const repository = skill.getRepository();
  const plugin = repository.findPlugin(skill);
  return plugin ? repository.tree.listEntryNames(posix.join(plugin.path, 'bin')) : [];
}
