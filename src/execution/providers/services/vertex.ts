import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { parseJson } from '../../../core/json.ts';
import { findOidcFault, requestOidcToken } from '../credentials/github-oidc.ts';
import { createTokenCache } from '../credentials/token-cache.ts';
import { type ApiRequest, addressRequest } from '../provider.ts';
import { type ClaudeService, createSettingFault, findVariable, isHostLabel, isSwitchOn } from './service.ts';

const SERVICE_NAME = 'Vertex AI';
const SCOPES = ['https://www.googleapis.com/auth/cloud-platform'];
const COUNT_TOKENS_MODEL = 'count-tokens';

/** The paths that Claude Code requests from the relay in its Vertex mode. A trial never learns the real project. */
export const VERTEX_RELAY_CALLS =
  /^\/v1\/projects\/skillgate\/locations\/global\/publishers\/anthropic\/models\/([\w.@-]+):(?:streamRawPredict|rawPredict)$/;

const credentialFileSchema = z.object({
  private_key: z.string().optional(),
  client_secret: z.string().optional(),
  refresh_token: z.string().optional(),
});

/** Converts a request in Vertex's format to one of the Messages API, and returns any other request unchanged. */
export function convertFromVertexRequest(request: ApiRequest): ApiRequest {
  const model = VERTEX_RELAY_CALLS.exec(request.path.split('?')[0] ?? '')?.[1];
  if (!model) return request;
  if (model === COUNT_TOKENS_MODEL) return { ...request, path: '/v1/messages/count_tokens' };
  const body = Buffer.from(JSON.stringify({ ...Object(parseJson(request.body.toString())), model }));
  return { ...request, path: '/v1/messages', body };
}

function getDefaultBaseUrl(region: string): string {
  if (region === 'global') return 'https://aiplatform.googleapis.com/v1';
  const isMultiRegion = region === 'us' || region === 'eu';
  return `https://${isMultiRegion ? `aiplatform.${region}.rep` : `${region}-aiplatform`}.googleapis.com/v1`;
}

/** Claude Code's variables for the region of one model are VERTEX_REGION_CLAUDE_5_6_SONNET or …_HAIKU_5_5. */
function findModelRegion(env: NodeJS.ProcessEnv, model: string): string | undefined {
  const [, family, version] = /^CLAUDE_([A-Z]+)_(\d+(?:_\d+)?)/.exec(model.toUpperCase().replaceAll('-', '_')) ?? [];
  return [`${version}_${family}`, `${family}_${version}`]
    .map((suffix) => env[`VERTEX_REGION_CLAUDE_${suffix}`])
    .find(isHostLabel);
}

function convertToVertexRequest(env: NodeJS.ProcessEnv, project: string, defaultRegion: string, request: ApiRequest) {
  const { model: requestedModel, ...json } = Object(parseJson(request.body.toString()));
  const model = String(requestedModel).replace(/-(\d{8})$/, '@$1');
  const region = findModelRegion(env, model) ?? defaultRegion;
  const isTokenCount = request.path.startsWith('/v1/messages/count_tokens');
  // The model comes from a trial, so it must stay one segment of the path.
  const modelSegment = isTokenCount ? COUNT_TOKENS_MODEL : encodeURIComponent(model).replaceAll('%40', '@');
  const method = json.stream && !isTokenCount ? 'streamRawPredict' : 'rawPredict';
  const { 'anthropic-version': _version, ...headers } = request.headers;
  const body = { ...json, ...(isTokenCount && { model }), anthropic_version: 'vertex-2023-10-16' };
  return {
    baseUrl: env.ANTHROPIC_VERTEX_BASE_URL || getDefaultBaseUrl(region),
    method: request.method,
    path: `/projects/${project}/locations/${region}/publishers/anthropic/models/${modelSegment}:${method}`,
    headers,
    body: Buffer.from(JSON.stringify(body)),
  };
}

/** Returns the configuration with which Google's library exchanges GitHub's OIDC token. */
function getIdentityPoolOptions(env: NodeJS.ProcessEnv, fetch: typeof globalThis.fetch) {
  const { SKILLGATE_GOOGLE_IDENTITY_PROVIDER: identityProvider, SKILLGATE_GOOGLE_SERVICE_ACCOUNT: account } = env;
  const audience = `//iam.googleapis.com/${identityProvider}`;
  return {
    audience,
    scopes: SCOPES,
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    subject_token_supplier: { getSubjectToken: () => requestOidcToken(env, `https:${audience}`, fetch) },
    service_account_impersonation_url:
      account && `https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/${account}:generateAccessToken`,
  };
}

/** Each call creates a new client, because a client would return its cached token even after Vertex rejected it. */
async function createAuthClient(env: NodeJS.ProcessEnv, projectId: string, fetch: typeof globalThis.fetch) {
  const { GoogleAuth, IdentityPoolClient } = await import('google-auth-library');
  return env.SKILLGATE_GOOGLE_IDENTITY_PROVIDER
    ? new IdentityPoolClient(getIdentityPoolOptions(env, fetch))
    : new GoogleAuth({ scopes: SCOPES, projectId }).getClient();
}

export const vertex: ClaudeService = {
  id: 'vertex',
  switchNames: ['CLAUDE_CODE_USE_VERTEX'],
  inputs: {
    'vertex-project-id': {
      variableName: 'ANTHROPIC_VERTEX_PROJECT_ID',
      description: 'ID of the Google Cloud project for Vertex AI.',
    },
    'vertex-region': {
      variableName: 'CLOUD_ML_REGION',
      description: 'Region of Vertex AI, such as global or us-east5.',
    },
    'google-workload-identity-provider': {
      variableName: 'SKILLGATE_GOOGLE_IDENTITY_PROVIDER',
      description: "Full name of the workload identity provider that accepts the job's OIDC token.",
      usesOidc: true,
    },
    'google-service-account': {
      variableName: 'SKILLGATE_GOOGLE_SERVICE_ACCOUNT',
      description: 'Email address of a Google service account to impersonate with that identity.',
    },
  },
  keyNames: [],
  secretNames: ['CLOUDSDK_AUTH_ACCESS_TOKEN'],
  pathNames: ['GOOGLE_APPLICATION_CREDENTIALS', 'GOOGLE_GHA_CREDS_PATH', 'CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE'],
  readFileSecrets({ GOOGLE_APPLICATION_CREDENTIALS: path = '' }) {
    try {
      return credentialFileSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
    } catch {
      // Google's library reports an unreadable file when the first request needs a token.
      return {};
    }
  },
  resolveCredential(env) {
    const project = findVariable(env, 'ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT')?.value;
    if (!project || !/^\w[\w.:-]*$/.test(project))
      return createSettingFault(SERVICE_NAME, 'ANTHROPIC_VERTEX_PROJECT_ID', 'vertex-project-id', 'my-project');
    // There is no default, because the region decides where the data is processed.
    const region = env.CLOUD_ML_REGION?.trim();
    if (!isHostLabel(region)) return createSettingFault(SERVICE_NAME, 'CLOUD_ML_REGION', 'vertex-region', 'global');
    const fault = env.SKILLGATE_GOOGLE_IDENTITY_PROVIDER && findOidcFault(env, 'google-workload-identity-provider');
    if (fault) return fault;
    const account = env.SKILLGATE_GOOGLE_SERVICE_ACCOUNT;
    const getAuthHeaders = createTokenCache(async (fetch: typeof globalThis.fetch) => {
      if (isSwitchOn(env.CLAUDE_CODE_SKIP_VERTEX_AUTH)) return { value: {} };
      const client = await createAuthClient(env, project, fetch);
      const value = Object.fromEntries(await client.getRequestHeaders());
      return { value, expiresAt: client.credentials.expiry_date ?? undefined };
    });
    return {
      name: 'the Google Cloud credentials',
      baseUrl: env.ANTHROPIC_VERTEX_BASE_URL || getDefaultBaseUrl(region),
      serviceName: SERVICE_NAME,
      remedies: {
        key:
          env.SKILLGATE_GOOGLE_IDENTITY_PROVIDER && account
            ? `Grant the job's identity the role roles/iam.workloadIdentityUser on ${account}, and that account the role roles/aiplatform.user in ${project}.`
            : `Log in to Google Cloud, for example with the google-workload-identity-provider input, as an identity with the role roles/aiplatform.user in ${project}.`,
        model: `Enable the model in Model Garden for the region ${region}, or correct the model or judge-model setting.`,
      },
      lacksModelList: true,
      getRelayEnvironment: (url) => ({
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
        ANTHROPIC_VERTEX_PROJECT_ID: 'skillgate',
        CLOUD_ML_REGION: 'global',
      }),
      async authorize(request, fetch) {
        const { baseUrl, ...vertexRequest } = convertToVertexRequest(env, project, region, request);
        const { value, invalidateToken } = await getAuthHeaders(fetch);
        return { ...addressRequest(baseUrl, vertexRequest, value), invalidateToken };
      },
    };
  },
};
