import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSeatbeltBackend } from '../../../src/execution/sandbox/backends/seatbelt.ts';
import { getBlockedRanges } from '../../../src/execution/sandbox/network/addresses.ts';
import { formatHostPort, parseAllowedHosts, parseHostPort } from '../../../src/execution/sandbox/network/hosts.ts';
import { findMentionedHosts, findUnreachableHosts } from '../../../src/execution/sandbox/network/mentions.ts';
import { isDenied } from '../../../src/execution/sandbox/network/policy.ts';
import { parseListeningPorts } from '../../../src/execution/sandbox/network/port-filter.ts';
import { planResolver } from '../../../src/execution/sandbox/network/resolver.ts';

test("loopback, private, link-local and the host's own addresses are denied, unless a grant covers them", () => {
  const blockedRanges = getBlockedRanges([
    { address: '198.51.100.2', cidr: '198.51.100.2/24' },
    { address: '2001:db8::2', cidr: '2001:db8::2/48' },
  ]);
  const grants = [{ address: '10.0.0.7' }, { address: '10.0.0.8', port: 443 }, { address: '10.0.0.9', port: 80 }];
  const isAddressDenied = (address) => isDenied({ blockedRanges, grants }, { address, port: 443 });
  const denied = `0.0.0.0 127.0.0.53 10.0.0.9 172.16.0.0 172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200
    168.63.129.16 192.0.0.192 224.0.0.251 255.255.255.255 198.51.100.2
    :: ::1 fd00:ec2::254 fe80::1 fec0::1 ff02::fb ::ffff:10.0.0.1 2001:db8::99`;
  const allowed = `172.15.255.255 172.32.0.0 100.128.0.0 223.255.255.255 198.51.100.3 10.0.0.7 10.0.0.8
    2001:db8:0:1::1 64:ff9b::cb00:7109 ::ffff:203.0.113.9`;
  expect(denied.split(/\s+/).filter((address) => !isAddressDenied(address))).toEqual([]);
  expect(allowed.split(/\s+/).filter(isAddressDenied)).toEqual([]);
});

test('allow-host takes a host with an optional port, and rejects anything else by name', async () => {
  expect(parseAllowedHosts(['*', 'DB.internal', 'localhost:5432', '::1', '[FD00:0::1]:80'])).toEqual([
    { host: 'db.internal' },
    { host: 'localhost', port: 5432 },
    { host: '::1' },
    { host: 'fd00::1', port: 80 },
  ]);
  for (const value of ['http://db', 'db:0', 'db:65536', '10.0.0.0/8', '*.internal', 'a b', ':80', '999.1.1.1'])
    expect(() => parseAllowedHosts([value])).toThrow(`allow-host: \`${value}\` is not HOST or HOST:PORT`);
  const hostPorts = fc.record({ host: fc.ipV4(), port: fc.integer({ min: 1, max: 65_535 }) });
  await fc.assert(
    fc.asyncProperty(hostPorts, async (hostPort) => {
      expect(parseHostPort(formatHostPort(hostPort))).toEqual({ ...hostPort });
    }),
    { seed: 1 },
  );
});

test.each([
  ['Error: connect ECONNREFUSED 127.0.0.1:5432', '127.0.0.1:5432'],
  ['Error: connect ECONNREFUSED ::1:5432', '[::1]:5432'],
  ['Error: connect ENETUNREACH 10.0.0.5:80 - Local (0.0.0.0:0)', '10.0.0.5:80'],
  ["curl: (7) Failed to connect to db port 8080 after 0 ms: Couldn't connect to server", 'db:8080'],
  ["HTTPConnectionPool(host='localhost', port=9200): (Caused by NewConnectionError(", 'localhost:9200'],
  ['connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused', '127.0.0.1:5432'],
  ["ConnectionRefusedError: [Errno 111] Connect call failed ('127.0.0.1', 6379)", '127.0.0.1:6379'],
  ['dial tcp [::1]:6379: connect: connection refused', '[::1]:6379'],
  ['listening on http://localhost:3000', ''],
  ['at refused (client.test.js:12:34)', ''],
])('the destination of a connection error is read from: %s', (line, expected) => {
  expect([...new Set(findUnreachableHosts(line).map(formatHostPort))].join()).toBe(expected);
});

test('4 MB of repetitive text is searched for hosts without quadratic backtracking', () => {
  const text = ['a.', 'a://', '[:', '"'].map((unit) => `${unit.repeat(1000).slice(0, 999)}\n`.repeat(1000)).join('');
  const startedAt = process.cpuUsage();
  findMentionedHosts(text);
  expect(process.cpuUsage(startedAt).user).toBeLessThan(10e6);
});

test('a name server on loopback is replaced by the forwarder, and the others are granted on port 53', () => {
  expect(planResolver('nameserver 127.0.0.53\nnameserver fe80::1%eth0\nsearch corp\n')).toEqual({
    config: 'nameserver 192.0.0.3\nnameserver fe80::1%eth0\nsearch corp\n',
    nameServers: [{ address: '192.0.0.3', port: 53 }],
  });
  expect(planResolver('# nameserver 127.0.0.1\nnameserver 10.0.0.2\n')).toEqual({
    nameServers: [{ address: '10.0.0.2', port: 53 }],
  });
});

test("the macOS profile denies the host's open ports, and lets Bun open the ancestors of the workspace", () => {
  const deniedPorts = parseListeningPorts(`Proto Recv-Q Send-Q  Local Address   Foreign Address  (state)
tcp4       0      0  127.0.0.1.5432    *.*              LISTEN
tcp6       0      0  ::1.5432          *.*              LISTEN
tcp46      0      0  *.7000            *.*              LISTEN
tcp4       0      0  127.0.0.1.50000   127.0.0.1.5432   ESTABLISHED`);
  expect(deniedPorts).toEqual([5432, 7000]);
  const directories = { root: '/t/a"b', workspace: '/t/a"b/workspace', home: '/t/a"b/home', tmp: '/t/a"b/tmp' };
  const profile = createSeatbeltBackend({ layers: [] }).prepare(directories, { deniedPorts }).at(-1);
  expect(profile).toContain('(allow file-read-data (literal "/t/a\\"b") (literal "/t") (literal "/"))');
  expect(profile.split('\n').at(-1)).toBe('(deny network-outbound (remote tcp "localhost:7000"))');
});
