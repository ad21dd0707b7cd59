import { isAscii } from 'node:buffer';
import { decodeText, isBinary } from '../../core/decode-text.ts';
import type { DecompressionBudget } from '../documents/decompression-budget.ts';
import { describeParseError, extractDocumentText } from '../documents/extract-text.ts';
import { detectMediaType, PDF } from '../documents/media-type.ts';
import { unpackFile } from '../documents/unpack.ts';

export interface SecretScanner {
  containsSecret(text: string): boolean;
  containsWrappedSecret(text: string): boolean;
  /** The trial received a secret, so a file that cannot be searched completely may hold one. */
  isStrict: boolean;
}

export const SECRET_REASON = 'It contains a secret.';

export const hasSecretInDocumentText = (text: string, scanner: SecretScanner) =>
  scanner.containsSecret(text) || scanner.containsWrappedSecret(text);

/** Yields each reading of `bytes` in which a secret could appear. */
function* getDecodings(bytes: Buffer): Generator<string> {
  // Without its NUL bytes, UTF-16 text of either byte order and at any offset reads as Latin-1.
  const latin1 = bytes.toString('latin1').replaceAll('\0', '');
  yield latin1;
  if (!isAscii(bytes)) yield bytes.toString();
  if (!isAscii(bytes) && !isBinary(bytes)) yield decodeText(bytes);
  // Office splits a word into several elements where its formatting changes.
  if (/^.{0,3}<\?xml/.test(latin1)) yield bytes.toString().replace(/<[^<>]*>/g, '');
}

/** Searches a file and everything that is compressed in it. Returns why it must not be saved, or undefined. */
export async function scanFileForSecrets(
  bytes: Buffer,
  scanner: SecretScanner,
  budget: DecompressionBudget,
): Promise<string | undefined> {
  try {
    for await (const { bytes: part, pdfStrings } of unpackFile(bytes, budget)) {
      if (getDecodings(part).some(scanner.containsSecret)) return SECRET_REASON;
      if (pdfStrings && getDecodings(pdfStrings).some(scanner.containsSecret)) return SECRET_REASON;
      // An embedded font can give the characters of a PDF any codes. The caller has the text of the outermost file.
      if (part === bytes || detectMediaType(part) !== PDF) continue;
      const { text } = await extractDocumentText(part, PDF, budget);
      if (hasSecretInDocumentText(text ?? '', scanner)) return SECRET_REASON;
    }
    return undefined;
  } catch (error) {
    return scanner.isStrict ? `It cannot be searched for secrets: ${describeParseError(error)}.` : undefined;
  }
}
