import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { runGit } from '../../../catalog/git/git.ts';
import { FaultError } from '../../../core/errors.ts';
import { isWithin, resolveRealPath } from '../../../core/paths.ts';
import { hasPathOrAncestor, listGitPaths, listPathsIgnoredOnBase } from './ignored-paths.ts';

/** Why a path must not enter a trial. */
export type Exclusion = { kind: 'env-file' } | { kind: 'ignored'; repository: string } | { kind: 'ignored-on-base' };

const LIST_IGNORED = ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z'];

function getCached<T>(cache: Map<string, T>, key: string, compute: () => T): T {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key) as T;
}

function isRepositoryRoot(directory: string): boolean {
  const gitPath = join(directory, '.git');
  return existsSync(gitPath) && (statSync(gitPath).isFile() || existsSync(join(gitPath, 'HEAD')));
}

/** Device and inode, which all hard links to a file share. */
function getFileId(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Decides which files may be copied into a trial. One instance serves a run, and lists each repository once. */
export class InputFilter {
  readonly #root: string;
  readonly #base: string | undefined;
  #pathsIgnoredOnBase?: Promise<Set<string>>;
  readonly #grantedPaths: string[];
  readonly #envFileIds: Set<string>;
  /** Relative to the checkout, so that they also match a tracked env file in a snapshot of another commit. */
  readonly #envFilePaths: Set<string>;
  readonly #repositories = new Map<string, string | undefined>();
  readonly #listings = new Map<string, Promise<Set<string>>>();

  /** Relative paths in `envFiles` and `readable` are resolved against `root`, the checkout. `base` is a commit. */
  constructor({
    root,
    readable,
    envFiles = [],
    base,
  }: { root: string; readable: string[]; envFiles?: string[]; base?: string }) {
    const realRoot = resolveRealPath(root) ?? root;
    this.#root = realRoot;
    this.#base = base;
    const resolveAll = (paths: string[]) => paths.flatMap((path) => resolveRealPath(resolve(root, path)) ?? []);
    this.#grantedPaths = resolveAll(readable);
    // Granting a directory does not grant an env file in it.
    const withheld = resolveAll(envFiles).filter((path) => !this.#grantedPaths.includes(path));
    this.#envFileIds = new Set(withheld.flatMap((path) => getFileId(path) ?? []));
    this.#envFilePaths = new Set(withheld.map((path) => relative(realRoot, path)));
  }

  /** Checks `path` and, if it is a symbolic link, its target. `root` is the real path of the tree that holds it. */
  async findExclusion(root: string, path: string): Promise<Exclusion | undefined> {
    const target = resolveRealPath(path);
    if (!target) return undefined;
    if (this.#envFilePaths.has(relative(root, target))) return { kind: 'env-file' };
    if (this.#envFileIds.size > 0 && this.#envFileIds.has(getFileId(target) ?? '')) return { kind: 'env-file' };
    // An ancestor of a granted path is traversed, and each of its entries is checked in turn.
    if (this.#grantedPaths.some((granted) => isWithin(target, granted) || isWithin(granted, target))) return undefined;
    const entry = join(resolveRealPath(dirname(path)) ?? dirname(path), basename(path));
    for (const candidate of new Set([entry, target])) {
      const repository = isWithin(candidate, root) && (await this.#findIgnoringRepository(root, candidate));
      if (repository) return { kind: 'ignored', repository };
      if (await this.#isIgnoredOnBase(candidate)) return { kind: 'ignored-on-base' };
    }
    return undefined;
  }

  async #isIgnoredOnBase(path: string): Promise<boolean> {
    if (this.#base === undefined) return false;
    this.#pathsIgnoredOnBase ??= listPathsIgnoredOnBase(this.#root, this.#base);
    return hasPathOrAncestor(await this.#pathsIgnoredOnBase, path, this.#root);
  }

  /** Asks each repository from the one that holds `root` to the innermost submodule or nested repository. */
  async #findIgnoringRepository(root: string, path: string): Promise<string | undefined> {
    if (path === root) return undefined;
    const repository = this.#findRepository(dirname(path));
    if (!repository) return undefined;
    const isNested = !isWithin(root, repository);
    const outerRepository = isNested && (await this.#findIgnoringRepository(root, repository));
    if (outerRepository) return outerRepository;

    let ignored = await getCached(this.#listings, repository, () => listGitPaths(repository, LIST_IGNORED));
    if (!isNested && hasPathOrAncestor(ignored, root, repository)) {
      ignored = await getCached(this.#listings, root, () => listIgnoredPathsOfCopy(repository, root));
    }
    return hasPathOrAncestor(ignored, path, isNested ? repository : root) ? repository : undefined;
  }

  #findRepository(directory: string): string | undefined {
    return getCached(this.#repositories, directory, () => {
      if (isRepositoryRoot(directory)) return directory;
      return directory === dirname(directory) ? undefined : this.#findRepository(dirname(directory));
    });
  }
}

/** `compare` accepts a `directory` that `repository` ignores whole. The repository's patterns then apply inside it. */
function listIgnoredPathsOfCopy(repository: string, directory: string): Promise<Set<string>> {
  const ignoreFile = join(repository, '.gitignore');
  const patterns = existsSync(ignoreFile) ? [`--exclude-from=${ignoreFile}`] : [];
  return listGitPaths(directory, [...LIST_IGNORED, ...patterns], {
    GIT_DIR: join(repository, '.git'),
    GIT_WORK_TREE: directory,
    // A missing index file reads as an empty index.
    GIT_INDEX_FILE: join(directory, '.git', 'index'),
  });
}

/** The fault for an input that a case names explicitly, and that `exclusion` keeps out of the trial. */
export async function createExclusionFault(root: string, path: string, exclusion: Exclusion): Promise<FaultError> {
  const name = relative(root, path);
  if (exclusion.kind === 'env-file') {
    return new FaultError({
      kind: 'evals',
      cause: `The input ${name} is an --env-file, which is never copied into a trial.`,
      remedy: `Remove it from the case and name its variables in "secrets", or grant the file with --readable ${name}.`,
    });
  }
  if (exclusion.kind === 'ignored-on-base') {
    return new FaultError({
      kind: 'evals',
      cause: `The input ${name} is untracked and a .gitignore of the base ignores it, so it is not copied into a trial.`,
      remedy: `Commit it, or grant it with --readable ${name}.`,
    });
  }
  const findRule = (candidate: string) =>
    runGit(exclusion.repository, ['check-ignore', '--verbose', '--', candidate]).then(
      (output) => output.split('\t')[0],
      () => undefined,
    );
  const rule = (await findRule(path)) ?? (await findRule(resolveRealPath(path) ?? path));
  return new FaultError({
    kind: 'evals',
    cause: `The input ${name} is ignored by git${rule ? ` (${rule})` : ''}, so it is not copied into a trial.`,
    remedy: `Commit it, or grant it with --readable ${name}.`,
  });
}
