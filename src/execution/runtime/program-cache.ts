import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { removeTree } from '../../core/temporary-directory.ts';
import type { Agent } from '../agents/agent.ts';
import { createSandboxDirectory } from '../sandbox/disk.ts';
import type { Sandbox, SandboxFactory } from '../sandbox/sandbox.ts';

const UNPACK_TIMEOUT_MS = 60_000;

interface CacheEntry {
  command: string;
  cacheVariable: string;
  directory: string;
  /** The variables that point `command` at `directory`. Set when the command first runs. */
  variables?: Promise<Record<string, string>>;
}

/**
 * Holds the files that an agent's CLI would otherwise unpack into every trial's home directory. They are unpacked once
 * per run, in a sandbox that runs nothing else, and every other sandbox mounts them read-only.
 */
export class ProgramCache {
  /** The directories that sandboxes must be able to read. */
  readonly directories: string[];
  readonly #entries: CacheEntry[];
  readonly #signal: AbortSignal;

  constructor(agents: Agent[], signal: AbortSignal) {
    const programs = [...new Set(agents.flatMap(({ program }) => program ?? []))];
    this.#entries = programs.flatMap(({ command, cacheVariable }) =>
      cacheVariable ? { command, cacheVariable, directory: createSandboxDirectory() } : [],
    );
    this.directories = this.#entries.map(({ directory }) => directory);
    this.#signal = signal;
  }

  /** Returns a view of `factory` in whose sandboxes the agents' CLIs use the shared files. */
  attach(factory: SandboxFactory): SandboxFactory {
    if (this.#entries.length === 0) return factory;
    const attachSandbox = (sandbox: Sandbox): Sandbox => ({
      ...sandbox,
      run: async (options) => {
        const entry = this.#entries.find(({ command }) => options.argv.includes(command));
        if (entry) entry.variables ??= this.#unpackProgram(entry, factory);
        return sandbox.run({ ...options, env: { ...options.env, ...(await entry?.variables) } });
      },
    });
    return { ...factory, openSandbox: async () => attachSandbox(await factory.openSandbox()) };
  }

  /** Returns no variables if the program does not start. The agent's probe then reports the cause. */
  async #unpackProgram({ command, cacheVariable, directory }: CacheEntry, factory: SandboxFactory) {
    const sandbox = await factory.openSandbox();
    try {
      const { code } = await sandbox.run({
        argv: [command, '--version'],
        env: { [cacheVariable]: posix.join(sandbox.inside.home, command) },
        signal: AbortSignal.any([this.#signal, AbortSignal.timeout(UNPACK_TIMEOUT_MS)]),
      });
      const unpackedPath = join(sandbox.host.home, command);
      if (code !== 0 || !existsSync(unpackedPath)) return {};
      await rename(unpackedPath, join(directory, command));
      return { [cacheVariable]: join(directory, command) };
    } finally {
      await sandbox.remove();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.directories.map(removeTree));
  }
}
