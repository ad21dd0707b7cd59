import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

export type ServiceHandler = (request: Request) => Response | Promise<Response>;

/**
 * Endpoints that this process serves to a trial on the relay's port, which is the only host port that a trial can
 * reach. Each has a random path, so a trial can call only its own, and needs no token that could pay for model calls.
 */
export class ServiceRegistry {
  readonly #handlers = new Map<string, ServiceHandler>();

  /** Serves `handler` until `signal` aborts, and returns its path. */
  register(handler: ServiceHandler, signal: AbortSignal): string {
    const path = `/services/${randomBytes(16).toString('hex')}`;
    if (!signal.aborted) this.#handlers.set(path, handler);
    signal.addEventListener('abort', () => this.#handlers.delete(path));
    return path;
  }

  getHandler(path: string): ServiceHandler | undefined {
    return this.#handlers.get(path);
  }
}

/** Passes a Node.js request, whose `body` has been read, to a Fetch API `handler`, and streams its response. */
export async function invokeHandler(
  handler: ServiceHandler,
  request: IncomingMessage,
  body: Buffer,
  response: ServerResponse,
): Promise<void> {
  const result = await handler(
    new Request(`http://127.0.0.1${request.url}`, {
      method: request.method,
      headers: Object.entries(request.headers).map(([name, value]) => [name, String(value)] as [string, string]),
      body: body.length > 0 ? new Uint8Array(body) : undefined,
    }),
  );
  response.writeHead(result.status, Object.fromEntries(result.headers)).flushHeaders();
  await pipeline(result.body ?? Readable.from([]), response);
}
