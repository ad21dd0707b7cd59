import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CLI_PATH = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

export const computeMedian = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

/** Returns the median wall-clock time of `runCount` runs of Node.js with `args`. */
export function measureMedianMs(cwd: string, args: string[], runCount: number): number {
  const measureRunMs = () => {
    const startedAt = performance.now();
    execFileSync(process.execPath, args, { cwd, env: { PATH: process.env.PATH }, stdio: 'ignore' });
    return performance.now() - startedAt;
  };
  return computeMedian(Array.from({ length: runCount }, measureRunMs));
}

/** Returns the duration of a run in `directory` that affects no skill, divided by Node.js's start-up time. */
export function measureUnaffectedRatio(directory: string): number {
  appendFileSync(join(directory, 'README.md'), 'A change that touches no skill.\n');
  return (
    measureMedianMs(directory, [CLI_PATH, 'run', '--base', 'main'], 7) / measureMedianMs(directory, ['-e', '0'], 7)
  );
}
