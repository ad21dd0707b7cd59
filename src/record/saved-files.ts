import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWithin, resolveRealPath } from '../core/paths.ts';
import { MAX_SAVED_FILE_BYTES } from './evidence-limits.ts';
import { getStats } from './output-files.ts';
import type { WorkspaceFile } from './trial.ts';

/** Returns the bytes of one of a trial's files, or undefined if they are not available. */
export type FileReader = (file: WorkspaceFile) => Buffer | undefined;

export const hashBytes = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');

/** Whether `relativePath` is a regular file in `realDirectory` with no symbolic link among its components. */
export function isRegularFile(realDirectory: string, relativePath: string): boolean {
  const path = join(realDirectory, relativePath);
  return isWithin(path, realDirectory) && resolveRealPath(path) === path && getStats(path)?.isFile() === true;
}

/** Returns the bytes at `relativePath` in `directory` if their hash is `sha256`. Follows no link inside `directory`. */
export function readVerifiedFile(directory: string, relativePath: string, sha256?: string): Buffer | undefined {
  const realDirectory = sha256 && resolveRealPath(directory);
  if (!realDirectory || !isRegularFile(realDirectory, relativePath)) return undefined;
  const path = join(realDirectory, relativePath);
  if ((getStats(path)?.size ?? 0) > MAX_SAVED_FILE_BYTES) return undefined;
  const bytes = readFileSync(path);
  return hashBytes(bytes) === sha256 ? bytes : undefined;
}

/** The path of a saved file, relative to the output directory. `trialDirectory` is the trial's `dir`. */
export const getSavedFilePath = (trialDirectory: string, { path }: WorkspaceFile) =>
  posix.join(trialDirectory, 'files', path);

/** Returns the bytes of a trial's file as they were collected. Undefined if it was not saved, or has changed since. */
export function readSavedFile(outputDirectory: string, trialDirectory: string | undefined, file: WorkspaceFile) {
  if (!trialDirectory) return undefined;
  return readVerifiedFile(outputDirectory, getSavedFilePath(trialDirectory, file), file.sha256);
}
