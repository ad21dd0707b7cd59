import { findUrlHosts, type HostPort, parseHostPort } from './hosts.ts';

/** Longer lines are minified code or data. The limit also keeps the patterns linear in the length of the text. */
const MAX_LINE_LENGTH = 1000;

const CONNECTION_ERROR =
  /ECONNREFUSED|ENETUNREACH|connect EPERM|refused|unreachable|(failed to|unable to|could ?n.?t|could not|can.?t|cannot) connect|dial tcp|ConnectError|NewConnectionError/i;

/** Each captures a host and a port. */
const HOST_PORT_PATTERNS = [
  // Go, Rust, Java and most URLs.
  /(?<![\w.:-])(\[[\da-f:]+\]|localhost|\d+(?:\.\d+){3}|[a-z][\w-]*(?:\.[\w-]+)+):(\d{2,5})\b(?!:\d)/gi,
  // Node.js omits the brackets of an IPv6 address.
  /\bconnect E[A-Z]+ (\S+):(\d+)/g,
  // curl, psql, urllib3 and keyword arguments.
  /(?<![\w.:-])([\w.:-]+)["')]*,? ["']?port["']?[ =:]+(\d+)/g,
  // Python's address tuples.
  /\(["']([\w.:-]+)["'], (\d+)[,)]/g,
];

const LISTEN_CALL =
  /\b(?:listen|ListenAndServe|bind|serve|\w{0,20}(?:HTTP|TCP)Server|(?:app|uvicorn)\.run)\(|\bhttp\.server\b/i;

const splitLines = (text: string) => text.split('\n').map((line) => line.slice(0, MAX_LINE_LENGTH));

function findInLine(line: string): HostPort[] {
  const pairs = HOST_PORT_PATTERNS.flatMap((pattern) => [...line.matchAll(pattern)]).flatMap(([, host = '', port]) => {
    const isBareIpv6 = host.includes(':') && !host.startsWith('[');
    return parseHostPort(isBareIpv6 ? `[${host}]:${port}` : `${host}:${port}`) ?? [];
  });
  return [...findUrlHosts(line), ...pairs].filter(({ port }) => port !== undefined);
}

/** Every host and port that `text` names. */
export const findMentionedHosts = (text: string) => splitLines(text).flatMap(findInLine);

/** The hosts and ports in those lines of `output` that report a failed connection. */
export function findUnreachableHosts(output: string): HostPort[] {
  return splitLines(output)
    .filter((line) => CONNECTION_ERROR.test(line))
    .flatMap(findInLine);
}

/** The numbers in those lines of `source` that start a server. */
export function findServedPorts(source: string): number[] {
  return splitLines(source)
    .filter((line) => LISTEN_CALL.test(line) && findUrlHosts(line).length === 0)
    .flatMap((line) => line.match(/\b\d{2,5}\b/g) ?? [])
    .map(Number);
}
