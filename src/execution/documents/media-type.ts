import { extname } from 'node:path';

export const PDF = 'application/pdf';
export const WORD = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';
export const EXCEL = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';
const POWERPOINT = 'application/vnd.openxmlformats-officedocument.presentationml.presentation';

const DOCUMENT_EXTENSIONS: [mediaType: string, extension: RegExp][] = [
  [PDF, /^\.pdf$/i],
  [WORD, /^\.do[ct][xm]$/i],
  [EXCEL, /^\.xl[st][xm]$/i],
  [POWERPOINT, /^\.p(pt|ot|ps)[xm]$/i],
];

const SIGNATURES: [mediaType: string, signature: RegExp][] = [
  [PDF, /^\s*%PDF-\d/],
  ['image/png', /^\x89PNG\r\n/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8[79]a/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

export const isDocumentType = (mediaType?: string): mediaType is string =>
  DOCUMENT_EXTENSIONS.some(([documentType]) => documentType === mediaType);

export const hasSignature = (bytes: Buffer, signature: string, offset = 0) =>
  bytes.toString('latin1', offset, offset + signature.length) === signature;

export const isZipArchive = (bytes: Buffer) => hasSignature(bytes, 'PK\x03\x04');

/** The type of document that the extension of `path` stands for. */
export const getExpectedDocumentType = (path: string) =>
  DOCUMENT_EXTENSIONS.find(([, extension]) => extension.test(extname(path)))?.[0];

/** The media type of an image or a document, from its first bytes. Only the extension tells Office formats apart. */
export function detectMediaType(bytes: Buffer, path = ''): string | undefined {
  const header = bytes.toString('latin1', 0, 32);
  if (!isZipArchive(bytes)) return SIGNATURES.find(([, signature]) => signature.test(header))?.[0];
  const expectedType = getExpectedDocumentType(path);
  return expectedType === PDF ? undefined : expectedType;
}
