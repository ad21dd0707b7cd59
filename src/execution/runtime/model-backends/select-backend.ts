import type { Agent } from '../../agents/agent.ts';
import { claude } from '../../agents/claude/agent.ts';
import { normalizeClaudeModel, resolveModelAlias } from '../../providers/claude-models.ts';
import { findCredentialFault } from '../../providers/provider.ts';
import { SUBSCRIPTION_TOKEN_NAME } from '../../providers/services/anthropic.ts';
import type { Runtime } from '../runtime.ts';
import type { JudgeBackend } from './backend.ts';

/** Finds the agent that serves `model`, which is either AGENT:MODEL or has the prefix of that agent's models. */
const findAgentForModel = (model: string, agents: Agent[]) =>
  agents.find(
    ({ name, judgeModel }) => model.startsWith(`${name}:`) || model.split('-')[0] === judgeModel.split('-')[0],
  );

function findStrongerModel(agent: Agent, model: string): string | undefined {
  const baseModel = normalizeClaudeModel(model);
  if (model === agent.judgeModel || baseModel.startsWith('claude-haiku')) return agent.defaultModel;
  return baseModel.startsWith('claude-sonnet') ? resolveModelAlias('opus') : undefined;
}

/** Selects the judge's model and transport from `requestedModel` and the available credentials. */
export function selectJudgeBackend(runtime: Runtime, requestedModel: string | undefined): JudgeBackend {
  const { credentials, agentConfigs } = runtime;
  const fullName = requestedModel && resolveModelAlias(requestedModel);
  const runAgents = agentConfigs.map(({ agent }) => agent).filter(({ program }) => program);
  // A Claude judge uses the API or Claude Code, even if another CLI of the run also calls Claude.
  const agents = [...runAgents.map((agent) => (agent.provider === claude.provider ? claude : agent)), claude];
  const getKeyName = ({ provider }: Agent) => provider.findCredential(credentials.env)?.name;
  const hasApiKey = ![undefined, SUBSCRIPTION_TOKEN_NAME].includes(getKeyName(claude));
  const defaultAgent = hasApiKey ? claude : (agents.find(getKeyName) ?? agents[0] ?? claude);
  const agent = (fullName && findAgentForModel(fullName, agents)) || defaultAgent;
  const model = resolveModelAlias(fullName?.replace(new RegExp(`^${agent.name}:`), '') ?? agent.judgeModel);
  const usesApi = agent === claude && hasApiKey;
  return {
    model,
    strongerModel: findStrongerModel(agent, model),
    provider: agent.provider,
    acceptsAttachments: usesApi,
    load: async () =>
      usesApi
        ? (await import('./api-backend.ts')).createApiBackend()
        : (await import('./cli-backend.ts')).createCliBackend(runtime, agent),
    fault: findCredentialFault(agent.provider, credentials.env, 'the judge'),
  };
}
