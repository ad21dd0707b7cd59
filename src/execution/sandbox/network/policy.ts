import { networkInterfaces } from 'node:os';
import { FaultError } from '../../../core/errors.ts';
import { formatCode } from '../../../core/text.ts';
import { createRangeMatcher, type Endpoint, getBlockedRanges, isLoopback } from './addresses.ts';
import { type HostPort, type ResolvedHost, resolveHosts } from './hosts.ts';

/** Which destinations the trials of one run may reach. */
export interface NetworkPolicy {
  blockedRanges: string[];
  /** The exceptions to `blockedRanges`. */
  grants: ResolvedHost[];
}

/** Resolves the names once per run. `mirrors` may be unresolvable, as they are behind a proxy; `allowedHosts` may not. */
export async function createNetworkPolicy(allowedHosts: HostPort[], mirrors: HostPort[]): Promise<NetworkPolicy> {
  const resolvedHosts = await resolveHosts([...allowedHosts, ...mirrors]);
  const unresolved = allowedHosts.find(({ host }) => !resolvedHosts.some((resolved) => resolved.host === host));
  if (unresolved) {
    throw new FaultError({
      kind: 'network',
      cause: `The host ${formatCode(unresolved.host)} in allow-host does not resolve to an address.`,
      remedy: 'Correct the name, or give its IP address.',
    });
  }
  const blockedRanges = getBlockedRanges(Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []));
  const isInBlockedRange = createRangeMatcher(blockedRanges);
  return { blockedRanges, grants: resolvedHosts.filter(({ address }) => isInBlockedRange(address)) };
}

/** Whether one of `grants` covers `port` on a loopback address. */
export function isLoopbackPortGranted(grants: Endpoint[], port: number): boolean {
  return grants.some((grant) => isLoopback(grant.address) && (grant.port ?? port) === port);
}

/** Whether `policy` denies a connection to the endpoint. */
export function isDenied({ blockedRanges, grants }: NetworkPolicy, { address, port }: Endpoint): boolean {
  const isGranted = grants.some((grant) => grant.address === address && (grant.port ?? port) === port);
  return !isGranted && createRangeMatcher(blockedRanges)(address);
}
