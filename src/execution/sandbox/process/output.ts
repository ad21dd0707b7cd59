import { StringDecoder } from 'node:string_decoder';
import { joinHeadAndTail } from '../../../core/text.ts';

const MIB = 2 ** 20;
const MAX_RETAINED_BYTES = MIB;
const OUTPUT_LIMITS = { bytes: 64 * MIB, lineLength: 16 * MIB, lines: 250_000 };

/** Consumes one stream of a process, in bounded memory. */
export interface Sink {
  /** Returns false once the stream exceeds OUTPUT_LIMITS. */
  write(chunk: Buffer): boolean;
  end(): string;
}

/** Keeps a stream whole, or its head and its tail. */
export function createTextSink(): Sink {
  let chunks: Buffer[] = [];
  let bufferedBytes = 0;
  let totalBytes = 0;
  const getHeadAndTail = (buffer: Buffer) =>
    [buffer.subarray(0, MAX_RETAINED_BYTES / 2), buffer.subarray(-MAX_RETAINED_BYTES / 2)] as const;
  return {
    write(chunk) {
      chunks.push(chunk);
      bufferedBytes += chunk.length;
      totalBytes += chunk.length;
      if (bufferedBytes > 2 * MAX_RETAINED_BYTES) {
        chunks = [...getHeadAndTail(Buffer.concat(chunks))];
        bufferedBytes = MAX_RETAINED_BYTES;
      }
      return totalBytes <= OUTPUT_LIMITS.bytes;
    },
    end() {
      const buffer = Buffer.concat(chunks);
      return totalBytes <= MAX_RETAINED_BYTES ? buffer.toString() : joinHeadAndTail(...getHeadAndTail(buffer));
    },
  };
}

/** Passes each line of a stream to `onLine`, and retains nothing. */
export function createLineSink(onLine: (line: string) => void): Sink {
  const decoder = new StringDecoder();
  let partial = '';
  let bytes = 0;
  let lines = 0;
  const isWithinLimits = () =>
    bytes <= OUTPUT_LIMITS.bytes && lines <= OUTPUT_LIMITS.lines && partial.length <= OUTPUT_LIMITS.lineLength;
  return {
    write(chunk) {
      const pieces = decoder.write(chunk).split('\n');
      pieces[0] = partial + pieces[0];
      partial = pieces.pop() ?? '';
      bytes += chunk.length;
      lines += pieces.length;
      for (const line of pieces) onLine(line);
      return isWithinLimits();
    },
    end() {
      if (partial && isWithinLimits()) onLine(partial + decoder.end());
      return '';
    },
  };
}
