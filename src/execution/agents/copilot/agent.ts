import type { Fault } from '../../../core/errors.ts';
import { anthropic } from '../../providers/anthropic.ts';
import { openai } from '../../providers/openai.ts';
import { SUBSCRIPTION_TOKEN_NAME } from '../../providers/services/anthropic.ts';
import type { Agent, AgentTask, Conversation } from '../agent.ts';
import { claude } from '../claude/agent.ts';
import { codex } from '../codex/agent.ts';
import { type AgentSession, runTurns, streamAgentEvents } from '../session.ts';
import { checkRequiredTools } from '../tools.ts';
import { configureCopilot, type ProviderType } from './config.ts';
import { createCopilotEventReader } from './events.ts';
import { describeLoadError, formatPrompt } from './skills.ts';

const OPENAI_MODEL = /^(gpt-|o\d)/;

const SUBSCRIPTION_FAULT: Fault = {
  kind: 'key',
  cause: `${SUBSCRIPTION_TOKEN_NAME} is valid only for Claude Code, so the agent copilot cannot use it.`,
  remedy: 'Set ANTHROPIC_API_KEY in the environment, or in a workflow pass the anthropic-api-key secret.',
};

async function runConversation(task: AgentTask, providerType: ProviderType): Promise<Conversation> {
  // In offline mode Copilot CLI has no web tools.
  const missingToolsReason = checkRequiredTools(task, ['Agent']);
  if (missingToolsReason) return { turns: [], stopReason: missingToolsReason };
  const { argv, env } = await configureCopilot(task, providerType);

  const session: AgentSession = {};
  return runTurns(task, async (turn, index) => {
    const launch = {
      argv: [...argv, ...(session.id ? [`--resume=${session.id}`] : [])],
      env,
      input: formatPrompt(task, turn.prompt, index === 0),
    };
    const stopReason = await streamAgentEvents(task, launch, createCopilotEventReader(task, turn, session));
    if (stopReason.kind !== 'unloadable') return stopReason;
    return { ...stopReason, detail: (await describeLoadError(task, env)) ?? stopReason.detail };
  });
}

const sharedProperties = {
  name: 'copilot',
  program: {
    command: 'copilot',
    package: '@github/copilot',
    version: '1.0.102',
    cacheVariable: 'COPILOT_PKG_CACHE_HOME',
  },
  skillsDir: '.agents/skills',
  loadsPlugins: true,
  shellVariable: 'COPILOT_AGENT_SESSION_ID',
  reportsSkillLoads: true,
  reportsToolCalls: true,
  memoryMb: 400,
  selectVariant: (model: string): Agent => (OPENAI_MODEL.test(model) ? copilotWithOpenAi : copilot),
};

const copilotWithOpenAi: Agent = {
  ...sharedProperties,
  provider: openai,
  defaultModel: codex.defaultModel,
  judgeModel: codex.judgeModel,
  runConversation: (task) => runConversation(task, 'openai'),
};

export const copilot: Agent = {
  ...sharedProperties,
  provider: anthropic,
  defaultModel: claude.defaultModel,
  judgeModel: claude.judgeModel,
  runConversation: (task) => runConversation(task, 'anthropic'),
  checkCredential: ({ name }) => (name === SUBSCRIPTION_TOKEN_NAME ? SUBSCRIPTION_FAULT : undefined),
};
