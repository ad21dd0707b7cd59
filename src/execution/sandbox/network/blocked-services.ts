import type { Fault } from '../../../core/errors.ts';
import { formatCode, formatList } from '../../../core/text.ts';
import type { Sandbox } from '../sandbox.ts';
import { readFiles } from '../workspace/collect.ts';
import { isLoopback } from './addresses.ts';
import { formatHostPort, type HostPort, resolveHosts } from './hosts.ts';
import { findMentionedHosts, findServedPorts, findUnreachableHosts } from './mentions.ts';
import type { SandboxNetwork } from './network.ts';

/** A trial writes the text that names the hosts, so the number of lookups is limited. */
const MAX_LOOKUP_COUNT = 20;

interface FailureText {
  /** What the failed command printed. */
  output: string;
  /** Other text that may name its destination, such as the command and its environment. */
  configuration: string[];
  /** Destinations that the command is known to connect to. */
  requiredHosts?: HostPort[];
}

/** Returns those of `hostPorts` that are blocked at every address, as values for `allow-host`. */
async function filterBlocked(network: SandboxNetwork, hostPorts: HostPort[], ownPorts: number[]): Promise<string[]> {
  const hostPortsByName = new Map(hostPorts.map((hostPort) => [formatHostPort(hostPort), hostPort]));
  const resolvedHosts = await resolveHosts([...hostPortsByName.values()].slice(0, MAX_LOOKUP_COUNT));
  const blockedHosts = [...Map.groupBy(resolvedHosts, formatHostPort).values()]
    .filter((endpoints) => endpoints.every(network.isServiceBlocked))
    .flat()
    .filter(({ address, port = 0 }) => !(isLoopback(address) && ownPorts.includes(port)));
  // A client of `localhost` reports ::1 and 127.0.0.1 separately, and one grant covers both.
  const names = blockedHosts.map(({ host, port }) =>
    formatHostPort({ host: ['::1', '127.0.0.1'].includes(host) ? 'localhost' : host, port }),
  );
  return [...new Set(names)];
}

/**
 * Starts to count the sandbox's failed connections. The returned function lists the blocked services that explain
 * them, as values for `allow-host`. The kernel's counters show that a connection failed, and the text shows where to.
 */
export function watchConnections(sandbox: Sandbox): (text: FailureText) => Promise<string[]> {
  const { network } = sandbox;
  const initialCounts = network?.getConnectionCounts();
  return async ({ output, configuration, requiredHosts = [] }) => {
    if (!network) return [];
    const counts = network.getConnectionCounts();
    const hasIncreased = (name: keyof NonNullable<typeof counts>) =>
      (counts?.[name] ?? 0) > (initialCounts?.[name] ?? 0);
    const reportedHosts = [...requiredHosts, ...findUnreachableHosts(output)];
    const hasFailedConnection = counts
      ? hasIncreased('refused') || hasIncreased('unreachable')
      : reportedHosts.length > 0;
    if (!hasFailedConnection) return [];

    const sources = [...configuration, ...(await readFiles(sandbox)).map(({ text }) => text ?? '')];
    // The trial should have served these itself, even if the host has a service on the same port.
    const ownPorts = sources.flatMap(findServedPorts);
    if (reportedHosts.length > 0) return filterBlocked(network, reportedHosts, ownPorts);
    // Refusals followed by an accepted connection are a client that waited for the trial's own server.
    if (hasIncreased('accepted') && !hasIncreased('unreachable')) return [];
    // Some clients do not print the address, such as Python's urllib and `curl --silent`.
    return filterBlocked(network, [output, ...sources].flatMap(findMentionedHosts), ownPorts);
  };
}

/** `subject` is what could not connect, and `blockedHosts` are values for `allow-host`. */
export function createBlockedServiceFault(subject: string, blockedHosts: string[]): Fault {
  // An IPv6 address is in brackets, which are special in a shell and in YAML.
  const value = blockedHosts.join(',').replace(/^.*\[.*$/, "'$&'");
  return {
    kind: 'network',
    cause: `${subject} could not connect to ${formatList(blockedHosts.map(formatCode))}, because a trial cannot reach this machine or a private network.`,
    remedy: `If the case needs it, pass \`--allow-host ${value}\`, or add \`allow-host: ${value}\` to the workflow's inputs.`,
  };
}
