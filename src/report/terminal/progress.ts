import { truncateText } from '../../core/text.ts';
import { collapseWhitespace, escapeLogText } from '../escape.ts';
import { formatCost, formatDuration } from '../format.ts';
import { wrapText } from './text.ts';

export interface Progress {
  /** Trial counts. `total` grows when a score is too close to the threshold. */
  done: number;
  running: number;
  total: number;
  usd: number | null;
  /** A line of text to log, such as the result of a trial. */
  event?: string;
}

/**
 * Estimates a run's remaining time. Trials finish in batches, so the estimate uses their mean duration and the
 * concurrency, and not the completion rate.
 */
class RemainingTimeEstimator {
  /** The start times of the running trials, which are assumed to end in that order. */
  readonly #startTimes: number[] = [];
  #endedCount = 0;
  #totalDurationMs = 0;
  #cachedCount = 0;
  #totalCount = 0;

  recordProgress({ done, running, total }: Progress, now: number): void {
    while (this.#startTimes.length < running) this.#startTimes.push(now);
    for (const start of this.#startTimes.splice(0, this.#startTimes.length - running)) {
      this.#endedCount++;
      this.#totalDurationMs += now - start;
    }
    // A cached trial is done without ever running.
    this.#cachedCount = Math.max(this.#cachedCount, done - this.#endedCount);
    this.#totalCount = total;
  }

  /** Undefined until a trial has ended, and while none runs. */
  getRemainingMs(now: number): number | undefined {
    if (this.#endedCount === 0 || this.#startTimes.length === 0) return undefined;
    const meanDurationMs = this.#totalDurationMs / this.#endedCount;
    const queuedCount = Math.max(0, this.#totalCount - this.#cachedCount - this.#endedCount - this.#startTimes.length);
    // Queued trials are assigned to the slots round-robin. This is the slot of the last one.
    const slotStartTime = this.#startTimes.at((queuedCount - 1) % this.#startTimes.length) ?? now;
    return (
      Math.max(0, slotStartTime + meanDurationMs - now) +
      Math.ceil(queuedCount / this.#startTimes.length) * meanDurationMs
    );
  }
}

interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

const CLEAR_LINE = '\r\x1b[2K';
const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
/** The maximum interval between log lines, so that the run does not appear to hang. */
const HEARTBEAT_MS = 30_000;

/** On a TTY, updates one status line below the events. Otherwise it writes one line per event. */
export function showProgress(
  stream: Output,
  env: NodeJS.ProcessEnv,
  unitName = 'trials',
): { update(progress: Progress): void; stop(): void } {
  const isInteractive = stream.isTTY === true && env.TERM !== 'dumb' && !env.CI;
  const startTime = Date.now();
  let latestProgress: Progress | undefined;
  let lastWriteTime = startTime;
  let isStopped = false;
  const estimator = new RemainingTimeEstimator();

  function formatStatus({ done, running, total, usd }: Progress): string {
    const remainingMs = estimator.getRemainingMs(Date.now()) ?? 0;
    return [
      `${done}/${total} ${unitName}`,
      ...(running ? [`${running} running`] : []),
      usd === null ? 'cost unknown' : formatCost(usd),
      remainingMs >= 1000
        ? `about ${formatDuration(remainingMs).replace(/\.\ds/, 's')} left`
        : `${formatDuration(Date.now() - startTime)} so far`,
    ].join(' · ');
  }

  function writeLine(line: string) {
    stream.write(`${isInteractive ? CLEAR_LINE : ''}${escapeLogText(line)}\n`);
    lastWriteTime = Date.now();
  }

  function refreshStatus() {
    if (!latestProgress) return;
    if (isInteractive) {
      const frame = FRAMES[Math.floor((Date.now() - startTime) / FRAME_MS) % FRAMES.length];
      // A line that wrapped could not be cleared.
      stream.write(CLEAR_LINE + wrapText(`${frame} ${formatStatus(latestProgress)}`, (stream.columns || 80) - 1)[0]);
    } else if (Date.now() - lastWriteTime >= HEARTBEAT_MS) writeLine(`[${formatStatus(latestProgress)}]`);
  }

  const timer = setInterval(refreshStatus, isInteractive ? FRAME_MS : 1000).unref();
  return {
    update(progress) {
      if (isStopped) return;
      estimator.recordProgress(progress, Date.now());
      latestProgress = progress;
      const event = progress.event && truncateText(collapseWhitespace(progress.event), 500);
      if (!event) return;
      writeLine(isInteractive ? event : `[${formatStatus(progress)}] ${event}`);
      if (isInteractive) refreshStatus();
    },
    stop() {
      clearInterval(timer);
      if (isInteractive && latestProgress && !isStopped) stream.write(CLEAR_LINE);
      isStopped = true;
    },
  };
}
