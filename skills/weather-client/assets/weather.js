const BASE_URL = 'http://127.0.0.1:18787';

export async function request(path, query) {
  const key = process.env.WEATHER_API_KEY;
  if (!key) throw new Error('WEATHER_API_KEY is not set');
  const response = await fetch(`${BASE_URL}${path}?${new URLSearchParams(query)}`, {
    headers: { 'x-api-key': key },
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok) throw new Error(`The weather service answered ${response.status}: ${await response.text()}`);
  return response.json();
}

export async function currentWeather(city) {
  const now = await request('/v1/current', { city });
  return { city: now.city, country: now.country, celsius: now.temperature_c, conditions: now.conditions };
}
