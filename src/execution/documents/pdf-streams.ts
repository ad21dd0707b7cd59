import { constants, inflateSync } from 'node:zlib';
import type { DecompressionBudget } from './decompression-budget.ts';

const decodeHex = (text: string) => Buffer.from(text.replace(/\s/g, ''), 'hex');

function decodeAscii85(bytes: Buffer): Buffer {
  const [body = ''] = bytes
    .toString('latin1')
    .replace(/^\s*<~/, '')
    .split('~', 1);
  const digits = body.replace(/\s/g, '').replaceAll('z', '!!!!!');
  const output = Buffer.alloc(Math.ceil(digits.length / 5) * 4);
  for (let start = 0; start < digits.length; start += 5) {
    let value = 0;
    // A short last group is padded with the highest digit.
    for (let index = start; index < start + 5; index++) value = value * 85 + (digits.charCodeAt(index) || 117) - 33;
    output.writeUInt32BE(value >>> 0, (start / 5) * 4);
  }
  return output.subarray(0, Math.floor((digits.length * 4) / 5));
}

function applyFilter(filter: string, bytes: Buffer, budget: DecompressionBudget): Buffer {
  if (filter === 'ASCIIHexDecode') return decodeHex(bytes.toString('latin1'));
  if (filter === 'ASCII85Decode') return budget.decompress(decodeAscii85, bytes);
  if (filter !== 'FlateDecode') throw new Error(`it has a stream with the unsupported filter ${filter.slice(0, 40)}`);
  // Viewers accept a stream that lacks its final block.
  const finishFlush = constants.Z_SYNC_FLUSH;
  return budget.decompress((input, options) => inflateSync(input, { ...options, finishFlush }), bytes);
}

/**
 * Yields the decoded streams of a PDF, except its images. It scans the file and ignores the cross-reference table, so
 * that it also finds the objects which a later revision replaced.
 */
export function* decodePdfStreams(bytes: Buffer, budget: DecompressionBudget): Generator<Buffer> {
  const source = bytes.toString('latin1');
  if (/\/Encrypt\s*(\d+\s+\d+\s+R|<<)/.test(source)) throw new Error('it is encrypted');
  const keyword = /(?<!end)stream(\r\n|\n|\r)/g;
  let previousEnd = 0;
  for (let match = keyword.exec(source); match; match = keyword.exec(source)) {
    const precedingText = source.slice(previousEnd, match.index);
    const dictionary = precedingText.slice(precedingText.lastIndexOf('endobj') + 1);
    const end = source.indexOf('endstream', keyword.lastIndex);
    previousEnd = end < 0 ? source.length : end;
    const data = bytes.subarray(keyword.lastIndex, previousEnd);
    keyword.lastIndex = previousEnd;
    if (/\/Subtype\s*\/Image\b/.test(dictionary)) continue;
    const filters: string[] = /\/Filter\s*(\[[^\]]{0,200}\]|\/?\w+)/.exec(dictionary)?.[1]?.match(/\w+/g) ?? [];
    // Thumbnails are images without a subtype.
    if (filters.includes('DCTDecode')) continue;
    yield filters.reduce<Buffer>((input, filter) => applyFilter(filter, input, budget), data);
  }
}

/** Decodes the hexadecimal strings and the escape sequences in PDF syntax. */
export function decodePdfStrings(bytes: Buffer): Buffer {
  const decodeMatch = (_: string, hex?: string, octal?: string, character = '') => {
    if (hex) return decodeHex(hex).toString('latin1');
    return octal ? String.fromCharCode(Number.parseInt(octal, 8)) : character;
  };
  const text = bytes.toString('latin1').replace(/<([\da-fA-F\s]+)>|\\([0-7]{1,3})|\\([()\\])/g, decodeMatch);
  return Buffer.from(text, 'latin1');
}
