import { isIP } from 'node:net';
import { type Endpoint, isLoopback } from './addresses.ts';

/** pasta forwards queries for this address to the host's first name server. */
export const DNS_FORWARD_ADDRESS = '192.0.0.3';

const DNS_PORT = 53;
const NAME_SERVER_LINE = /^nameserver[ \t]+(\S+).*$/gm;

/**
 * Adapts the host's resolv.conf to a network namespace, where a name server on the host's loopback (systemd-resolved,
 * dnsmasq, Docker) is at DNS_FORWARD_ADDRESS. `config` is undefined if `hostConfig` works unchanged.
 */
export function planResolver(hostConfig: string): { config?: string; nameServers: Endpoint[] } {
  const config = hostConfig.replace(NAME_SERVER_LINE, (line, address: string) =>
    isLoopback(address) ? `nameserver ${DNS_FORWARD_ADDRESS}` : line,
  );
  const nameServers = [...config.matchAll(NAME_SERVER_LINE)]
    .map(([, address = '']) => ({ address, port: DNS_PORT }))
    .filter(({ address }) => isIP(address) && !address.includes('%'));
  return { config: config === hostConfig ? undefined : config, nameServers };
}
