import { google } from '../../providers/gemini.ts';
import type { Agent, AgentTask } from '../agent.ts';
import { type AgentSession, escapeSlashCommand, runTurns, streamAgentEvents } from '../session.ts';
import { checkRequiredTools, getSkillVariables } from '../tools.ts';
import { ADDITIONAL_TOOLS, configureGemini } from './config.ts';
import { createGeminiEventReader } from './events.ts';

const SKILLS_DIR = '.agents/skills';

/** Without a terminal Gemini CLI has no command for a skill. An @ reference puts it in the prompt with no model call. */
function formatPrompt({ skill, installation, loadSkill, onSkillLoaded }: AgentTask, prompt: string): string {
  if (!skill || !installation?.skill || !loadSkill) return prompt;
  const path = `${installation.skill.path}/SKILL.md`;
  onSkillLoaded(skill.directory);
  return `Use the skill "${skill.name}": @${path.replace(/[^\w./-]/gu, '\\$&')}\n\n${prompt}`;
}

export const gemini: Agent = {
  name: 'gemini',
  program: { command: 'gemini', package: '@google/gemini-cli', version: '0.72.0' },
  provider: google,
  defaultModel: 'gemini-3.8-flash',
  judgeModel: 'gemini-3.5-flash-lite',
  skillsDir: SKILLS_DIR,
  shellVariable: 'GEMINI_CLI_IN_SHELL',
  reportsSkillLoads: true,
  reportsToolCalls: true,
  memoryMb: 400,

  async runConversation(task) {
    const missingToolsReason = checkRequiredTools(task, Object.keys(ADDITIONAL_TOOLS));
    if (missingToolsReason) return { turns: [], stopReason: missingToolsReason };
    const env = { ...getSkillVariables(task), ...(await configureGemini(task)) };

    const session: AgentSession = {};
    return runTurns(task, async (turn, index) => {
      const argv = [
        ...['gemini', '--output-format', 'stream-json', '--approval-mode', 'yolo', '--skip-trust'],
        ...['--model', task.model, ...(session.id ? ['--resume', session.id] : [])],
      ];
      const input = escapeSlashCommand(index === 0 ? formatPrompt(task, turn.prompt) : turn.prompt);
      return streamAgentEvents(task, { argv, env, input }, createGeminiEventReader(task, turn, session));
    });
  },
};
