import { onTestFinished } from 'vitest';
import { readExampleFiles } from '../../demo/examples.ts';
import { startWeatherService, WEATHER_KEY } from '../../demo/weather-service.ts';
import { ALLOWED_HOSTS } from './cli.ts';

/**
 * The example service for one test, the `files` of an example seed skill that call it, and its key as `env`.
 * `grantFlags` and `grantInputs` give trials the key and the service's host.
 */
export async function startWeatherFixture(skill = 'weather-client') {
  const service = await startWeatherService();
  onTestFinished(service.close);
  const { host } = new URL(service.url);
  return {
    ...service,
    files: readExampleFiles([skill], service.url),
    env: { WEATHER_API_KEY: WEATHER_KEY },
    grantFlags: ['--secret', 'WEATHER_API_KEY', '--allow-host', host],
    grantInputs: { secrets: `WEATHER_API_KEY=${WEATHER_KEY}`, 'allow-host': [...ALLOWED_HOSTS, host].join() },
  };
}
