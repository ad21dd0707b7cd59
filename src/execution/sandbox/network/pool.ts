import type { OpenNetwork, SandboxNetwork } from './network.ts';

const IDLE_TIMEOUT_MS = 3000;

/**
 * Passes the network of a closed sandbox to the next one, because starting pasta is most of a network's cost. Nothing
 * carries over: a sandbox cannot configure its network, and its sockets close with its processes.
 */
export function createNetworkPool(openNetwork: OpenNetwork): OpenNetwork {
  const idleTimers = new Map<SandboxNetwork, NodeJS.Timeout>();

  function releaseNetwork(network: SandboxNetwork): void {
    const timer = setTimeout(() => {
      idleTimers.delete(network);
      network.close();
    }, IDLE_TIMEOUT_MS);
    idleTimers.set(network, timer.unref());
  }

  return async () => {
    const network = idleTimers.keys().find((idleNetwork) => !idleNetwork.getError()) ?? (await openNetwork());
    clearTimeout(idleTimers.get(network));
    idleTimers.delete(network);
    return { ...network, release: () => releaseNetwork(network) };
  };
}
