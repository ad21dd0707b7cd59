import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { startWeatherService, WEATHER_KEY, WEATHER_URL } from './weather-service.ts';

if (process.argv.includes('--background')) {
  // Returns once the service listens, so that a workflow's next step can rely on it.
  const service = fork(fileURLToPath(import.meta.url), [], { detached: true, stdio: 'ignore' });
  service.once('message', () => {
    console.log(`The weather service is at ${WEATHER_URL}, as process ${service.pid}.`);
    process.exit(0);
  });
  service.once('exit', () => {
    console.error('The weather service did not start. Run it without --background to see why.');
    process.exit(1);
  });
} else {
  await startWeatherService(Number(new URL(WEATHER_URL).port));
  console.log(`The weather service is at ${WEATHER_URL}. Its key: WEATHER_API_KEY=${WEATHER_KEY}`);
  process.send?.('listening');
}
