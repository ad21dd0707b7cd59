import { gunzipSync, inflateSync, zstdDecompressSync } from 'node:zlib';
import type { DecompressionBudget } from './decompression-budget.ts';
import { detectMediaType, hasSignature, isZipArchive, PDF } from './media-type.ts';
import { decodePdfStreams, decodePdfStrings } from './pdf-streams.ts';
import { readZipEntries } from './zip.ts';

const MAX_NESTING_DEPTH = 8;
const TAR_BLOCK_BYTES = 512;

const UNSUPPORTED_SIGNATURES = Object.entries({
  xz: '\xfd7zXZ\0',
  bzip2: 'BZh9',
  '7z': "7z\xbc\xaf'\x1c",
  RAR: 'Rar!\x1a\x07',
  LZ4: '\x04"M\x18',
});

function* readTarMembers(bytes: Buffer): Generator<Buffer> {
  for (let offset = 0; hasSignature(bytes, 'ustar', offset + 257);) {
    const size = Math.abs(Number.parseInt(bytes.toString('latin1', offset + 124, offset + 136), 8)) || 0;
    offset += TAR_BLOCK_BYTES;
    yield bytes.subarray(offset, offset + size);
    offset += Math.ceil(size / TAR_BLOCK_BYTES) * TAR_BLOCK_BYTES;
  }
}

function* readCompressedPngText(bytes: Buffer, budget: DecompressionBudget): Generator<Buffer> {
  for (let offset = 8; offset + 12 <= bytes.length; offset += 12 + bytes.readUInt32BE(offset)) {
    const data = bytes.subarray(offset + 8, offset + 8 + bytes.readUInt32BE(offset));
    const skipField = (start: number) => data.indexOf(0, start) + 1;
    if (hasSignature(bytes, 'zTXt', offset + 4)) yield budget.decompress(inflateSync, data.subarray(skipField(0) + 1));
    if (hasSignature(bytes, 'iTXt', offset + 4) && data[skipField(0)] === 1)
      yield budget.decompress(inflateSync, data.subarray(skipField(skipField(skipField(0) + 2))));
  }
}

async function* readMembers(bytes: Buffer, budget: DecompressionBudget): AsyncGenerator<Buffer> {
  const mediaType = detectMediaType(bytes);
  if (isZipArchive(bytes)) for await (const entry of readZipEntries(bytes, budget)) yield entry.read();
  else if (hasSignature(bytes, '\x1f\x8b\x08')) yield budget.decompress(gunzipSync, bytes);
  else if (hasSignature(bytes, '\x28\xb5\x2f\xfd')) yield budget.decompress(zstdDecompressSync, bytes);
  else if (hasSignature(bytes, 'ustar', 257)) yield* readTarMembers(bytes);
  else if (mediaType === 'image/png') yield* readCompressedPngText(bytes, budget);
  else if (mediaType === PDF) yield* decodePdfStreams(bytes, budget);
  const [format] = UNSUPPORTED_SIGNATURES.find(([, signature]) => hasSignature(bytes, signature)) ?? [];
  if (format) throw new Error(`it has ${format} data, which skillgate cannot decompress`);
}

/** Yields `bytes` and, recursively, everything that is compressed or archived in it. Throws if a part cannot be read. */
export async function* unpackFile(
  bytes: Buffer,
  budget: DecompressionBudget,
  depth = 0,
): AsyncGenerator<{ bytes: Buffer; pdfStrings?: Buffer }> {
  if (depth > MAX_NESTING_DEPTH) throw new Error(`it nests archives more than ${MAX_NESTING_DEPTH} levels deep`);
  const isPdf = detectMediaType(bytes) === PDF;
  yield { bytes, ...(isPdf && { pdfStrings: decodePdfStrings(bytes) }) };
  for await (const member of readMembers(bytes, budget)) {
    for await (const part of unpackFile(member, budget, depth + 1))
      yield isPdf ? { ...part, pdfStrings: decodePdfStrings(part.bytes) } : part;
  }
}
