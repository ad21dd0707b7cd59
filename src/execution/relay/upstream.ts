import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../core/errors.ts';
import type { Tokens } from '../providers/provider.ts';
import {
  createAuthenticationFault,
  createBudgetFault,
  createOutageFault,
  createRejectionFault,
  describeResponse,
} from './api-faults.ts';
import type { Budget } from './budget.ts';
import { type ErrorResponse, type ForwardResult, forwardRequest, type RelayRequest } from './forward.ts';
import { AdaptiveRateLimiter } from './rate-limiter.ts';
import {
  createFailureStreak,
  type FailureStreak,
  getBackoffMs,
  getRetryWindowMs,
  isCapacityStatus,
  isTransientStatus,
  MAX_REQUESTED_DELAY_MS,
  parseRetryAfterMs,
  shouldRetry,
} from './retry-policy.ts';
import type { Route } from './route.ts';
import type { RelaySession } from './session.ts';

const HEADERS_TIMEOUT_MS = 45_000;
const BODY_TIMEOUT_MS = 300_000;
/** This many consecutive responses may be truncated by chance, however long they took. */
const MAX_TRUNCATED_RESPONSES = 3;

function forwardErrorResponse({ response }: RelayRequest, { status, body }: ErrorResponse): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(body);
}

/** The state of one call across its attempts. */
interface Delivery {
  call: RelayRequest;
  /** Empty for a request that names no model. */
  model: string;
  /** Whether `model` is the one that the session's owner depends on. */
  isSessionModel: boolean;
  relaySession: RelaySession;
  timer: ReturnType<RelaySession['timeCall']>;
  streak: FailureStreak;
  /** The previous attempt's token was rejected, so this attempt has a new one. */
  hasRenewedToken: boolean;
}

interface Attempt {
  result: ForwardResult;
  /** The delay before the next attempt. */
  delayMs: number;
  /** The delay that the response requests. */
  requestedDelayMs?: number;
}

type NextStep = 'done' | 'retry';

/** One model API. It retries transient errors, so that neither agents nor judges have to. */
export class Upstream {
  readonly route: Route;
  readonly #runBudget: Budget;
  /** The trial's timeout, which bounds every timeout and retry window. */
  readonly #timeoutMs: number;
  readonly #rateLimiter = new AdaptiveRateLimiter();
  readonly #lastSuccessTimes = new Map<string, number>();
  readonly #truncations = new Map<string, { startedAt: number; count: number }>();

  constructor(route: Route, runBudget: Budget, timeoutMs: number) {
    this.route = route;
    this.#runBudget = runBudget;
    this.#timeoutMs = timeoutMs;
  }

  /** For counting tokens, which is free, and which many gateways lack. Agents work without it, so its failure is no fault. */
  async forwardOnce(call: RelayRequest): Promise<void> {
    const timeoutsMs = { headers: HEADERS_TIMEOUT_MS, body: HEADERS_TIMEOUT_MS };
    const result = await forwardRequest(this.route, call, { timeoutsMs });
    if (result.kind === 'error-response') forwardErrorResponse(call, result);
    else if (result.kind !== 'success') call.response.destroy();
  }

  /** Resolves when the caller has a response, or when its session has failed. */
  async forwardWithRetry(call: RelayRequest, model: string, relaySession: RelaySession): Promise<void> {
    const { normalizeModel = String } = this.route.provider;
    const sessionModel = relaySession.options.model;
    const timer = relaySession.timeCall(createOutageFault(this.route, 'the request timed out'));
    const delivery: Delivery = {
      call,
      model,
      isSessionModel: sessionModel !== undefined && normalizeModel(model) === normalizeModel(sessionModel),
      relaySession,
      timer,
      streak: createFailureStreak(),
      hasRenewedToken: false,
    };
    const queuedFault = createOutageFault(this.route, 'a call is queued behind its rate limit');
    relaySession.pendingCallFaults.set(call, queuedFault);
    const startAttempt = () => {
      timer.recordWait();
      if (relaySession.pendingCallFaults.get(call) === queuedFault) relaySession.pendingCallFaults.delete(call);
      return this.#sendAttempt(delivery);
    };

    try {
      for (;;) {
        const attempt = await this.#rateLimiter.run(startAttempt, call.signal);
        if (!attempt || this.#handleAttempt(delivery, attempt) === 'done') return;
        await sleep(attempt.delayMs, undefined, { signal: call.signal });
      }
    } finally {
      timer.end(call.response.writableEnded);
    }
  }

  /** Sends the call once, inside the rate limiter. If a budget is spent, it fails the session and returns undefined. */
  async #sendAttempt({ call, model, relaySession, timer, streak }: Delivery): Promise<Attempt | undefined> {
    if (this.#runBudget.isSpent) return void relaySession.fail(createBudgetFault('run', this.#runBudget.maxUsd), true);
    if (relaySession.budget.isSpent)
      return void relaySession.fail(createBudgetFault('trial', relaySession.budget.maxUsd), false);
    const { provider } = this.route;
    const { firstResponseTimeoutMs = HEADERS_TIMEOUT_MS, estimatedInputTokens } = relaySession.options;
    const chargeBudgets = (tokens: Tokens, responseModel = model) => {
      if (call.method === 'GET') return;
      // The name of a deployment or the ARN of a profile has no price, but the model in the response has.
      const pricedModel = provider.computeCostUsd(model, tokens) === null ? responseModel : model;
      for (const budget of [this.#runBudget, relaySession.budget]) budget.charge(provider, pricedModel, tokens);
    };
    relaySession.refusalCategory = undefined;
    // A response that is not streamed starts only when the model has finished it.
    const headersTimeoutMs = call.isStreamed ? firstResponseTimeoutMs : BODY_TIMEOUT_MS;
    const result = await forwardRequest(this.route, call, {
      timeoutsMs: {
        headers: Math.min(headersTimeoutMs * 2 ** streak.timeoutCount, this.#timeoutMs),
        body: Math.min(BODY_TIMEOUT_MS, this.#timeoutMs),
      },
      onData: timer.recordActivity,
      onUsage: (usage) => {
        relaySession.scripted ||= usage.isScripted;
        chargeBudgets(usage.tokens, usage.model);
      },
      onModelRefusal: (category) => {
        relaySession.refusalCategory = category;
      },
    });
    // The API may bill a call that timed out, although it never reported the usage.
    if (result.kind === 'timeout' && estimatedInputTokens) chargeBudgets({ input: estimatedInputTokens });
    if (result.kind === 'success') this.#rateLimiter.recordSuccess();
    if (result.kind !== 'error-response') return { result, delayMs: getBackoffMs(streak.attemptCount) };

    const requestedDelayMs = parseRetryAfterMs(result.headers) ?? provider.parseRetryDelayMs?.(result.body);
    const delayMs = requestedDelayMs || getBackoffMs(streak.attemptCount);
    const isRateLimit = result.status === 429 && !provider.classifyFatalError(result.status, result.body);
    if (isRateLimit && delayMs <= MAX_REQUESTED_DELAY_MS) this.#rateLimiter.recordRateLimit(delayMs);
    return { result, delayMs, requestedDelayMs };
  }

  /** Records an attempt's result on the session, and decides whether another attempt follows. */
  #handleAttempt(delivery: Delivery, attempt: Attempt): NextStep {
    const { call, relaySession, timer } = delivery;
    const { result } = attempt;
    if (result.kind === 'success') {
      this.#recordSuccess(delivery);
      return 'done';
    }
    timer.recordWait();
    if (result.kind === 'unauthenticated') {
      relaySession.fail(createAuthenticationFault(this.route, result.detail), true);
      return 'done';
    }
    const detail = result.kind === 'error-response' ? describeResponse(result.status, result.body) : result.detail;
    const outage = createOutageFault(this.route, detail);
    relaySession.pendingCallFaults.set(call, outage);
    if (result.kind === 'truncated') {
      this.#recordTruncation(delivery, outage);
      return 'done';
    }
    const nextStep = result.kind === 'error-response' && this.#handleErrorResponse(delivery, result, detail);
    return nextStep || this.#recordFailure(delivery, attempt, detail);
  }

  /** Handles an error response that is not transient. Returns undefined for a transient one. */
  #handleErrorResponse(delivery: Delivery, response: ErrorResponse, detail: string): NextStep | undefined {
    const { call, model, isSessionModel, relaySession } = delivery;
    const errorKind = this.route.provider.classifyFatalError(response.status, response.body);
    // A token can be revoked, or expire early by the service's clock.
    delivery.hasRenewedToken = errorKind === 'key' && !delivery.hasRenewedToken && Boolean(response.invalidateToken);
    if (delivery.hasRenewedToken) {
      response.invalidateToken?.();
      return 'retry';
    }
    if (errorKind && (errorKind !== 'model' || isSessionModel)) {
      relaySession.fail(createRejectionFault(errorKind, this.route, model, detail), isSessionModel);
      return 'done';
    }
    if (!isTransientStatus(response.status)) {
      relaySession.pendingCallFaults.delete(call);
      forwardErrorResponse(call, response);
      return 'done';
    }
    // A rate limit under which other calls succeed is a queue, not a fault.
    if (response.status === 429 && this.#hasSucceededDuringStreak(delivery)) delivery.streak = createFailureStreak();
    return undefined;
  }

  /** Adds a transient failure to the streak, and fails the session when the retries are exhausted. */
  #recordFailure(delivery: Delivery, { result, requestedDelayMs }: Attempt, detail: string): NextStep {
    const { isSessionModel, relaySession, streak } = delivery;
    streak.attemptCount += 1;
    if (result.kind === 'timeout') streak.timeoutCount += 1;
    const isAtCapacity = result.kind === 'error-response' && isCapacityStatus(result.status);
    if (shouldRetry(streak, this.#getRetryWindowMs(isAtCapacity), requestedDelayMs)) return 'retry';

    const retryHint = requestedDelayMs ? `; it requests a retry in ${Math.ceil(requestedDelayMs / 1000)} s` : '';
    const isLasting = isSessionModel && !this.#hasSucceededDuringStreak(delivery);
    relaySession.fail(createOutageFault(this.route, detail + retryHint), isLasting);
    return 'done';
  }

  #getRetryWindowMs(isAtCapacity = false): number {
    return getRetryWindowMs(isAtCapacity || this.#lastSuccessTimes.size > 0, this.#timeoutMs);
  }

  #hasSucceededDuringStreak({ model, streak }: Delivery): boolean {
    return (this.#lastSuccessTimes.get(model) ?? 0) > streak.startedAt;
  }

  #recordSuccess({ call, model, relaySession }: Delivery): void {
    relaySession.pendingCallFaults.delete(call);
    relaySession.truncationFault = undefined;
    this.#lastSuccessTimes.set(model, Date.now());
    this.#truncations.delete(model);
  }

  #recordTruncation({ call, model, isSessionModel, relaySession }: Delivery, fault: Fault): void {
    const { startedAt, count } = this.#truncations.get(model) ?? { startedAt: Date.now(), count: 0 };
    this.#truncations.set(model, { startedAt, count: count + 1 });
    relaySession.truncationFault = fault;
    if (count >= MAX_TRUNCATED_RESPONSES && Date.now() - startedAt > this.#getRetryWindowMs())
      relaySession.fail(fault, isSessionModel);
    // Unlike `destroy`, this first sends what has been written, which may be the API's error event.
    call.response.socket?.destroySoon();
  }
}
