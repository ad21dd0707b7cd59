import { FaultError } from '../../core/errors.ts';
import { FaultController } from '../../core/fault-controller.ts';
import type { ServiceHandler } from '../relay/services.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** The endpoints that answer one trial's agent from outside the sandbox: its mocks and its simulated user. */
export class TrialServices implements Disposable {
  /** Aborted when a service reports a fault, which stops the agent. */
  readonly faultController = new FaultController();
  /** Aborted when the agent is stopped or has finished. */
  readonly signal: AbortSignal;
  readonly #disposed = new AbortController();
  readonly #runtime: Runtime;

  constructor(runtime: Runtime, stopSignals: AbortSignal[]) {
    this.#runtime = runtime;
    this.signal = AbortSignal.any([this.faultController.signal, this.#disposed.signal, ...stopSignals]);
  }

  /** Records a FaultError as the trial's fault, and rethrows any other error. */
  readonly handleError = (error: unknown): undefined => {
    if (!(error instanceof FaultError)) throw error;
    this.faultController.abort(error.fault);
  };

  /** Serves `handler` on the relay's port, and returns its URL. */
  serve(handler: ServiceHandler): Promise<string> {
    const handleRequest: ServiceHandler = (request) =>
      Promise.try(handler, request).catch((error) => this.handleError(error) ?? new Response(null, { status: 500 }));
    return this.#runtime.serveOnRelay(handleRequest, this.signal);
  }

  [Symbol.dispose](): void {
    this.#disposed.abort();
  }
}
