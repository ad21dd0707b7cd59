import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { createParser } from 'eventsource-parser';
import { type Dispatcher, request } from 'undici';
import { parseJson } from '../../core/json.ts';
import type { ApiRequest, AuthorizedRequest, Provider, Tokens } from '../providers/provider.ts';
import { abbreviateMessage } from './api-faults.ts';
import { authorizeRequest, describeAuthorizationError, getRequestTokens } from './authorize.ts';
import type { Route } from './route.ts';

const TRUNCATED_STREAM = 'the stream was truncated';

/** A caller's request, without its session token. */
export interface RelayRequest extends ApiRequest {
  isStreamed: boolean;
  response: ServerResponse;
  signal: AbortSignal;
}

interface ResponseUsage {
  tokens: Tokens;
  /** The model that the response names. */
  model?: string;
  isScripted: boolean;
}

interface ForwardObserver {
  /** How long the API may take to send the response's headers, and each chunk of its body. */
  timeoutsMs: { headers: number; body: number };
  onData?(): void;
  onModelRefusal?(category: string): void;
  /** Called before the caller receives the end of the response, so that its next call sees the updated budget. */
  onUsage?(usage: ResponseUsage): void;
}

/** Nothing has been forwarded to the caller, so the call can be retried. */
export interface ErrorResponse {
  kind: 'error-response';
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
  invalidateToken?(): void;
}

export type ForwardResult =
  | { kind: 'success' }
  | ErrorResponse
  /** `unauthenticated`: the credential yields no token, and a retry would not change that. */
  | { kind: 'timeout' | 'unreachable' | 'unauthenticated'; detail: string }
  /** Part of a stream has been forwarded, so only the caller can retry. */
  | { kind: 'truncated'; detail: string };

/** Accumulates what the events of one response report. */
class ResponseReader {
  readonly tokens: Tokens = {};
  model?: string;
  hasOutput = false;
  isComplete = false;
  error?: { message: string; status?: number; source: string };

  readonly #provider: Provider;
  readonly #observer: ForwardObserver;

  constructor(provider: Provider, observer: ForwardObserver) {
    this.#provider = provider;
    this.#observer = observer;
  }

  readEvent(source: string): void {
    const event = this.#provider.parseResponseEvent(parseJson(source));
    const counts = Object.entries(event.tokens ?? {}).filter(([, count]) => count !== undefined);
    Object.assign(this.tokens, Object.fromEntries(counts));
    this.model ??= event.model;
    this.hasOutput ||= !event.isPreamble && !event.error;
    this.isComplete ||= event.isLast === true;
    this.error ??= event.error && { ...event.error, source };
    if (event.refusalCategory) this.#observer.onModelRefusal?.(event.refusalCategory);
  }

  reportUsage(headers: IncomingHttpHeaders): void {
    this.#observer.onUsage?.({ tokens: this.tokens, model: this.model, isScripted: 'x-skillgate-scripted' in headers });
  }
}

/** Forwards a stream from its first output on. An error event before that is returned like an error response. */
async function forwardStream(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  response: ServerResponse,
  reader: ResponseReader,
  observer: ForwardObserver,
): Promise<ForwardResult> {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => reader.readEvent(data) });
  const pendingChunks: Buffer[] = [];
  function flushChunks(): void {
    if (pendingChunks.length === 0) return;
    if (!response.headersSent) response.writeHead(statusCode, { 'content-type': String(headers['content-type']) });
    response.write(Buffer.concat(pendingChunks.splice(0)));
  }

  let isRetriable = false;
  try {
    for await (const chunk of body.iterator({ destroyOnReturn: false })) {
      observer.onData?.();
      parser.feed(decoder.decode(chunk, { stream: true }));
      const { error } = reader;
      if (error?.status && !response.headersSent && !reader.hasOutput) {
        isRetriable = true;
        return { kind: 'error-response', status: error.status, headers, body: error.source };
      }
      pendingChunks.push(chunk);
      if (reader.hasOutput) flushChunks();
      if (reader.isComplete) break;
    }
  } finally {
    // A connection is reused only after its response has been read to the end.
    body.dump().catch(() => {});
    if (!isRetriable) {
      reader.reportUsage(headers);
      // A stream that breaks before its first output is not forwarded, so that the call can be retried.
      if (reader.error) flushChunks();
    }
  }
  if (!reader.isComplete) throw new Error(TRUNCATED_STREAM);
  response.end();
  return { kind: 'success' };
}

async function forwardResponse(
  apiResponse: Dispatcher.ResponseData,
  response: ServerResponse,
  reader: ResponseReader,
  observer: ForwardObserver,
): Promise<ForwardResult> {
  const { statusCode, headers, body } = apiResponse;
  if (statusCode >= 300) return { kind: 'error-response', status: statusCode, headers, body: await body.text() };
  const contentType = String(headers['content-type']);
  if (contentType.includes('text/event-stream')) return forwardStream(apiResponse, response, reader, observer);
  const text = await body.text();
  if (parseJson(text) === undefined) return { kind: 'unreachable', detail: 'a response that is not valid JSON' };
  reader.readEvent(text);
  reader.reportUsage(headers);
  response.writeHead(statusCode, { 'content-type': contentType }).end(text);
  return { kind: 'success' };
}

/** Makes one attempt at a call, and forwards a successful response as it arrives. */
export async function forwardRequest(
  route: Route,
  call: RelayRequest,
  observer: ForwardObserver,
): Promise<ForwardResult> {
  const { method, response, signal } = call;
  let authorized: AuthorizedRequest;
  try {
    authorized = await authorizeRequest(route, call, signal);
  } catch (error) {
    signal.throwIfAborted();
    const { message, isTransient } = describeAuthorizationError(error);
    return { kind: isTransient ? 'unreachable' : 'unauthenticated', detail: abbreviateMessage(route.redact(message)) };
  }

  const redact = (text: string) => route.redact(text, getRequestTokens(authorized));
  const reader = new ResponseReader(route.provider, observer);
  try {
    const apiResponse = await request(authorized.url, {
      method,
      headers: authorized.headers,
      body: method === 'POST' ? authorized.body : undefined,
      signal,
      headersTimeout: observer.timeoutsMs.headers,
      bodyTimeout: observer.timeoutsMs.body,
      dispatcher: route.dispatcher,
    });
    const result = await forwardResponse(apiResponse, response, reader, observer);
    if (result.kind !== 'error-response') return result;
    return { ...result, body: redact(result.body), invalidateToken: authorized.invalidateToken };
  } catch (error) {
    signal.throwIfAborted();
    const { code, message } = error as NodeJS.ErrnoException;
    if (response.headersSent) return { kind: 'truncated', detail: redact(reader.error?.message ?? TRUNCATED_STREAM) };
    if (/(HEADERS|BODY)_TIMEOUT/.test(code ?? '')) return { kind: 'timeout', detail: 'the request timed out' };
    return { kind: 'unreachable', detail: message || String(code) };
  }
}
