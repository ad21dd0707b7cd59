import { getInput, setSecret } from '@actions/core';
import { findHeaderSecrets, parseCustomHeaders } from '../execution/providers/credentials/custom-headers.ts';
import { OIDC_URL_VARIABLE } from '../execution/providers/credentials/github-oidc.ts';
import { KEYS_ONLY_VARIABLE, SERVICE_INPUTS } from '../execution/providers/services/index.ts';
import { isSwitchOn } from '../execution/providers/services/service.ts';
import type { Event } from './event.ts';

/** Whether an input makes the job exchange GitHub's OIDC token, which needs the permission `id-token: write`. */
export const hasOidcInput = () => SERVICE_INPUTS.some(({ name, usesOidc }) => usesOidc && getInput(name));

/** Sets the variables of the providers' inputs in `env`, and masks the secret ones. A cloud's input also selects that cloud. */
export function applyProviderInputs(env: NodeJS.ProcessEnv, event: Event): void {
  for (const { name, variableName, switchNames, isSecret } of SERVICE_INPUTS) {
    const value = getInput(name);
    if (!value) continue;
    if (isSecret) setSecret(value);
    env[variableName] = value;
    const [switchName] = switchNames;
    if (switchName && !switchNames.some((candidate) => isSwitchOn(env[candidate]))) env[switchName] = '1';
  }
  // The runner masks a multi-line secret only by whole lines.
  for (const value of Object.values(findHeaderSecrets(parseCustomHeaders(env).headers))) setSecret(value);
  // GitHub withholds the keys from unreviewed skills, but not the cloud identity of a self-hosted runner.
  if (event.kind === 'pull' && event.keyless) env[KEYS_ONLY_VARIABLE] = '1';
  // The plan job never has the permission `id-token: write` and requests no token, but it must plan for shards that do.
  if (getInput('mode') === 'plan') env[OIDC_URL_VARIABLE] ??= 'about:blank';
}
