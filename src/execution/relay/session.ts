import { randomBytes } from 'node:crypto';
import type { Fault } from '../../core/errors.ts';
import type { Credential, Provider } from '../providers/provider.ts';
import { Budget } from './budget.ts';

export interface RelaySessionOptions {
  /** The APIs that it may call. */
  providers: Provider[];
  maxUsd: number;
  /** The model that the session's owner depends on. An unknown other model is the caller's error, not a fault. */
  model?: string;
  /** How long the API may take to start a streamed response, where the default is too short. */
  firstResponseTimeoutMs?: number;
  /** The input tokens to charge for a call that is abandoned before the API reports its usage. */
  estimatedInputTokens?: number;
  /** Called when a call arrives. */
  onCall?(): void;
  /** Called with a fault that every further call for this model would also get. */
  onLastingFault?(fault: Fault): void;
}

/** A caller that disconnects sooner than this has cancelled its call, rather than waited for the API. */
const MIN_SILENCE_MS = 250;

/** A call without a complete response. `since` is its last activity, and `until` is when its caller disconnected. */
interface IncompleteCall {
  fault: Fault;
  since: number;
  until?: number;
}

/** One trial's, or one judgement's, access to the relay: its own token, budget and faults. */
export class RelaySession {
  readonly token = `sk-ant-skillgate-${randomBytes(24).toString('hex')}`;
  readonly budget: Budget;
  /** The fault that ended this session. */
  fault?: Fault;
  /** Set if the last response was truncated, and no later call has succeeded. */
  truncationFault?: Fault;
  /** The calls that have no response because of a fault or a rate limit. */
  readonly pendingCallFaults = new Map<object, Fault>();
  /** Set if the model refused the last call: the category of the refusal. */
  refusalCategory?: string;
  /** Set if a caller requested an endpoint that the relay does not serve. */
  unsupportedEndpoint?: Fault;
  scripted = false;

  readonly #endController = new AbortController();
  readonly #waits = new Set<{ since: number }>();
  #waitedMs = 0;
  readonly #incompleteCalls = new Set<IncompleteCall>();
  #maxLatencyMs = 0;

  readonly url: string;
  readonly options: RelaySessionOptions;

  readonly #credentials: Credential[];

  /** `credentials` are those of `options.providers`. */
  constructor(url: string, options: RelaySessionOptions, credentials: Credential[]) {
    this.#credentials = credentials;
    this.url = url;
    this.options = options;
    this.budget = new Budget(options.maxUsd);
  }

  /** The variables that send SDKs and agents through the relay. */
  getEnvironment(token = this.token): Record<string, string> {
    return Object.assign(
      {},
      ...[...this.options.providers, ...this.#credentials].map((source) =>
        source.getRelayEnvironment?.(this.url, token),
      ),
    );
  }

  /** The fault, if any, that may have caused a command that called a model to fail. */
  get outage(): Fault | undefined {
    // A slow API that responds is no outage, so a silence must clearly exceed the latency seen so far.
    const thresholdMs = Math.max(MIN_SILENCE_MS, 2 * this.#maxLatencyMs);
    const silentCall = [...this.#incompleteCalls].find(({ since, until = Date.now() }) => until - since > thresholdMs);
    return (
      this.fault ??
      this.truncationFault ??
      [...this.pendingCallFaults.values()][0] ??
      silentCall?.fault ??
      this.unsupportedEndpoint
    );
  }

  /** Forgets the calls of earlier commands, so that `outage` describes the next command only. */
  resetOutage(): void {
    this.pendingCallFaults.clear();
    this.truncationFault = undefined;
    this.unsupportedEndpoint = undefined;
    this.#incompleteCalls.clear();
    this.#maxLatencyMs = 0;
  }

  /** Aborted when the session fails or closes. Its token is invalid from then on. */
  get ended(): AbortSignal {
    return this.#endController.signal;
  }

  /** Time lost to queues and API faults. A pending call counts until its response starts. */
  get waitedMs(): number {
    return [...this.#waits].reduce((sum, { since }) => sum + Date.now() - since, this.#waitedMs);
  }

  /**
   * Times one call. Each interval ends with `recordWait` or, if the model was working, `recordActivity`. `silenceFault` is the
   * outage to report if the caller disconnects while the API is silent.
   */
  timeCall(silenceFault: Fault) {
    this.options.onCall?.();
    const wait = { since: Date.now() };
    const call: IncompleteCall = { fault: silenceFault, since: Date.now() };
    this.#waits.add(wait);
    this.#incompleteCalls.add(call);
    return {
      recordWait: () => {
        this.#waitedMs += Date.now() - wait.since;
        wait.since = Date.now();
      },
      recordActivity: () => {
        wait.since = Date.now();
        call.since = Date.now();
      },
      end: (isComplete: boolean) => {
        this.#waits.delete(wait);
        call.until = Date.now();
        if (!isComplete) return;
        this.#incompleteCalls.delete(call);
        this.#maxLatencyMs = Math.max(this.#maxLatencyMs, call.until - wait.since);
      },
    };
  }

  /** Awaits `work`, and counts its duration as waiting time, which the agent's timeout excludes. */
  async excludeWait<T>(operation: Promise<T>): Promise<T> {
    const wait = { since: Date.now() };
    this.#waits.add(wait);
    try {
      return await operation;
    } finally {
      this.#waits.delete(wait);
      this.#waitedMs += Date.now() - wait.since;
    }
  }

  fail(fault: Fault, isLasting: boolean): void {
    this.fault ??= fault;
    if (isLasting) this.options.onLastingFault?.(fault);
    this.close();
  }

  close(): void {
    this.#endController.abort();
  }
}

/** Aborts `signal` after `limitMs`, not counting the time lost to the API's queues and faults. */
export function startActiveTimeout(relaySession: RelaySession, limitMs: number) {
  const [startedAt, waitedBefore] = [Date.now(), relaySession.waitedMs];
  const timeoutController = new AbortController();
  const usedMs = () => Math.max(0, Date.now() - startedAt - (relaySession.waitedMs - waitedBefore));
  const checkTimeout = () => {
    const remainingMs = limitMs - usedMs();
    if (remainingMs > 0) timer = setTimeout(checkTimeout, Math.max(remainingMs, 100));
    else timeoutController.abort();
  };
  let timer = setTimeout(checkTimeout, limitMs);
  return { signal: timeoutController.signal, usedMs, stop: () => clearTimeout(timer) };
}
