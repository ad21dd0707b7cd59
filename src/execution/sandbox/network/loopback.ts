import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Server, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { SYSTEM_ENV } from '../../../core/paths.ts';
import type { ResolvedHost } from './hosts.ts';

/**
 * Runs in the namespace, and passes a listening socket for each endpoint to its parent. EADDRNOTAVAIL is ::1 on a
 * machine without IPv6, and EADDRINUSE is an endpoint that another grant or the relay already forwards.
 */
const LISTENER_SCRIPT = `
for (const [index, { address, port }] of JSON.parse(process.argv[1]).entries()) {
  const server = net.createServer();
  server.on('error', (error) => { if (!['EADDRNOTAVAIL', 'EADDRINUSE'].includes(error.code)) throw error; });
  server.listen(port, address, () => process.send(index, server, () => server.close()));
}`;

/**
 * Forwards TCP connections from each of `endpoints` in a namespace to the same endpoint on the host, until `signal`
 * aborts. pasta cannot do this: it forwards only to 127.0.0.1 and ::1, and accepts a connection on ::1 even if the
 * service is on 127.0.0.1 alone, so that a client of `localhost` never tries the other address.
 */
export async function forwardLoopback(
  joinCommand: string[],
  endpoints: Required<ResolvedHost>[],
  signal: AbortSignal,
): Promise<void> {
  if (endpoints.length === 0) return;
  const handles = new Set<Server | Socket>();
  signal.addEventListener('abort', () => {
    for (const handle of handles) 'destroy' in handle ? handle.destroy() : handle.close();
  });

  function pipeSocket(source: Socket, destination: Socket): void {
    handles.add(source);
    source.allowHalfOpen = true;
    source.on('close', () => handles.delete(source));
    source.on('error', () => destination.destroy()).pipe(destination);
  }

  const [program = '', ...args] = [...joinCommand, process.execPath, '-e', LISTENER_SCRIPT, JSON.stringify(endpoints)];
  const child = spawn(program, args, { env: SYSTEM_ENV, detached: true, stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
  child.on('message', (index: number, server: Server) => {
    const { host, port } = endpoints[index] as Required<ResolvedHost>;
    handles.add(server);
    server.on('connection', (client) => {
      const upstream = connect({ host, port, noDelay: true });
      pipeSocket(client.setNoDelay(), upstream);
      pipeSocket(upstream, client);
    });
  });
  const [stderr, [exitCode]] = await Promise.all([text(child.stderr as Socket), once(child, 'close')]);
  if (exitCode !== 0) throw new Error(`cannot forward the host's loopback: ${/^\w*Error.*/m.exec(stderr) ?? stderr}`);
}
