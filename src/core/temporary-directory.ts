import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { SYSTEM_ENV } from './paths.ts';
import { getOwnerState, OWNER_ID, OWNER_ID_PATTERN } from './process-owner.ts';

/** Removes whatever an agent left at `path`, without following links. */
export async function removeTree(path: string): Promise<void> {
  // Node.js fails on directories without permissions, and on paths longer than PATH_MAX.
  const script = '[ -L "$1" ] || chmod -R u+rwx "$1"; rm -rf "$1"';
  await rm(path, { recursive: true, force: true }).catch(() =>
    promisify(execFile)('/bin/sh', ['-c', script, 'sh', path], { env: SYSTEM_ENV }),
  );
}

const DIRECTORY_NAME = new RegExp(`^skillgate-(${OWNER_ID_PATTERN})-[A-Za-z\\d]{6}$`);

/** Creates a private directory that the caller removes. If this process is killed first, the next run removes it. */
export function createTemporaryDirectory(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), `skillgate-${OWNER_ID}-`)));
}

async function removeIfAbandoned(name: string): Promise<void> {
  const ownerId = DIRECTORY_NAME.exec(name)?.[1];
  if (!ownerId || getOwnerState(ownerId) !== 'exited') return;
  const path = join(tmpdir(), name);
  const stats = await lstat(path);
  if (stats.isDirectory() && stats.uid === process.getuid?.()) await removeTree(path);
}

let cleanup: Promise<unknown> | undefined;

/** Removes this user's temporary directories whose process has exited. Runs once per process, and never rejects. */
export function removeAbandonedDirectories(): Promise<unknown> {
  cleanup ??= readdir(tmpdir()).then(
    (names) => Promise.allSettled(names.map(removeIfAbandoned)),
    () => undefined,
  );
  return cleanup;
}
