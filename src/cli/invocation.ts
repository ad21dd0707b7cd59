import { join } from 'node:path';
import type { SettingOverrides } from '../settings/load.ts';
import type { SettingName, Settings } from '../settings/schema.ts';

/** The arguments, settings and environment of one command. */
export interface Invocation {
  /** The repository's root, or the working directory outside a repository. */
  root: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  args: string[];
  settings: Settings;
  /** The settings that were given as flags. */
  given: SettingOverrides;
  /** The command's own flags, by their camel-cased names. */
  flags: Record<string, string | string[] | boolean | undefined>;
  /** Aborted on Ctrl-C or SIGTERM. */
  signal: AbortSignal;
}

export interface CommandSpec {
  usage: string;
  summary: string;
  /** The settings that the command accepts as flags. */
  settings: SettingName[];
  /** The description of each of the command's own flags. A function is called only if help is requested. */
  flags: Record<string, string | (() => Promise<string>)>;
  /** The flags among `flags` that collect their values in an array. */
  repeatableFlags?: string[];
  /** Imports the command on first use, so that the other commands' modules are not evaluated. It returns the exit code. */
  load(): Promise<(invocation: Invocation) => Promise<number>>;
}

/** The output directory if `--out` is not set. */
export const getDefaultOutputDirectory = (root: string) => join(root, '.skillgate');
