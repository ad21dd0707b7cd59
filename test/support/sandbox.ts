import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { createSandboxFactory } from '../../src/execution/sandbox/factory.ts';
import { runTests } from '../../src/execution/test-runners/run-tests.ts';
import { ALLOWED_HOSTS, createCleanEnvironment, hasSandbox } from './cli.ts';
import { createTemporaryDirectory, writeFiles } from './repository.ts';

export const createTimeoutSignal = (ms = 120_000) => AbortSignal.timeout(ms);

/** Creates a sandbox that contains `files` and is removed when the test ends. */
export async function createTestSandbox({ files = {}, env = {}, ...options } = {}) {
  const sandboxFactory = await createSandboxFactory({
    root: createTemporaryDirectory(),
    confined: hasSandbox,
    readable: [],
    allowedHosts: ALLOWED_HOSTS,
    programs: [],
    // No test may reach the mirror that this machine is set up with.
    env: createCleanEnvironment({ NPM_CONFIG_GLOBALCONFIG: '/dev/null', PIP_CONFIG_FILE: '/dev/null', ...env }),
    ...options,
  });
  const sandbox = await sandboxFactory.openSandbox();
  onTestFinished(sandbox.remove);
  writeFiles(sandbox.host.workspace, files);
  const sh = (script, launch = {}) =>
    sandbox.run({ argv: ['/bin/sh', '-c', script], signal: createTimeoutSignal(), ...launch });
  return { ...sandbox, sandboxFactory, sh, output: async (script) => (await sh(`exec 2>&1; ${script}`)).stdout.trim() };
}

/** Runs the test `command` in a workspace that contains `files`. */
export async function runTestCommand(command, files, options = {}) {
  return runTests(await createTestSandbox({ files, ...options }), { command, signal: createTimeoutSignal() });
}

function listCommandLines() {
  // A slim Linux image has no ps, and macOS has no /proc.
  if (process.platform !== 'linux') return execFileSync('ps', ['-A', '-o', 'args=']).toString().split('\n');
  return readdirSync('/proc').map((pid) => {
    try {
      return readFileSync(`/proc/${Number(pid)}/cmdline`, 'utf8').replaceAll('\0', ' ');
    } catch {
      return '';
    }
  });
}

/** Returns a unique `sleep` command, and a function that counts its running processes. */
export function createSleepCommand() {
  const sleep = `sleep 300.${Math.random().toString().slice(2, 12)}`;
  return { sleep, left: () => listCommandLines().filter((line) => line.trim() === sleep).length };
}
