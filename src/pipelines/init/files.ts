import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../../core/errors.ts';

/** Unlike `existsSync`, this also returns true for a dangling symbolic link. */
export function isPathInUse(root: string, path: string): boolean {
  try {
    return Boolean(lstatSync(join(root, path)));
  } catch {
    return false;
  }
}

/** Writes a new file, and never overwrites one. `path` is relative to `root`. */
export function createFile(root: string, path: string, text: string): void {
  try {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { flag: 'wx' });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`${path} cannot be written (${code}). Move the conflicting file, or correct the permissions.`);
  }
}
