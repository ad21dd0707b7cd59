import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Dispatcher } from 'undici';
import { FaultError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { TRANSPORT_HEADERS } from '../providers/credentials/custom-headers.ts';
import type { ApiRequest, Provider } from '../providers/provider.ts';
import { createUnsupportedEndpointFault } from './api-faults.ts';
import { Budget } from './budget.ts';
import { createDispatcher } from './dispatcher.ts';
import type { Route } from './route.ts';
import { invokeHandler, type ServiceHandler, ServiceRegistry } from './services.ts';
import { RelaySession, type RelaySessionOptions } from './session.ts';
import { Upstream } from './upstream.ts';

/** The model APIs accept no larger request. */
const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const KEY_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key'];
const COUNT_TOKENS_PATH = /(\/count_tokens|:countTokens|\/count-tokens:rawPredict)$/;

interface RelayOptions {
  env: NodeJS.ProcessEnv;
  maxUsd: number;
  /** Bounds the timeout of each attempt, and how long a call is retried. */
  timeoutMs: number;
  redact: Route['redact'];
}

export type Relay = Awaited<ReturnType<typeof startRelay>>;

function sendError(response: ServerResponse, status: number, type: string, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json', 'x-should-retry': 'false' });
  response.end(JSON.stringify({ type: 'error', error: { type, message: `skillgate relay: ${message}` } }));
}

const sendTooLargeError = (response: ServerResponse) =>
  sendError(response, 413, 'request_too_large', 'the request is over 32 MB');

function isEndpointServed({ provider, credential }: Route, method: ApiRequest['method'], pathname: string): boolean {
  if (method === 'POST') return provider.modelCalls.test(pathname);
  return provider.modelListCalls.test(pathname) && !credential.lacksModelList;
}

async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of request) {
    byteCount += chunk.length;
    if (byteCount <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  return byteCount <= MAX_REQUEST_BYTES ? Buffer.concat(chunks) : undefined;
}

/** Serves model calls on loopback. Callers hold a session's token; the keys in `env` stay in this process. */
export async function startRelay({ env, maxUsd, timeoutMs, redact }: RelayOptions) {
  const budget = new Budget(maxUsd);
  const sessionsByToken = new Map<string, RelaySession>();
  const services = new ServiceRegistry();
  const upstreams = new Map<Provider, Upstream>();
  let dispatcher: Dispatcher | undefined;
  const getDispatcher = () => (dispatcher ??= createDispatcher(env));

  function getUpstream(provider: Provider): Upstream | undefined {
    // One credential serves the whole run, so that all sessions share its short-lived token.
    const credential = !upstreams.has(provider) && provider.findCredential(env);
    if (credential) {
      const route = { provider, credential, dispatcher: getDispatcher(), redact };
      upstreams.set(provider, new Upstream(route, budget, timeoutMs));
    }
    return upstreams.get(provider);
  }

  async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const serviceHandler = services.getHandler(request.url ?? '');
    if (serviceHandler) {
      const body = await readBody(request);
      return body ? invokeHandler(serviceHandler, request, body, response) : sendTooLargeError(response);
    }

    const tokens = KEY_HEADERS.map((name) => String(request.headers[name]).replace(/^Bearer /i, ''));
    const relaySession = tokens.map((token) => sessionsByToken.get(token)).find(Boolean);
    if (!relaySession) return sendError(response, 401, 'authentication_error', 'invalid or expired token');

    const { pathname, search } = new URL(request.url ?? '', 'http://relay');
    const method = request.method === 'GET' ? 'GET' : 'POST';
    const upstream = relaySession.options.providers
      .map(getUpstream)
      .find(
        (candidate) => candidate && request.method === method && isEndpointServed(candidate.route, method, pathname),
      );
    if (!upstream) {
      relaySession.unsupportedEndpoint = createUnsupportedEndpointFault(`${request.method} ${pathname}`);
      return sendError(response, 403, 'permission_error', 'this token is valid only for model calls');
    }
    const body = await readBody(request);
    if (!body) return sendTooLargeError(response);
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => !KEY_HEADERS.includes(name) && !TRANSPORT_HEADERS.test(name)),
    );
    const { provider } = upstream.route;
    const receivedRequest: ApiRequest = { method, path: pathname + search, headers, body };
    const apiRequest = provider.normalizeRequest?.(receivedRequest) ?? receivedRequest;

    const disconnection = new AbortController();
    response.once('close', () => response.writableEnded || disconnection.abort());
    const signal = AbortSignal.any([disconnection.signal, relaySession.ended]);
    const json = parseJson(apiRequest.body.toString());
    const isStreamed = Object(json).stream === true || pathname.includes(':stream');
    const call = { ...apiRequest, isStreamed, response, signal };
    if (COUNT_TOKENS_PATH.test(pathname)) return upstream.forwardOnce(call);
    await upstream.forwardWithRetry(call, provider.getRequestModel(pathname, json) ?? '', relaySession);
    if (!response.headersSent && relaySession.fault)
      sendError(response, 403, 'permission_error', 'no further calls are possible');
  }

  const server = createServer((request, response) => handleRequest(request, response).catch(() => response.destroy()));
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening').catch(({ code }) => {
    throw new FaultError({
      kind: 'network',
      cause: `The relay cannot listen on 127.0.0.1 (${code}).`,
      remedy: 'Run skillgate outside any other sandbox, or allow it to listen on loopback.',
    });
  });
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;

  return {
    budget,
    port,
    /** Loads the HTTP client ahead of the first session, which reports any error. */
    preloadHttpClient: () => Promise.try(getDispatcher).catch(() => {}),
    open(options: RelaySessionOptions): RelaySession {
      const routes = options.providers.flatMap((provider) => getUpstream(provider)?.route ?? []);
      const relaySession = new RelaySession(
        url,
        { ...options, providers: routes.map(({ provider }) => provider) },
        routes.map(({ credential }) => credential),
      );
      sessionsByToken.set(relaySession.token, relaySession);
      relaySession.ended.addEventListener('abort', () => sessionsByToken.delete(relaySession.token));
      return relaySession;
    },
    serve: (handler: ServiceHandler, signal: AbortSignal) => url + services.register(handler, signal),
    async close(): Promise<void> {
      server.close();
      server.closeAllConnections();
      await dispatcher?.destroy();
    },
  };
}
