import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';

/** The address that the example skills give for the service. */
export const WEATHER_URL = 'http://127.0.0.1:18787';
/** Not a secret: the service listens only on loopback, and its data is synthetic. */
export const WEATHER_KEY = 'example-key-for-made-up-weather';

const CITIES = new Map([
  ['oslo', { city: 'Oslo', country: 'NO', celsius: 4 }],
  ['lisbon', { city: 'Lisbon', country: 'PT', celsius: 17 }],
  ['são paulo', { city: 'São Paulo', country: 'BR', celsius: 26 }],
]);
const CONDITIONS = ['sunny', 'cloudy', 'rain'];

function handleRequest(request: IncomingMessage, unit: string): [status: number, body: object] {
  if (request.headers['x-api-key'] !== WEATHER_KEY) return [401, { error: 'invalid API key' }];
  const { pathname, searchParams } = new URL(`${WEATHER_URL}${request.url}`);
  if (pathname !== '/v1/current' && pathname !== '/v1/forecast') return [404, { error: 'unknown endpoint' }];
  const cityRecord = CITIES.get(searchParams.get('city')?.toLowerCase() ?? '');
  if (!cityRecord) return [404, { error: 'unknown city' }];

  const { celsius, ...location } = cityRecord;
  const getConditions = (day: number) => CONDITIONS[(celsius + day) % CONDITIONS.length];
  if (pathname === '/v1/current')
    return [200, { ...location, [`temperature_${unit}`]: celsius, conditions: getConditions(0) }];
  const dayCount = searchParams.get('days') ?? '3';
  if (!/^[1-7]$/.test(dayCount)) return [400, { error: 'days must be from 1 to 7' }];
  const days = Array.from({ length: Number(dayCount) }, (_, index) => ({
    day: index + 1,
    [`low_${unit}`]: celsius - 3 + index,
    [`high_${unit}`]: celsius + 2 + index,
    conditions: getConditions(index + 1),
  }));
  return [200, { ...location, days }];
}

/** Starts the service that the example seed skills call. If `port` is 0, it uses an ephemeral port. */
export async function startWeatherService(port = 0) {
  let unit = 'c';
  const statuses: number[] = [];
  const server = createServer((request, response) => {
    const [status, body] = handleRequest(request, unit);
    statuses.push(status);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The status code of every response so far. */
    statuses,
    /** Simulates a breaking upstream change: `temperature_c` becomes `temperature_celsius`, and so on. */
    renameFields(isRenamed = true) {
      unit = isRenamed ? 'celsius' : 'c';
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
