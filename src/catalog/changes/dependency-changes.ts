import { posix, relative } from 'node:path';
import {
  createGlobMatcher,
  getAncestorDirectories,
  isInside,
  isOutsideRepository,
  isWithin,
  resolveRealPath,
} from '../../core/paths.ts';
import type { DependencySet } from '../dependency-set.ts';
import type { FileTree } from '../git/file-tree.ts';

const MAX_LINK_DEPTH = 8;

/** Tests dependencies against the changed files of one change. */
export class ChangedPaths {
  readonly #tree: FileTree;
  /** The changed files, and the aliases that symbolic links give them. A submodule counts as one file. */
  readonly #files: Set<string>;
  readonly #directories: Set<string>;
  readonly #globResults = new Map<string, boolean>();

  constructor(tree: FileTree, files: string[]) {
    this.#tree = tree;
    this.#files = addLinkAliases(tree, files);
    this.#directories = new Set([...this.#files].flatMap(getAncestorDirectories));
  }

  /** Whether `path` changed, contains a changed file, or is reached through a changed link or submodule. */
  includesPath(path: string): boolean {
    return (
      this.#directories.has(path) || [path, ...getAncestorDirectories(path)].some((prefix) => this.#files.has(prefix))
    );
  }

  listFiles(): string[] {
    return [...this.#files];
  }

  includesFile(predicate: (file: string) => boolean): boolean {
    return this.#files.values().some(predicate);
  }

  /** Whether the change affects the plugin files or the other skills in `dependencies`. */
  includesCompanion({ usesSiblingFile, usesPluginFile, usesSkillDirectory }: DependencySet): boolean {
    const isDeletedSibling = (file: string) =>
      file.endsWith('/SKILL.md') && !this.#tree.has(file) && usesSkillDirectory(posix.dirname(file));
    return this.includesFile((file) => usesSiblingFile(file) || usesPluginFile(file) || isDeletedSibling(file));
  }

  /** Whether a file that is outside the skill and its cases changed: a shared file or a host path. */
  includesEnvironment({ sharedGlobs, hostPaths }: DependencySet): boolean {
    return (
      sharedGlobs.some((glob) => this.#includesGlob(glob)) || hostPaths.some((path) => this.#includesHostPath(path))
    );
  }

  #includesGlob(glob: string): boolean {
    const matchesGlob = createGlobMatcher([glob]);
    // Git names a bumped submodule, and none of the files in it.
    const matchesChange = (file: string) =>
      matchesGlob(file) || isInside(glob, file) || this.#tree.listFilesUnder(file).some(matchesGlob);
    const result = this.#globResults.get(glob) ?? [...this.#files].some(matchesChange);
    this.#globResults.set(glob, result);
    return result;
  }

  #includesHostPath(hostPath: string): boolean {
    const { root } = this.#tree;
    return [hostPath, resolveRealPath(hostPath) ?? hostPath].some((path) =>
      isWithin(root, path) ? this.#files.size > 0 : this.includesPath(relative(root, path)),
    );
  }
}

/** `files`, and the paths that lead to one of them through symbolic links. */
function addLinkAliases(tree: FileTree, files: string[]): Set<string> {
  const links = [...tree.links]
    .map((link) => ({ link, target: tree.readLinkTarget(link) }))
    // A link to its own ancestor is never followed when files are copied.
    .filter(({ link, target }) => !isOutsideRepository(target) && !isInside(link, target));
  const paths = new Set(files);
  // Each pass resolves one more link of a chain. The limit ends cycles.
  for (let depth = 0, added = files; depth < MAX_LINK_DEPTH && added.length > 0; depth++) {
    const filesByPrefix = Map.groupBy(
      added.flatMap((file) => [file, ...getAncestorDirectories(file)].map((prefix) => ({ prefix, file }))),
      ({ prefix }) => prefix,
    );
    const aliases = links.flatMap(({ link, target }) =>
      getAncestorDirectories(target).some((directory) => paths.has(directory))
        ? [link]
        : (filesByPrefix.get(target) ?? []).map(({ file }) => link + file.slice(target.length)),
    );
    added = [...new Set(aliases)].filter((alias) => !paths.has(alias));
    for (const alias of added) paths.add(alias);
  }
  return paths;
}
