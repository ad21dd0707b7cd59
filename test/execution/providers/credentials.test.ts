import { expect, test } from 'vitest';
import { anthropic } from '../../../src/execution/providers/anthropic.ts';
import { findCredentialFault } from '../../../src/execution/providers/provider.ts';
import { applyProviderSetting, SERVICE_INPUTS } from '../../../src/execution/providers/services/index.ts';
import { mockClock } from '../../support/clock.ts';
import { startAnthropicFederation, startOidcProvider, startServer } from '../../support/cloud-providers.ts';
import { startModel } from '../../support/model.ts';
import { startTestRelay } from '../../support/relay.ts';

const convertInputsToVariables = (inputs) =>
  Object.fromEntries(SERVICE_INPUTS.map(({ name, variableName }) => [variableName, inputs[name]]));

async function startFederatedRelay(variables = {}) {
  const oidc = await startOidcProvider();
  const service = await startAnthropicFederation(await startModel(), oidc, { lifetimeSeconds: 600 });
  const env = { ...oidc.env, ...service.env, ...convertInputsToVariables(service.inputs), ...variables };
  return { oidc, service, env, ...(await startTestRelay(env)) };
}

test('concurrent trials share one exchange, and the token is replaced before it expires', async () => {
  const advanceClock = mockClock();
  const { service, openSession } = await startFederatedRelay();
  const callConcurrently = () => Promise.all(Array.from({ length: 20 }, () => openSession().call()));

  for (const [seconds, tokenCount] of [
    [0, 1],
    [400, 1],
    [100, 2],
    [200, 2],
  ]) {
    advanceClock(seconds);
    await callConcurrently();
    expect(service.tokens.secrets).toHaveLength(tokenCount);
  }
  expect(service.requests.map(({ status }) => status)).toEqual(Array(82).fill(200));

  service.tokens.expireTokens();
  expect((await callConcurrently()).map(({ status }) => status)).toEqual(Array(20).fill(200));
  expect(service.tokens.secrets).toHaveLength(3);
});

test('an outage of the OIDC provider is retried, and does not affect a token that is still valid', async () => {
  const advanceClock = mockClock();
  const { call, env, service } = await startFederatedRelay();
  const workingUrl = env.ACTIONS_ID_TOKEN_REQUEST_URL;
  const unavailable = await startServer(() => {
    env.ACTIONS_ID_TOKEN_REQUEST_URL = workingUrl;
    return new Response('', { status: 503 });
  });

  for (const seconds of [0, 500]) {
    advanceClock(seconds);
    env.ACTIONS_ID_TOKEN_REQUEST_URL = unavailable.url;
    expect((await call()).status).toBe(200);
  }
  expect(unavailable.requests).toHaveLength(2);
  expect(service.tokens.secrets).toHaveLength(1);
});

test('a rule that does not match stops the run, and the fault quotes no token', async () => {
  const { call, lastingFaults, oidc } = await startFederatedRelay({ ANTHROPIC_FEDERATION_RULE_ID: 'fdrl_other' });
  await call();
  expect(lastingFaults).toMatchObject([{ kind: 'key', remedy: expect.stringContaining('rule fdrl_other') }]);
  expect(lastingFaults[0].cause).toContain('No rule matches');
  expect(lastingFaults[0].cause).not.toContain(oidc.secrets.at(-1).slice(0, 30));
});

test('a new token that is also rejected stops the run, and is not quoted', async () => {
  const { call, lastingFaults, service } = await startFederatedRelay();
  service.tokens.isValid = () => false;
  await call();
  expect(service.tokens.secrets).toHaveLength(2);
  expect(lastingFaults).toMatchObject([
    { kind: 'key', cause: expect.stringContaining('token [secret authorization] has') },
  ]);
});

const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1', AWS_BEARER_TOKEN_BEDROCK: 'key' };
const VERTEX = { CLAUDE_CODE_USE_VERTEX: '1', CLAUDE_CODE_SKIP_VERTEX_AUTH: '1', ANTHROPIC_VERTEX_PROJECT_ID: 'p' };
const FOUNDRY = { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_RESOURCE: 'r', ANTHROPIC_FOUNDRY_API_KEY: 'key' };
const RUNTIME_URL = 'https://bedrock-runtime.us-east-1.amazonaws.com/anthropic/v1/messages';
const PROFILE_ARN = 'arn:aws:bedrock:us-east-1:1:application-inference-profile/abc';

// These requests are only addressed, and never sent.
test.for([
  [BEDROCK, 'claude-opus-5-6', RUNTIME_URL, 'us.anthropic.claude-opus-5-6'],
  [BEDROCK, 'anthropic.claude-opus-5-6', RUNTIME_URL, 'us.anthropic.claude-opus-5-6'],
  [
    { ...BEDROCK, ANTHROPIC_BEDROCK_REGION_PREFIX: 'global' },
    'claude-opus-5-6',
    RUNTIME_URL,
    'global.anthropic.claude-opus-5-6',
  ],
  [{ ...BEDROCK, CLAUDE_CODE_USE_MANTLE: '1' }, PROFILE_ARN, RUNTIME_URL, PROFILE_ARN],
  [
    { ...BEDROCK, CLAUDE_CODE_USE_MANTLE: '1' },
    'claude-opus-5-6',
    'https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages',
    'anthropic.claude-opus-5-6',
  ],
  [
    { ...VERTEX, CLOUD_ML_REGION: 'global' },
    'claude-haiku-4-5-20251001',
    'https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict',
  ],
  [
    { ...VERTEX, CLOUD_ML_REGION: 'eu', VERTEX_REGION_CLAUDE_5_6_OPUS: 'us-east5' },
    'claude-opus-5-6',
    'https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-opus-5-6:rawPredict',
  ],
  [
    { ...VERTEX, CLOUD_ML_REGION: 'eu' },
    'a/b?c',
    'https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/publishers/anthropic/models/a%2Fb%3Fc:rawPredict',
  ],
  [FOUNDRY, 'team-model', 'https://r.services.ai.azure.com/anthropic/v1/messages', 'team-model'],
])('with %j, the model %s has its own endpoint and ID', async ([env, model, expectedUrl, expectedModel]) => {
  const request = { method: 'POST', path: '/v1/messages', headers: {}, body: Buffer.from(JSON.stringify({ model })) };
  const { url, body } = await anthropic.findCredential(env).authorize(request);
  expect([url, JSON.parse(body).model]).toEqual([expectedUrl, expectedModel]);
});

test.for([
  [{ CLAUDE_CODE_USE_BEDROCK: '1' }, /AWS_REGION is missing.*aws-region input/],
  [{ ...BEDROCK, AWS_REGION: 'example.com/' }, /AWS_REGION is missing or invalid/],
  [VERTEX, /CLOUD_ML_REGION is missing/],
  [{ CLAUDE_CODE_USE_FOUNDRY: 'true' }, /ANTHROPIC_FOUNDRY_RESOURCE is missing/],
  [{ ...FOUNDRY, ANTHROPIC_FOUNDRY_BASE_URL: 'localhost:8080' }, /not a valid URL/],
  [{ ...BEDROCK, ...FOUNDRY }, /both bedrock and foundry.*--provider/],
  [{ ANTHROPIC_FEDERATION_RULE_ID: 'fdrl_1' }, /ANTHROPIC_ORGANIZATION_ID is missing/],
  [{ ANTHROPIC_FEDERATION_RULE_ID: 'fdrl_1', ANTHROPIC_ORGANIZATION_ID: 'o' }, /id-token: write.*IDENTITY_TOKEN_FILE/],
  [{ ANTHROPIC_API_KEY: 'key', ANTHROPIC_CUSTOM_HEADERS: 'A: b\nhunter2' }, /^(?!.*hunter2)Line 2 .*Name: value/],
  [{ ANTHROPIC_API_KEY: 'key', ANTHROPIC_CUSTOM_HEADERS: 'Host: other' }, /sets Host/],
])('the configuration %j is refused with its cause and remedy', ([env, message]) => {
  const { cause, remedy } = findCredentialFault(anthropic, env, 'the judge');
  expect(`${cause} ${remedy}`).toMatch(message);
});

test("the provider setting overrides Claude Code's variables, and a key takes precedence over federation", () => {
  const env = { ...BEDROCK, ...FOUNDRY, ANTHROPIC_API_KEY: 'key', ANTHROPIC_FEDERATION_RULE_ID: 'fdrl_1' };
  const getName = (provider) => anthropic.findCredential(applyProviderSetting(env, provider)).name;
  expect(['anthropic', 'bedrock', 'foundry'].map(getName)).toEqual([
    'ANTHROPIC_API_KEY',
    'AWS_BEARER_TOKEN_BEDROCK',
    'ANTHROPIC_FOUNDRY_API_KEY',
  ]);
});
