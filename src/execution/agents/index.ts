import { type Fault, UsageError } from '../../core/errors.ts';
import type { Settings } from '../../settings/schema.ts';
import { resolveModelAlias } from '../providers/claude-models.ts';
import { findCredentialFault } from '../providers/provider.ts';
import type { Agent } from './agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';
import { createCommandAgent } from './command.ts';
import { copilot } from './copilot/agent.ts';
import { gemini } from './gemini/agent.ts';

export const AGENTS: Agent[] = [claude, codex, gemini, copilot];

/** An agent with one of its models: one column of a run. */
export interface AgentConfig {
  agent: Agent;
  /** Empty for a command agent that was given none. */
  model: string;
}

export function resolveAgentConfigs(settings: Settings): AgentConfig[] {
  const command = settings['agent-command'];
  const knownAgents = command ? [...AGENTS, createCommandAgent(command)] : AGENTS;
  const requestedNames = [...new Set([...settings.agent, ...(command ? ['command'] : [])])];
  const agents = (requestedNames.length > 0 ? requestedNames : [claude.name]).map((name) => {
    const agent = knownAgents.find((candidate) => candidate.name === name.replace(/^claude-code$/, claude.name));
    if (agent) return agent;
    const names = AGENTS.map((candidate) => candidate.name).join(', ');
    throw new UsageError(`There is no agent "${name}". Use one of ${names}, or run your own with --agent-command.`);
  });

  const models = settings.model.map((rawModel) => {
    const owner = knownAgents.find(({ name }) => rawModel.startsWith(`${name}:`));
    if (owner ? !agents.includes(owner) : agents.length > 1) {
      throw new UsageError(
        `It is not clear which agent of this run the model "${rawModel}" is for. Write it as AGENT:MODEL.`,
      );
    }
    return { owner, model: resolveModelAlias(owner ? rawModel.slice(owner.name.length + 1) : rawModel) };
  });

  return agents.flatMap((agent) => {
    const agentModels = new Set(models.filter(({ owner = agent }) => owner === agent).map(({ model }) => model));
    return (agentModels.size > 0 ? [...agentModels] : [agent.defaultModel]).map((model) => ({
      agent: agent.selectVariant?.(model) ?? agent,
      model,
    }));
  });
}

export function findMissingKeyFault(env: NodeJS.ProcessEnv, { agent }: AgentConfig): Fault | undefined {
  if (!agent.program) return undefined;
  const credential = agent.provider.findCredential(env);
  if (credential) return agent.checkCredential?.(credential);
  return findCredentialFault(agent.provider, env, `the agent ${agent.name}`);
}
