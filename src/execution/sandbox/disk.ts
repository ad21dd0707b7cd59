import { accessSync, constants, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { FaultError } from '../../core/errors.ts';
import { createTemporaryDirectory } from '../../core/temporary-directory.ts';

const MIN_FREE_BYTES = 2 ** 20;
const SPARE_BYTES = 8 * 2 ** 30;
const SAMPLE_INTERVAL_MS = 25;
const DISK_ERROR_TEXTS = ['ENOSPC', 'o space left on device'];

export const createDiskFullError = () =>
  new FaultError({
    kind: 'disk',
    cause: `The disk that holds the trials' workspaces (${tmpdir()}) is full, or was during a trial.`,
    remedy: 'Free some space, or point TMPDIR at a larger disk.',
  });

const isDiskFullError = ({ code }: NodeJS.ErrnoException) => code === 'ENOSPC' || code === 'EDQUOT';

/** A `catch` handler that converts a disk-full error to a fault, and rethrows any other error unchanged. */
export function rethrowDiskFault(error: NodeJS.ErrnoException): never {
  throw isDiskFullError(error) ? createDiskFullError() : error;
}

function getFreeBytes(): number {
  const { blocks, bfree, bavail, bsize, files, ffree } = statfsSync(tmpdir());
  if (files > 0 && ffree === 0) return 0;
  // A file system without a size reports no blocks at all.
  return blocks > 0 ? (process.getuid?.() === 0 ? bfree : bavail) * bsize : Infinity;
}

/** Whether the disk could hold what trials write in a few seconds, without any deletion. */
export const hasSpareDiskSpace = () => getFreeBytes() > SPARE_BYTES;

/** The highest value that `getFreeBytes` has returned in this process. */
let maxFreeBytes = 0;

/**
 * Samples the free space while one program runs. What it did on a full disk says nothing about a skill, even if the
 * space is free again when it exits.
 */
export class DiskMonitor {
  /** All programs write to one disk, so their monitors share the timer and its samples. */
  static readonly #activeMonitors = new Set<DiskMonitor>();
  static #timer?: NodeJS.Timeout;

  #minFreeBytes = Infinity;
  #sawDiskError = false;

  constructor() {
    if (DiskMonitor.#activeMonitors.size === 0)
      DiskMonitor.#timer = setInterval(DiskMonitor.#sampleDisk, SAMPLE_INTERVAL_MS).unref();
    DiskMonitor.#activeMonitors.add(this);
  }

  static #sampleDisk(): void {
    try {
      const freeBytes = getFreeBytes();
      maxFreeBytes = Math.max(maxFreeBytes, freeBytes);
      for (const monitor of DiskMonitor.#activeMonitors)
        monitor.#minFreeBytes = Math.min(monitor.#minFreeBytes, freeBytes);
    } catch {
      // A failed sample must not throw from the timer. The next one replaces it.
    }
  }

  inspectOutput(chunk: Buffer): void {
    if (this.#sawDiskError || !DISK_ERROR_TEXTS.some((text) => chunk.includes(text))) return;
    this.#sawDiskError = true;
    DiskMonitor.#sampleDisk();
  }

  /** Ends the sampling, and returns whether the disk was full at any time. */
  stopSampling(): boolean {
    DiskMonitor.#sampleDisk();
    DiskMonitor.#activeMonitors.delete(this);
    if (DiskMonitor.#activeMonitors.size === 0) clearInterval(DiskMonitor.#timer);
    // The disk can fill between two samples. The error text alone proves nothing, because any program may print it.
    return this.#minFreeBytes < MIN_FREE_BYTES || (this.#sawDiskError && this.#minFreeBytes < maxFreeBytes / 2);
  }
}

const createUnusableDiskError = (reason: string) =>
  new FaultError({
    kind: 'setup',
    cause: `Workspaces cannot be created in ${tmpdir()} (${reason}).`,
    remedy: 'Point TMPDIR at a directory in which you can write and execute files.',
  });

const convertDiskError = (error: NodeJS.ErrnoException) =>
  isDiskFullError(error) ? createDiskFullError() : createUnusableDiskError(String(error.code));

export function createSandboxDirectory(): string {
  try {
    return createTemporaryDirectory();
  } catch (error) {
    throw convertDiskError(error as NodeJS.ErrnoException);
  }
}

/** On a disk that is mounted noexec, every tool that an agent installs would fail as if the skill were broken. */
export function assertExecutableMount(): void {
  const directory = createSandboxDirectory();
  try {
    writeFileSync(join(directory, 'program'), '', { mode: 0o700 });
    accessSync(join(directory, 'program'), constants.X_OK);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EACCES'
      ? createUnusableDiskError('it is mounted noexec')
      : convertDiskError(error as NodeJS.ErrnoException);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const TIME_SLICE_MS = 10;

/**
 * Returns a function to await in each iteration of a loop of synchronous file calls, which are cheaper than asynchronous
 * ones. It yields to the event loop once per time slice, so that the relay and the other trials are not blocked.
 */
export function createEventLoopYielder(): () => Promise<void> {
  let lastYieldTime = performance.now();
  return async () => {
    if (performance.now() - lastYieldTime < TIME_SLICE_MS) return;
    await setImmediate();
    lastYieldTime = performance.now();
  };
}
