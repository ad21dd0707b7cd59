import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { FaultError } from '../../core/errors.ts';
import { createTemporaryDirectory, removeTree } from '../../core/temporary-directory.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import { ALL_HOSTS } from '../../execution/sandbox/network/hosts.ts';
import type { Sandbox } from '../../execution/sandbox/sandbox.ts';
import { type CheckOutcome, createFaultOutcome } from '../../record/doctor.ts';

const LOOPBACK_ADDRESS = '127.0.0.1';
const COMMAND_TIMEOUT_MS = 10_000;
const COMMAND_NOT_FOUND = 127;

/** Converts a FaultError of `check` to its outcome. */
export function catchFault(check: Promise<CheckOutcome>): Promise<CheckOutcome> {
  return check.catch((error) =>
    error instanceof FaultError ? createFaultOutcome(error.fault) : Promise.reject(error),
  );
}

async function getExitCode({ faultController }: Runtime, sandbox: Sandbox, argv: string[]): Promise<number> {
  const signal = AbortSignal.any([faultController.signal, AbortSignal.timeout(COMMAND_TIMEOUT_MS)]);
  const { code } = await sandbox.run({ argv, signal });
  if (faultController.fault) throw new FaultError(faultController.fault);
  return code;
}

/** Uses a sandbox that shares the machine's network, so that a fault of the network is not reported as the sandbox's. */
export async function checkSandbox({ request }: Runtime): Promise<CheckOutcome> {
  const { settings } = request;
  const allowedHosts = [...settings['allow-host'], ALL_HOSTS];
  const runtime = new Runtime({ ...request, settings: { ...settings, 'allow-host': allowedHosts } });
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => runtime.close());
  await runtime.getSandboxFactory();
  if (settings['no-sandbox']) {
    return {
      status: 'warning',
      detail: 'The sandbox is disabled, so trials have all the access that your user has.',
      remedy: 'Omit --no-sandbox, unless this machine is disposable.',
    };
  }
  const hostDirectory = createTemporaryDirectory();
  const exitCode = await runtime
    .withSandbox((sandbox) => getExitCode(runtime, sandbox, ['/bin/sh', '-c', 'cd "$0"', hostDirectory]))
    .finally(() => removeTree(hostDirectory));
  if (exitCode !== 0)
    return { status: 'passed', detail: 'A command ran in the sandbox, and could not open a directory outside it.' };
  return {
    status: 'failed',
    detail: `A command in the sandbox could open ${hostDirectory}, so trials could read each other's files.`,
    remedy: 'Set TMPDIR to a directory that is outside every --readable path and every toolchain on PATH.',
  };
}

/** Connects from a sandbox to two loopback servers of this process: the relay, and one that nothing has granted. */
export async function checkNetwork(runtime: Runtime): Promise<CheckOutcome> {
  const { settings } = runtime.request;
  if (settings['no-sandbox'] || settings['allow-host'].includes(ALL_HOSTS)) {
    return {
      status: 'warning',
      detail: "Trials share this machine's network, so they can reach its local services and collide on ports.",
      remedy: settings['no-sandbox'] ? undefined : "Replace --allow-host '*' with the hosts that your cases need.",
    };
  }
  // On macOS, the sandbox denies only the ports that are open when its factory is created.
  await using server = createServer((socket) => socket.destroy());
  await once(server.listen(0, LOOPBACK_ADDRESS), 'listening');
  const { port } = server.address() as AddressInfo;
  const relaySession = await runtime.openRelaySession({ providers: [] });
  relaySession.close();

  return await runtime.withSandbox(async (sandbox): Promise<CheckOutcome> => {
    const connect = (targetPort: number | string) =>
      getExitCode(runtime, sandbox, ['bash', '-c', `exec 3<>/dev/tcp/${LOOPBACK_ADDRESS}/${targetPort}`]);
    const relayExitCode = await connect(new URL(relaySession.url).port);
    if (relayExitCode === COMMAND_NOT_FOUND) {
      return {
        status: 'warning',
        detail: 'The private network started, but no connection was tested, because bash is not on PATH.',
        remedy: 'Install bash, which agents and command mocks also need.',
      };
    }
    if (relayExitCode !== 0) {
      return {
        status: 'failed',
        detail: 'A trial cannot connect to the relay on loopback, through which it calls the model.',
        remedy: "Allow loopback connections in the firewall, or pass --allow-host '*' to share this machine's network.",
      };
    }
    if (!sandbox.network?.isServiceBlocked({ address: LOOPBACK_ADDRESS, port })) {
      return {
        status: 'warning',
        detail: 'A trial can reach the relay, and also every other port on loopback, because allow-host grants them.',
        remedy: 'Grant single ports, as in --allow-host localhost:5432.',
      };
    }
    if ((await connect(port)) !== 0)
      return { status: 'passed', detail: 'A trial can reach the relay, and cannot reach another server on loopback.' };
    return {
      status: 'failed',
      detail: `A trial connected to ${LOOPBACK_ADDRESS}:${port}, which allow-host does not grant.`,
      remedy: 'Do not run untrusted skills on this machine, and report this output as a bug in skillgate.',
    };
  });
}
