import { MIB } from '../../record/evidence-limits.ts';

const MAX_TRIAL_BYTES = 1024 * MIB;
const MAX_FILE_BYTES = 128 * MIB;
/** The minimum charge for a part, which also bounds the number of parts. */
const MIN_PART_BYTES = 4096;

/** Bounds the bytes that are decompressed, and with them the time and the memory that a small file can take. */
export class DecompressionBudget {
  #usedBytes = 0;
  readonly #parent?: DecompressionBudget;
  readonly #maxBytes: number;

  /** Without a `parent` this is the budget of a trial. With one, it is the budget of one of that trial's files. */
  constructor(parent?: DecompressionBudget) {
    this.#parent = parent;
    this.#maxBytes = parent ? MAX_FILE_BYTES : MAX_TRIAL_BYTES;
  }

  /** Throws if a part of `byteCount` bytes does not fit. */
  charge(byteCount: number): void {
    this.#usedBytes += Math.max(byteCount, MIN_PART_BYTES);
    if (this.#usedBytes > this.#maxBytes) {
      const subject = this.#parent ? 'it decompresses' : "the trial's files decompress";
      throw new Error(`${subject} to more than ${this.#maxBytes / MIB} MiB`);
    }
    this.#parent?.charge(byteCount);
  }

  /** Calls a synchronous function of node:zlib on `bytes`, and charges for its output. */
  decompress(decompressSync: (bytes: Buffer, options: { maxOutputLength: number }) => Buffer, bytes: Buffer): Buffer {
    this.charge(0);
    const maxOutputLength = this.#maxBytes - this.#usedBytes + 1;
    try {
      const output = decompressSync(bytes, { maxOutputLength });
      this.charge(output.length);
      return output;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') {
        this.#parent?.charge(maxOutputLength);
        this.charge(maxOutputLength);
      }
      throw error;
    }
  }
}
