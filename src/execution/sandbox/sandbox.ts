import type { SandboxNetwork } from './network/network.ts';
import type { InputFilter } from './workspace/input-filter.ts';

export interface ExecOptions {
  /** The program and its arguments. No shell reads them. */
  argv: string[];
  /** Relative to the workspace. */
  cwd?: string;
  /** Added to the allow-listed environment. */
  env?: Record<string, string>;
  /** Written to stdin, which is then closed. */
  input?: string;
  /** Kills the process and all that it started. */
  signal: AbortSignal;
  /** Receives stdout line by line, instead of `ExecResult.stdout`. */
  onLine?: (line: string) => void;
}

export interface ExecResult {
  /** `stopped`: by the signal. `flooded`: killed for passing the output limit. */
  ended: 'exited' | 'stopped' | 'flooded';
  /** 127 for a program that is not there. */
  code: number;
  stdout: string;
  stderr: string;
}

/** One trial's fresh workspace and home, and the only way to run anything in them. */
export interface Sandbox {
  /** The paths of the two directories on the host. */
  host: { workspace: string; home: string };
  /** Their paths inside the sandbox. */
  inside: { workspace: string; home: string };
  /** Decides which files may be copied into the workspace. */
  inputFilter: InputFilter;
  /** Undefined if the sandbox shares the machine's network. */
  network?: SandboxNetwork;
  /** Resolves once the command and all its descendants have exited. */
  run(options: ExecOptions): Promise<ExecResult>;
  /** Frees the network for another sandbox. No command may run afterwards. */
  close(): void;
  /** Closes the sandbox, and deletes its directories. */
  remove(): Promise<void>;
}

export interface SandboxFactory {
  /** The passwords of the user's proxies, which every sandbox gets and reports must redact. */
  secrets: Record<string, string>;
  openSandbox(): Promise<Sandbox>;
}
