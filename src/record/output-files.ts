import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { FaultError } from '../core/errors.ts';
import { isWithin, resolveRealPath } from '../core/paths.ts';
import { OWNER_ID } from '../core/process-owner.ts';

export const getStats = (path: string) => lstatSync(path, { throwIfNoEntry: false });

export const isDiskFull = (error: unknown) => ['ENOSPC', 'EDQUOT'].includes(`${(error as NodeJS.ErrnoException).code}`);

export function createOutputFault(outputDirectory: string, error: unknown): FaultError {
  if (error instanceof FaultError) return error;
  const { code } = error as NodeJS.ErrnoException;
  const isFull = isDiskFull(error);
  return new FaultError({
    kind: 'disk',
    cause: isFull
      ? `The disk that holds ${outputDirectory} is full.`
      : `${outputDirectory} cannot be written (${code}).`,
    remedy: isFull ? 'Free some space, or point --out at a larger disk.' : 'Point --out at a writable directory.',
  });
}

/** The fault for a `path` that is a symbolic link, or that holds something which skillgate did not write. */
export function createConflictFault(path: string, option = '--out'): FaultError {
  const cause = getStats(path)?.isSymbolicLink()
    ? `${path} is a symbolic link, and skillgate never writes through one.`
    : `${path} was not written by skillgate, so it is not replaced.`;
  return new FaultError({ kind: 'disk', cause, remedy: `Move it, or point ${option} at another directory.` });
}

/** Throws if a component of `path` is a symbolic link inside `root`, where a commit could have chosen its target. */
export function assertNoRepositoryLink(root: string, path: string, option: string): void {
  const realRoot = resolveRealPath(root) ?? root;
  for (let current = resolve(path); current !== dirname(current); current = dirname(current)) {
    const parent = resolveRealPath(dirname(current));
    if (parent && isWithin(parent, realRoot) && getStats(current)?.isSymbolicLink()) {
      throw createConflictFault(current, option);
    }
  }
}

/** The path of a file that exists only while this process uses the output directory `out`. */
export const getTransientPath = (outputDirectory: string, kind: 'lease' | 'commit' | 'partial') =>
  join(outputDirectory, `.skillgate-${OWNER_ID}.${kind}`);

/** Creates the directory `relativePath` and its parents in `out`, without following a symbolic link. */
export function createSubdirectory(outputDirectory: string, relativePath: string): void {
  if (relativePath === '.') return;
  createSubdirectory(outputDirectory, dirname(relativePath));
  const path = join(outputDirectory, relativePath);
  const stats = getStats(path);
  // With `recursive`, a directory that a concurrent run has just created is no error.
  if (!stats) mkdirSync(path, { recursive: true });
  else if (!stats.isDirectory()) throw createConflictFault(path);
}

/** Creates or replaces the regular file `relativePath` in `out` atomically, without following a symbolic link. */
export function writeOutputFile(outputDirectory: string, relativePath: string, content: string | Uint8Array): string {
  const path = join(outputDirectory, relativePath);
  createSubdirectory(outputDirectory, dirname(relativePath));
  if (getStats(path)?.isFile() === false) throw createConflictFault(path);
  const partialPath = getTransientPath(outputDirectory, 'partial');
  try {
    writeFileSync(partialPath, content, { flag: 'wx' });
    renameSync(partialPath, path);
  } catch (error) {
    rmSync(partialPath, { force: true });
    throw error;
  }
  return path;
}
