import type { Fault } from '../../../core/errors.ts';
import type { Settings } from '../../../settings/schema.ts';
import type { Credential } from '../provider.ts';

/** An input of the Action and of the reusable workflow, which sets one variable. */
interface ServiceInput {
  variableName: string;
  description: string;
  /** The value is masked, and is a secret of the reusable workflow. */
  isSecret?: boolean;
  /** With this input, the job exchanges GitHub's OIDC token for a credential. */
  usesOidc?: boolean;
}

/** A service that hosts Claude: one value of the `provider` setting. */
export interface ClaudeService {
  id: NonNullable<Settings['provider']>;
  /** Claude Code's variables that select this service. The `provider` setting sets the first one. */
  switchNames: string[];
  /** By input name. After a change, run `npm run schemas`. */
  inputs: Record<string, ServiceInput>;
  /** The variables that hold an API key for this service alone. */
  keyNames: string[];
  /** The variables that hold other credentials. */
  secretNames: string[];
  /** The variables that hold the path of a credential file. */
  pathNames: string[];
  /** Returns the secret values inside its credential files, by field name. */
  readFileSecrets?(env: NodeJS.ProcessEnv): Record<string, string | undefined>;
  /** Does no I/O. Returns a fault if the configuration is incomplete, and undefined if only an API key is missing. */
  resolveCredential(env: NodeJS.ProcessEnv): Credential | Fault | undefined;
}

/** Reads a boolean variable as Claude Code does. */
export const isSwitchOn = (value = '') => /^(1|true|yes|on)$/i.test(value.trim());

/** Returns the first of `names` that has a value. */
export function findVariable(env: NodeJS.ProcessEnv, ...names: string[]) {
  return names.map((name) => ({ name, value: env[name]?.trim() ?? '' })).find(({ value }) => value);
}

/** Whether `value` can be part of a host name, so that no credential is sent to another domain. */
export const isHostLabel = (value: string | undefined): value is string => /^[a-z\d-]+$/i.test(value ?? '');

/** The fault for a missing or invalid setting of a service, such as its region. */
export function createSettingFault(
  serviceName: string,
  variableName: string,
  inputName: string,
  example: string,
): Fault {
  return {
    kind: 'key',
    cause: `${serviceName} is selected, but ${variableName} is missing or invalid.`,
    remedy: `Set it to a value such as ${example}, or in a workflow set the ${inputName} input.`,
  };
}
