import { findOidcFault, requestOidcToken } from '../credentials/github-oidc.ts';
import { createTokenCache } from '../credentials/token-cache.ts';
import { addressRequest } from '../provider.ts';
import { type ClaudeService, createSettingFault, findVariable, isHostLabel, isSwitchOn } from './service.ts';

const SERVICE_NAME = 'Microsoft Foundry';
const API_KEY_NAME = 'ANTHROPIC_FOUNDRY_API_KEY';
const KEY_NAMES = ['ANTHROPIC_FOUNDRY_AUTH_TOKEN', API_KEY_NAME];
const SCOPE = 'https://ai.azure.com/.default';

/** The default chain includes the Azure CLI's session, which azure/login creates. */
async function requestEntraToken(env: NodeJS.ProcessEnv, fetch: typeof globalThis.fetch) {
  const { ClientAssertionCredential, DefaultAzureCredential } = await import('@azure/identity');
  const { SKILLGATE_AZURE_CLIENT_ID: clientId, SKILLGATE_AZURE_TENANT_ID: tenantId = '' } = env;
  const getAssertion = () => requestOidcToken(env, 'api://AzureADTokenExchange', fetch);
  // Instance discovery would ask the public cloud about AZURE_AUTHORITY_HOST, which a private cloud cannot reach.
  const credential = clientId
    ? new ClientAssertionCredential(tenantId, clientId, getAssertion, { disableInstanceDiscovery: true })
    : new DefaultAzureCredential();
  const { token, expiresOnTimestamp } = await credential.getToken(SCOPE);
  return { value: token, expiresAt: expiresOnTimestamp };
}

export const foundry: ClaudeService = {
  id: 'foundry',
  switchNames: ['CLAUDE_CODE_USE_FOUNDRY'],
  inputs: {
    'foundry-resource': {
      variableName: 'ANTHROPIC_FOUNDRY_RESOURCE',
      description: 'Name of the Microsoft Foundry resource.',
    },
    'azure-client-id': {
      variableName: 'SKILLGATE_AZURE_CLIENT_ID',
      description: "Client ID of the Microsoft Entra application that accepts the job's OIDC token.",
      usesOidc: true,
    },
    'azure-tenant-id': {
      variableName: 'SKILLGATE_AZURE_TENANT_ID',
      description: 'ID of the Microsoft Entra tenant of that application.',
    },
    'foundry-api-key': {
      variableName: API_KEY_NAME,
      description: 'Microsoft Foundry API key, to use instead of Azure credentials.',
      isSecret: true,
    },
  },
  keyNames: KEY_NAMES,
  secretNames: ['AZURE_CLIENT_SECRET', 'AZURE_CLIENT_CERTIFICATE_PASSWORD', 'AZURE_PASSWORD'],
  pathNames: ['AZURE_CONFIG_DIR', 'AZURE_CLIENT_CERTIFICATE_PATH', 'AZURE_FEDERATED_TOKEN_FILE'],
  resolveCredential(env) {
    const resource = env.ANTHROPIC_FOUNDRY_RESOURCE?.trim();
    const baseUrl =
      env.ANTHROPIC_FOUNDRY_BASE_URL ||
      (isHostLabel(resource) && `https://${resource}.services.ai.azure.com/anthropic`);
    if (!baseUrl)
      return createSettingFault(SERVICE_NAME, 'ANTHROPIC_FOUNDRY_RESOURCE', 'foundry-resource', 'my-resource');
    const key = findVariable(env, ...KEY_NAMES);
    const fault = !key && env.SKILLGATE_AZURE_CLIENT_ID && findOidcFault(env, 'azure-client-id');
    if (fault) return fault;
    if (!key && env.SKILLGATE_AZURE_CLIENT_ID && !env.SKILLGATE_AZURE_TENANT_ID)
      return { kind: 'key', cause: 'azure-client-id is set without azure-tenant-id.', remedy: 'Set both inputs.' };
    const getToken = createTokenCache((fetch: typeof globalThis.fetch) => requestEntraToken(env, fetch));
    return {
      name: key?.name ?? 'the Azure credentials',
      baseUrl,
      serviceName: SERVICE_NAME,
      remedies: {
        key:
          key === undefined
            ? 'Log in to Azure, for example with the azure-client-id and azure-tenant-id inputs, as an identity that may call the resource.'
            : undefined,
        model: 'Deploy the model in the resource, and set model and judge-model to the names of the deployments.',
      },
      lacksModelList: true,
      getRelayEnvironment: (url, token) => ({
        CLAUDE_CODE_USE_FOUNDRY: '1',
        ANTHROPIC_FOUNDRY_BASE_URL: url,
        [API_KEY_NAME]: token,
      }),
      async authorize(request, fetch) {
        if (key?.name === API_KEY_NAME) return addressRequest(baseUrl, request, { 'x-api-key': key.value });
        if (key) return addressRequest(baseUrl, request, { authorization: `Bearer ${key.value}` });
        if (isSwitchOn(env.CLAUDE_CODE_SKIP_FOUNDRY_AUTH)) return addressRequest(baseUrl, request, {});
        const { value, invalidateToken } = await getToken(fetch);
        return { ...addressRequest(baseUrl, request, { authorization: `Bearer ${value}` }), invalidateToken };
      },
    };
  },
};
