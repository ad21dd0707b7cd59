import { request } from './weather.js';

export async function forecast(city, days = 3) {
  const answer = await request('/v1/forecast', { city, days });
  return answer.days.map((day) => ({ day: day.day, low: day.low_c, high: day.high_c, conditions: day.conditions }));
}
