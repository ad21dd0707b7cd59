import assert from 'node:assert/strict';
import test from 'node:test';
import { forecast } from './forecast.js';

test('forecasts as many days as asked for', async () => {
  const days = await forecast('Oslo', 5);
  assert.deepEqual(
    days.map(({ day }) => day),
    [1, 2, 3, 4, 5],
  );
  for (const { low, high } of days) assert.ok(low < high, `low ${low} is not below high ${high}`);
});
