import { onTestFinished } from 'vitest';
import { createScriptedVerdict } from '../../demo/scripted-judge.ts';
import { startScriptedModel } from '../../demo/scripted-model.ts';

export { createScriptedVerdict };

/** Starts a scripted model for one test. By default `agent` replies "Done." and `judge` passes every assertion. */
export async function startModel({ agent, judge } = {}) {
  const server = await startScriptedModel(async (request) =>
    request.from === 'judge'
      ? ((await judge?.(request)) ?? createScriptedVerdict(request))
      : ((await agent?.(request)) ?? { text: 'Done.' }),
  );
  onTestFinished(server.close);
  return { ...server, calls: (from) => server.requests.filter((request) => request.from === from) };
}

/** Creates a model response that makes the agent run a shell command. */
export const createBashCall = (command) => ({ tool: 'Bash', input: { command } });
