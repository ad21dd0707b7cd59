import { describe, expect, test } from 'vitest';
import { google } from '../../../src/execution/providers/gemini.ts';
import { openai } from '../../../src/execution/providers/openai.ts';
import { mockClock } from '../../support/clock.ts';
import { startServer } from '../../support/cloud-providers.ts';
import { startModel } from '../../support/model.ts';
import { startTestRelay } from '../../support/relay.ts';
import { createApiError } from '../../support/trials.ts';

/** Starts a relay to a model whose `script` receives the number of the request, from 1. */
async function startScriptedRelay(script, options = {}) {
  const api = await startModel({ agent: () => script(api.requests.length) });
  return { api, ...(await startTestRelay(api.env, options)) };
}

const createStream = (...events) =>
  new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream' },
  });

const withErrorCode = (status, type, code) => ({
  status,
  error: { type, message: 'No.', details: { error_code: code } },
});

test.for([
  [createApiError(401, 'authentication_error', 'invalid x-api-key'), 'key', /Set ANTHROPIC_API_KEY/],
  [
    createApiError(400, 'invalid_request_error', 'anthropic-workspace-id is required'),
    'key',
    /ANTHROPIC_CUSTOM_HEADERS/,
  ],
  [createApiError(404, 'not_found_error', 'model: nope'), 'model', /Correct the model/],
  [createApiError(400, 'invalid_request_error', 'Your credit balance is too low'), 'credit', /Add credit/],
  [
    withErrorCode(429, 'rate_limit_error', 'enforced_spend_limit_reached'),
    'credit',
    /spend limit.*Raise the organization/,
  ],
  [
    createApiError(400, 'invalid_request_error', 'You have reached your specified API usage limits'),
    'credit',
    /spend limit/,
  ],
  [
    withErrorCode(400, 'invalid_request_error', 'claude_code_version_too_old'),
    'agent',
    /newer version of Claude Code.*npm install/,
  ],
  [createApiError(429, 'rate_limit_error', 'limit', { 'retry-after': '7200' }), 'outage', /7200 s/],
])('the error %j stops all work with the model, without a retry', async ([error, kind, message]) => {
  const { call, lastingFaults, api } = await startScriptedRelay(() => error);
  await call();
  expect(lastingFaults).toMatchObject([{ kind }]);
  expect(`${lastingFaults[0].cause} ${lastingFaults[0].remedy}`).toMatch(message);
  expect(api.requests).toHaveLength(1);
});

test.for([
  createApiError(429, 'rate_limit_error', 'slow down', { 'retry-after': '0.1' }),
  createApiError(500, 'api_error', 'oops'),
  createApiError(529, 'overloaded_error', 'overloaded'),
  { fault: 'cut' },
])('the transient error %j is retried, and the caller receives only the complete response', async (error) => {
  const { call, session, api } = await startScriptedRelay((requestNumber) => (requestNumber === 1 ? error : undefined));
  const { status, text } = await call();
  expect([status, text.match(/event: message_(start|stop)/g).length]).toEqual([200, 2]);
  expect([api.requests.length, session.outage]).toEqual([2, undefined]);
});

test.for([
  { status: 529, hasAnswered: false, outageSeconds: 40, isRecovered: true },
  { status: 500, hasAnswered: false, outageSeconds: 40, isRecovered: false },
  { status: 500, hasAnswered: true, outageSeconds: 170, isRecovered: true },
  { status: 500, hasAnswered: true, outageSeconds: 190, isRecovered: false },
  { status: 429, hasAnswered: false, outageSeconds: 190, isRecovered: false },
])(
  'the retry window depends on whether the API works: %j',
  async ({ status, hasAnswered, outageSeconds, isRecovered }) => {
    const advanceClock = mockClock();
    let remainingErrorCount = 0;
    const { call, lastingFaults } = await startScriptedRelay(() => {
      if (remainingErrorCount-- <= 0) return undefined;
      // The second error arrives at the end of the outage.
      if (remainingErrorCount === 0) advanceClock(outageSeconds);
      return createApiError(status, 'api_error', 'unavailable');
    });
    if (hasAnswered) await call();
    remainingErrorCount = 2;
    expect((await call()).status === 200).toBe(isRecovered);
    expect(lastingFaults).toMatchObject(isRecovered ? [] : [{ kind: 'outage' }]);
  },
);

test.for(['hang', 'cut'])('a call whose attempts all end with the fault "%s" is an outage', async (fault) => {
  const { call, lastingFaults } = await startScriptedRelay(() => ({ fault }), { timeoutMs: 200 });
  await call();
  expect(lastingFaults).toMatchObject([{ kind: 'outage' }]);
});

test('a stream that is truncated after its first output is an outage, and the caller can retry it', async () => {
  const events = [{ type: 'message_start' }, { type: 'content_block_start' }];
  const api = await startServer(() => createStream(...events));
  const { call, session } = await startTestRelay({ ANTHROPIC_BASE_URL: api.url, ANTHROPIC_API_KEY: 'key' });
  expect([(await call()).status, session.outage?.kind, api.requests.length]).toEqual([undefined, 'outage', 1]);
  events.push({ type: 'message_stop' });
  expect([(await call()).status, session.truncationFault]).toEqual([200, undefined]);
});

describe('a delay that is requested in the body', () => {
  const createRetryInfo = (retryDelay) => ({
    error: {
      code: 429,
      message: 'Quota',
      details: [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay }],
    },
  });
  const createRateLimitEvent = (delay) => ({
    type: 'response.failed',
    response: { error: { code: 'rate_limit_exceeded', message: `Limit reached. Please try again in ${delay}.` } },
  });

  test('is parsed', () => {
    expect(google.parseRetryDelayMs(JSON.stringify(createRetryInfo('50s')))).toBe(50_000);
    const delays = ['20ms', '1.5s', '2m3s'].map((delay) =>
      openai.parseRetryDelayMs(JSON.stringify(createRateLimitEvent(delay))),
    );
    expect(delays).toEqual([20, 1500, 123_000]);
  });

  test.for([
    {
      name: 'Gemini',
      provider: google,
      path: '/v1beta/models/gemini-x:streamGenerateContent',
      createError: () => Response.json(createRetryInfo('0.6s'), { status: 429 }),
      lastEvent: { candidates: [{ finishReason: 'STOP' }] },
    },
    {
      name: 'OpenAI',
      provider: openai,
      path: '/responses',
      createError: () => createStream({ type: 'response.created' }, createRateLimitEvent('600ms')),
      lastEvent: { type: 'response.completed' },
    },
  ])('is honored for $name', async ({ provider, path, createError, lastEvent }) => {
    const { url, requests } = await startServer(() =>
      requests.length === 1 ? createError() : createStream(lastEvent),
    );
    const env = { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'key', OPENAI_BASE_URL: url, OPENAI_API_KEY: 'key' };
    const { call, session } = await startTestRelay(env, { provider });
    expect(await call({ path })).toEqual({ status: 200, text: await createStream(lastEvent).text() });
    expect(session.waitedMs).toBeGreaterThanOrEqual(590);
  });
});

test('web searches are charged, and count against the budget', async () => {
  const usage = { input_tokens: 0, output_tokens: 0, server_tool_use: { web_search_requests: 300 } };
  const api = await startServer(() => createStream({ type: 'message_delta', usage }, { type: 'message_stop' }));
  const { call, session } = await startTestRelay(
    { ANTHROPIC_BASE_URL: api.url, ANTHROPIC_API_KEY: 'key' },
    { maxUsd: 2 },
  );
  await call();
  await call();
  expect([session.budget.usage.usd, session.fault.kind, api.requests.length]).toEqual([3, 'budget', 1]);
});

test('the list of models is served for free, and any other endpoint makes a failing command unmeasured', async () => {
  const api = await startServer(() => Response.json({ data: [{ id: 'claude-opus-5-6' }] }));
  const direct = await startTestRelay({ ANTHROPIC_BASE_URL: api.url, ANTHROPIC_API_KEY: 'key' });
  const listRequest = { method: 'GET', path: '/v1/models?limit=1' };
  expect(await direct.call(listRequest)).toEqual({ status: 200, text: '{"data":[{"id":"claude-opus-5-6"}]}' });
  expect([direct.session.budget.usage.calls, direct.session.outage]).toEqual([0, undefined]);

  const cloud = await startTestRelay({
    CLAUDE_CODE_USE_FOUNDRY: '1',
    ANTHROPIC_FOUNDRY_BASE_URL: api.url,
    ANTHROPIC_FOUNDRY_API_KEY: 'key',
  });
  for (const [{ call, session }, request] of [
    [direct, { path: '/v1/files' }],
    [cloud, listRequest],
  ]) {
    expect((await call(request)).status).toBe(403);
    expect(session.outage.cause).toMatch(/requested (POST \/v1\/files|GET \/v1\/models),/);
  }
  expect(api.requests).toMatchObject([{ method: 'GET', headers: { 'x-api-key': 'key' } }]);
});
