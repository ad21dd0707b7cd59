/** Wrong usage or configuration. The message gives the cause and the remedy; the exit code is 2. */
export class UsageError extends Error {}

export const FAULT_KINDS = [
  'key',
  'model',
  'credit',
  'outage',
  'judge',
  'agent',
  'setup',
  'sandbox',
  'secret',
  'evals',
  'budget',
  'disk',
  'interrupted',
  'shard',
  'network',
  'user',
] as const;

/** The reason why no verdict was possible. A fault is never a score. */
export interface Fault {
  kind: (typeof FAULT_KINDS)[number];
  cause: string;
  remedy: string;
}

export const describeFault = ({ cause, remedy }: Fault) => `${cause} ${remedy}`.trim();

/** Propagates a fault to the caller that records it. */
export class FaultError extends Error {
  readonly fault: Fault;

  constructor(fault: Fault) {
    super(describeFault(fault));
    this.fault = fault;
  }
}
