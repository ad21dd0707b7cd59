import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FaultError } from '../../core/errors.ts';
import { removeTree } from '../../core/temporary-directory.ts';
import { type SandboxBackend, unconfinedBackend } from './backends/backend.ts';
import { createBubblewrapBackend, getLinuxPaths } from './backends/bubblewrap.ts';
import { createSeatbeltBackend, MACOS_PATHS } from './backends/seatbelt.ts';
import { assertExecutableMount, createSandboxDirectory, rethrowDiskFault } from './disk.ts';
import { getHomeVariables, getTemporaryVariables } from './host/environment.ts';
import { type Host, inspectHost, type SandboxOptions } from './host/inspect.ts';
import { ALL_HOSTS, parseAllowedHosts } from './network/hosts.ts';
import { createNamespaceOpener } from './network/namespace.ts';
import type { SandboxNetwork } from './network/network.ts';
import { createNetworkPolicy } from './network/policy.ts';
import { createPortFilterOpener } from './network/port-filter.ts';
import { findBubblewrap, findNetworkPrograms, probeNetwork, probeSandbox } from './probe.ts';
import { executeCommand } from './process/exec.ts';
import type { Sandbox, SandboxFactory } from './sandbox.ts';
import { InputFilter } from './workspace/input-filter.ts';

/** Inspects this machine, and verifies that a sandbox works on it. Throws a FaultError if none does. */
export async function createSandboxFactory(options: SandboxOptions): Promise<SandboxFactory> {
  if (process.platform === 'win32') {
    throw new FaultError({
      kind: 'sandbox',
      cause: 'Trials cannot run on Windows.',
      remedy: 'Run skillgate under WSL 2.',
    });
  }
  const allowedHosts = parseAllowedHosts(options.allowedHosts);
  assertExecutableMount();
  const isMacOs = process.platform === 'darwin';
  const host = inspectHost(options, isMacOs ? MACOS_PATHS : getLinuxPaths());
  const backend = !options.confined
    ? unconfinedBackend
    : isMacOs
      ? createSeatbeltBackend(host.view)
      : createBubblewrapBackend(findBubblewrap(options.env), host.view);
  const inputFilter = new InputFilter(options);
  const openSandbox = (network?: SandboxNetwork) =>
    createSandbox(backend, host, inputFilter, network).catch((error) => {
      network?.close();
      return rethrowDiskFault(error);
    });

  if (!options.confined || options.allowedHosts.includes(ALL_HOSTS)) {
    if (options.confined) await probeSandbox(await openSandbox());
    return { secrets: host.secrets, openSandbox: () => openSandbox() };
  }
  try {
    const programs = isMacOs ? undefined : findNetworkPrograms(options.env);
    const policy = await createNetworkPolicy(allowedHosts, host.mirrorHosts);
    const openNetwork = programs
      ? createNamespaceOpener(programs, policy, options.relayPort)
      : createPortFilterOpener(policy, options.relayPort);
    const openIsolatedSandbox = async () => openSandbox(await openNetwork());
    await probeNetwork(openIsolatedSandbox);
    return { secrets: host.secrets, openSandbox: openIsolatedSandbox };
  } catch (error) {
    // If the sandbox also fails without a private network, that fault has the right remedy.
    await probeSandbox(await openSandbox());
    throw error;
  }
}

async function createSandbox(
  backend: SandboxBackend,
  host: Host,
  inputFilter: InputFilter,
  network: SandboxNetwork | undefined,
): Promise<Sandbox> {
  const root = createSandboxDirectory();
  const directories = { root, workspace: join(root, 'workspace'), home: join(root, 'home'), tmp: join(root, 'tmp') };
  let runningCommandCount = 0;
  let isClosed = false;
  function close(): void {
    if (network && !isClosed) (runningCommandCount === 0 && network.release ? network.release : network.close)();
    isClosed = true;
  }
  function remove(): Promise<void> {
    close();
    return removeTree(root);
  }
  function assertNetworkRunning(): void {
    const error = network?.getError();
    if (error) throw error;
  }
  try {
    for (const directory of [directories.workspace, directories.home, directories.tmp]) mkdirSync(directory);
    for (const [path, text] of Object.entries(host.homeFiles)) {
      mkdirSync(dirname(join(directories.home, path)), { recursive: true });
      writeFileSync(join(directories.home, path), text);
    }
    const commandPrefix = backend.prepare(directories, network);
    const { workspace, home, tmp } = backend.getInnerPaths(directories);
    const env = { ...host.env, ...getHomeVariables(home, host.path), ...getTemporaryVariables(tmp) };
    const context = { commandPrefix, workspace, scratchDirectory: root, ownsProcesses: backend.ownsProcesses };
    return {
      host: { workspace: directories.workspace, home: directories.home },
      inside: { workspace, home },
      inputFilter,
      network,
      async run(options) {
        assertNetworkRunning();
        runningCommandCount++;
        const result = await executeCommand(context, { ...options, env: { ...env, ...options.env } })
          .catch(rethrowDiskFault)
          .finally(() => runningCommandCount--);
        assertNetworkRunning();
        return result;
      },
      close,
      remove,
    };
  } catch (error) {
    await remove();
    throw error;
  }
}
