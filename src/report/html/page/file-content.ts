import { createContext } from 'preact';
import { decodeText, isBinary } from '../../../core/decode-text.ts';
import type { WorkspaceFile } from '../../../record/trial.ts';
import { EMBEDDING_LIMITS, type EmbeddedFiles, getImageType, hasExactText } from '../file-types.ts';
import { readEmbeddedJson } from './embedded-data.ts';

/** The files of the trial that is being rendered, against which previews resolve relative references. */
export const TrialFilesContext = createContext<WorkspaceFile[]>([]);

const omissionReasonsByHash = new Map(readEmbeddedJson<EmbeddedFiles['omissionReasons']>('omitted-files'));

export function formatByteCount(byteCount: number): string {
  if (byteCount < 1000) return `${byteCount} B`;
  const [divisor, unit] = byteCount < 999_950 ? [1e3, 'kB'] : [1e6, 'MB'];
  return `${Number((byteCount / divisor).toFixed(1))} ${unit}`;
}

const findFileElement = ({ sha256 = '' }: WorkspaceFile) => document.getElementById(`file-${sha256}`);

const getBase64 = (file: WorkspaceFile) => findFileElement(file)?.textContent;

export const hasFileBytes = (file: WorkspaceFile) =>
  findFileElement(file) !== null || (hasExactText(file) && !omissionReasonsByHash.has(file.sha256 ?? ''));

/** Returns a new copy of the file's bytes, or undefined if the report does not have them. */
export function getFileBytes(file: WorkspaceFile): Uint8Array<ArrayBuffer> | undefined {
  const base64 = getBase64(file);
  if (base64 === undefined) return hasFileBytes(file) ? new TextEncoder().encode(file.text ?? '') : undefined;
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** The most complete text that the report has for `file`. For a document, that is its extracted text. */
export function getFileText(file: WorkspaceFile): string | null {
  const bytes = file.mediaType || !findFileElement(file) ? undefined : getFileBytes(file);
  return bytes && !isBinary(bytes) ? decodeText(bytes) : (file.text?.replace(/^\ufeff/, '') ?? null);
}

/** A `data:` URL for an image. In an `img` element, an SVG runs no script and loads no resource. */
export function getImageUrl(file: WorkspaceFile): string | undefined {
  const imageType = getImageType(file);
  const base64 = getBase64(file);
  if (!imageType || !hasFileBytes(file)) return undefined;
  if (base64 !== undefined) return `data:${imageType};base64,${base64}`;
  return `data:${imageType},${encodeURIComponent(file.text?.toWellFormed() ?? '')}`;
}

/** Finds the file that the relative URL `reference` denotes in the file at `referrerPath`. */
export function resolveFileReference(files: WorkspaceFile[], referrerPath: string, reference: string) {
  try {
    const baseUrl = `workspace://root/${referrerPath.split('/').map(encodeURIComponent).join('/')}`;
    const { protocol, host, pathname } = new URL(reference, baseUrl);
    const path = decodeURIComponent(pathname).slice(1);
    return protocol === 'workspace:' && host === 'root' ? files.find((file) => file.path === path) : undefined;
  } catch {
    // `reference` is not a valid URL.
    return undefined;
  }
}

/** Explains why the report does not have the bytes of `file`. Returns undefined if it has them. */
export function explainMissingBytes(file: WorkspaceFile): string | undefined {
  if (hasFileBytes(file)) return undefined;
  if (file.sha256 === undefined) return `The file was not saved. ${file.unsavedReason ?? ''}`.trim();
  const location = "It is in the trial's directory, under `files/`.";
  return {
    'file-limit': `The file is not embedded, because it exceeds ${formatByteCount(EMBEDDING_LIMITS.fileBytes)}. ${location}`,
    'total-limit': `The file is not embedded, because the report's files would exceed ${formatByteCount(EMBEDDING_LIMITS.totalBytes)}. ${location}`,
    missing: 'The file is not embedded, because it was not available when the report was written.',
  }[omissionReasonsByHash.get(file.sha256) ?? 'missing'];
}

export function downloadFile(file: WorkspaceFile): void {
  // With this media type, the browser never renders the content in the report's origin.
  const url = URL.createObjectURL(new Blob([getFileBytes(file) ?? ''], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href: url, download: file.path.split('/').at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
