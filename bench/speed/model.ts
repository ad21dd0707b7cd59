import { setTimeout } from 'node:timers/promises';
import { createScriptedVerdict } from '../../demo/scripted-judge.ts';
import { startScriptedModel } from '../../demo/scripted-model.ts';

const LATENCY_MS = 1000;
const RATE_LIMITED = { status: 429, error: { type: 'rate_limit_error', message: 'Too many requests at once' } };

/** A scripted model that takes a second a call, and refuses calls beyond `limit` at a time. */
export async function startDelayedModel(limit = Number.POSITIVE_INFINITY) {
  const calls = { agent: 0, judge: 0 };
  let open = 0;
  const { env, close, requests } = await startScriptedModel(async (request) => {
    requests.length = 0;
    if (open >= limit) return RATE_LIMITED;
    open += 1;
    await setTimeout(LATENCY_MS);
    open -= 1;
    // Every agent has tools, and no judge has.
    const isAgent = (request.body.tools?.length ?? 0) > 0;
    calls[isAgent ? 'agent' : 'judge'] += 1;
    if (isAgent) return { text: 'The report.' };
    return request.from === 'judge' ? createScriptedVerdict(request) : { text: 'PASS' };
  });
  return { env, close, calls };
}
