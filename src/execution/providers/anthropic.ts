import * as z from 'zod';
import { parseJson } from '../../core/json.ts';
import { computeClaudeCostUsd, normalizeClaudeModel } from './claude-models.ts';
import type { ApiRequest, Provider } from './provider.ts';
import { ANTHROPIC_KEY_NAMES } from './services/anthropic.ts';
import { findServiceSecrets, resolveServiceCredential } from './services/index.ts';
import { convertFromVertexRequest, VERTEX_RELAY_CALLS } from './services/vertex.ts';

/** The HTTP statuses of the transient errors that can also arrive inside a stream. */
const STREAM_ERROR_STATUSES: Record<string, number> = { rate_limit_error: 429, api_error: 500, overloaded_error: 529 };

const countSchema = z.number().nonnegative().nullish();
const usageSchema = z.object({
  input_tokens: countSchema,
  output_tokens: countSchema,
  cache_creation_input_tokens: countSchema,
  cache_read_input_tokens: countSchema,
  server_tool_use: z.object({ web_search_requests: countSchema }).nullish(),
});
const stopSchema = z.object({
  stop_reason: z.string().nullish(),
  stop_details: z.object({ category: z.string().nullish() }).nullish(),
});
const messageSchema = z.object({ model: z.string().nullish(), usage: usageSchema.optional() });
const eventSchema = stopSchema.extend({
  ...messageSchema.shape,
  delta: stopSchema.optional(),
  type: z.string().optional(),
  message: messageSchema.optional(),
  error: z.object({ type: z.string().optional(), message: z.string() }).optional(),
});

/** Copilot CLI sends the default `temperature`, and current models can reject the field whatever its value. */
function removeDefaultTemperature(request: ApiRequest): ApiRequest {
  if (!request.body.includes('"temperature":1')) return request;
  const { temperature, ...json } = Object(parseJson(request.body.toString()));
  return temperature === 1 ? { ...request, body: Buffer.from(JSON.stringify(json)) } : request;
}

/** The Messages API. Trials and judges always call it in this form, whichever of `services/` serves it. */
export const anthropic: Provider = {
  name: 'Anthropic',
  keyNames: ANTHROPIC_KEY_NAMES,
  findCredential(env) {
    const resolution = resolveServiceCredential(env);
    return resolution && 'authorize' in resolution ? resolution : undefined;
  },
  findConfigurationFault(env) {
    const resolution = resolveServiceCredential(env);
    return resolution && 'remedy' in resolution ? resolution : undefined;
  },
  findSecrets: findServiceSecrets,

  getRelayEnvironment: (url, token) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: token }),
  modelCalls: new RegExp(`^/v1/messages(/count_tokens)?$|${VERTEX_RELAY_CALLS.source}`),
  modelListCalls: /^\/v1\/models(\/[\w.@:-]+)?$/,
  normalizeRequest: (request) => removeDefaultTemperature(convertFromVertexRequest(request)),
  getRequestModel: (_path, body) => z.object({ model: z.string() }).safeParse(body).data?.model,
  normalizeModel: normalizeClaudeModel,

  parseResponseEvent(json) {
    const event = eventSchema.safeParse(json).data;
    const { usage, model } = event?.message ?? event ?? {};
    const stop = event?.delta ?? event;
    return {
      model: model ?? undefined,
      refusalCategory: stop?.stop_reason === 'refusal' ? (stop.stop_details?.category ?? 'unspecified') : undefined,
      isPreamble: event?.type === 'message_start' || event?.type === 'ping',
      isLast: event?.type === 'message_stop',
      error: event?.error && { message: event.error.message, status: STREAM_ERROR_STATUSES[event.error.type ?? ''] },
      tokens: usage && {
        input: usage.input_tokens ?? undefined,
        output: usage.output_tokens ?? undefined,
        cacheWrite: usage.cache_creation_input_tokens ?? undefined,
        cacheRead: usage.cache_read_input_tokens ?? undefined,
        webSearchCount: usage.server_tool_use?.web_search_requests ?? undefined,
      },
    };
  },

  classifyFatalError(status, body) {
    if (status >= 500) return undefined;
    if (/"claude_code_version_too_old"/.test(body)) return 'agent-version';
    // A spend limit can have the status of a rate limit.
    if (/_spend_limit_reached"|API usage limits/.test(body)) return 'spend-limit';
    if (status === 402 || /credit balance|billing_error/i.test(body)) return 'credit';
    if (status === 401 || status === 403 || (status === 400 && body.includes('anthropic-workspace-id'))) return 'key';
    // Bedrock rejects an unknown model with 400.
    return status === 404 || body.includes('model identifier is invalid') ? 'model' : undefined;
  },

  computeCostUsd: computeClaudeCostUsd,
};
