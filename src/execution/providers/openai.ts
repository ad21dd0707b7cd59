import * as z from 'zod';
import { addressRequest, type Provider } from './provider.ts';

const KEY_NAMES = ['OPENAI_API_KEY', 'CODEX_API_KEY'] as const;

/** The HTTP statuses of the errors that can also arrive inside a stream, by error code. */
const STREAM_ERROR_STATUSES: Record<string, number> = {
  rate_limit_exceeded: 429,
  insufficient_quota: 429,
  slow_down: 429,
  server_error: 500,
  server_is_overloaded: 503,
};
const PREAMBLE_EVENTS = ['response.created', 'response.queued', 'response.in_progress'];

const countSchema = z.number().catch(0);
const errorSchema = z.object({ message: z.string(), code: z.string().nullish().catch(undefined) });
const resultSchema = z.object({
  usage: z
    .object({
      input_tokens: countSchema,
      input_tokens_details: z.object({ cached_tokens: countSchema }).catch({ cached_tokens: 0 }),
      output_tokens: countSchema,
    })
    .nullish(),
  output: z
    .array(z.object({ type: z.string() }))
    .optional()
    .catch(undefined),
  error: errorSchema.nullish(),
});
const eventSchema = resultSchema.extend({
  type: z.string().optional(),
  response: resultSchema.optional(),
});

/** The Responses API. */
export const openai: Provider = {
  name: 'OpenAI',
  keyNames: [...KEY_NAMES],
  findCredential(env) {
    const name = KEY_NAMES.find((candidate) => env[candidate]?.trim());
    if (!name) return undefined;
    // By OpenAI's convention the version is part of the base URL, not of a call's path.
    const baseUrl = env.OPENAI_BASE_URL || 'https://api.openai.com/v1';
    return {
      name,
      baseUrl,
      authorize: (request) => addressRequest(baseUrl, request, { authorization: `Bearer ${env[name]?.trim()}` }),
    };
  },
  getRelayEnvironment: (url, token) => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: token }),
  // `alpha/search` is how Codex searches the web.
  modelCalls: /^\/(responses|alpha\/search)$/,
  modelListCalls: /^\/models(\/[\w.:-]+)?$/,
  getRequestModel: (_path, body) => z.object({ model: z.string() }).safeParse(body).data?.model,
  parseResponseEvent(json) {
    const event = eventSchema.safeParse(json).data ?? {};
    const { usage, output, error: nestedError } = event.response ?? event;
    const error = nestedError ?? (event.type === 'error' ? errorSchema.safeParse(json).data : undefined);
    const webSearchCount = output?.filter(({ type }) => type === 'web_search_call').length;
    const cacheRead = usage?.input_tokens_details.cached_tokens ?? 0;
    return {
      tokens: usage
        ? { input: usage.input_tokens - cacheRead, cacheRead, output: usage.output_tokens, webSearchCount }
        : undefined,
      isPreamble: PREAMBLE_EVENTS.includes(event.type ?? ''),
      isLast: event.type === 'response.completed' || event.type === 'response.incomplete',
      error: error && { message: error.message, status: STREAM_ERROR_STATUSES[error.code ?? ''] },
    };
  },
  // An error inside a stream has no retry-after header, so its message is the only source.
  parseRetryDelayMs(body) {
    const [, minutes = 0, amount, unit] = /try again in (?:(\d+)m(?=\d))?([\d.]+) ?(ms|s)/i.exec(body) ?? [];
    return Number(minutes) * 60_000 + Number(amount) * (unit === 'ms' ? 1 : 1000) || undefined;
  },
  classifyFatalError(status, body) {
    if (body.includes('model_not_found')) return 'model';
    // An account without credit also gets 429, which no retry resolves.
    if (status === 402 || /insufficient_quota|billing_hard_limit_reached/.test(body)) return 'credit';
    return status === 401 || status === 403 ? 'key' : undefined;
  },
  computeCostUsd: () => null,
};
