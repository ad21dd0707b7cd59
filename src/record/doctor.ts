import type { Fault } from '../core/errors.ts';
import type { Usage } from './trial.ts';

/** `warning`: runs are possible, but a part is disabled or unproven. `not-run`: nothing is known about the part. */
export interface CheckOutcome {
  status: 'passed' | 'warning' | 'failed' | 'not-run';
  detail: string;
  remedy?: string;
}

export interface DoctorCheck extends CheckOutcome {
  name: 'sandbox' | 'network' | 'agent' | 'credentials' | 'trial' | 'judge';
  /** The agent and model that the check concerns. The sandbox, the network and the judge have none. */
  agent?: string;
}

/** The result of `skillgate doctor`, which `--json` prints. */
export interface DoctorReport {
  /** `passed` if every check has passed or has only a warning. */
  status: 'passed' | 'failed';
  checks: DoctorCheck[];
  spent: Usage;
  /** A scripted model answered. */
  scripted: boolean;
  durationMs: number;
}

/** An interruption says nothing about the part that was being checked. */
export function createFaultOutcome({ kind, cause, remedy }: Fault): CheckOutcome {
  return kind === 'interrupted' ? { status: 'not-run', detail: cause } : { status: 'failed', detail: cause, remedy };
}

export const isUsable = ({ status }: CheckOutcome) => status === 'passed' || status === 'warning';
