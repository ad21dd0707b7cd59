import { lookup } from 'node:dns/promises';
import { isIPv6 } from 'node:net';
import { UsageError } from '../../../core/errors.ts';
import { formatCode } from '../../../core/text.ts';
import type { Endpoint } from './addresses.ts';

/** A host name or an IP address without brackets. If `port` is undefined, it stands for every port. */
export interface HostPort {
  host: string;
  port?: number;
}

/** The value of `allow-host` that shares the machine's network. */
export const ALL_HOSTS = '*';

const DEFAULT_PORTS: Record<string, number> = { http: 80, https: 443, ws: 80, wss: 443 };
const SOCKS_PORT = 1080;

export function formatHostPort({ host, port }: HostPort): string {
  if (port === undefined) return host;
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Parses `HOST`, `HOST:PORT` or `[IPV6]:PORT`, and normalizes the host. Returns undefined for any other `text`. */
export function parseHostPort(text: string): HostPort | undefined {
  const authority = isIPv6(text) ? `[${text}]` : text;
  const [, rawHost, rawPort] = /^(\[[\da-f:.]+\]|\w[\w.-]*)(?::(\d{1,5}))?$/i.exec(authority) ?? [];
  const host = rawHost && URL.parse(`http://${rawHost}`)?.hostname.replace(/[[\]]/g, '');
  if (!host) return undefined;
  if (rawPort === undefined) return { host };
  const port = Number(rawPort);
  return port >= 1 && port <= 65_535 ? { host, port } : undefined;
}

/** Parses the values of `allow-host` other than `*`. Throws a UsageError for an invalid one. */
export function parseAllowedHosts(values: string[]): HostPort[] {
  return values
    .filter((value) => value !== ALL_HOSTS)
    .map((value) => {
      const hostPort = parseHostPort(value);
      if (hostPort) return hostPort;
      throw new UsageError(
        `allow-host: ${formatCode(value)} is not HOST or HOST:PORT. Use a form such as localhost:5432, db.internal or [::1]:8080, without a scheme, a path or a range, or * for the machine's whole network.`,
      );
    });
}

/** The host and port of each URL in `text`. A URL without a port has the default port of its scheme. */
export function findUrlHosts(text: string): HostPort[] {
  const urls = text.matchAll(/\b([a-z][a-z\d]{1,15}):\/\/(?:[^\s/]{0,500}@)?(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?/gi);
  return [...urls].flatMap(([, scheme = '', host, port = '']) => {
    const hostPort = parseHostPort(`${host}${port}`);
    const defaultPort = /^socks/i.test(scheme) ? SOCKS_PORT : DEFAULT_PORTS[scheme.toLowerCase()];
    return hostPort ? { port: defaultPort, ...hostPort } : [];
  });
}

/** An endpoint, with the name that resolved to it. */
export type ResolvedHost = HostPort & Endpoint;

/** Resolves each host with the system's resolver. A name that does not resolve has no entry in the result. */
export async function resolveHosts(hostPorts: HostPort[]): Promise<ResolvedHost[]> {
  const uniqueHostPorts = new Map(hostPorts.map((hostPort) => [formatHostPort(hostPort), hostPort])).values();
  const results = await Promise.all(
    [...uniqueHostPorts].map(async (hostPort) => {
      const addresses = await lookup(hostPort.host, { all: true }).catch(() => []);
      // A connection to the unspecified address goes to loopback.
      return addresses.map(({ address }) => ({ ...hostPort, address: address === '0.0.0.0' ? '127.0.0.1' : address }));
    }),
  );
  return results.flat();
}
