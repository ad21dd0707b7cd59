import { FaultError } from '../../../core/errors.ts';
import { truncateOutput } from '../../../core/text.ts';
import type { Evidence } from '../../../record/trial.ts';

type MockCall = NonNullable<Evidence['mockCalls']>[number];

const MAX_CALLS = 5000;
const MAX_CHARACTERS = 32 * 2 ** 20;

// Calls are truncated before they are redacted, and the redactor finds a split secret only at truncateOutput's marker.

/** What the agent is told about a call that no mock matches. */
export const formatUnmatchedCall = (call: string) => `No mock matches this call: ${truncateOutput(call, 500)}`;

/** The mock calls of one trial. It is kept outside the sandbox, so the agent cannot edit it. */
export class MockCallLog {
  readonly calls: MockCall[] = [];
  #characterCount = 0;

  /** Throws a FaultError past the limits, because assertions on an incomplete log could be wrong. */
  append(call: MockCall): void {
    this.#characterCount += call.call.length + call.output.length;
    if (this.calls.length >= MAX_CALLS || this.#characterCount > MAX_CHARACTERS) {
      throw new FaultError({
        kind: 'evals',
        cause: `The trial exceeded the limit of ${MAX_CALLS} mock calls or ${MAX_CHARACTERS / 2 ** 20} MiB of mock input and output, at the call ${truncateOutput(call.call, 200)}.`,
        remedy: 'If the skill polls that call, add a mock response that ends the polling.',
      });
    }
    this.calls.push(call);
  }
}
