import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { readFileAtCommit, runGit } from '../../../catalog/git/git.ts';
import { FaultError } from '../../../core/errors.ts';
import { createTemporaryDirectory, removeTree } from '../../../core/temporary-directory.ts';

/** Rejects if git fails, because without its listing any file could be an ignored one. */
export async function listGitPaths(
  directory: string,
  args: string[],
  env?: Record<string, string>,
): Promise<Set<string>> {
  const listing = await runGit(directory, ['-c', 'core.fsmonitor=false', ...args], { env }).catch((error: Error) => {
    throw new FaultError({
      kind: 'setup',
      cause: `The ignored files of ${directory} cannot be listed, so none of its files can enter a trial (${error.message}).`,
      remedy: 'Make "git status" work in that directory.',
    });
  });
  const paths = listing.split('\0').filter(Boolean);
  return new Set(paths.map((path) => resolve(directory, path).normalize()));
}

/** Whether `paths` has `path`, or one of its ancestors below `top`. */
export function hasPathOrAncestor(paths: Set<string>, path: string, top: string): boolean {
  for (let current = path; current.length > top.length; current = dirname(current)) {
    if (paths.has(current.normalize())) return true;
  }
  return false;
}

/**
 * The absolute paths of the untracked files in `repository` that match a .gitignore of the commit `base`, which the
 * working tree has since changed. Otherwise a pull request could obtain an untracked .env by deleting its rule.
 */
export async function listPathsIgnoredOnBase(repository: string, base: string): Promise<Set<string>> {
  const diffFlags = ['--name-only', '--no-renames', '--diff-filter=a', '-z'];
  const ignoreFiles = await listGitPaths(repository, ['diff', ...diffFlags, base, '--', ':(glob)**/.gitignore']);
  if (ignoreFiles.size === 0) return new Set();

  const scratchDirectory = createTemporaryDirectory();
  const patternsPath = join(scratchDirectory, 'patterns');
  const matchedPaths = new Set<string>();
  try {
    for (const ignoreFile of ignoreFiles) {
      const directory = dirname(ignoreFile);
      if (!existsSync(directory)) continue;
      writeFileSync(patternsPath, (await readFileAtCommit(repository, base, relative(repository, ignoreFile))) ?? '');
      // Patterns are relative to the work tree, so that is `directory`. A missing index file reads as an empty index.
      const paths = await listGitPaths(
        directory,
        ['ls-files', '--others', '--ignored', '--directory', '-z', `--exclude-from=${patternsPath}`],
        {
          GIT_DIR: join(repository, '.git'),
          GIT_WORK_TREE: directory,
          GIT_INDEX_FILE: join(scratchDirectory, 'index'),
        },
      );
      for (const path of paths) matchedPaths.add(path);
    }
  } finally {
    await removeTree(scratchDirectory);
  }
  const untrackedPaths = await listGitPaths(repository, ['ls-files', '--others', '--exclude-standard', '-z']);
  return new Set([...untrackedPaths].filter((path) => hasPathOrAncestor(matchedPaths, path, repository)));
}
