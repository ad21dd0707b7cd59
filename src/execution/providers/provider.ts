import type { IncomingHttpHeaders } from 'node:http';
import type { Fault } from '../../core/errors.ts';

/** The billable usage that one response has reported so far. */
export interface Tokens {
  input?: number;
  cacheWrite?: number;
  cacheRead?: number;
  output?: number;
  webSearchCount?: number;
}

/** The list price of one web search at Anthropic, which is also the estimate for other providers. */
export const WEB_SEARCH_USD = 0.01;

/** What the relay reads from one JSON body, or from one event of a stream. */
interface ParsedResponseEvent {
  tokens?: Tokens;
  /** The model that responded. It differs from the requested one if that is the name of a deployment. */
  model?: string;
  /** The event carries no output, so the request can still be retried if an error follows. */
  isPreamble?: boolean;
  /** The event ends a complete stream. */
  isLast?: boolean;
  /** An error inside a stream, with the HTTP status that it has outside of one. */
  error?: { message: string; status?: number };
  /** Set if the model refused the request: the category of the refusal. */
  refusalCategory?: string;
}

/** A request in the provider's own format. `path` includes the query. */
export interface ApiRequest {
  method: 'GET' | 'POST';
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** An authenticated request, as it is sent to the service. */
export interface AuthorizedRequest {
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Discards the short-lived token in `headers`, so that the next request obtains a new one. */
  invalidateToken?(): void;
}

/** The user's access to a model API. It never leaves this process. */
export interface Credential {
  /** The variable that holds it, or a description such as "the AWS credentials", for messages. */
  name: string;
  baseUrl: string;
  /** The name of the service in messages, if it is not the provider's. */
  serviceName?: string;
  /** What to do if the service rejects the credential, or does not know a model. */
  remedies?: { key?: string; model?: string };
  /** Set if the service has no endpoint that lists models. */
  lacksModelList?: boolean;
  /** The variables that a trial needs for this service, in addition to the provider's. */
  getRelayEnvironment?(url: string, token: string): Record<string, string>;
  /** Authenticates a request that has no session token. `fetch` uses the user's proxy. Rejects if it gets no token. */
  authorize(request: ApiRequest, fetch: typeof globalThis.fetch): AuthorizedRequest | Promise<AuthorizedRequest>;
}

/** What a provider's configuration holds that no trial and no output may contain. */
export interface ProviderSecrets {
  /** Variables that are treated like `Provider.keyNames`: they configure the relay even if they are granted as secrets. */
  keyNames: string[];
  /** Secret values, by the name that replaces them. A trial may receive a different value under the same name. */
  values: Record<string, string | undefined>;
  /** The paths of credential files. */
  paths: string[];
}

export type FatalErrorKind = 'key' | 'model' | 'credit' | 'spend-limit' | 'agent-version';

/** What the relay has to know about one model API. */
export interface Provider {
  name: string;
  /** The variables that can hold its key, the usual one first. */
  keyNames: [string, ...string[]];
  findCredential(env: NodeJS.ProcessEnv): Credential | undefined;
  /** Explains why `findCredential` finds nothing, if the cause is not a missing key. */
  findConfigurationFault?(env: NodeJS.ProcessEnv): Fault | undefined;
  findSecrets?(env: NodeJS.ProcessEnv): ProviderSecrets;
  /** The variables that point the provider's SDKs and CLIs at the relay. */
  getRelayEnvironment(url: string, token: string): Record<string, string>;
  /** Paths of the POST requests that a trial may make. */
  modelCalls: RegExp;
  /** Paths of the GET requests that list or describe models. */
  modelListCalls: RegExp;
  /** Converts an agent's request to the form that the API accepts. */
  normalizeRequest?(request: ApiRequest): ApiRequest;
  /** The model that a request specifies. */
  getRequestModel(path: string, body: unknown): string | undefined;
  /** Maps all IDs of one model to the same string. */
  normalizeModel?(model: string): string;
  parseResponseEvent(json: unknown): ParsedResponseEvent;
  /** Reads the delay that the body of an error response requests before a retry. */
  parseRetryDelayMs?(body: string): number | undefined;
  /** Classifies the error responses that a retry would only repeat. */
  classifyFatalError(status: number, body: string): FatalErrorKind | undefined;
  /** Null for a model whose price is unknown. */
  computeCostUsd(model: string, tokens: Tokens): number | null;
}

export const joinUrl = (baseUrl: string, path: string) => baseUrl.replace(/\/+$/, '') + path;

/** Returns `request` addressed to `baseUrl`, with `headers` added. */
export const addressRequest = (baseUrl: string, request: ApiRequest, headers: IncomingHttpHeaders) => ({
  url: joinUrl(baseUrl, request.path),
  headers: { ...request.headers, ...headers },
  body: request.body,
});

/** Returns the fault for `consumer`, such as "the judge", if `env` has no usable credential for `provider`. */
export function findCredentialFault(provider: Provider, env: NodeJS.ProcessEnv, consumer: string): Fault | undefined {
  if (provider.findCredential(env)) return undefined;
  const [name] = provider.keyNames;
  return (
    provider.findConfigurationFault?.(env) ?? {
      kind: 'key',
      cause: `${name} is not set, and ${consumer} needs it.`,
      remedy: `Set it in the environment, or in a workflow pass the ${name.toLowerCase().replaceAll('_', '-')} secret.`,
    }
  );
}
