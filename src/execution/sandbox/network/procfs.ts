import { existsSync, readFileSync } from 'node:fs';
import type { ConnectionCounts } from './network.ts';

/** The IPv6 tables are missing if the kernel has no IPv6. */
function readRows(path: string): string[][] {
  const lines = existsSync(path) ? readFileSync(path, 'latin1').split('\n') : [];
  return lines.map((line) => line.trim().split(/\s+/));
}

const TCP_LISTEN_STATE = '0A';

/** The unspecified address, 127.0.0.0/8 (also IPv4-mapped) and ::1, in the little-endian hex of /proc/net/tcp. */
const LOOPBACK_LISTENER = /^(?:0+|(?:0{16}FFFF0000)?\w{6}7F|0{24}01000000):(\w{4})$/;

/** The TCP ports that accept connections on this machine's loopback. */
export function listLoopbackPorts(): number[] {
  const ports = [...readRows('/proc/net/tcp'), ...readRows('/proc/net/tcp6')]
    .filter(([, , , state]) => state === TCP_LISTEN_STATE)
    .flatMap(([, localAddress = '']) => LOOPBACK_LISTENER.exec(localAddress)?.[1] ?? [])
    .map((port) => Number.parseInt(port, 16));
  return [...new Set(ports)];
}

/** The interface of this machine's default IPv6 route. The kernel lists its unreachable default route on `lo`. */
export function findIpv6Interface(): string | undefined {
  return readRows('/proc/net/ipv6_route')
    .filter(([, prefixLength]) => prefixLength === '00')
    .map((row) => row.at(-1))
    .find((name) => name !== 'lo');
}

/** Reads the counters of the network namespace of the process `pid`. */
export function readConnectionCounts(pid: number, hasIpv6: boolean): ConnectionCounts {
  const rows = readRows(`/proc/${pid}/net/snmp`);
  const getCounter = (protocol: string, name: string) => {
    const [names = [], values = []] = rows.filter(([label]) => label === `${protocol}:`);
    return Number(values[names.indexOf(name)] ?? 0);
  };
  // Without an IPv6 route, every connection to a dual-stack public host increments this counter.
  const ipv6Row = hasIpv6 ? readRows(`/proc/${pid}/net/snmp6`).find(([name]) => name === 'Ip6OutNoRoutes') : undefined;
  return {
    refused: getCounter('Tcp', 'AttemptFails'),
    unreachable: getCounter('Ip', 'OutNoRoutes') + Number(ipv6Row?.[1] ?? 0),
    accepted: getCounter('Tcp', 'PassiveOpens'),
  };
}
