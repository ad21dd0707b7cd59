import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseJson } from '../core/json.ts';
import { listDirectory } from '../core/paths.ts';
import { getOwnerState, OWNER_ID, OWNER_ID_PATTERN } from '../core/process-owner.ts';
import { prepareTrialsDirectory } from './artifacts.ts';
import {
  assertNoRepositoryLink,
  createConflictFault,
  createOutputFault,
  getStats,
  getTransientPath,
} from './output-files.ts';
import { RECORD_FILE } from './read.ts';

export const PREVIOUS_RECORD_FILE = 'run.previous.json';

const TRANSIENT_NAME = new RegExp(`^\\.skillgate-(${OWNER_ID_PATTERN})\\.(lease|commit|partial)$`);
/** A process on another host or in another container counts as running until its file is this old. */
const UNKNOWN_OWNER_TIMEOUT_MS = { lease: 24 * 3600_000, commit: 60_000 };
const POLL_INTERVAL_MS = 20;

function isRunRecord(text: string): boolean {
  const { schemaVersion, startedAt, rerunFlags } = Object(parseJson(text));
  return typeof schemaVersion === 'number' && typeof startedAt === 'string' && Array.isArray(rerunFlags);
}

/** A file of the output directory that a run replaces. */
export interface ReportFile {
  fileName: string;
  /** Whether some release of skillgate wrote `text`. A file with any other content is never replaced. */
  isOwnContent(text: string): boolean;
}

/** The files of the report formats, by format name. */
type ReportFiles = Record<string, ReportFile>;

function assertOwnFiles(outputDirectory: string, reportFiles: ReportFiles): void {
  const recordFiles = [RECORD_FILE, PREVIOUS_RECORD_FILE].map((fileName) => ({ fileName, isOwnContent: isRunRecord }));
  for (const { fileName, isOwnContent } of [...recordFiles, ...Object.values(reportFiles)]) {
    const path = join(outputDirectory, fileName);
    const stats = getStats(path);
    if (!stats) continue;
    const text = stats.isFile() ? new TextDecoder().decode(readFileSync(path)) : '';
    if (!isOwnContent(text)) throw createConflictFault(path);
  }
}

/** Whether another running process has a transient file of this `kind` in `out`. Removes those of exited processes. */
function isHeldByOtherProcess(outputDirectory: string, kind: 'lease' | 'commit'): boolean {
  let isHeld = false;
  for (const entry of listDirectory(outputDirectory)) {
    const [, ownerId, entryKind] = TRANSIENT_NAME.exec(entry.name) ?? [];
    if (!ownerId || ownerId === OWNER_ID || !entry.isFile()) continue;
    const path = join(outputDirectory, entry.name);
    const state = getOwnerState(ownerId);
    if (state === 'exited') rmSync(path, { force: true });
    else if (entryKind === kind) {
      const ageMs = Date.now() - (getStats(path)?.mtimeMs ?? 0);
      // A commit is brief, so its timeout also covers a process ID that was reused.
      isHeld ||= (state === 'running' && kind === 'lease') || ageMs < UNKNOWN_OWNER_TIMEOUT_MS[kind];
    }
  }
  return isHeld;
}

function createTransientFile(outputDirectory: string, kind: 'lease' | 'commit'): void {
  const path = getTransientPath(outputDirectory, kind);
  if (!getStats(path)) writeFileSync(path, '', { flag: 'wx' });
}

/**
 * Creates `out`, checks that a run would replace only skillgate's own files there, and takes a lease that keeps
 * concurrent runs from deleting this run's trials. `root` is the checkout. Throws a FaultError if `out` is unusable.
 */
export async function acquireOutputDirectory(
  root: string,
  outputDirectory: string,
  reportFiles: ReportFiles,
): Promise<void> {
  try {
    assertNoRepositoryLink(root, outputDirectory, '--out');
    // A directory that skillgate creates stays out of git.
    if (mkdirSync(outputDirectory, { recursive: true })) writeFileSync(join(outputDirectory, '.gitignore'), '*\n');
    assertOwnFiles(outputDirectory, reportFiles);
    createTransientFile(outputDirectory, 'lease');
    while (isHeldByOtherProcess(outputDirectory, 'commit')) await setTimeout(POLL_INTERVAL_MS);
  } catch (error) {
    throw createOutputFault(outputDirectory, error);
  }
}

/** Like `acquireOutputDirectory`, for a command that also saves trials. */
export async function acquireTrialsDirectory(
  root: string,
  outputDirectory: string,
  reportFiles: ReportFiles,
): Promise<void> {
  await acquireOutputDirectory(root, outputDirectory, reportFiles);
  try {
    prepareTrialsDirectory(outputDirectory);
  } catch (error) {
    releaseOutputDirectory(outputDirectory);
    throw createOutputFault(outputDirectory, error);
  }
}

function releaseOutputDirectory(outputDirectory: string): void {
  for (const kind of ['commit', 'lease'] as const) rmSync(getTransientPath(outputDirectory, kind), { force: true });
}

/**
 * Calls `commit`, then releases the lease. If `isExclusive`, no other run uses `out` or can start to before `commit`
 * ends: each side creates its own file before it looks for the other's.
 */
export async function commitOutputDirectory<T>(
  outputDirectory: string,
  commit: (isExclusive: boolean) => Promise<T>,
): Promise<T> {
  try {
    createTransientFile(outputDirectory, 'commit');
    return await commit(!isHeldByOtherProcess(outputDirectory, 'lease'));
  } catch (error) {
    throw createOutputFault(outputDirectory, error);
  } finally {
    releaseOutputDirectory(outputDirectory);
  }
}

/** Throws a FaultError if a cache entry would be written or deleted through a symbolic link. */
export function assertUsableCacheDirectory(root: string, cacheDirectory: string): void {
  assertNoRepositoryLink(root, cacheDirectory, '--cache-dir');
  const link = listDirectory(cacheDirectory).find(
    (entry) => entry.isSymbolicLink() && /^[\da-f]{32}$/.test(entry.name),
  );
  if (link) throw createConflictFault(join(cacheDirectory, link.name), '--cache-dir');
}
