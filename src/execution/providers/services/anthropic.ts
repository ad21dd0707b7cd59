import { readFile } from 'node:fs/promises';
import type { Fault } from '../../../core/errors.ts';
import { CUSTOM_HEADERS_VARIABLE, mergeHeaders } from '../credentials/custom-headers.ts';
import { findOidcFault, requestOidcToken } from '../credentials/github-oidc.ts';
import { createTokenCache } from '../credentials/token-cache.ts';
import { type ApiRequest, addressRequest, type Credential, joinUrl, type Provider } from '../provider.ts';
import { type ClaudeService, createSettingFault, findVariable } from './service.ts';

const API_URL = 'https://api.anthropic.com';

/** The API accepts this token only in Claude Code's requests. */
export const SUBSCRIPTION_TOKEN_NAME = 'CLAUDE_CODE_OAUTH_TOKEN';
export const ANTHROPIC_KEY_NAMES: Provider['keyNames'] = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  SUBSCRIPTION_TOKEN_NAME,
];

const getOauthHeaders = ({ headers }: ApiRequest, token: string) =>
  mergeHeaders(headers, { authorization: `Bearer ${token}`, 'anthropic-beta': 'oauth-2025-04-20' });

function createKeyCredential(baseUrl: string, name: string, key: string): Credential {
  const getHeaders = (request: ApiRequest) => {
    if (name === SUBSCRIPTION_TOKEN_NAME) return getOauthHeaders(request, key);
    return name === 'ANTHROPIC_API_KEY' ? { 'x-api-key': key } : { authorization: `Bearer ${key}` };
  };
  return {
    name,
    baseUrl,
    remedies: {
      key: `Set ${name} to a valid key. If the key or a gateway needs a header, such as anthropic-workspace-id, set it in ${CUSTOM_HEADERS_VARIABLE}.`,
    },
    authorize: (request) => addressRequest(baseUrl, request, getHeaders(request)),
  };
}

/** Workload identity federation: an identity token from a file, a variable or GitHub is exchanged for an access token. */
function resolveFederatedCredential(env: NodeJS.ProcessEnv, baseUrl: string, ruleId: string): Credential | Fault {
  const { ANTHROPIC_ORGANIZATION_ID: organizationId, ANTHROPIC_IDENTITY_TOKEN_FILE: tokenPath } = env;
  if (!organizationId) {
    const example = "your organization's UUID";
    return createSettingFault('Federation', 'ANTHROPIC_ORGANIZATION_ID', 'anthropic-organization-id', example);
  }
  const hasIdentityToken = tokenPath || env.ANTHROPIC_IDENTITY_TOKEN;
  const fault = !hasIdentityToken && findOidcFault(env, 'anthropic-federation-rule-id');
  if (fault) return { ...fault, remedy: `${fault.remedy} Outside GitHub, set ANTHROPIC_IDENTITY_TOKEN_FILE.` };

  const getToken = createTokenCache(async (fetch: typeof globalThis.fetch) => {
    const { oidcFederationProvider } = await import('@anthropic-ai/sdk/lib/credentials/oidc-federation');
    const { token, expiresAt } = await oidcFederationProvider({
      identityTokenProvider: async () =>
        tokenPath
          ? (await readFile(tokenPath, 'utf8')).trim()
          : env.ANTHROPIC_IDENTITY_TOKEN?.trim() || requestOidcToken(env, API_URL, fetch),
      federationRuleId: ruleId,
      organizationId,
      serviceAccountId: env.ANTHROPIC_SERVICE_ACCOUNT_ID,
      workspaceId: env.ANTHROPIC_WORKSPACE_ID,
      baseURL: joinUrl(baseUrl, ''),
      fetch,
    })();
    return { value: token, expiresAt: expiresAt ? expiresAt * 1000 : undefined };
  });
  return {
    name: 'the federated identity',
    baseUrl,
    remedies: {
      key: `Check that the federation rule ${ruleId} matches this job's token, under Workload identity in the Claude Console.`,
    },
    async authorize(request, fetch) {
      const { value, invalidateToken } = await getToken(fetch);
      return { ...addressRequest(baseUrl, request, getOauthHeaders(request, value)), invalidateToken };
    },
  };
}

/** Anthropic's own API, or a gateway in front of it. As in Anthropic's SDKs, a key takes precedence over federation. */
export const anthropicService: ClaudeService = {
  id: 'anthropic',
  switchNames: [],
  inputs: {
    'anthropic-custom-headers': {
      variableName: CUSTOM_HEADERS_VARIABLE,
      description: 'Headers to add to every request for Claude, as one Name: value per line.',
      isSecret: true,
    },
    'anthropic-federation-rule-id': {
      variableName: 'ANTHROPIC_FEDERATION_RULE_ID',
      description: "ID of the federation rule that accepts the job's OIDC token instead of an API key.",
      usesOidc: true,
    },
    'anthropic-organization-id': {
      variableName: 'ANTHROPIC_ORGANIZATION_ID',
      description: 'UUID of the Anthropic organization that owns the federation rule.',
    },
    'anthropic-service-account-id': {
      variableName: 'ANTHROPIC_SERVICE_ACCOUNT_ID',
      description: 'ID of the Anthropic service account that the federation rule targets.',
    },
    'anthropic-workspace-id': {
      variableName: 'ANTHROPIC_WORKSPACE_ID',
      description: 'ID of the Anthropic workspace, if the federation rule covers several.',
    },
  },
  keyNames: [],
  secretNames: ['ANTHROPIC_IDENTITY_TOKEN'],
  pathNames: ['ANTHROPIC_IDENTITY_TOKEN_FILE'],
  resolveCredential(env) {
    const baseUrl = env.ANTHROPIC_BASE_URL || API_URL;
    const key = findVariable(env, ...ANTHROPIC_KEY_NAMES);
    if (key) return createKeyCredential(baseUrl, key.name, key.value);
    const ruleId = env.ANTHROPIC_FEDERATION_RULE_ID?.trim();
    return ruleId ? resolveFederatedCredential(env, baseUrl, ruleId) : undefined;
  },
};
