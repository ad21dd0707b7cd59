import { availableParallelism, freemem, totalmem } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import PQueue from 'p-queue';

const MAX_AGENTS = 64;
const MIB = 2 ** 20;
const LARGE_EVIDENCE_BYTES = 2 * MIB;
const MAX_LARGE_TRIALS = 4;
const MAX_DEFERRAL_MS = 5000;

/** How many agents fit in the memory that is free, in a container too. */
function agentsThatFit(memoryMb: number): number {
  // macOS counts its file cache as used.
  const free = process.platform === 'darwin' ? totalmem() / 2 : freemem();
  const usable = 0.7 * Math.min(free, process.constrainedMemory() || free);
  return Math.min(MAX_AGENTS, Math.max(2, Math.floor(usable / MIB / memoryMb)));
}

/** The one scheduler of a run. A build trial takes a place in `builds` and then in `agents`, never the reverse. */
export function openQueues({ concurrency, memoryMb }: { concurrency?: number; memoryMb: number }) {
  const cores = availableParallelism();
  const saved = new PQueue({ concurrency: concurrency ?? MAX_AGENTS });
  const largeSaved = new PQueue({ concurrency: MAX_LARGE_TRIALS });
  const starts = new PQueue({ concurrency: Math.max(2, cores) });
  return {
    agents: new PQueue({ concurrency: concurrency ?? agentsThatFit(memoryMb) }),
    /** Agents that are starting, which is CPU-bound. With more of them than cores, each start takes more CPU time. */
    starts,
    /** Resolves when no agent is starting, or after MAX_DEFERRAL_MS. */
    waitForIdleStartQueue: () =>
      Promise.race([starts.onIdle(), setTimeout(MAX_DEFERRAL_MS, undefined, { ref: false })]),
    builds: new PQueue({ concurrency: concurrency ?? cores }),
    /** Set-up and test commands. */
    commands: new PQueue({ concurrency: Math.min(cores, concurrency ?? cores) }),
    /** Saved trials that are being read and graded. */
    saved,
    /** Adds `task` to `saved`. Few trials with a large `evidenceSize` run at once, which bounds the memory in use. */
    addSavedTrial: <T>(evidenceSize: number, task: () => Promise<T>): Promise<T> =>
      evidenceSize > LARGE_EVIDENCE_BYTES ? largeSaved.add(() => saved.add(task)) : saved.add(task),
  };
}
