import type { GateSettings } from '../../catalog/changes/strictest-settings.ts';
import { UsageError } from '../../core/errors.ts';
import { formatCode, formatList } from '../../core/text.ts';
import { type AgentConfig, resolveAgentConfigs } from '../../execution/agents/index.ts';
import type { Settings } from '../../settings/schema.ts';

/** Empty where `settings` name an unknown agent or an ambiguous model: the run reports that for the head. */
function tryResolveAgentConfigs(settings: Settings): AgentConfig[] {
  try {
    return resolveAgentConfigs(settings);
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}

const getModels = (agentConfigs: AgentConfig[], agentName: string) =>
  agentConfigs.filter(({ agent }) => agent.name === agentName).map(({ model }) => model);

/** Adds to `head` each agent and model that `base` resolves to and `head` does not, defaults included. */
export function mergeBaseAgents(base: Settings, head: Settings): GateSettings {
  // Both sides use the head's agent-command, because a change to it is reported separately.
  const baseConfigs = tryResolveAgentConfigs({ ...base, 'agent-command': head['agent-command'] });
  const headConfigs = tryResolveAgentConfigs(head);

  const isDropped = ({ agent, model }: AgentConfig) => {
    const [baseModels, headModels] = [getModels(baseConfigs, agent.name), getModels(headConfigs, agent.name)];
    // A model that the head explicitly replaces is an upgrade: the old one may be retired, and could never pass.
    const isReplaced = head.model.length > 0 && headModels.length >= baseModels.length;
    return !headModels.includes(model) && !isReplaced;
  };
  const droppedConfigs = headConfigs.length > 0 ? baseConfigs.filter(isDropped) : [];
  if (droppedConfigs.length === 0) return { settings: head, weakened: [] };

  const mergedConfigs = [...headConfigs, ...droppedConfigs];
  const agent = [...new Set(mergedConfigs.map((agentConfig) => agentConfig.agent.name))];
  const model = mergedConfigs.flatMap((agentConfig) =>
    agentConfig.model ? `${agentConfig.agent.name}:${agentConfig.model}` : [],
  );
  const descriptions = droppedConfigs.map((agentConfig) =>
    getModels(headConfigs, agentConfig.agent.name).length > 0
      ? `the model ${formatCode(agentConfig.model)}`
      : `the agent ${formatCode(agentConfig.agent.name)}`,
  );
  return {
    settings: { ...head, agent, model },
    weakened: [`It drops ${formatList([...new Set(descriptions)])}. The base's setting holds until this is merged.`],
  };
}
