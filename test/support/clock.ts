import { onTestFinished, vi } from 'vitest';

/** Returns a function that moves `Date.now` forward until the test ends. Timers keep their real durations. */
export function mockClock() {
  const getRealTime = Date.now;
  let offsetMs = 0;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => getRealTime() + offsetMs);
  onTestFinished(() => spy.mockRestore());
  return function advanceClock(seconds) {
    offsetMs += seconds * 1000;
  };
}
