import { type Endpoint, isIpv6Address } from './addresses.ts';

export const INTERFACE_NAME = 'eth0';

const PRIORITY = { grant: 100, block: 200, allow: 300, reject: 400 };
const LOCAL_DELIVERY_TABLE = 100;

/**
 * The input of `ip -batch` for one address family. The rules belong to a user namespace above the sandbox's own, so no
 * process of a trial has the capability to change them.
 */
export function formatRoutingRules(family: 4 | 6, blockedRanges: string[], grants: Endpoint[]): string {
  const isInFamily = (address: string) => isIpv6Address(address) === (family === 6);
  const grantSelectors = grants
    .filter(({ address }) => isInFamily(address))
    .map(({ address, port }) => (port === undefined ? `to ${address}` : `to ${address} dport ${port}`));
  return [
    `rule add priority ${PRIORITY.allow} lookup main`,
    ...[...new Set(grantSelectors)].map((selector) => `rule add priority ${PRIORITY.grant} ${selector} lookup main`),
    // If an IPv4 socket is bound to a device and the lookup fails, the kernel treats the destination as on-link and
    // sends the packet anyway. For such a socket the lookup therefore succeeds, with a route that stays in the namespace.
    ...(family === 4
      ? [
          `route add local default dev ${INTERFACE_NAME} table ${LOCAL_DELIVERY_TABLE}`,
          `rule add priority ${PRIORITY.reject} oif ${INTERFACE_NAME} lookup ${LOCAL_DELIVERY_TABLE}`,
        ]
      : []),
    `rule add priority ${PRIORITY.reject} unreachable`,
    ...blockedRanges
      .filter(isInFamily)
      .map((range) => `rule add priority ${PRIORITY.block} to ${range} goto ${PRIORITY.reject}`),
  ].join('\n');
}
