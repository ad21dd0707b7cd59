import { parseJson } from '../../../core/json.ts';
import { normalizeClaudeModel, resolveModelAlias } from '../claude-models.ts';
import { findOidcFault, requestOidcToken } from '../credentials/github-oidc.ts';
import { createTokenCache } from '../credentials/token-cache.ts';
import { type AuthorizedRequest, addressRequest, joinUrl } from '../provider.ts';
import { type ClaudeService, createSettingFault, findVariable, isHostLabel, isSwitchOn } from './service.ts';

const SERVICE_NAME = 'Amazon Bedrock';
const API_KEY_NAME = 'AWS_BEARER_TOKEN_BEDROCK';

/** An inference profile's ID or ARN, which only the bedrock-runtime endpoint accepts. */
const INFERENCE_PROFILE = /^(arn:|[a-z-]+\.anthropic\.)/;
const PROFILE_PREFIXES = { 'us-gov-': 'us-gov', 'us-': 'us', 'eu-': 'eu', 'ap-': 'apac' };

interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

/** Bedrock serves the Messages API on two endpoints, each with its own model IDs and IAM actions. */
function selectEndpoint(env: NodeJS.ProcessEnv, region: string, model = '') {
  const isProfile = INFERENCE_PROFILE.test(model);
  const baseModel = normalizeClaudeModel(model);
  const isClaudeModel = !isProfile && baseModel.startsWith('claude-');
  if (!isProfile && isSwitchOn(env.CLAUDE_CODE_USE_MANTLE)) {
    return {
      baseUrl: env.ANTHROPIC_BEDROCK_MANTLE_BASE_URL || `https://bedrock-mantle.${region}.api.aws/anthropic`,
      signingName: 'bedrock-mantle',
      model: isClaudeModel ? `anthropic.${baseModel}` : model,
    };
  }
  const regionPrefix = Object.entries(PROFILE_PREFIXES).find(([prefix]) => region.startsWith(prefix))?.[1];
  const profilePrefix = env.ANTHROPIC_BEDROCK_REGION_PREFIX || regionPrefix || 'global';
  const runtimeUrl = env.ANTHROPIC_BEDROCK_BASE_URL || `https://bedrock-runtime.${region}.amazonaws.com`;
  return {
    baseUrl: joinUrl(runtimeUrl, '/anthropic'),
    signingName: 'bedrock',
    model: isClaudeModel ? `${profilePrefix}.anthropic.${model.replace(/^anthropic\./, '')}` : model,
  };
}

async function loadAwsCredentials(
  env: NodeJS.ProcessEnv,
  region: string,
  fetch: typeof globalThis.fetch,
): Promise<AwsCredentials> {
  const clientConfig = { region };
  if (env.SKILLGATE_AWS_ROLE_ARN) {
    const { fromWebToken } = await import('@aws-sdk/credential-provider-web-identity');
    const webIdentityToken = await requestOidcToken(env, 'sts.amazonaws.com', fetch);
    const roleArn = env.SKILLGATE_AWS_ROLE_ARN;
    return fromWebToken({ roleArn, roleSessionName: 'skillgate', webIdentityToken, clientConfig })();
  }
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  return defaultProvider({ clientConfig, ignoreCache: true })();
}

/** Returns the headers of `request` with a Signature Version 4. */
async function signRequest(
  { url, headers, body }: AuthorizedRequest,
  options: { service: string; region: string; credentials: AwsCredentials },
) {
  const [{ SignatureV4 }, { Hash }] = await Promise.all([import('@smithy/signature-v4'), import('@smithy/core/serde')]);
  const { protocol, host, hostname, pathname, searchParams } = new URL(url);
  const signedRequest = await new SignatureV4({ ...options, sha256: Hash.bind(null, 'sha256') }).sign({
    method: 'POST',
    protocol,
    hostname,
    path: pathname,
    query: Object.fromEntries(searchParams.keys().map((name) => [name, searchParams.getAll(name)])),
    headers: { ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])), host },
    body,
  });
  return signedRequest.headers;
}

export const bedrock: ClaudeService = {
  id: 'bedrock',
  switchNames: ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_MANTLE'],
  inputs: {
    'aws-region': { variableName: 'AWS_REGION', description: 'AWS region of Amazon Bedrock.' },
    'aws-role-arn': {
      variableName: 'SKILLGATE_AWS_ROLE_ARN',
      description: "ARN of the IAM role to assume with the job's OIDC token.",
      usesOidc: true,
    },
    'bedrock-api-key': {
      variableName: API_KEY_NAME,
      description: 'Amazon Bedrock API key, to use instead of AWS credentials.',
      isSecret: true,
    },
  },
  keyNames: [API_KEY_NAME],
  secretNames: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AWS_CONTAINER_AUTHORIZATION_TOKEN'],
  pathNames: [
    'AWS_SHARED_CREDENTIALS_FILE',
    'AWS_CONFIG_FILE',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
  ],
  resolveCredential(env) {
    const region = findVariable(env, 'AWS_REGION', 'AWS_DEFAULT_REGION')?.value;
    if (!isHostLabel(region)) return createSettingFault(SERVICE_NAME, 'AWS_REGION', 'aws-region', 'us-east-1');
    const apiKey = findVariable(env, API_KEY_NAME)?.value;
    const fault = !apiKey && env.SKILLGATE_AWS_ROLE_ARN && findOidcFault(env, 'aws-role-arn');
    if (fault) return fault;
    const skipsAuthentication = [env.CLAUDE_CODE_SKIP_MANTLE_AUTH, env.CLAUDE_CODE_SKIP_BEDROCK_AUTH].some(isSwitchOn);
    const getCredentials = createTokenCache(async (fetch: typeof globalThis.fetch) => {
      const value = await loadAwsCredentials(env, region, fetch);
      return { value, expiresAt: value.expiration?.getTime() };
    });
    return {
      name: apiKey ? API_KEY_NAME : 'the AWS credentials',
      baseUrl: selectEndpoint(env, region).baseUrl,
      serviceName: SERVICE_NAME,
      remedies: {
        key: 'Log in to AWS for the whole run, for example with the aws-role-arn input, as an identity that may invoke the model.',
        model: `Set model and judge-model to IDs or inference profiles that your AWS account can use in ${region}.`,
      },
      lacksModelList: true,
      // Claude Code's other Bedrock mode expects AWS's binary event stream.
      getRelayEnvironment: (url, token) => ({
        CLAUDE_CODE_USE_MANTLE: '1',
        ANTHROPIC_BEDROCK_MANTLE_BASE_URL: url,
        [API_KEY_NAME]: token,
        // Without this, every start sends a request to Opus, which the identity may not be allowed to invoke.
        ANTHROPIC_DEFAULT_OPUS_MODEL: `anthropic.${resolveModelAlias('opus')}`,
      }),
      async authorize(request, fetch) {
        const json = Object(parseJson(request.body.toString()));
        const { baseUrl, signingName, model } = selectEndpoint(env, region, String(json.model ?? ''));
        const body = Buffer.from(JSON.stringify({ ...json, model }));
        const keyHeaders = signingName === 'bedrock' ? { 'x-api-key': apiKey } : { authorization: `Bearer ${apiKey}` };
        const addressedRequest = addressRequest(baseUrl, { ...request, body }, apiKey ? keyHeaders : {});
        if (apiKey || skipsAuthentication) return addressedRequest;
        const { value: credentials, invalidateToken } = await getCredentials(fetch);
        const headers = await signRequest(addressedRequest, { service: signingName, region, credentials });
        return { ...addressedRequest, headers, invalidateToken };
      },
    };
  },
};
