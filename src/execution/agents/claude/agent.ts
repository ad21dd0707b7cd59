import { anthropic } from '../../providers/anthropic.ts';
import type { Agent } from '../agent.ts';
import { type AgentSession, runTurns, streamAgentEvents } from '../session.ts';
import { createClaudeEventReader } from './events.ts';
import { getArguments, getEnvironment, SKILLS_DIR } from './options.ts';
import { formatPrompt } from './prompt.ts';
import { prepareSkillCommand } from './skill-command.ts';
import { createStateFile } from './state-file.ts';

export const claude: Agent = {
  name: 'claude',
  program: { command: 'claude', package: '@anthropic-ai/claude-code', version: '2.1.361' },
  provider: anthropic,
  defaultModel: 'claude-sonnet-5-6',
  judgeModel: 'claude-haiku-5-5',
  skillsDir: SKILLS_DIR,
  loadsPlugins: true,
  shellVariable: 'CLAUDECODE',
  reportsSkillLoads: true,
  reportsToolCalls: true,
  memoryMb: 200,

  async runConversation(task) {
    await Promise.all([prepareSkillCommand(task), createStateFile(task)]);
    const session: AgentSession = {};
    return runTurns(task, (turn, index) => {
      const { input, args, isCommand } = formatPrompt(task, turn.prompt, index === 0);
      const launch = {
        argv: [...getArguments(task, session), ...args, '--forward-subagent-text'],
        env: getEnvironment(task),
        input,
      };
      return streamAgentEvents(task, launch, createClaudeEventReader(task, turn, session, isCommand));
    });
  },
};
