import { execFileSync } from 'node:child_process';
import { isLoopback } from './addresses.ts';
import type { OpenNetwork } from './network.ts';
import { isLoopbackPortGranted, type NetworkPolicy } from './policy.ts';

/** The listening TCP ports in the output of macOS's `netstat -an -p tcp`, which separates a port with a dot. */
export function parseListeningPorts(netstatOutput: string): number[] {
  const matches = netstatOutput.matchAll(/^tcp\d+ +\d+ +\d+ +\S+\.(\d+) +\S+ +LISTEN\b/gm);
  return [...new Set([...matches].map(([, port]) => Number(port)))];
}

/**
 * macOS has no network namespaces, and Seatbelt can match only a port on `localhost` or on any host. Trials share the
 * loopback with their own servers, so only the ports that were open before the first trial are denied.
 */
export function createPortFilterOpener({ grants }: NetworkPolicy, relayPort?: number): OpenNetwork {
  const netstatOutput = execFileSync('/usr/sbin/netstat', ['-an', '-p', 'tcp'], { env: {}, maxBuffer: Infinity });
  const hostPorts = parseListeningPorts(netstatOutput.toString());
  const deniedPorts = hostPorts.filter((port) => port !== relayPort && !isLoopbackPortGranted(grants, port));
  return async () => ({
    deniedPorts,
    getConnectionCounts: () => undefined,
    isServiceBlocked: ({ address, port = 0 }) => isLoopback(address) && deniedPorts.includes(port),
    getError: () => undefined,
    close() {},
  });
}
