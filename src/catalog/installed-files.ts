import { posix } from 'node:path';
import { isInside } from '../core/paths.ts';
import type { FileTree } from './git/file-tree.ts';
import type { InstalledFile, SkillRepository } from './skill.ts';
import { findLinkedPaths } from './skills/links.ts';

/** The configuration of a repository that is itself a skill. */
const REPOSITORY_CONFIGURATION = /^(\.(github|claude|agents|gemini|codex)\/|skillgate\.ya?ml$)/;

/** Agents keep a skill two directories below the home directory, which a linked file must not leave. */
const OUTSIDE_HOME_PREFIX = '../../../';

/** The files at or under `path`, with symbolic links resolved, each with its destination under `to`. */
export function listInstallableFiles(
  tree: FileTree,
  path: string,
  to: string,
  isOmitted: (path: string) => boolean,
  visitedLinks: string[] = [],
): InstalledFile[] {
  if (isOmitted(path)) return [];
  if (tree.links.has(path)) {
    const target = tree.resolvePath(path);
    if (!target || visitedLinks.includes(path) || isInside(path, target)) return [];
    return listInstallableFiles(tree, target, to, isOmitted, [...visitedLinks, path]);
  }
  if (!tree.isDirectory(path)) return [{ from: path, to }];
  return tree
    .listFilesUnder(path)
    .flatMap((file) =>
      listInstallableFiles(tree, file, posix.join(to, posix.relative(path, file)), isOmitted, visitedLinks),
    );
}

/** The files of the skill in `directory` and the files that it links to, without those that grade a skill. */
export function getInstalledFiles({ tree, isGradingPath }: SkillRepository, directory: string): InstalledFile[] {
  const sources = new Map<string, string>();
  const isOmitted = (path: string) => isGradingPath(path, directory);

  function addFiles(path: string, destination: string): void {
    for (const { from, to } of listInstallableFiles(tree, path, destination, isOmitted))
      if (!(directory === '.' && REPOSITORY_CONFIGURATION.test(to))) sources.set(to, from);
  }

  for (const file of tree.listFilesUnder(directory)) addFiles(file, posix.relative(directory, file));
  const ownFiles = new Set(sources.values());
  for (const path of findLinkedPaths(tree, directory, isOmitted)) {
    const to = posix.relative(directory, path);
    const isAdded = (tree.isDirectory(path) ? tree.listFilesUnder(path) : [path]).every((file) => ownFiles.has(file));
    // The listing does not follow links, so it has a path through a linked directory only under its real name.
    const source = tree.has(path) ? path : tree.resolvePath(path);
    if (!to.startsWith(OUTSIDE_HOME_PREFIX) && !isAdded && source && tree.has(source)) addFiles(source, to);
  }
  // Another skill's SKILL.md would install that skill too.
  const isOtherSkill = (to: string) => to.startsWith('../') && to.endsWith('/SKILL.md');
  return [...sources].filter(([to]) => !isOtherSkill(to)).map(([to, from]) => ({ from, to }));
}
