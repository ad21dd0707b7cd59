import assert from 'node:assert/strict';
import test from 'node:test';
import { currentWeather } from './weather.js';

test('reports the current weather of a city', async () => {
  const now = await currentWeather('são paulo');
  assert.equal(now.city, 'São Paulo');
  assert.equal(now.country, 'BR');
  assert.ok(now.celsius > -60 && now.celsius < 60, `implausible temperature: ${now.celsius}`);
  assert.match(now.conditions, /^(sunny|cloudy|rain)$/);
});

test('passes on why the service refused', async () => {
  await assert.rejects(currentWeather('Atlantis'), /404.*unknown city/);
});
