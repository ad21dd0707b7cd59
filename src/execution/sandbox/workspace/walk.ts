import { chmodSync, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin, resolveRealPath } from '../../../core/paths.ts';
import { EXCLUDED_NAMES } from '../../../record/evidence-limits.ts';
import { createEventLoopYielder } from '../disk.ts';

/** Files that mark a directory of any name as a virtual environment or a cache. */
const MARKER_FILES = new Set(['pyvenv.cfg', 'CACHEDIR.TAG']);

const MAX_DEPTH = 64;

/** `other`: a link, a FIFO, a socket or a device. `unread`: a directory that is too deep, or cannot be opened. */
export type WorkspaceEntry = { path: string; kind: 'file' | 'other' | 'unread' };

/** Calls `read`, and retries with owner permissions on `path` if the agent removed them. Undefined on failure. */
export function readWithAccess<T>(path: string, read: () => T): T | undefined {
  for (const isRetry of [false, true]) {
    try {
      if (isRetry) chmodSync(path, 0o700);
      return read();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EACCES') break;
    }
  }
  return undefined;
}

/**
 * Yields the entries under `root` other than directories, shallowest first. It never follows a link. `onUnlisted` is
 * called for each directory that yields no entry because it is excluded or empty.
 */
export async function* walkDirectory(
  root: string,
  onUnlisted?: (directory: string) => void,
): AsyncGenerator<WorkspaceEntry> {
  const directories = [''];
  const yieldToEventLoop = createEventLoopYielder();
  for (const directory of directories) {
    const path = join(root, directory);
    const isTooDeep = directory.split('/').length > MAX_DEPTH;
    const entries = isTooDeep
      ? undefined
      : readWithAccess(path, () => readdirSync(`${path}/.`, { withFileTypes: true }));
    if (!entries) yield { path: directory || '.', kind: 'unread' };
    if (!entries) continue;
    if (directory && (entries.length === 0 || entries.some(({ name }) => MARKER_FILES.has(name)))) {
      onUnlisted?.(directory);
      continue;
    }
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      await yieldToEventLoop();
      const child = directory ? `${directory}/${entry.name}` : entry.name;
      if (EXCLUDED_NAMES.has(entry.name)) onUnlisted?.(child);
      else if (entry.isDirectory()) directories.push(child);
      else yield { path: child, kind: entry.isFile() ? 'file' : 'other' };
    }
  }
}

/** The entry at `path` in the real directory `root`, unless a parent is a link. A directory counts as `other`. */
export function findEntry(root: string, path: string): WorkspaceEntry | undefined {
  const parent = dirname(join(root, path));
  if (!isWithin(parent, root) || resolveRealPath(parent) !== parent) return undefined;
  const stats = readWithAccess(parent, () => lstatSync(join(root, path)));
  return stats && { path, kind: stats.isFile() ? 'file' : 'other' };
}
