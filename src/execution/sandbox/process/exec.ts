import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants as system } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { FaultError } from '../../../core/errors.ts';
import { SYSTEM_ENV } from '../../../core/paths.ts';
import { createDiskFullError, DiskMonitor } from '../disk.ts';
import type { ExecOptions, ExecResult } from '../sandbox.ts';
import { EXEC_ID_VARIABLE, killChildren, killProcessTree, killRemainingProcesses } from './kill.ts';
import { createLineSink, createTextSink, type Sink } from './output.ts';

/** Starts a process. `scratchPath` is an unused path that the process cannot access. */
async function spawnProcess(
  [program = '', ...args]: string[],
  { env, input, onLine }: ExecOptions,
  scratchPath: string,
) {
  // Node's pipes are sockets, which on Linux a script cannot open as /dev/stdin, /dev/stdout or /dev/stderr. FIFOs cost
  // an extra process, so an agent, whose output goes to `onLine`, does not get them.
  const pipes = process.platform === 'linux' && !onLine ? await openOutputPipes(scratchPath) : undefined;
  const stdin = input === undefined ? 'ignore' : openInputFile(input, scratchPath);
  const stdio = [stdin, ...(pipes?.map(({ descriptor }) => descriptor) ?? (['pipe', 'pipe'] as const))] as const;
  try {
    // A detached process has no controlling terminal, so Ctrl-C reaches it only through `options.signal`.
    const child = spawn(program, args, { cwd: '/', env, detached: true, stdio: [...stdio] });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    return {
      pid: child.pid,
      streams: (pipes?.map(({ stream }) => stream) ?? [child.stdout, child.stderr]) as [Readable, Readable],
      exited: once(child, 'exit').then(
        ([code, signal]): number => code ?? 128 + system.signals[signal as NodeJS.Signals],
      ),
    };
  } catch (error) {
    for (const { stream } of pipes ?? []) stream.destroy();
    // Node's message may quote a variable's value.
    const { code } = error as NodeJS.ErrnoException;
    throw new FaultError({
      kind: 'setup',
      cause: `A process could not be started (${code}).`,
      remedy:
        code === 'E2BIG' || code === 'ERR_INVALID_ARG_VALUE'
          ? 'Keep each command and secret under 128 KB and free of NUL characters.'
          : 'Lower --concurrency, or raise the limits on processes and open files.',
    });
  } finally {
    for (const descriptor of stdio) if (typeof descriptor === 'number') closeSync(descriptor);
  }
}

function openInputFile(input: string, scratchPath: string): number {
  writeFileSync(scratchPath, input);
  const descriptor = openSync(scratchPath, 'r');
  rmSync(scratchPath);
  return descriptor;
}

/** For stdout and for stderr: a descriptor for the child, and a stream for this process. */
async function openOutputPipes(scratchPath: string) {
  const paths = [`${scratchPath}.out`, `${scratchPath}.err`];
  await promisify(execFile)('mkfifo', paths, { env: SYSTEM_ENV }).catch((error) => {
    throw /No space|quota/.test(error.message) ? createDiskFullError() : error;
  });
  return paths.map((path) => {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const descriptor = openSync(path, 'w');
    rmSync(path);
    return { descriptor, stream: new Socket({ fd, writable: false }) };
  });
}

// The shell stays as the parent: it reaps orphans, and turns a missing program into exit code 127.
const SHELL = ['/bin/sh', '-c', 'cd "$1" || exit; shift; "$@"; exit $?', 'sh'];

/** How long a process that could not be found and killed may hold the output open. */
const OUTPUT_CLOSE_TIMEOUT_MS = 1000;

/** One for each running command. A command has its own session, so it would outlive this process. */
const stopCallbacks = new Set<() => void>();
process.on('exit', () => {
  for (const stop of stopCallbacks) stop();
});

/** What all commands of one sandbox share. */
interface ExecContext {
  commandPrefix: string[];
  /** The path of the workspace inside the sandbox. */
  workspace: string;
  /** A host directory that the sandbox cannot access. */
  scratchDirectory: string;
  ownsProcesses: boolean;
}

/** Runs one command until it exits. `options.env` is its whole environment. */
export async function executeCommand(
  { commandPrefix, workspace, scratchDirectory, ownsProcesses }: ExecContext,
  options: ExecOptions,
): Promise<ExecResult> {
  if (options.signal.aborted) return { ended: 'stopped', code: 137, stdout: '', stderr: '' };
  const id = randomUUID();
  const cwd = join(workspace, options.cwd ?? '.');
  const argv = [...commandPrefix, ...SHELL, cwd, ...options.argv];
  const { pid, exited, streams } = await spawnProcess(
    argv,
    { ...options, env: { ...options.env, [EXEC_ID_VARIABLE]: id } },
    join(scratchDirectory, id),
  );

  let ended: ExecResult['ended'] = 'exited';
  const stop = () => {
    if (ended !== 'exited' || !stopCallbacks.has(stop)) return;
    ended = 'stopped';
    if (ownsProcesses) killChildren(pid);
    else killProcessTree(pid, id);
  };
  stopCallbacks.add(stop);
  options.signal.addEventListener('abort', stop);
  if (options.signal.aborted) stop();

  const diskMonitor = new DiskMonitor();
  let failure: unknown;
  const drain = (stream: Readable, sink: Sink) =>
    stream.on('data', (chunk: Buffer) => {
      diskMonitor.inspectOutput(chunk);
      try {
        if (sink.write(chunk)) return;
      } catch (error) {
        failure = error;
      }
      stop();
      ended = 'flooded';
      stream.destroy();
    });
  const stdout = options.onLine ? createLineSink(options.onLine) : createTextSink();
  const stderr = createTextSink();
  drain(streams[0], stdout);
  drain(streams[1], stderr);

  const closed = Promise.allSettled(streams.map((stream) => once(stream, 'close')));
  const code = await exited;
  stopCallbacks.delete(stop);
  options.signal.removeEventListener('abort', stop);
  if (!ownsProcesses) await killRemainingProcesses(pid, id);
  await Promise.race([
    closed,
    setTimeout(OUTPUT_CLOSE_TIMEOUT_MS, undefined, { ref: false }).then(() => setImmediate()),
  ]);
  for (const stream of streams) stream.destroy();
  const wasDiskFull = diskMonitor.stopSampling();
  if (failure) throw failure;
  if (wasDiskFull) throw createDiskFullError();
  return { ended, code, stdout: stdout.end(), stderr: stderr.end() };
}
