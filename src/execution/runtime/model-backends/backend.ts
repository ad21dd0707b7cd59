import type * as z from 'zod';
import type { Fault } from '../../../core/errors.ts';
import type { Provider } from '../../providers/provider.ts';
import type { RelaySession } from '../../relay/session.ts';

/** An image or a PDF that precedes the prompt. */
export interface Attachment {
  /** The line that introduces it. */
  heading: string;
  mediaType: string;
  sha256: string;
  bytes: Buffer;
  estimatedTokens: number;
}

/** One request for a structured answer. */
export interface JudgeRequest<T = unknown> {
  system: string;
  prompt: string;
  attachments?: Attachment[];
  schema: z.ZodType<T>;
}

/**
 * `answer` is not yet validated against the schema. `error` says in a few words why there is no answer, and
 * `isRejected` is set if the API refused the request's content, so that repeating it is pointless.
 */
export type JudgeResponse = { answer: unknown } | { error: string; isRejected?: boolean };

/** Sends a request to a model through a relay session, which retries transient API errors. */
export type SendJudgeRequest = (
  request: JudgeRequest,
  target: {
    model: string;
    relaySession: RelaySession;
    signal: AbortSignal;
    /** The caller already has a slot in the agents' queue, so that waiting for another one could deadlock. */
    holdsAgentSlot?: boolean;
  },
) => Promise<JudgeResponse>;

export interface JudgeBackend {
  model: string;
  /** A more capable model of the same provider, if one is known. */
  strongerModel?: string;
  provider: Provider;
  acceptsAttachments: boolean;
  /** Imports the implementation on first use, because a fully cached run sends no request. */
  load(): Promise<SendJudgeRequest>;
  /** Set if no request can be sent at all. */
  fault?: Fault;
}
