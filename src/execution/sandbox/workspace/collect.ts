import { lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin } from '../../../core/paths.ts';
import {
  MAX_LISTED_FILES,
  MAX_TEXT_BYTES,
  MAX_TOTAL_TEXT_BYTES,
  TRUNCATION_MARKER,
} from '../../../record/evidence-limits.ts';
import type { WorkspaceFile } from '../../../record/trial.ts';
import { createEventLoopYielder } from '../disk.ts';
import type { Sandbox } from '../sandbox.ts';
import { readEntry } from './read-file.ts';
import { Snapshot } from './snapshot.ts';
import { findEntry, readWithAccess, type WorkspaceEntry, walkDirectory } from './walk.ts';

interface CollectOptions {
  /** These are collected even in excluded directories such as .git, and beyond the limits on text. */
  namedPaths?: string[];
  /** Selects the files to list. By default all are. */
  isIncluded?(path: string): boolean;
  /** Selects the unchanged files of a checkout to list. By default none is listed. */
  isRelevant?(entry: WorkspaceEntry): boolean;
}

/** Compares the workspace with `before`. Written files and inputs have separate limits on their text. */
export async function collectFiles(sandbox: Sandbox, before: Snapshot, options: CollectOptions = {}) {
  const { namedPaths = [], isIncluded = () => true, isRelevant = () => false } = options;
  const { workspace } = sandbox.host;
  const files: WorkspaceFile[] = [];
  const remainingBytes = { written: MAX_TOTAL_TEXT_BYTES, inputs: MAX_TOTAL_TEXT_BYTES };
  const addFile = (entry: WorkspaceEntry, isNamed: boolean, isUnchanged = false) => {
    const { path } = entry;
    const needsText = isNamed || before.hasFile(path) || remainingBytes.written > 0;
    const { fingerprint, ...content } = readEntry(workspace, entry, needsText);
    const written = !isUnchanged && before.getFile(path)?.fingerprint !== fingerprint;
    const group = written ? 'written' : 'inputs';
    const isOverLimit = !isNamed && content.text && remainingBytes[group] <= 0;
    if (content.text) remainingBytes[group] -= Math.min(content.bytes, MAX_TEXT_BYTES);
    files.push({ path, ...content, written, ...(isOverLimit && { text: null, cut: true }) });
  };

  const pendingPaths = new Set(namedPaths.map((path) => join(path, '.')));
  const unlistedDirectories: string[] = [];
  const existingPaths = new Set<string>();
  const checkoutEntries: WorkspaceEntry[] = [];
  let isTruncated = false;
  for await (const entry of walkDirectory(workspace, (directory) => unlistedDirectories.push(directory))) {
    existingPaths.add(entry.path);
    if (!isIncluded(entry.path)) continue;
    if (before.isUnchangedInCheckout(entry)) checkoutEntries.push(entry);
    else if (files.length < MAX_LISTED_FILES) addFile(entry, pendingPaths.delete(entry.path));
    else isTruncated = true;
    if (isTruncated) break;
  }
  // These come last, so that they never displace a written file.
  const yieldToEventLoop = createEventLoopYielder();
  for (const entry of checkoutEntries) {
    await yieldToEventLoop();
    if (!isRelevant(entry)) continue;
    if (files.length < MAX_LISTED_FILES) addFile(entry, pendingPaths.delete(entry.path), true);
    else isTruncated = true;
  }
  if (isTruncated) files.push(TRUNCATION_MARKER);
  for (const path of pendingPaths) {
    const entry = !files.some((file) => isWithin(file.path, path)) && findEntry(workspace, path);
    if (entry) addFile(entry, true, entry.kind === 'file' && before.isUnchangedInCheckout(entry));
  }
  // A file can also be missing from the walk because of a limit.
  const deletedFiles = before.listPaths().filter((path) => !existingPaths.has(path) && !findEntry(workspace, path));
  return { files, unlistedDirectories, deletedFiles };
}

/** Reads the files of the workspace that `isIncluded` selects. */
export async function readFiles(sandbox: Sandbox, isIncluded?: (path: string) => boolean): Promise<WorkspaceFile[]> {
  return (await collectFiles(sandbox, new Snapshot(), { isIncluded })).files;
}

/** The predicates that `searchDirectories` applies to a path. */
interface PathFilter {
  matches(path: string): boolean;
  matchesAncestor(path: string): boolean;
  canMatchUnder(directory: string): boolean;
  canMatchThrough(link: string): boolean;
}

/**
 * The entries in the workspace's `directories` that `filter` matches, and the links and unreadable directories that
 * can hide a match. Unless `needsContent` is set, a directory is an entry too, and the search ends at the first match.
 */
export async function searchDirectories(
  sandbox: Sandbox,
  directories: string[],
  filter: PathFilter,
  needsContent: boolean,
) {
  const files: WorkspaceFile[] = [];
  const queue = [...directories];
  const yieldToEventLoop = createEventLoopYielder();
  let remainingBytes = MAX_TOTAL_TEXT_BYTES;
  for (const path of queue) {
    await yieldToEventLoop();
    const isMatch = needsContent ? filter.matches(path) : filter.matchesAncestor(path);
    if (!isMatch && !filter.canMatchUnder(path)) continue;
    if (isMatch && !needsContent) return [{ path, bytes: 0, text: null, cut: false, written: true }];
    if (files.length === MAX_LISTED_FILES) return [...files, TRUNCATION_MARKER];
    const absolutePath = join(sandbox.host.workspace, path);
    const stats = readWithAccess(dirname(absolutePath), () => lstatSync(absolutePath));
    const names = stats?.isDirectory() ? readWithAccess(absolutePath, () => readdirSync(`${absolutePath}/.`)) : [];
    for (const name of names ?? []) queue.push(join(path, name));
    if (!stats || !names) files.push({ path, bytes: 0, text: null, cut: true, written: true });
    else if (!stats.isDirectory() && (isMatch || (stats.isSymbolicLink() && filter.canMatchThrough(path)))) {
      const { bytes, text, cut } = readEntry(
        sandbox.host.workspace,
        { path, kind: stats.isFile() ? 'file' : 'other' },
        remainingBytes > 0,
      );
      remainingBytes -= text?.length ?? 0;
      files.push({ path, bytes, text, cut, written: true });
    }
  }
  return files;
}
