import { spawnSync } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { createSandboxFactory } from '../../src/execution/sandbox/factory.ts';
import { createTemporaryDirectory } from './repository.ts';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** `npm test` needs nothing installed, so it uses the sandbox only where the machine has one. */
export const hasSandbox =
  process.platform === 'darwin' || spawnSync('bwrap', ['--unshare-user', '--ro-bind', '/', '/', 'true']).status === 0;

/** Trials get the default, a private network, where one works. network.programs.test.ts fails where none does. */
export const hasPrivateNetwork =
  process.platform === 'linux' &&
  (await createSandboxFactory({
    root: projectRoot,
    env: {
      PATH: SYSTEM_PATH.join(delimiter),
      HOME: '/nonexistent',
      NPM_CONFIG_GLOBALCONFIG: '/dev/null',
      PIP_CONFIG_FILE: '/dev/null',
    },
    confined: true,
    readable: [],
    allowedHosts: [],
    programs: [],
  }).then(Boolean, () => false));

/** The values of `allow-host` with which a confined trial runs on this machine. */
export const ALLOWED_HOSTS = hasPrivateNetwork ? [] : ['*'];

/** The flags with which trials run on any machine. */
export const SANDBOX_FLAGS = hasSandbox ? ALLOWED_HOSTS.flatMap((host) => ['--allow-host', host]) : ['--no-sandbox'];

/** An environment built from scratch: this Node, the agents in node_modules, the system's programs, an empty home. */
export function createCleanEnvironment(additionalVariables = {}) {
  const path = [dirname(process.execPath), join(projectRoot, 'node_modules/.bin'), ...SYSTEM_PATH];
  // .ci/run names the directory where it installed bun, uv, act and the like.
  if (process.env.SKILLGATE_TEST_PROGRAMS) path.push(process.env.SKILLGATE_TEST_PROGRAMS);
  // Hundreds of processes load the same bundles, so they share V8's compiled code.
  const NODE_COMPILE_CACHE = join(projectRoot, '.build/compile-cache');
  return {
    PATH: path.join(delimiter),
    HOME: createTemporaryDirectory(),
    LANG: 'C.UTF-8',
    NODE_COMPILE_CACHE,
    ...additionalVariables,
  };
}

/** Starts the built CLI. The result is execa's subprocess: await it, or signal it. */
export function startCli(cwd, args, env = {}) {
  const runsTrials = ['run', 'compare', 'verify', 'grade', 'coverage', 'doctor'].includes(args[0]);
  const flags = runsTrials ? SANDBOX_FLAGS : [];
  return execa(process.execPath, [join(projectRoot, '.build/dist/cli.js'), ...args, ...flags], {
    cwd,
    env: createCleanEnvironment(env),
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    all: true,
  });
}

/** Runs the built CLI until it exits. `json` is stdout parsed, when `--json` was given. */
export async function runCli(cwd, args, env = {}) {
  const { exitCode, stdout, stderr, all } = await startCli(cwd, args, env);
  return { exitCode, stdout, stderr, all, json: args.includes('--json') && stdout ? JSON.parse(stdout) : undefined };
}
