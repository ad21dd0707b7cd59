import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { FaultError } from '../../../core/errors.ts';
import { truncateOutput } from '../../../core/text.ts';
import type { Agent } from '../../agents/agent.ts';
import { startActiveTimeout } from '../../relay/session.ts';
import type { Runtime } from '../runtime.ts';
import type { JudgeResponse, SendJudgeRequest } from './backend.ts';
import { parseAnswer } from './parse-answer.ts';

const TIMEOUT_MS = 10 * 60_000;

/** Sends requests through an agent's CLI, with no tools and an empty workspace. A subscription token allows no other way. */
export function createCliBackend(runtime: Runtime, agent: Agent): SendJudgeRequest {
  const sendRequest: SendJudgeRequest = ({ system, prompt, schema }, { model, relaySession, signal }) =>
    runtime.withSandbox<JudgeResponse>(async (sandbox) => {
      const timeout = startActiveTimeout(relaySession, TIMEOUT_MS);
      const { turns, stopReason } = await agent
        .runConversation({
          sandbox,
          model,
          prompts: [prompt],
          judge: { system, jsonSchema: zodOutputFormat(schema).schema },
          loadSkill: false,
          tools: [],
          mcpServers: {},
          maxTurns: 2,
          relay: { url: relaySession.url, token: relaySession.token },
          env: relaySession.getEnvironment(),
          signal: AbortSignal.any([signal, timeout.signal]),
          onSkillLoaded() {},
        })
        .finally(timeout.stop);
      if (stopReason.kind === 'finished') return { answer: parseAnswer(turns[0]?.reply ?? '') };
      const detail = 'detail' in stopReason ? truncateOutput(runtime.redact(stopReason.detail), 300) : stopReason.kind;
      return { error: `the agent ${agent.name}, through which it runs, did not finish (${detail})` };
    });

  const enqueueRequest: SendJudgeRequest = (request, target) =>
    runtime.queues.agents.add(() => sendRequest(request, target), { priority: Number.MAX_SAFE_INTEGER });

  return (request, target) =>
    (target.holdsAgentSlot ? sendRequest : enqueueRequest)(request, target).catch((error) => {
      if (error instanceof FaultError) return { error: error.message };
      throw error;
    });
}
