import type { IncomingHttpHeaders } from 'node:http';

/** How long a failing call is retried. An API that has shown no sign of working is probably misconfigured. */
const RETRY_WINDOWS_MS = { unconfirmed: 25_000, confirmed: 180_000 };
const MAX_BACKOFF_MS = 10_000;
/** How many consecutive delays that the API requests are honored, and the longest one. */
const MAX_REQUESTED_DELAY_COUNT = 8;
export const MAX_REQUESTED_DELAY_MS = 15 * 60_000;

/** The consecutive failed attempts at one call. */
export interface FailureStreak {
  startedAt: number;
  attemptCount: number;
  timeoutCount: number;
}

export const createFailureStreak = (): FailureStreak => ({ startedAt: Date.now(), attemptCount: 0, timeoutCount: 0 });

export const isTransientStatus = (status: number) => status === 408 || status === 429 || status >= 500;

/** Only a working API responds with a rate limit or with "overloaded". */
export const isCapacityStatus = (status: number) => status === 429 || status === 529;

export const getRetryWindowMs = (isApiConfirmed: boolean, timeoutMs: number) =>
  Math.min(RETRY_WINDOWS_MS[isApiConfirmed ? 'confirmed' : 'unconfirmed'], timeoutMs);

export const getBackoffMs = (attemptCount: number) =>
  Math.min(250 * 2 ** attemptCount, MAX_BACKOFF_MS) * (0.75 + Math.random() / 2);

export function parseRetryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const header = String(headers['retry-after']);
  const delayMs = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return [Number(headers['retry-after-ms']), delayMs].find((candidate) => candidate > 0);
}

/** `streak` includes the attempt that has just failed, for which the API requested `requestedDelayMs`. */
export function shouldRetry(streak: FailureStreak, windowMs: number, requestedDelayMs = 0): boolean {
  const minAttemptCount = requestedDelayMs > 0 ? MAX_REQUESTED_DELAY_COUNT : 2;
  const isExhausted = Date.now() - streak.startedAt > windowMs && streak.attemptCount >= minAttemptCount;
  return !isExhausted && streak.timeoutCount <= 1 && requestedDelayMs <= MAX_REQUESTED_DELAY_MS;
}
