import { BlockList } from 'node:net';
import type { NetworkInterfaceInfo } from 'node:os';

const LOOPBACK_RANGES = ['127.0.0.0/8', '::1/128'];

/** Destinations that are not on the public internet. */
const PRIVATE_RANGES = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10', // Carrier-grade NAT, Tailscale and Alibaba Cloud's metadata service.
  '168.63.129.16/32', // Azure's platform endpoint, which is outside the reserved ranges.
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '224.0.0.0/3', // Multicast, reserved and broadcast.
  '::/96',
  '64:ff9b:1::/48', // Local-use NAT64.
  'fc00::/7',
  'fe80::/9', // Link-local and site-local.
  'ff00::/8',
];

/** `address` must be an IP address. The regular expression of `net.isIPv6` takes 10 ms to compile. */
export const isIpv6Address = (address: string) => address.includes(':');

/** A destination. If `port` is undefined, it stands for every port of `address`. */
export interface Endpoint {
  address: string;
  port?: number;
}

/** Returns a predicate for whether an IP address is in one of the CIDR `ranges`. An IPv4-mapped address counts as IPv4. */
export function createRangeMatcher(ranges: string[]): (address: string) => boolean {
  const getFamily = (address: string) => (isIpv6Address(address) ? 'ipv6' : 'ipv4');
  const blockList = new BlockList();
  for (const range of ranges) {
    const [network = '', prefixLength] = range.split('/');
    blockList.addSubnet(network, Number(prefixLength), getFamily(network));
  }
  return (address) => blockList.check(address, getFamily(address));
}

export const isLoopback = createRangeMatcher(LOOPBACK_RANGES);

/** The CIDR ranges that a trial cannot reach without a grant. They include the host's public `interfaceAddresses`. */
export function getBlockedRanges(interfaceAddresses: Pick<NetworkInterfaceInfo, 'address' | 'cidr'>[]): string[] {
  const reservedRanges = [...LOOPBACK_RANGES, ...PRIVATE_RANGES];
  const isReserved = createRangeMatcher(reservedRanges);
  const hostRanges = interfaceAddresses
    .filter(({ address }) => !isReserved(address))
    .map(({ address, cidr }) => {
      if (!isIpv6Address(address)) return `${address}/32`;
      // An IPv6 LAN has global addresses, so the on-link /64 is the counterpart of a private IPv4 subnet.
      return `${address}/${Math.max(64, Number(cidr?.split('/')[1] ?? 128))}`;
    });
  return [...new Set([...reservedRanges, ...hostRanges])];
}
