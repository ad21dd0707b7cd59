import * as z from 'zod';
import type { Fault } from '../../../core/errors.ts';

/** The runner sets this variable only in a job that has the permission `id-token: write`. */
export const OIDC_URL_VARIABLE = 'ACTIONS_ID_TOKEN_REQUEST_URL';

/** Returns a fault if the job cannot request the OIDC token that the Action's input `inputName` depends on. */
export function findOidcFault(env: NodeJS.ProcessEnv, inputName: string): Fault | undefined {
  if (env[OIDC_URL_VARIABLE]) return undefined;
  return {
    kind: 'key',
    cause: `${inputName} is set, but this job cannot request an OIDC token from GitHub.`,
    remedy: 'Add "id-token: write" to the permissions of the job.',
  };
}

/** Requests a new OIDC token. Tokens are never reused, because a service may accept each one only once. */
export async function requestOidcToken(
  env: NodeJS.ProcessEnv,
  audience: string,
  fetch: typeof globalThis.fetch,
): Promise<string> {
  const url = new URL(env[OIDC_URL_VARIABLE] ?? '');
  url.searchParams.set('audience', audience);
  const response = await fetch(url, { headers: { authorization: `Bearer ${env.ACTIONS_ID_TOKEN_REQUEST_TOKEN}` } });
  const { status } = response;
  const token = z.object({ value: z.string() }).safeParse(await response.json().catch(() => undefined)).data?.value;
  if (!token) throw Object.assign(new Error(`GitHub returned HTTP ${status} and no OIDC token`), { status });
  return token;
}
