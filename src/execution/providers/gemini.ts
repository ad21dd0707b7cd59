import * as z from 'zod';
import { addressRequest, type Provider } from './provider.ts';

const MODEL_CALL = /^\/v1(?:alpha|beta)?\/models\/([\w.-]+):(?:generateContent|streamGenerateContent|countTokens)$/;

const countSchema = z.number().catch(0);
const chunkSchema = z.object({
  candidates: z
    .array(
      z.object({
        finishReason: z.string().optional(),
        groundingMetadata: z.object({ webSearchQueries: z.array(z.string()).optional() }).optional(),
      }),
    )
    .optional(),
  promptFeedback: z.object({ blockReason: z.string().optional() }).optional(),
  usageMetadata: z
    .object({
      promptTokenCount: countSchema,
      cachedContentTokenCount: countSchema,
      candidatesTokenCount: countSchema,
      thoughtsTokenCount: countSchema,
    })
    .optional(),
  error: z.object({ message: z.string(), code: z.number().optional().catch(undefined) }).optional(),
});

/** The Gemini API, with a key from Google AI Studio. */
export const google: Provider = {
  name: 'Gemini',
  keyNames: ['GEMINI_API_KEY'],
  findCredential(env) {
    const key = env.GEMINI_API_KEY?.trim();
    if (!key) return undefined;
    const baseUrl = env.GOOGLE_GEMINI_BASE_URL || 'https://generativelanguage.googleapis.com';
    return {
      name: 'GEMINI_API_KEY',
      baseUrl,
      authorize: (request) => addressRequest(baseUrl, request, { 'x-goog-api-key': key }),
    };
  },
  getRelayEnvironment: (url, token) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: token }),
  modelCalls: MODEL_CALL,
  modelListCalls: /^\/v1(alpha|beta)\/models(\/[\w.-]+)?$/,
  getRequestModel: (path) => MODEL_CALL.exec(path)?.[1],
  // Gemini CLI encodes an empty list of tools in a form that the API rejects.
  normalizeRequest: (request) => ({
    ...request,
    body: Buffer.from(request.body.toString().replace('"tools":[{"functionDeclarations":[]}]', '"tools":[]')),
  }),
  parseResponseEvent(json) {
    const { candidates, promptFeedback, usageMetadata: usage, error } = chunkSchema.safeParse(json).data ?? {};
    return {
      tokens: usage && {
        input: usage.promptTokenCount - usage.cachedContentTokenCount,
        cacheRead: usage.cachedContentTokenCount,
        output: usage.candidatesTokenCount + usage.thoughtsTokenCount,
        webSearchCount: candidates?.[0]?.groundingMetadata?.webSearchQueries?.length,
      },
      isLast: Boolean(promptFeedback?.blockReason ?? candidates?.[0]?.finishReason),
      error: error && { message: error.message, status: error.code },
    };
  },
  parseRetryDelayMs: (body) => Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000 || undefined,
  classifyFatalError(status, body) {
    // This API returns 400 for an invalid key, and 429 for an exhausted daily quota as well as for a rate limit.
    if (status === 401 || status === 403 || body.includes('API_KEY_INVALID')) return 'key';
    if (status === 402 || (status === 429 && /PerDay|credits are depleted/.test(body))) return 'credit';
    return status === 404 ? 'model' : undefined;
  },
  computeCostUsd: () => null,
};
