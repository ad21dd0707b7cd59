import { FaultError } from '../../core/errors.ts';
import { formatCode } from '../../core/text.ts';
import type { TestRun } from '../../record/trial.ts';
import type { RelaySession } from '../relay/session.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { createBlockedServiceFault, watchConnections } from '../sandbox/network/blocked-services.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { parseTestSummary } from '../test-runners/parse-output.ts';
import { findRegistryFault } from '../test-runners/registry-fault.ts';
import type { TrialSpec } from './trial.ts';

interface CommandContext {
  runtime: Runtime;
  spec: Pick<TrialSpec, 'settings'>;
  sandbox: Sandbox;
  relaySession: RelaySession | undefined;
  env: Record<string, string>;
}

/**
 * Runs a command in `sandbox`. Throws a FaultError if it does not pass because of an outage of the model API or the
 * package registry, or because a service is blocked. `start` should therefore store the run.
 */
export async function runMeasuredCommand(
  { runtime, spec, sandbox, relaySession, env }: CommandContext,
  start: (signal: AbortSignal) => Promise<TestRun>,
): Promise<TestRun> {
  relaySession?.resetOutage();
  const findBlockedServices = watchConnections(sandbox);
  const run = await runtime.enqueueCommand(start, spec.settings);
  if (run.result === 'passed') return run;
  if (relaySession?.outage) throw new FaultError(relaySession.outage);
  const blockedHosts = await findBlockedServices({
    output: run.output,
    configuration: [run.command, ...Object.values(env)],
  });
  if (blockedHosts.length > 0) throw new FaultError(createBlockedServiceFault(formatCode(run.command), blockedHosts));
  // After a test has reported a failure, a registry's error message is only part of its output.
  const registryFault = parseTestSummary(run.output).failed === 0 && findRegistryFault(run);
  if (registryFault) throw new FaultError(registryFault);
  return run;
}
