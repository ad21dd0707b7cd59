import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { exec } from '@actions/exec';
import which from 'which';
import type { Case } from '../catalog/evals/case.ts';
import type { Agent } from '../execution/agents/agent.ts';
import type { ActionContext } from './context.ts';
import { logInfo } from './outputs.ts';

export const BUN = { command: 'bun', package: 'bun', version: '1.5.0' };
export const UV_VERSION = '0.13.8';

/** An installer runs third-party scripts outside the sandbox, so it gets only the variables that a package mirror needs. */
const INSTALLER_VARIABLES =
  /^(PATH|HOME|LANG|TMPDIR|LD_LIBRARY_PATH|NODE_(AUTH_TOKEN|EXTRA_CA_CERTS)|SSL_CERT_\w+|\w+_(PROXY|CA_BUNDLE)|(NPM_CONFIG|PIP)_.+)$/i;

interface Installer {
  command: string;
  /** Installs the program into the empty `directory`. Returns the directory to add to PATH, if any. */
  install(run: (...argv: [string, ...string[]]) => Promise<void>, directory: string): Promise<string | undefined>;
}

const createNpmInstaller = ({ command, package: name, version }: NonNullable<Agent['program']>): Installer => ({
  command,
  async install(run, directory) {
    const manifest = { dependencies: { [name]: version }, allowScripts: { [name]: true } };
    writeFileSync(join(directory, 'package.json'), JSON.stringify(manifest));
    await run('npm', 'install', '--no-audit', '--no-fund', '--no-package-lock', '--loglevel=error');
    return join(directory, 'node_modules/.bin');
  },
});

const uv: Installer = {
  command: 'uv',
  async install(run, directory) {
    const flags = ['--quiet', '--no-input', '--only-binary=:all:', '--target', directory];
    await run('python3', '-m', 'pip', 'install', ...flags, `uv==${UV_VERSION}`);
    return join(directory, 'bin');
  },
};

/** The Debian package of each program that the sandbox needs, and that GitHub's images lack. */
const SANDBOX_PACKAGES = { bwrap: 'bubblewrap', pasta: 'passt' };

/** Installs the packages of all `commands` in one call, because apt-get holds a global lock. */
const createAptInstaller = (commands: (keyof typeof SANDBOX_PACKAGES)[]): Installer => ({
  command: commands.join(' and '),
  async install(run) {
    const aptGet = (...args: string[]) => run('sudo', '-n', 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=60', ...args);
    const install = () =>
      aptGet('install', '--no-install-recommends', ...commands.map((name) => SANDBOX_PACKAGES[name]));
    // The image's package lists are usually fresh enough, and updating them takes longer than the install.
    await install().catch(() => aptGet('update').then(install));
    return undefined;
  },
});

/** Lifts Ubuntu's AppArmor restrictions on the sandbox. Each exists only in some releases, so a failure is ignored. */
async function configureAppArmor({ checkout, env }: ActionContext): Promise<void> {
  const commands = [
    ['sysctl', 'kernel.apparmor_restrict_unprivileged_userns=0'],
    // The passt package's profiles are written for Podman's use of pasta, and also confine what pasta starts.
    ['apparmor_parser', '--remove', '/etc/apparmor.d/usr.bin.passt'],
    ['apparmor_parser', '--remove', '/etc/apparmor.d/usr.bin.pasta'],
  ];
  await Promise.allSettled(commands.map((argv) => runInstaller(checkout, env, ['sudo', '-n', ...argv])));
}

function listCommands(evalCase: Case): string[] {
  const assertions = 'assertions' in evalCase ? evalCase.assertions : [];
  return [
    evalCase.setup ?? [],
    'test' in evalCase ? evalCase.test.command : [],
    assertions.flatMap((assertion) => (assertion.type === 'command_succeeds' ? assertion.value : [])),
    Object.values(evalCase.mcpServers).flatMap((server) => ('command' in server ? server.command : [])),
  ].flat();
}

async function runInstaller(cwd: string, inherited: NodeJS.ProcessEnv, [program, ...args]: [string, ...string[]]) {
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => INSTALLER_VARIABLES.test(name)));
  const output: Buffer[] = [];
  const appendOutput = (data: Buffer) => output.push(data);
  const options = {
    cwd,
    silent: true,
    ignoreReturnCode: true,
    listeners: { stdout: appendOutput, stderr: appendOutput },
  };
  const code = await exec(program, args, { ...options, env: env as Record<string, string> });
  if (code !== 0) throw new Error(`${program} exited with ${code}: ${output.join('').trim().slice(-500)}`);
}

/**
 * Concurrently installs the programs that the trials need and that are not on PATH. `commands` are further shell commands that will run.
 * A failure is only a note: the run then reports a fault for only the cases that need the program.
 */
export async function installPrograms(
  context: ActionContext,
  needs: { agents?: Agent[]; cases?: Case[]; commands?: string[]; sandbox: boolean },
): Promise<{ env: NodeJS.ProcessEnv; notes: string[] }> {
  const { env } = context;
  const commands = [...(needs.commands ?? []), ...(needs.cases ?? []).flatMap(listCommands)].join('\n');
  // A self-hosted runner outlives the job, so its system is not modified.
  const setsUpSandbox = needs.sandbox && process.platform === 'linux' && env.RUNNER_ENVIRONMENT === 'github-hosted';
  const isMissing = (command: string) => !which.sync(command, { path: env.PATH, nothrow: true });
  const aptCommands = setsUpSandbox ? (['bwrap', 'pasta'] as const).filter(isMissing) : [];
  const missing = [
    ...[...new Set(needs.agents)].flatMap(({ program }) => (program ? createNpmInstaller(program) : [])),
    ...(/\bbunx?\b/.test(commands) ? [createNpmInstaller(BUN)] : []),
    ...(/\buvx?\b/.test(commands) ? [uv] : []),
  ].filter(({ command }) => isMissing(command));
  if (aptCommands.length > 0) missing.push(createAptInstaller(aptCommands));

  const notes: string[] = [];
  const installs = missing.map(({ command, install }) => {
    logInfo(`Installing ${command}`);
    const directory = context.createTemporaryDirectory();
    return install((...argv) => runInstaller(directory, env, argv), directory).catch((error: Error) => {
      notes.push(`${command} could not be installed. Put it on PATH before this step. ${error.message}`);
    });
  });
  const cancelled = new Promise<[]>((resolve) => {
    if (context.signal.aborted) resolve([]);
    context.signal.addEventListener('abort', () => resolve([]));
  });
  const binDirectories = await Promise.race([Promise.all(installs), cancelled]);
  // This follows the installation, which loads the profiles.
  if (setsUpSandbox && !context.signal.aborted) await configureAppArmor(context);
  return { env: { ...env, PATH: [...binDirectories, env.PATH].filter(Boolean).join(delimiter) }, notes };
}
