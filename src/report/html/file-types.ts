import type { WorkspaceFile } from '../../record/trial.ts';

// The writer of the report and its page both use this module.

export const EMBEDDING_LIMITS = { fileBytes: 10_000_000, totalBytes: 25_000_000 };

/** The files that a report holds, as pairs whose key is a file's SHA-256 hash. */
export interface EmbeddedFiles {
  base64Contents: [sha256: string, base64: string][];
  omissionReasons: [sha256: string, reason: 'file-limit' | 'total-limit' | 'missing'][];
}

const IMAGE_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
  avif: 'image/avif',
  bmp: 'image/bmp',
  ico: 'image/x-icon',
  svg: 'image/svg+xml',
};

const getExtension = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '';

/** The media type of an image that browsers can display, or undefined for any other file. */
export function getImageType({ path, mediaType }: WorkspaceFile): string | undefined {
  const extension = getExtension(path);
  return Object.entries(IMAGE_TYPES).find(([key, type]) => (mediaType ? type === mediaType : key === extension))?.[1];
}

export type PreviewType = 'image' | 'pdf' | 'document' | 'markdown' | 'html' | 'table' | 'source';

export function getPreviewType(file: WorkspaceFile): PreviewType {
  const extension = getExtension(file.path);
  if (getImageType(file)) return 'image';
  if (file.mediaType === 'application/pdf') return 'pdf';
  if (file.mediaType) return 'document';
  if (['md', 'markdown'].includes(extension)) return 'markdown';
  if (['html', 'htm'].includes(extension)) return 'html';
  return ['csv', 'tsv'].includes(extension) ? 'table' : 'source';
}

/** Whether `text` encodes to the file's bytes, in which case the report needs no second copy of the file. */
export function hasExactText({ text, cut, bytes, mediaType }: WorkspaceFile): boolean {
  if (text === null || cut || (mediaType && mediaType !== IMAGE_TYPES.svg)) return false;
  return !text.includes('\ufffd') && new TextEncoder().encode(text).length === bytes;
}
