// Loopback stand-ins for GitHub's OIDC provider and for the services that host Claude. Each one checks the request's
// credential as its vendor documents, and forwards an accepted request to a scripted model. Every `env` points the
// vendor's library at loopback and disables its metadata probe.
import { createHash, createHmac, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { delimiter, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createCleanEnvironment } from './cli.ts';
import { startProxy } from './registry.ts';
import { createTemporaryDirectory, writeFiles } from './repository.ts';

const createSecret = (prefix) => `${prefix}-${randomBytes(16).toString('hex')}`;
const getBearerToken = ({ headers }) => /^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1];
const createErrorResponse = (status, type, message) =>
  Response.json({ type: 'error', error: { type, message } }, { status });

/** Serves `handleRequest`, which returns a `Response`, for one test. With `tls`, it serves HTTPS. */
export async function startServer(handleRequest, tls = undefined) {
  const requests = [];
  async function listener(incoming, outgoing) {
    const { method, headers } = incoming;
    const request = { method, headers, url: new URL(incoming.url, url), body: await readText(incoming) };
    requests.push(request);
    const response = await handleRequest(request);
    request.status = response.status;
    const responseHeaders = [...response.headers].filter(([name]) => /^(content-type|retry-after.*|x-.*)$/.test(name));
    outgoing.writeHead(response.status, Object.fromEntries(responseHeaders)).end(await response.text());
  }
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  return { url, requests };
}

/** Issues the short-lived tokens of one service. `secrets` holds every value that must never be shown. */
function createTokenStore(lifetimeSeconds = 3600) {
  const expiryTimes = new Map();
  return {
    lifetimeSeconds,
    get secrets() {
      return [...expiryTimes.keys()];
    },
    issueToken() {
      const token = createSecret('access');
      expiryTimes.set(token, Date.now() + lifetimeSeconds * 1000);
      return token;
    },
    isValid: (token) => Date.now() < expiryTimes.get(token),
    expireTokens() {
      for (const token of expiryTimes.keys()) expiryTimes.set(token, 0);
    },
  };
}

/** GitHub's OIDC provider. `redeemToken` accepts each token once, and only for the audience that it was issued for. */
export async function startOidcProvider() {
  const requestToken = createSecret('oidc-request');
  const audiences = new Map();
  const secrets = [requestToken];
  const { url } = await startServer((request) => {
    if (getBearerToken(request) !== requestToken) return new Response('', { status: 401 });
    const audience = request.url.searchParams.get('audience');
    const parts = [{ alg: 'RS256' }, { aud: audience, jti: randomUUID() }, randomUUID()];
    const value = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    audiences.set(value, audience);
    secrets.push(value);
    return Response.json({ value });
  });
  return {
    secrets,
    env: { ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/token?api-version=2.0`, ACTIONS_ID_TOKEN_REQUEST_TOKEN: requestToken },
    redeemToken: (token, audience) => audiences.get(token) === audience && audiences.delete(token),
  };
}

const forwardToModel = (model, { headers }, body) =>
  fetch(`${model.env.ANTHROPIC_BASE_URL}/v1/messages`, {
    method: 'POST',
    headers: { 'anthropic-beta': headers['anthropic-beta'] ?? '' },
    body: JSON.stringify(body),
  });

export async function startAnthropicFederation(model, oidc, { lifetimeSeconds } = {}) {
  const tokens = createTokenStore(lifetimeSeconds);
  const { url, requests } = await startServer((request) => {
    const body = JSON.parse(request.body);
    const betas = request.headers['anthropic-beta']?.split(',') ?? [];
    if (request.url.pathname === '/v1/oauth/token') {
      const isAccepted =
        body.grant_type === 'urn:ietf:params:oauth:grant-type:jwt-bearer' &&
        [body.federation_rule_id, body.organization_id, body.service_account_id].join() === 'fdrl_1,org-1,svac_1' &&
        oidc.redeemToken(body.assertion, 'https://api.anthropic.com');
      if (!isAccepted) return createErrorResponse(401, 'authentication_error', `No rule matches ${body.assertion}`);
      return Response.json({
        access_token: tokens.issueToken(),
        token_type: 'Bearer',
        expires_in: tokens.lifetimeSeconds,
      });
    }
    const token = getBearerToken(request);
    if (!tokens.isValid(token) || !betas.includes('oauth-2025-04-20') || request.headers['x-api-key'])
      return createErrorResponse(401, 'authentication_error', `The token ${token} has expired`);
    return forwardToModel(model, request, body);
  });
  return {
    tokens,
    requests,
    env: { ANTHROPIC_BASE_URL: url },
    inputs: {
      'anthropic-federation-rule-id': 'fdrl_1',
      'anthropic-organization-id': 'org-1',
      'anthropic-service-account-id': 'svac_1',
    },
  };
}

/** Recomputes the Signature Version 4 of `request`, independently of the library that signed it. */
function isSignatureValid({ method, url, headers, body }, secretKey, expectedScope) {
  const [, date, scope, signedNames, signature] =
    /^AWS4-HMAC-SHA256 Credential=\w+\/(\d{8})\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization,
    ) ?? [];
  if (scope !== `${expectedScope}/aws4_request` || !signedNames.split(';').includes('host')) return false;
  const computeHash = (text) => createHash('sha256').update(text).digest('hex');
  const computeHmac = (key, text) => createHmac('sha256', key).update(text).digest();
  const query = [...url.searchParams].map((pair) => pair.map(encodeURIComponent).join('=')).sort();
  const headerLines = signedNames.split(';').map((name) => `${name}:${headers[name]?.replace(/\s+/g, ' ')}\n`);
  const canonicalRequest = [
    method,
    url.pathname,
    query.join('&'),
    headerLines.join(''),
    signedNames,
    computeHash(body),
  ];
  const stringToSign = [
    'AWS4-HMAC-SHA256',
    headers['x-amz-date'],
    `${date}/${scope}`,
    computeHash(canonicalRequest.join('\n')),
  ];
  const signingKey = [date, ...scope.split('/')].reduce(computeHmac, `AWS4${secretKey}`);
  return computeHmac(signingKey, stringToSign.join('\n')).toString('hex') === signature;
}

/** STS and both of Bedrock's endpoints for the Messages API, in eu-west-1. Both reject structured output. */
export async function startBedrock(model, oidc) {
  const tokens = createTokenStore();
  const [secretKey, apiKey] = [createSecret('aws-secret'), createSecret('bedrock-key')];
  const roleArn = 'arn:aws:iam::123456789012:role/evals';
  function assumeRole({ body }) {
    const form = new URLSearchParams(body);
    const headers = { 'content-type': 'text/xml' };
    if (form.get('RoleArn') !== roleArn || !oidc.redeemToken(form.get('WebIdentityToken'), 'sts.amazonaws.com')) {
      const error =
        '<Code>AccessDenied</Code><Message>Not authorized to perform sts:AssumeRoleWithWebIdentity</Message>';
      return new Response(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`, { status: 403, headers });
    }
    const credentials = Object.entries({
      AccessKeyId: 'ASIAMADEUP',
      SecretAccessKey: secretKey,
      SessionToken: tokens.issueToken(),
      Expiration: new Date(Date.now() + 3600_000).toISOString(),
    }).map(([name, value]) => `<${name}>${value}</${name}>`);
    const result = `<AssumeRoleWithWebIdentityResult><Credentials>${credentials.join('')}</Credentials></AssumeRoleWithWebIdentityResult>`;
    return new Response(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`, {
      headers,
    });
  }
  const { url, requests } = await startServer((request) => {
    if (request.url.pathname.startsWith('/sts')) return assumeRole(request);
    const endpoint = /^\/(runtime|mantle)\/anthropic\/v1\/messages$/.exec(request.url.pathname)?.[1];
    if (!endpoint) return Response.json({ message: 'UnknownOperationException' }, { status: 404 });
    const [signingName, modelPrefix] =
      endpoint === 'mantle' ? ['bedrock-mantle', 'anthropic.'] : ['bedrock', 'eu.anthropic.'];
    const sessionToken = request.headers['x-amz-security-token'];
    const isSigned = tokens.isValid(sessionToken) && isSignatureValid(request, secretKey, `eu-west-1/${signingName}`);
    if (!isSigned && (getBearerToken(request) ?? request.headers['x-api-key']) !== apiKey)
      return Response.json({ message: `The security token ${sessionToken} is expired` }, { status: 403 });
    const body = JSON.parse(request.body);
    if (!body.model.startsWith(`${modelPrefix}claude-`))
      return Response.json({ message: 'The provided model identifier is invalid.' }, { status: 400 });
    if (body.output_config?.format)
      return createErrorResponse(400, 'invalid_request_error', 'output_config.format: Extra inputs are not permitted');
    return forwardToModel(model, request, { ...body, model: body.model.slice(modelPrefix.length) });
  });
  return {
    tokens,
    requests,
    apiKey,
    secrets: [secretKey, apiKey],
    env: {
      ANTHROPIC_BEDROCK_BASE_URL: `${url}/runtime`,
      ANTHROPIC_BEDROCK_MANTLE_BASE_URL: `${url}/mantle/anthropic`,
      AWS_ENDPOINT_URL: `${url}/sts`,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    inputs: { 'aws-region': 'eu-west-1', 'aws-role-arn': roleArn },
    /** Returns the variables that aws-actions/configure-aws-credentials exports. */
    logIn: () => ({
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'ASIAMADEUP',
      AWS_SECRET_ACCESS_KEY: secretKey,
      AWS_SESSION_TOKEN: tokens.issueToken(),
    }),
  };
}

const GOOGLE_IDENTITY_PROVIDER = 'projects/1/locations/global/workloadIdentityPools/pool/providers/github';
const GOOGLE_AUDIENCE = `//iam.googleapis.com/${GOOGLE_IDENTITY_PROVIDER}`;
export const GOOGLE_IDENTITY_HOSTS = ['sts.googleapis.com', 'iamcredentials.googleapis.com'];

function exchangeGoogleToken({ body }, oidc, tokens) {
  const form = new URLSearchParams(body);
  if (
    form.get('audience') !== GOOGLE_AUDIENCE ||
    !oidc.redeemToken(form.get('subject_token'), `https:${GOOGLE_AUDIENCE}`)
  )
    return Response.json({ error: 'invalid_grant' }, { status: 400 });
  return Response.json({ access_token: tokens.issueToken(), token_type: 'Bearer', expires_in: 3600 });
}

/** Google's STS, and Vertex AI for the project my-project in europe-west1. */
export async function startVertex(model, oidc) {
  const tokens = createTokenStore();
  const modelPath =
    /^\/v1\/projects\/my-project\/locations\/europe-west1\/publishers\/anthropic\/models\/(.+):(streamRawPredict|rawPredict)$/;
  const createGoogleError = (code, message) => Response.json([{ error: { code, message } }], { status: code });
  const { url, requests } = await startServer((request) => {
    if (request.url.pathname === '/sts') return exchangeGoogleToken(request, oidc, tokens);
    if (!tokens.isValid(getBearerToken(request))) return createGoogleError(401, 'Invalid authentication credentials');
    const [, modelId, method] = modelPath.exec(request.url.pathname) ?? [];
    if (!modelId) return createGoogleError(404, 'Not found');
    const { anthropic_version: version, ...body } = JSON.parse(request.body);
    if (version !== 'vertex-2023-10-16' || 'model' in body || Boolean(body.stream) !== (method === 'streamRawPredict'))
      return createGoogleError(400, 'Invalid request body');
    return forwardToModel(model, request, { ...body, model: modelId });
  });
  return {
    tokens,
    requests,
    env: { ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`, METADATA_SERVER_DETECTION: 'none' },
    /** Writes the credential file of google-github-actions/auth into `directory`, and returns that action's variables. */
    logIn(directory) {
      const credentials = {
        type: 'external_account',
        audience: GOOGLE_AUDIENCE,
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        token_url: `${url}/sts`,
        cloud_resource_manager_url: `${url}/projects/`,
        credential_source: {
          url: `${oidc.env.ACTIONS_ID_TOKEN_REQUEST_URL}&audience=${encodeURIComponent(`https:${GOOGLE_AUDIENCE}`)}`,
          headers: { Authorization: `Bearer ${oidc.env.ACTIONS_ID_TOKEN_REQUEST_TOKEN}` },
          format: { type: 'json', subject_token_field_name: 'value' },
        },
      };
      writeFiles(directory, { 'gha-creds-0123.json': credentials });
      return {
        GOOGLE_APPLICATION_CREDENTIALS: join(directory, 'gha-creds-0123.json'),
        GOOGLE_CLOUD_PROJECT: 'my-project',
      };
    },
  };
}

/**
 * Google's STS and IAM Credentials API under their real names, which the library does not let a caller replace. They are
 * reached through the proxy in `env`, which tunnels only to loopback. With `serviceAccount`, `vertex` accepts only the
 * tokens of that account.
 */
export async function startGoogleIdentityServices(vertex, oidc, { keyPath, certificatePath }, serviceAccount) {
  const federatedTokens = serviceAccount ? createTokenStore() : vertex.tokens;
  const { url } = await startServer(
    (request) => {
      const address = request.headers.host + request.url.pathname;
      if (address === 'sts.googleapis.com/v1/token') return exchangeGoogleToken(request, oidc, federatedTokens);
      const isAccepted =
        address ===
          `iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/${serviceAccount}:generateAccessToken` &&
        federatedTokens.isValid(getBearerToken(request)) &&
        JSON.parse(request.body).scope.includes('https://www.googleapis.com/auth/cloud-platform');
      if (!isAccepted)
        return Response.json(
          {
            error: {
              code: 403,
              message: 'Permission iam.serviceAccounts.getAccessToken denied',
              status: 'PERMISSION_DENIED',
            },
          },
          { status: 403 },
        );
      return Response.json({ accessToken: vertex.tokens.issueToken(), expireTime: new Date(Date.now() + 3600_000) });
    },
    { key: readFileSync(keyPath), cert: readFileSync(certificatePath) },
  );
  const proxy = await startProxy(
    new URL(url).host,
    GOOGLE_IDENTITY_HOSTS.map((host) => `${host}:443`),
  );
  return {
    federatedTokens,
    env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: certificatePath },
    inputs: {
      'vertex-project-id': 'my-project',
      'vertex-region': 'europe-west1',
      'google-workload-identity-provider': GOOGLE_IDENTITY_PROVIDER,
      'google-service-account': serviceAccount,
    },
  };
}

const FOUNDRY_SCOPE = 'https://ai.azure.com/.default';

/** A Foundry resource, in which the deployment team-model serves Sonnet. */
export async function startFoundry(model) {
  const tokens = createTokenStore();
  const apiKey = createSecret('foundry-key');
  const { url, requests } = await startServer((request) => {
    if (request.url.pathname === '/cli-token') {
      if (request.url.searchParams.get('resource') !== 'https://ai.azure.com') return new Response('', { status: 400 });
      return Response.json({ accessToken: tokens.issueToken(), expires_on: Math.round(Date.now() / 1000) + 3600 });
    }
    if (!tokens.isValid(getBearerToken(request)) && request.headers['x-api-key'] !== apiKey)
      return Response.json({ error: { code: '401', message: 'Access token is missing or expired' } }, { status: 401 });
    if (request.url.pathname !== '/anthropic/v1/messages') return new Response('', { status: 404 });
    const body = JSON.parse(request.body);
    return forwardToModel(model, request, { ...body, model: body.model.replace('team-model', 'claude-sonnet-5-6') });
  });
  return {
    tokens,
    requests,
    apiKey,
    secrets: [apiKey],
    env: { ANTHROPIC_FOUNDRY_BASE_URL: `${url}/anthropic`, AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential' },
    /** Returns a PATH with an Azure CLI that is logged in, as it is after azure/login. */
    logIn() {
      const directory = createTemporaryDirectory();
      const source = `#!/usr/bin/env node
        const resource = process.argv[process.argv.indexOf('--resource') + 1];
        fetch(process.env.TEST_AZURE_URL + '/cli-token?resource=' + resource).then(async (response) => console.log(await response.text()));`;
      writeFiles(directory, { 'bin/az': source });
      chmodSync(join(directory, 'bin/az'), 0o755);
      return { PATH: join(directory, 'bin') + delimiter + createCleanEnvironment().PATH, TEST_AZURE_URL: url };
    },
  };
}

/** Microsoft Entra ID, which issues the tokens of `foundry`. Its library accepts only HTTPS. */
export async function startEntraId(foundry, oidc, { keyPath, certificatePath }) {
  const { url } = await startServer(
    (request) => {
      const baseUrl = `${url}/tenant-1`;
      if (request.url.pathname === '/tenant-1/v2.0/.well-known/openid-configuration') {
        return Response.json({
          issuer: `${baseUrl}/v2.0`,
          token_endpoint: `${baseUrl}/oauth2/v2.0/token`,
          authorization_endpoint: `${baseUrl}/oauth2/v2.0/authorize`,
          jwks_uri: `${baseUrl}/discovery/v2.0/keys`,
        });
      }
      const form = new URLSearchParams(request.body);
      const isAccepted =
        form.get('client_id') === 'client-1' &&
        form.get('scope')?.split(' ').includes(FOUNDRY_SCOPE) &&
        oidc.redeemToken(form.get('client_assertion'), 'api://AzureADTokenExchange');
      if (!isAccepted) return Response.json({ error: 'invalid_client' }, { status: 401 });
      return Response.json({ access_token: foundry.tokens.issueToken(), token_type: 'Bearer', expires_in: 3600 });
    },
    { key: readFileSync(keyPath), cert: readFileSync(certificatePath) },
  );
  return {
    env: { AZURE_AUTHORITY_HOST: url, NODE_EXTRA_CA_CERTS: certificatePath },
    inputs: { 'azure-client-id': 'client-1', 'azure-tenant-id': 'tenant-1' },
  };
}
