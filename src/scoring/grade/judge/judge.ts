import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Fault } from '../../../core/errors.ts';
import { FaultController } from '../../../core/fault-controller.ts';
import { hashJson } from '../../../core/hash.ts';
import type { RelaySession } from '../../../execution/relay/session.ts';
import type {
  JudgeBackend,
  JudgeRequest,
  SendJudgeRequest,
} from '../../../execution/runtime/model-backends/backend.ts';
import { selectJudgeBackend } from '../../../execution/runtime/model-backends/select-backend.ts';
import { getApiHost, type Runtime } from '../../../execution/runtime/runtime.ts';
import { NO_USAGE, type Usage } from '../../../record/trial.ts';
import { estimateRequestTokens } from '../evidence/tokens.ts';
import { JUDGE_VERSION } from './version.ts';

const MAX_ATTEMPTS = 3;
const MAX_BROKEN_STREAMS = 12;
const MAX_BACKOFF_MS = 6000;
/** After this many consecutive requests without a valid answer, the judge is stopped for the rest of the run. */
const MAX_CONSECUTIVE_FAILURES = 8;
/** The API may take 180 s to compile a schema, and a gateway may buffer the whole stream. */
const FIRST_RESPONSE_TIMEOUT_MS = 200_000;

/** `attachmentError` is the API's message if it rejected a request that has attachments. */
type JudgeOutcome<T> = { answer: T } | { fault: Fault; attachmentError?: string };
export type JudgeResult<T> = { spent: Usage } & JudgeOutcome<T>;

/** Stores the judge's answers for one trial. */
export interface JudgeCache {
  read(key: string): unknown;
  write(key: string, value: unknown): void;
}

export class Judge {
  readonly backend: JudgeBackend;
  /** Aborted once no further request can succeed. */
  readonly faultController = new FaultController();
  /** A scripted model gave one of the answers. */
  scripted = false;
  #consecutiveFailureCount = 0;
  #send?: Promise<SendJudgeRequest>;

  readonly runtime: Runtime;

  constructor(runtime: Runtime, model = runtime.request.settings['judge-model']) {
    this.runtime = runtime;
    this.backend = selectJudgeBackend(runtime, model);
    if (this.backend.fault) this.faultController.abort(this.backend.fault);
  }

  /** Returns an answer that matches the request's schema, from `cache` if possible. Faults are never cached. */
  async sendRequest<T>(unredactedRequest: JudgeRequest<T>, cache?: JudgeCache): Promise<JudgeResult<T>> {
    const request = { ...unredactedRequest, prompt: this.runtime.redact(unredactedRequest.prompt) };
    const { model, provider } = this.backend;
    const { system, prompt, attachments = [], schema } = request;
    const attachmentHashes = attachments.map(({ sha256 }) => sha256);
    const key = hashJson([JUDGE_VERSION, model, getApiHost(this.runtime, provider), system, prompt, attachmentHashes]);
    const cached = z.object({ answer: schema, scripted: z.boolean() }).safeParse(cache?.read(key)).data;
    const { scripted, ...result } = cached ? { ...cached, spent: NO_USAGE } : await this.#sendUncached(request);
    this.scripted ||= scripted;
    if (!cached && 'answer' in result) cache?.write(key, { answer: result.answer, scripted });
    return result;
  }

  get #fault(): Fault | undefined {
    return this.runtime.faultController.fault ?? this.faultController.fault;
  }

  async #sendUncached<T>(request: JudgeRequest<T>): Promise<JudgeResult<T> & { scripted: boolean }> {
    if (this.#fault) return { fault: this.#fault, spent: NO_USAGE, scripted: false };
    const relaySession = await this.runtime.openRelaySession({
      providers: [this.backend.provider],
      model: this.backend.model,
      firstResponseTimeoutMs: FIRST_RESPONSE_TIMEOUT_MS,
      estimatedInputTokens: estimateRequestTokens(request),
      onLastingFault: (fault) => this.faultController.abort(fault),
    });
    const outcome = await this.#sendWithRetry(request, relaySession).finally(() => relaySession.close());
    return { ...this.runtime.redact(outcome), spent: relaySession.budget.usage, scripted: relaySession.scripted };
  }

  async #sendWithRetry<T>(request: JudgeRequest<T>, relaySession: RelaySession): Promise<JudgeOutcome<T>> {
    const { model, load } = this.backend;
    this.#send ??= load();
    const send = await this.#send;
    const signal = AbortSignal.any([
      this.runtime.faultController.signal,
      this.faultController.signal,
      relaySession.ended,
    ]);

    for (let attemptCount = 0, brokenStreamCount = 0; ;) {
      const response = await send(request, { model, relaySession, signal });
      const parsed = 'answer' in response ? request.schema.safeParse(response.answer) : undefined;
      if (parsed?.success) {
        this.#consecutiveFailureCount = 0;
        return { answer: parsed.data };
      }
      const relayFault = relaySession.fault ?? this.#fault;
      if (relayFault) return { fault: relayFault };
      // The relay cannot retry a stream that it has begun to forward.
      if (relaySession.truncationFault) {
        if (++brokenStreamCount === MAX_BROKEN_STREAMS) return { fault: relaySession.truncationFault };
        await sleep(Math.min(125 * 2 ** brokenStreamCount, MAX_BACKOFF_MS), undefined, { signal }).catch(() => {});
        continue;
      }
      const { error, isRejected } = 'error' in response ? response : MALFORMED_ANSWER;
      if (++attemptCount < MAX_ATTEMPTS && !isRejected) continue;

      // A refusal or a rejected attachment concerns one trial, so it does not count toward stopping the judge.
      if (relaySession.refusalCategory) return { fault: createRefusalFault(model, relaySession.refusalCategory) };
      const fault = createNoVerdictFault(model, error);
      if (isRejected && request.attachments?.length) return { fault, attachmentError: error };
      if (++this.#consecutiveFailureCount === MAX_CONSECUTIVE_FAILURES) this.faultController.abort(fault);
      return { fault };
    }
  }
}

const MALFORMED_ANSWER = { error: 'its answer was malformed or incomplete', isRejected: false };

function createRefusalFault(model: string, category: string): Fault {
  return {
    kind: 'judge',
    cause: `The judge (${model}) refused to grade the trial (refusal category: ${category}).`,
    remedy: 'Choose another --judge-model, or check this case with typed assertions.',
  };
}

function createNoVerdictFault(model: string, error: string): Fault {
  return {
    kind: 'judge',
    cause: `The judge (${model}) gave no usable verdict: ${error}.`,
    remedy: 'Run again, which repeats only the judging, or choose another --judge-model.',
  };
}
