import { onTestFinished } from 'vitest';
import { anthropic } from '../../src/execution/providers/anthropic.ts';
import { startRelay } from '../../src/execution/relay/server.ts';
import { createRedactor } from '../../src/execution/secrets/redact.ts';

const SESSION_MODEL = 'claude-haiku-5-5';

/**
 * Starts a relay in the test's process. `openSession` returns a session with a `call` function, which resolves to the
 * response's status and text, or to no status if the connection was closed.
 */
export async function startTestRelay(env, { provider = anthropic, timeoutMs = 900_000, maxUsd = 100 } = {}) {
  const relay = await startRelay({
    env,
    maxUsd,
    timeoutMs,
    redact: (text, tokens = {}) => createRedactor(tokens)(text),
  });
  onTestFinished(relay.close);
  function openSession({ model = SESSION_MODEL, ...options } = {}) {
    const lastingFaults = [];
    const onLastingFault = (fault) => lastingFaults.push(fault);
    const session = relay.open({ providers: [provider], maxUsd, model, onLastingFault, ...options });
    async function call({ path = '/v1/messages', method = 'POST', ...fields } = {}) {
      const body = { model, stream: true, messages: [{ role: 'user', content: 'Hi' }], ...fields };
      try {
        const headers = { 'x-api-key': session.token, 'content-type': 'application/json' };
        const response = await fetch(session.url + path, {
          method,
          headers,
          body: method === 'GET' ? null : JSON.stringify(body),
        });
        return { text: await response.text(), status: response.status };
      } catch {
        return { text: '', status: undefined };
      }
    }
    return { session, lastingFaults, call };
  }
  return { openSession, ...openSession() };
}
