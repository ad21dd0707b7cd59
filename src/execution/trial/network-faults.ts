import { describeFault, FaultError } from '../../core/errors.ts';
import { createBlockedServiceFault, watchConnections } from '../sandbox/network/blocked-services.ts';
import { findUrlHosts } from '../sandbox/network/hosts.ts';
import { findMentionedHosts, findUnreachableHosts } from '../sandbox/network/mentions.ts';
import type { TrialContext } from './trial.ts';

/**
 * Runs `performTrial`. If its set-up or agent fails because a service is blocked, the fault names the `allow-host`
 * value. If the agent continues without a blocked service, the run gets a note, and the fault replaces a failing grade.
 */
export async function reportBlockedServices(context: TrialContext, performTrial: () => Promise<void>): Promise<void> {
  const { runtime, spec, sandbox, env, evidence } = context;
  if (!sandbox.network) return performTrial();
  const { id, setup = '', mcpServers } = spec.case;
  const findBlockedServices = watchConnections(sandbox);
  try {
    await performTrial();
  } catch (error) {
    if (!(error instanceof FaultError) || !['setup', 'agent'].includes(error.fault.kind)) throw error;
    const mcpUrls = Object.values(mcpServers).flatMap((server) => ('url' in server ? server.url : []));
    const blockedHosts = await findBlockedServices({
      output: error.fault.cause,
      configuration: [setup, ...Object.values(env)],
      requiredHosts: error.fault.kind === 'agent' ? mcpUrls.flatMap(findUrlHosts) : [],
    });
    if (blockedHosts.length === 0) throw error;
    const fault = createBlockedServiceFault(`A trial of "${id}"`, blockedHosts);
    throw new FaultError({ ...fault, cause: `${error.fault.cause} ${fault.cause}` });
  }
  const calls = evidence.turns.flatMap(({ toolCalls }) => toolCalls);
  const output = [...calls.map((call) => call.output), ...evidence.turns.map(({ reply }) => reply)].join('\n');
  // Some clients do not print the address, such as `curl --silent`.
  const requiredHosts = calls
    .filter(({ name, failed }) => name === 'Bash' && failed)
    .flatMap(({ input }) => findMentionedHosts(input.replaceAll('\\n', '\n')));
  if (requiredHosts.length + findUnreachableHosts(output).length === 0) return;
  const blockedHosts = await findBlockedServices({ output, configuration: [], requiredHosts });
  if (blockedHosts.length === 0) return;
  const fault = createBlockedServiceFault(`The agent in "${id}"`, blockedHosts);
  runtime.notes.add(runtime.redact(describeFault(fault)));
  if (spec.installed) evidence.missingResource ??= fault;
}
