import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { FaultError } from '../../../core/errors.ts';
import { SYSTEM_ENV } from '../../../core/paths.ts';
import { isLoopback } from './addresses.ts';
import { forwardLoopback } from './loopback.ts';
import type { OpenNetwork } from './network.ts';
import { isDenied, type NetworkPolicy } from './policy.ts';
import { createNetworkPool } from './pool.ts';
import { findIpv6Interface, listLoopbackPorts, readConnectionCounts } from './procfs.ts';
import { DNS_FORWARD_ADDRESS, planResolver } from './resolver.ts';
import { formatRoutingRules, INTERFACE_NAME } from './routing.ts';

export const NETWORK_PROGRAMS = ['pasta', 'ip', 'unshare', 'nsenter'] as const;
export type NetworkPrograms = Record<(typeof NETWORK_PROGRAMS)[number], string>;

const RESOLVER_PATH = '/etc/resolv.conf';
const START_TIMEOUT_MS = 30_000;
const MAX_STDERR_LENGTH = 4000;

const PASTA_FLAGS = [
  // `unshare` has made the user namespace, which works alike for root and for other users.
  '--quiet --foreground --netns-only --runas 0',
  `--config-net --ns-ifname ${INTERFACE_NAME} --no-dhcp --no-dhcpv6 --no-ra`,
  '--no-map-gw --tcp-ports none --udp-ports none',
  // By default the namespace copies the host's address, which would make a grant of that address unreachable.
  // RFC 7335 reserves this subnet for such a link, so it collides with no private network.
  '--address 192.0.0.2 --netmask 29 --gateway 192.0.0.1 --mac-addr 9a:55:9a:55:9a:55',
].flatMap((flags) => flags.split(' '));

/** pasta needs a template interface. `lo` exists on a machine that is offline, and does not restrict outbound traffic. */
function getInterfaceFlags(ipv6Interface: string | undefined): string[] {
  if (!ipv6Interface) return ['--interface', 'lo', '--ipv4-only'];
  return ['--interface', ipv6Interface, '--address', 'fd73:6b69:6c6c::2', '--gateway', 'fe80::1'];
}

/**
 * Holds the namespace open until stdin closes, so that pasta exits with this process even after SIGKILL.
 * Reverse-path filtering is inherited from the host, and would apply the outbound rules to replies.
 * A socket in TIME_WAIT would keep its port from the next sandbox that uses the namespace.
 */
const SETUP_SCRIPT = `set -e
for name in all ${INTERFACE_NAME}; do echo 0 > /proc/sys/net/ipv4/conf/$name/rp_filter; done
echo 0 > /proc/sys/net/ipv4/tcp_max_tw_buckets
printf '%s\\n' "$2" | "$1" -4 -batch -
[ -z "$3" ] || printf '%s\\n' "$3" | "$1" -6 -batch -
echo ready
read -r line`;

/** What pasta prints on a successful start too. */
const PASTA_NOISE = /syslog|AVX2|[ug]id_map|setgroups|user mappings|routable interface|nameserver|^\s*$/;

const formatPorts = (ports: number[]) => [...new Set(ports)].join(',') || 'none';

/** Starts pasta, and resolves once the namespace has its rules. `pid` is a process in the namespace. */
async function startPasta([program = '', ...args]: string[]) {
  // It is detached so that Ctrl-C ends a trial as interrupted, and not with a network fault.
  const child = spawn(program, args, { cwd: '/', env: SYSTEM_ENV, detached: true });
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr = `${stderr}${chunk}`.slice(-MAX_STDERR_LENGTH);
  });
  const describeExit = () =>
    stderr.split('\n').find((line) => !PASTA_NOISE.test(line)) ??
    `pasta exited${child.signalCode ? ` on ${child.signalCode}` : ''}`;
  const timer = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  await new Promise((resolve, reject) => {
    child.stdout.once('data', resolve);
    child.on('error', reject).on('close', () => reject(new Error(describeExit())));
  }).finally(() => clearTimeout(timer));
  // An idle network must not keep this process alive.
  for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) handle.unref();
  const stop = () => void child.stdin.destroy();
  try {
    const pid = Number.parseInt(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'latin1'), 10);
    const isRunning = () => child.exitCode === null && child.signalCode === null && existsSync(`/proc/${pid}/ns/net`);
    return { pid, stop, describeExit, isRunning };
  } catch (error) {
    stop();
    throw error;
  }
}

function createNetworkError(detail: string): FaultError {
  return new FaultError({
    kind: 'network',
    cause: `The private network of a trial does not work (${detail}).`,
    remedy: 'Run again with a lower --concurrency, or raise the limits on processes and namespaces.',
  });
}

/** Gives each sandbox its own network namespace, which pasta connects to the host's network without privileges. */
export function createNamespaceOpener(
  programs: NetworkPrograms,
  policy: NetworkPolicy,
  relayPort?: number,
): OpenNetwork {
  const resolver = planResolver(existsSync(RESOLVER_PATH) ? readFileSync(RESOLVER_PATH, 'utf8') : '');
  const ipv6Interface = findIpv6Interface();
  const loopbackGrants = policy.grants.filter(({ address }) => isLoopback(address));
  const routedGrants = [...policy.grants.filter(({ address }) => !isLoopback(address)), ...resolver.nameServers];
  const udpPorts = loopbackGrants.flatMap(({ address, port }) => (address === '127.0.0.1' && port) || []);
  const setupCommand = [
    ...['/bin/sh', '-c', SETUP_SCRIPT, 'sh', programs.ip],
    formatRoutingRules(4, policy.blockedRanges, routedGrants),
    ipv6Interface ? formatRoutingRules(6, policy.blockedRanges, routedGrants) : '',
  ];

  const openNetwork: OpenNetwork = async () => {
    const pasta = await startPasta([
      ...[programs.unshare, '--user', '--map-root-user', programs.pasta],
      ...PASTA_FLAGS,
      ...getInterfaceFlags(ipv6Interface),
      ...(resolver.config ? ['--dns-forward', DNS_FORWARD_ADDRESS] : []),
      ...['--tcp-ns', formatPorts(relayPort ? [relayPort] : []), '--udp-ns', formatPorts(udpPorts)],
      ...['--', ...setupCommand],
    ]).catch((error: Error) => Promise.reject(createNetworkError(error.message)));

    const closed = new AbortController();
    closed.signal.addEventListener('abort', pasta.stop);
    const joinCommand = [programs.nsenter, '--user', '--net', '--preserve-credentials', '--target', `${pasta.pid}`];
    // A grant without a port covers the ports that are open now. The others stay free for the trial's own servers.
    const forwardedEndpoints = loopbackGrants.flatMap((grant) =>
      (grant.port ? [grant.port] : listLoopbackPorts()).map((port) => ({ ...grant, port })),
    );
    await forwardLoopback(joinCommand, forwardedEndpoints, closed.signal).catch((error: Error) => {
      closed.abort();
      throw createNetworkError(error.message);
    });

    return {
      joinCommand,
      resolverConfig: resolver.config,
      getConnectionCounts: () => readConnectionCounts(pasta.pid, ipv6Interface !== undefined),
      isServiceBlocked: ({ address, port = 0 }) =>
        isDenied(policy, { address, port }) &&
        (!isLoopback(address) || (port !== relayPort && listLoopbackPorts().includes(port))),
      getError: () => (pasta.isRunning() ? undefined : createNetworkError(pasta.describeExit())),
      close: () => closed.abort(),
    };
  };
  // The forwarded ports and their connections belong to one sandbox.
  return loopbackGrants.length > 0 ? openNetwork : createNetworkPool(openNetwork);
}
