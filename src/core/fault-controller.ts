import { setMaxListeners } from 'node:events';
import type { Fault } from './errors.ts';

export const INTERRUPTED: Fault = {
  kind: 'interrupted',
  cause: 'The run was interrupted.',
  remedy: 'Run it again: the trials that finished are kept.',
};

/** Aborts work after a permanent fault. `fault` keeps the first one. */
export class FaultController {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  fault?: Fault;

  constructor() {
    setMaxListeners(0, this.signal);
  }

  abort(fault: Fault): void {
    this.fault ??= fault;
    this.#controller.abort();
  }
}
