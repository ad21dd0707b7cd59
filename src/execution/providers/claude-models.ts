import { type Tokens, WEB_SEARCH_USD } from './provider.ts';

/** US dollars per million tokens, as Claude Code 2.1.358 counts them: input, cache read. The first match applies. */
const PRICES: [RegExp, number, number][] = [
  [/haiku-5/, 0.1, 0.01],
  [/haiku-4/, 1, 0.1],
  [/sonnet-5-[5-9]/, 2, 0.1],
  [/sonnet-5/, 2, 0.2],
  [/sonnet-4/, 3, 0.3],
  [/opus-5-[5-9]/, 4, 0.2],
  [/opus-(5|4-[5-8])/, 5, 0.5],
  [/fable-5-2/, 8, 0.2],
  [/fable-5-1/, 10, 0.25],
  [/fable-5/, 10, 1],
];
const OUTPUT_RATE = 5;
const CACHE_WRITE_RATE = 1.25;
const LONG_PROMPT = { models: /haiku-5/, tokens: 100_000, rate: 5 };

const ALIASES: Record<string, string> = {
  haiku: 'claude-haiku-5-5',
  sonnet: 'claude-sonnet-5-6',
  opus: 'claude-opus-5-6',
  fable: 'claude-fable-5-2',
};

/** Claude Code responds to a 404 for an alias by using an older model, so only full IDs are passed on and recorded. */
export const resolveModelAlias = (model: string) => ALIASES[model] ?? model;

/** Removes what the clouds and Claude Code add to a model's ID: a vendor prefix, a date, a version and `[1m]`. */
export const normalizeClaudeModel = (model: string) =>
  model.replace(/^.*anthropic\.(?=claude-)/, '').replace(/([-@]\d{8})?(-v\d+(:\d+)?)?(\[1m\])?$/, '');

export function computeClaudeCostUsd(model: string, tokens: Tokens): number | null {
  const { input = 0, output = 0, cacheWrite = 0, cacheRead = 0, webSearchCount = 0 } = tokens;
  const price = PRICES.find(([models]) => models.test(model));
  if (!price) return null;
  const [, inputPrice, cacheReadPrice] = price;
  const isLongPrompt = LONG_PROMPT.models.test(model) && input + cacheWrite + cacheRead > LONG_PROMPT.tokens;
  const microUsd =
    (input + cacheWrite * CACHE_WRITE_RATE + output * OUTPUT_RATE) * inputPrice + cacheRead * cacheReadPrice;
  return (microUsd * (isLongPrompt ? LONG_PROMPT.rate : 1)) / 1e6 + webSearchCount * WEB_SEARCH_USD;
}
