import { buffer } from 'node:stream/consumers';
import type { DecompressionBudget } from './decompression-budget.ts';

export interface ZipEntry {
  name: string;
  /** The decompressed size. `read` rejects if the data has another size. */
  size: number;
  read(): Promise<Buffer>;
}

/** Yields the entries of a ZIP archive, and charges `budget` for each one that is read. */
export async function* readZipEntries(bytes: Buffer, budget: DecompressionBudget): AsyncGenerator<ZipEntry> {
  const { default: yauzl } = await import('yauzl');
  const archive = await yauzl.fromBufferPromise(bytes, { lazyEntries: true });
  for await (const entry of archive.eachEntry()) {
    budget.charge(0);
    yield {
      name: entry.fileName,
      size: entry.uncompressedSize,
      async read() {
        budget.charge(entry.uncompressedSize);
        return buffer(await archive.openReadStreamPromise(entry));
      },
    };
  }
}
