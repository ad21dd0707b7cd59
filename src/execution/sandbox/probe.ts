import { delimiter, isAbsolute } from 'node:path';
import which from 'which';
import { FaultError } from '../../core/errors.ts';
import { NETWORK_PROGRAMS, type NetworkPrograms } from './network/namespace.ts';
import type { Sandbox } from './sandbox.ts';

const PROBE_TIMEOUT_MS = 30_000;

const ALLOW_NAMESPACES =
  'Allow user namespaces (on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; in Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined)';
const ALLOW_PASTA =
  'Allow pasta to run (on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0, and sudo apparmor_parser -R /etc/apparmor.d/usr.bin.pas*; in Docker: --device /dev/net/tun)';

function createSandboxError(cause: string, remedy: string): FaultError {
  return new FaultError({
    kind: 'sandbox',
    cause,
    remedy: `${remedy}, or pass --no-sandbox to run trials with all the access you have.`,
  });
}

function createIsolationError(cause: string, remedy: string): FaultError {
  return new FaultError({
    kind: 'sandbox',
    cause,
    remedy: `${remedy}, or pass --allow-host '*' to let trials share this machine's network.`,
  });
}

/** These programs run unconfined, so a relative entry of PATH is ignored. */
function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const pathEntries = (env.PATH ?? '/usr/bin').split(delimiter).filter(isAbsolute);
  // `ip` is in sbin, which the PATH of an ordinary user may omit.
  const path = [...pathEntries, ...(name === 'ip' ? ['/usr/sbin', '/sbin'] : [])].join(delimiter) || '/usr/bin';
  return which.sync(name, { path, nothrow: true }) ?? undefined;
}

export function findBubblewrap(env: NodeJS.ProcessEnv): string {
  const program = findProgram('bwrap', env);
  if (program) return program;
  throw createSandboxError(
    'Trials run in a sandbox, and bubblewrap (bwrap) is not on PATH.',
    'Install it with pasta (sudo apt-get install bubblewrap passt, or sudo dnf install bubblewrap passt)',
  );
}

export function findNetworkPrograms(env: NodeJS.ProcessEnv): NetworkPrograms {
  const entries = NETWORK_PROGRAMS.map((name) => [name, findProgram(name, env)] as const);
  const missingName = entries.find(([, path]) => !path)?.[0];
  if (!missingName) return Object.fromEntries(entries) as NetworkPrograms;
  throw createIsolationError(
    `Each trial gets a private network, and ${missingName} is not on PATH.`,
    'Install it (sudo apt-get install passt iproute2 util-linux, or sudo dnf install passt iproute util-linux)',
  );
}

/** Runs an empty command in `sandbox`, and removes it. Returns the error message if the command fails. */
async function runProbe(sandbox: Sandbox): Promise<string | undefined> {
  const { code, stderr } = await sandbox
    .run({ argv: [':'], onLine() {}, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) })
    .finally(sandbox.remove);
  return code === 0 ? undefined : stderr.trim().split('\n')[0] || `exit code ${code}`;
}

/** Throws a FaultError unless a command runs in `sandbox`, which shares the machine's network. */
export async function probeSandbox(sandbox: Sandbox): Promise<void> {
  const message = await runProbe(sandbox);
  const remedy = process.platform === 'darwin' ? 'Run skillgate outside any other sandbox' : ALLOW_NAMESPACES;
  if (message) throw createSandboxError(`The sandbox does not work here (${message}).`, remedy);
}

/** Throws a FaultError unless a command runs in a sandbox with a restricted network. */
export async function probeNetwork(createSandbox: () => Promise<Sandbox>): Promise<void> {
  const remedy = process.platform === 'darwin' ? 'Run skillgate outside any other sandbox' : ALLOW_PASTA;
  const sandbox = await createSandbox().catch((error: unknown) => {
    const isNetworkFault = error instanceof FaultError && error.fault.kind === 'network';
    throw isNetworkFault ? createIsolationError(error.fault.cause, remedy) : error;
  });
  const message = await runProbe(sandbox);
  if (message) throw createIsolationError(`The private network of a trial does not work (${message}).`, remedy);
}
