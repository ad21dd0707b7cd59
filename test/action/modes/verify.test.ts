import { expect, test } from 'vitest';
import { createPullRequestEvent, createScheduleEvent, runAction } from '../../support/action.ts';
import { createRepository } from '../../support/repository.ts';
import { startWeatherFixture } from '../../support/weather.ts';

test('a daily verify needs no model key, and turns red when upstream breaks', async () => {
  const service = await startWeatherFixture();
  const repo = createRepository(service.files);
  const inputs = { mode: 'verify', ...service.grantInputs };
  const passedRun = await runAction(repo, createScheduleEvent(repo), { inputs });
  expect([passedRun.exitCode, passedRun.outputs.status], passedRun.log).toEqual([0, 'passed']);

  service.renameFields();
  const failedRun = await runAction(repo, createScheduleEvent(repo), { inputs });
  expect([failedRun.exitCode, failedRun.outputs.status]).toEqual([1, 'failed']);
  expect(failedRun.summary).toMatch(/skills\/weather-client.*failed.*implausible temperature/s);
  expect(failedRun.annotations).toMatchObject([{ command: 'error', file: 'skills/weather-client/SKILL.md' }]);
});

test('without its secret it cannot verify, yet a change that touches no seed skill is green', async () => {
  const repo = createRepository((await startWeatherFixture()).files);
  const inputs = { mode: 'verify' };
  const scheduledRun = await runAction(repo, createScheduleEvent(repo), { inputs });
  expect([scheduledRun.exitCode, scheduledRun.outputs.status]).toEqual([3, 'not-measured']);
  expect(scheduledRun.summary).toMatch(/cannot verify.*WEATHER_API_KEY/);
  expect((await runAction(repo, createPullRequestEvent(repo, { 'README.md': 'Hello' }), { inputs })).exitCode).toBe(0);
});
