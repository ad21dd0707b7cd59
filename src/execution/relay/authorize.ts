import { addAbortListener } from 'node:events';
import { fetch } from 'undici';
import type { ApiRequest, AuthorizedRequest } from '../providers/provider.ts';
import { isTransientStatus } from './retry-policy.ts';
import type { Route } from './route.ts';

const TOKEN_HEADERS = ['authorization', 'x-amz-security-token'];
const JSON_WEB_TOKEN = /\beyJ[\w-]+\.[\w-]+\.[\w-]*/g;
/** The vendors' libraries wrap a network error in their own, and keep only its text. */
const NETWORK_ERROR =
  /\b(ECONN[A-Z]+|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|E[A-Z]+UNREACH|network_error)\b|fetch failed|socket hang up/;

/** Calls `credential.authorize`, and rejects as soon as `signal` aborts. */
export async function authorizeRequest(
  { credential, dispatcher }: Route,
  request: ApiRequest,
  signal: AbortSignal,
): Promise<AuthorizedRequest> {
  const fetchThroughProxy = (url: string, init?: object) => fetch(url, { ...init, dispatcher });
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([
    credential.authorize(request, fetchThroughProxy as unknown as typeof globalThis.fetch),
    aborted.promise,
  ]);
}

/** Describes an error from a vendor's credential library, without any identity token that it quotes. */
export function describeAuthorizationError(error: unknown): { message: string; isTransient: boolean } {
  const { message, code, status, statusCode, $metadata } = Object(error);
  const httpStatus = Number(status ?? statusCode ?? $metadata?.httpStatusCode);
  return {
    message: String(message || code || error).replace(JSON_WEB_TOKEN, '[secret token]'),
    isTransient: isTransientStatus(httpStatus) || NETWORK_ERROR.test(`${code} ${message}`),
  };
}

/** Returns the short-lived tokens of a request, by header name. AWS quotes them when a signature is invalid. */
export const getRequestTokens = ({ headers }: AuthorizedRequest) =>
  Object.fromEntries(TOKEN_HEADERS.map((name) => [name, String(headers[name] ?? '').replace(/^Bearer /, '')]));
