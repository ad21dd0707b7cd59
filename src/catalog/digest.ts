import { createHash, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { hashJson } from '../core/hash.ts';
import { isReadable, isWithin, listDirectory, resolveRealPath } from '../core/paths.ts';
import type { InputFile } from './evals/case.ts';

interface DigestOptions {
  /** Whether the file or directory at a real path counts. */
  isIncluded(realPath: string): boolean;
  /** If the files exceed this size in total, none is read: size and timestamps stand in for the content. */
  maxBytes: number;
  /** With more entries, the result is unique, so that it never equals an earlier one. */
  maxEntries: number;
}

const readBuffer = Buffer.allocUnsafeSlow(2 ** 18);
const fileHashes = new Map<string, string>();

/** The SHA-256 of a file, which is read in chunks and once per process. */
function hashFile(path: string): string {
  const cached = fileHashes.get(path);
  if (cached) return cached;
  const hash = createHash('sha256');
  const descriptor = openSync(path, 'r');
  try {
    for (let length = readSync(descriptor, readBuffer); length > 0; length = readSync(descriptor, readBuffer)) {
      hash.update(readBuffer.subarray(0, length));
    }
  } finally {
    closeSync(descriptor);
  }
  const digest = hash.digest('hex');
  fileHashes.set(path, digest);
  return digest;
}

/** For each of `paths`, a JSON value that changes with its content. It is null for a missing or excluded path. */
function describeContents(paths: string[], { isIncluded, maxBytes, maxEntries }: DigestOptions): unknown[] {
  const files: { path: string; stats: Stats; description: unknown[] }[] = [];
  let entryCount = 0;

  function describePath(path: string, ancestors: string[]): unknown {
    const realPath = ++entryCount <= maxEntries && resolveRealPath(path);
    if (
      !realPath ||
      !isIncluded(realPath) ||
      ancestors.some((ancestor) => isWithin(ancestor, realPath)) ||
      !isReadable(realPath)
    )
      return null;
    const stats = statSync(realPath);
    if (stats.isDirectory()) {
      const names = listDirectory(realPath).flatMap(({ name }) => (name === '.git' ? [] : name));
      return names.sort().map((name) => [name, describePath(join(realPath, name), [...ancestors, realPath])]);
    }
    if (!stats.isFile()) return null;
    const description: unknown[] = [];
    files.push({ path: realPath, stats, description });
    return description;
  }

  const descriptions = paths.map((path) => describePath(path, []));
  if (entryCount > maxEntries) return paths.map(() => randomUUID());
  // Content is read only after the total size is known.
  const isOversized = files.reduce((total, { stats }) => total + stats.size, 0) > maxBytes;
  for (const { path, stats, description } of files) {
    const content = isOversized ? [stats.size, stats.mtimeMs, stats.ctimeMs] : hashFile(path);
    description.push(content, (stats.mode & 0o100) > 0);
  }
  return descriptions;
}

/** Directories that tools write as a side effect of running a script. */
const GENERATED_NAMES = new Set(['__pycache__', '.pytest_cache', '.skillgate']);

/** Describes a path that trials read in place. `excludedPaths` are real paths that no trial sees. */
export function describeHostPath(path: string, excludedPaths: string[]): unknown {
  const isIncluded = (realPath: string) =>
    !GENERATED_NAMES.has(basename(realPath)) && !excludedPaths.some((excluded) => isWithin(realPath, excluded));
  return describeContents([path], { isIncluded, maxBytes: 64 * 2 ** 20, maxEntries: 100_000 });
}

/** A trial refuses inputs above this size, so their content is not worth reading. */
const MAX_INPUT_BYTES = 500 * 2 ** 20;

const digests = new Map<string, string>();

/** Changes when any of the files, or its place in the workspace, does. What a trial refuses is left for it to report. */
export function hashFiles(root: string, files: InputFile[]): string {
  const cacheKey = hashJson([root, files]);
  const digest = digests.get(cacheKey) ?? computeDigest(resolveRealPath(root) ?? root, files);
  digests.set(cacheKey, digest);
  return digest;
}

function computeDigest(root: string, files: InputFile[]): string {
  const contents = describeContents(
    files.map((file) => ('from' in file ? join(root, file.from) : '')),
    { isIncluded: (path) => isWithin(path, root), maxBytes: MAX_INPUT_BYTES, maxEntries: Infinity },
  );
  return hashJson(files.map((file, index) => [file.to, 'content' in file ? file.content : contents[index]]));
}
