import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, readSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeText, detectEncoding, isBinary, SNIFFED_BYTES } from '../../../core/decode-text.ts';
import { joinHeadAndTail, OMISSION_MARKER } from '../../../core/text.ts';
import { MAX_TEXT_BYTES } from '../../../record/evidence-limits.ts';
import { hashBytes } from '../../../record/saved-files.ts';
import type { WorkspaceFile } from '../../../record/trial.ts';
import { detectMediaType } from '../../documents/media-type.ts';
import { findEntry, readWithAccess, type WorkspaceEntry } from './walk.ts';

/** `fingerprint` changes when the file does. */
export type FileContent = Pick<WorkspaceFile, 'bytes' | 'text' | 'cut' | 'mediaType'> & { fingerprint: string };

/** Calls `read` with a descriptor of `path`. It follows no link and does not block on a FIFO. Undefined on failure. */
function withOpenFile<T>(path: string, read: (descriptor: number) => T): T | undefined {
  return readWithAccess(path, () => {
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      return read(descriptor);
    } finally {
      closeSync(descriptor);
    }
  });
}

function readRange(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
}

function readHeadAndTail(descriptor: number, size: number): string {
  const length = MAX_TEXT_BYTES / 2;
  const [head, tail] = [readRange(descriptor, 0, length), readRange(descriptor, size - length, length)];
  // The cut can split a character, which must not count as evidence against UTF-8.
  const encoding = detectEncoding(head.subarray(0, head.findLastIndex((byte) => byte < 0x80) + 1 || length));
  if (encoding === 'utf-8') return joinHeadAndTail(head, tail);
  return [head, tail].map((bytes) => new TextDecoder(encoding).decode(bytes)).join(OMISSION_MARKER);
}

function readContent(descriptor: number, path: string, needsText: boolean): FileContent {
  const { size, mtimeMs } = fstatSync(descriptor);
  // The modification time stands in for the hash of a file that is not read completely.
  const metadata = { bytes: size, fingerprint: `${size} ${mtimeMs}` };
  const header = readRange(descriptor, 0, Math.min(size, SNIFFED_BYTES));
  const mediaType = detectMediaType(header, path);
  if (mediaType) return { ...metadata, text: null, cut: false, mediaType };
  if (isBinary(header)) return { ...metadata, text: null, cut: false };
  if (!needsText) return { ...metadata, text: null, cut: true };
  if (size > MAX_TEXT_BYTES) return { ...metadata, text: readHeadAndTail(descriptor, size), cut: true };
  const bytes = size > SNIFFED_BYTES ? readRange(descriptor, 0, size) : header;
  return { bytes: size, text: decodeText(bytes), cut: false, fingerprint: hashBytes(bytes) };
}

/** Describes an entry of the directory `root`. The text of a document is not extracted here. */
export function readEntry(root: string, entry: WorkspaceEntry, needsText = true): FileContent {
  const path = join(root, entry.path);
  const content = entry.kind === 'file' && withOpenFile(path, (descriptor) => readContent(descriptor, path, needsText));
  if (content) return content;
  const stats = readWithAccess(dirname(path), () => lstatSync(path));
  const fingerprint = stats?.isSymbolicLink() ? readlinkSync(path) : '';
  return { bytes: stats?.isFile() ? stats.size : 0, text: null, cut: entry.kind !== 'other', fingerprint };
}

/** Returns the bytes of a listed file. Undefined unless it is a regular file with no link among its components. */
export function readWorkspaceFile(root: string, { path, bytes }: Pick<WorkspaceFile, 'path' | 'bytes'>) {
  if (findEntry(root, path)?.kind !== 'file') return undefined;
  return withOpenFile(join(root, path), (descriptor) => readRange(descriptor, 0, bytes));
}
