import { FaultError } from '../../core/errors.ts';
import type { LimitType } from './assertion.ts';
import type { AssertionOutcome, ObservedEvidence, TypedAssertion } from './outcome.ts';

interface Limit {
  unit: string;
  /** Undefined if the trial did not record the quantity. */
  measure(observed: ObservedEvidence): number | undefined;
}

export const LIMITS: Record<LimitType, Limit> = {
  max_tokens: {
    unit: 'tokens',
    // No trial runs on zero tokens, so a total of 0 means that they were not metered.
    measure: ({ usage }) => (usage && usage.inputTokens + usage.outputTokens) || undefined,
  },
  max_tool_calls: {
    unit: 'tool calls',
    measure: ({ turns }) => turns.reduce((callCount, { toolCalls }) => callCount + toolCalls.length, 0),
  },
  max_seconds: {
    unit: 'seconds',
    measure: ({ durationMs }) => (durationMs === undefined ? undefined : durationMs / 1000),
  },
};

export function checkLimit(
  { type, max, text }: Extract<TypedAssertion, { type: LimitType }>,
  observed: ObservedEvidence,
): AssertionOutcome {
  const { unit, measure } = LIMITS[type];
  const quantity = measure(observed);
  if (quantity === undefined) {
    throw new FaultError({
      kind: 'agent',
      cause: `The assertion "${text}" cannot be decided, because the number of ${unit} that the trial used is unknown.`,
      remedy:
        'Use an agent that calls the model through the relay and an API that reports usage, or remove the assertion.',
    });
  }
  return [quantity <= max, `The trial used ${Number(quantity.toFixed(3))} ${unit}, and the limit is ${max}.`];
}
