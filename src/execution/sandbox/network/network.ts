import type { FaultError } from '../../../core/errors.ts';
import type { Endpoint } from './addresses.ts';

/** Cumulative counts of a network namespace. */
export interface ConnectionCounts {
  /** Connections to a port without a listener. */
  refused: number;
  /** Connections to an address without a route, which includes every blocked address. */
  unreachable: number;
  /** Connections that a listener in the namespace accepted. */
  accepted: number;
}

/** The restricted network of one sandbox. All of the sandbox's commands share it. */
export interface SandboxNetwork {
  /** The arguments that run a command in the network namespace. */
  joinCommand?: string[];
  /** The contents of /etc/resolv.conf in the sandbox, if they differ from the host's. */
  resolverConfig?: string;
  /** The loopback ports to deny, on a platform without network namespaces. */
  deniedPorts?: number[];
  /** Undefined on a platform without network namespaces. */
  getConnectionCounts(): ConnectionCounts | undefined;
  /** Whether the host could reach a service at the endpoint, and the sandbox cannot. It opens no connection. */
  isServiceBlocked(endpoint: Endpoint): boolean;
  /** Returns the error if the network has stopped working. */
  getError(): FaultError | undefined;
  close(): void;
  /** An alternative to `close` that allows reuse. Call it at most once, and only if no command is running. */
  release?(): void;
}

/** Opens the network of one sandbox. */
export type OpenNetwork = () => Promise<SandboxNetwork>;
