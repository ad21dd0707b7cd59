// This module uses no Node.js API, because the page of the HTML report imports it.

/** As in git, a NUL byte among this many leading bytes makes a file binary. */
export const SNIFFED_BYTES = 8000;

/** The encoding that a UTF-16 byte order mark declares. */
function getUtf16Encoding([first, second]: Uint8Array): string | undefined {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : undefined;
}

export function isBinary(bytes: Uint8Array): boolean {
  const header = bytes.subarray(0, SNIFFED_BYTES);
  const encoding = getUtf16Encoding(header);
  return encoding ? new TextDecoder(encoding).decode(header).includes('\0') : header.includes(0);
}

/** Returns UTF-16 for a byte order mark, and otherwise UTF-8 unless most of the non-ASCII text is invalid in it. */
export function detectEncoding(bytes: Uint8Array): string {
  const utf16Encoding = getUtf16Encoding(bytes);
  if (utf16Encoding) return utf16Encoding;
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  // Valid UTF-8 may itself encode replacement characters.
  if (!text.includes('\ufffd') || new TextEncoder().encode(text).length === bytes.length) return 'utf-8';
  const nonAsciiText = text.replace(/\p{ASCII}+/gu, '');
  const validLength = nonAsciiText.replaceAll('\ufffd', '').length;
  return validLength * 2 >= nonAsciiText.length ? 'utf-8' : 'windows-1252';
}

export const decodeText = (bytes: Uint8Array) => new TextDecoder(detectEncoding(bytes)).decode(bytes);
