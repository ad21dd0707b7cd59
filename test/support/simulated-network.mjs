// Usage: unshare --user --map-root-user --net --mount node simulated-network.mjs RESOLV_CONF dual-stack|ipv4 COMMAND...
// Simulates a host, its private network and the internet in an empty network namespace, and runs COMMAND on the host.
// The namespace has no link to a real network.
import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { isIPv6 } from 'node:net';

const [resolverPath, ipVersions, program, ...args] = process.argv.slice(2);
const REMOTE_ADDRESSES = ['203.0.113.9', '10.1.0.9', '10.1.0.53', '169.254.7.7', '2001:db8:1::9', 'fd00:1::9'];
const DNS_RECORDS = { public: '203.0.113.9', database: '10.1.0.9', mirror: '10.1.0.9' };

const commands = [
  'link set lo up',
  'link add uplink type veth peer name router',
  'link set router up',
  'link set uplink up',
  'address add 198.51.100.2/24 dev uplink',
  'address add 2001:db8::2/64 dev uplink nodad',
  'address add fe80::2/64 dev uplink nodad',
  'route add default via 198.51.100.1',
  ...(ipVersions === 'dual-stack' ? ['route add ::/0 via 2001:db8::1'] : []),
  // A local route delivers to this namespace's sockets, without making the address one of the host's own.
  ...REMOTE_ADDRESSES.map((address) => `route add local ${address} dev lo`),
];
const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
execFileSync('ip', ['-batch', '-'], { input: commands.join('\n'), env });
execFileSync('mount', ['--bind', resolverPath, '/etc/resolv.conf'], { env });
writeFileSync('/proc/sys/net/ipv6/ip_nonlocal_bind', '1');

function serveUdp(address, port, respond) {
  const socket = createSocket(isIPv6(address) ? 'udp6' : 'udp4');
  socket.on('message', (message, sender) => socket.send(respond(message), sender.port, sender.address));
  return once(socket.bind(port, address), 'listening');
}

/** Answers an A query by the first label of its name, and any other query with no records. */
function answerQuery(query) {
  const questionEnd = query.indexOf(0, 12) + 5;
  const isAddressQuery = query.readUInt16BE(questionEnd - 4) === 1;
  const address = isAddressQuery && DNS_RECORDS[query.toString('latin1', 13, 13 + query[12])];
  const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0];
  const record = address ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...address.split('.').map(Number)] : [];
  return Buffer.from([...header, ...query.subarray(12, questionEnd), ...record]);
}

const serveHttp = (address, port) =>
  once(createServer((_, response) => response.end('reached')).listen(port, address), 'listening');

await Promise.all([
  ...[80, 7001, 7002, 7003].map((port) => serveHttp('::', port)),
  serveHttp('127.0.0.1', 7004),
  ...[...REMOTE_ADDRESSES, '127.0.0.1', '198.51.100.2'].flatMap((address) =>
    [7001, 7002].map((port) => serveUdp(address, port, () => 'reached')),
  ),
  ...['127.0.0.53', '10.1.0.53'].map((address) => serveUdp(address, 53, answerQuery)),
]);
const [exitCode] = await once(spawn(program, args, { stdio: 'inherit' }), 'exit');
process.exit(exitCode ?? 1);
