import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';

/** Limits the concurrent calls to one API, for all trials and judges, and adapts the limit to its 429 responses. */
export class AdaptiveRateLimiter {
  readonly #queue = new PQueue();
  #concurrencyLimit = Number.POSITIVE_INFINITY;
  #pausedUntil = 0;

  run<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const callAfterPause = async () => {
      while (Date.now() < this.#pausedUntil) await sleep(this.#pausedUntil - Date.now(), undefined, { signal });
      return call();
    };
    return this.#queue.add(callAfterPause, { signal });
  }

  /** Called from inside `run`. The other pending calls become the limit. If there are none, all calls pause. */
  recordRateLimit(delayMs: number): void {
    const otherCallCount = this.#queue.pending - 1;
    this.#setLimit(Math.min(this.#concurrencyLimit, Math.max(1, otherCallCount)));
    if (otherCallCount === 0) this.#pausedUntil = Date.now() + delayMs;
  }

  /** Raises the limit by one after twice as many successes as the limit. */
  recordSuccess(): void {
    this.#setLimit(this.#concurrencyLimit + 0.5 / this.#concurrencyLimit);
  }

  #setLimit(limit: number): void {
    this.#concurrencyLimit = limit;
    this.#queue.concurrency = Math.floor(limit);
  }
}
