import { addUsage, NO_USAGE, type Usage } from '../../record/trial.ts';
import { type Provider, type Tokens, WEB_SEARCH_USD } from '../providers/provider.ts';

/** US dollars per million tokens for a model with no known price. They are high, so that budgets still limit it. */
const FALLBACK_PRICES = { input: 5, cacheRead: 0.5, output: 25 };

/** The amount that `tokens` count against a budget, in US dollars. */
export function computeCharge(provider: Provider, model: string, tokens: Tokens): number {
  const { input = 0, cacheWrite = 0, cacheRead = 0, output = 0, webSearchCount = 0 } = tokens;
  const fallbackMicroUsd =
    (input + cacheWrite) * FALLBACK_PRICES.input +
    cacheRead * FALLBACK_PRICES.cacheRead +
    output * FALLBACK_PRICES.output;
  return provider.computeCostUsd(model, tokens) ?? fallbackMicroUsd / 1e6 + webSearchCount * WEB_SEARCH_USD;
}

export class Budget {
  usage: Usage = NO_USAGE;
  #chargedUsd = 0;

  readonly maxUsd: number;

  constructor(maxUsd: number) {
    this.maxUsd = maxUsd;
  }

  get isSpent(): boolean {
    return this.#chargedUsd >= this.maxUsd;
  }

  charge(provider: Provider, model: string, tokens: Tokens): void {
    const { input = 0, cacheWrite = 0, cacheRead = 0, output = 0 } = tokens;
    const usd = provider.computeCostUsd(model, tokens);
    this.usage = addUsage([
      this.usage,
      { calls: 1, inputTokens: input + cacheWrite + cacheRead, outputTokens: output, usd },
    ]);
    this.#chargedUsd += computeCharge(provider, model, tokens);
  }
}
