import { posix } from 'node:path';
import { openai } from '../../providers/openai.ts';
import type { Agent, AgentTask } from '../agent.ts';
import { type AgentSession, isSingleTurn, runTurns, streamAgentEvents } from '../session.ts';
import { checkRequiredTools, getAdditionalTools, getSkillVariables } from '../tools.ts';
import { createCodexEventReader } from './events.ts';

const SKILLS_DIR = '.agents/skills';

/** A mention loads a skill without a model call or an event. Its link form works for any skill name. */
function formatPrompt(
  { skill, installation, loadSkill, onSkillLoaded }: AgentTask,
  prompt: string,
  isFirst: boolean,
): string {
  if (!skill || !installation?.skill) return prompt;
  const isExplicit = loadSkill && isFirst;
  if (isExplicit || prompt.match(/\$[\w:-]+/g)?.includes(`$${skill.name}`)) onSkillLoaded(skill.directory);
  const path = posix.join(installation.skill.path, 'SKILL.md');
  return isExplicit ? `[$${skill.name.replace(/[^\w-]/g, '-')}](${path}) ${prompt}` : prompt;
}

export const codex: Agent = {
  name: 'codex',
  program: { command: 'codex', package: '@openai/codex', version: '0.182.0' },
  provider: openai,
  defaultModel: 'gpt-6.2-sol',
  judgeModel: 'gpt-6-luna',
  skillsDir: SKILLS_DIR,
  // Codex allows at most 10,000 tokens, and counts four bytes as one.
  maxListingBytes: 38_000,
  shellVariable: 'CODEX_THREAD_ID',
  reportsSkillLoads: true,
  reportsToolCalls: true,
  memoryMb: 250,

  async runConversation(task) {
    const missingToolsReason = checkRequiredTools(task, ['WebSearch', 'WebFetch', 'Agent']);
    if (missingToolsReason) return { turns: [], stopReason: missingToolsReason };
    const { ANSWER_SCHEMA, configureCodex } = await import('./config.ts');
    await configureCodex(task);

    const session: AgentSession = {};
    return runTurns(task, (turn, index) => {
      const argv = [
        ...['codex', 'exec', '--json', '--skip-git-repo-check'],
        // A subagent's work is recorded only in the session log.
        ...(isSingleTurn(task) && !getAdditionalTools(task).includes('Agent') ? ['--ephemeral'] : []),
        ...(task.judge ? ['--output-schema', posix.join(task.sandbox.inside.home, ANSWER_SCHEMA)] : []),
        ...(session.id ? ['resume', session.id] : []),
        '-',
      ];
      const input = formatPrompt(task, turn.prompt, index === 0);
      return streamAgentEvents(
        task,
        { argv, env: getSkillVariables(task), input },
        createCodexEventReader(task, turn, session),
      );
    });
  },
};
