import stringWidth from 'string-width';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { showProgress } from '../../src/report/terminal/progress.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function captureProgress(stream = {}, env = {}) {
  const written = [];
  const progress = showProgress({ ...stream, write: (text) => written.push(text) }, env);
  const updateProgress = (done, running, total, overrides) =>
    progress.update({ done, running, total, usd: 0.5, ...overrides });
  return { written, updateProgress, stop: progress.stop };
}

test.each([
  ['a pipe', {}, {}],
  ['a dumb terminal', { isTTY: true }, { TERM: 'dumb' }],
  ["a CI runner's terminal", { isTTY: true }, { CI: 'true' }],
])('%s gets a plain line for each event', (_, stream, env) => {
  const { written, updateProgress, stop } = captureProgress(stream, env);
  updateProgress(0, 2, 2);
  updateProgress(1, 1, 2, { usd: null, event: 'a passed\n::error::x \x1b[2J##[error]x' });
  stop();
  expect(written).toEqual(['[1/2 trials · 1 running · cost unknown · 0.0s so far] a passed ::error::x ## [error]x\n']);
});

test('a log is never silent for long', () => {
  const { written, updateProgress } = captureProgress();
  updateProgress(0, 1, 1);
  vi.advanceTimersByTime(61_000);
  expect(written).toEqual([
    '[0/1 trials · 1 running · $0.50 · 30s so far]\n',
    '[0/1 trials · 1 running · $0.50 · 1m 0s so far]\n',
  ]);
});

test('a terminal gets one live line that fits the window and is gone at the end', () => {
  const { written, updateProgress, stop } = captureProgress({ isTTY: true, columns: 24 });
  updateProgress(10, 8, 100);
  vi.advanceTimersByTime(300);
  stop();
  vi.advanceTimersByTime(300);
  expect(written).toHaveLength(4);
  expect(written[0]).toContain('10/100 trials');
  expect(Math.max(...written.map((text) => stringWidth(text)))).toBeLessThan(24);
  expect(written.at(-1)).toBe('\r\x1b[2K');
});

test.each([
  ['in three waves', 0, 24, 'about 2m 0s left'],
  ['after cached ones', 100, 124, 'about 2m 0s left'],
  ['with one more than the slots', 0, 9, 'about 1m 0s left'],
])('the time left is right from the first of the trials that run %s', (_, cached, total, left) => {
  const { written, updateProgress } = captureProgress();
  updateProgress(cached, 8, total);
  vi.advanceTimersByTime(60_000);
  updateProgress(cached, 7, total);
  updateProgress(cached, 8, total);
  updateProgress(cached + 1, 8, total, { event: 'one passed' });
  expect(written.at(-1)).toContain(left);
});
