import type { Agent, StopReason } from './agent.ts';
import { claude } from './claude/agent.ts';
import { describeExit, getInterruptionReason, runTurns } from './session.ts';
import { checkRequiredTools, getSkillVariables, mapValues } from './tools.ts';

const SKILLS_DIR = '.agents/skills';
const MCP_UNSUPPORTED: StopReason = { kind: 'unequipped', detail: 'it cannot be given MCP servers other than mocks' };
const NOT_EXECUTABLE_EXIT_CODES = [126, 127];

/** Creates an agent that runs `command` in the shell once per turn, with the prompt on stdin and the reply on stdout. */
export function createCommandAgent(command: string): Agent {
  return {
    name: 'command',
    provider: claude.provider,
    defaultModel: '',
    judgeModel: claude.judgeModel,
    skillsDir: SKILLS_DIR,
    reportsSkillLoads: false,
    reportsToolCalls: false,
    memoryMb: claude.memoryMb,

    async runConversation(task) {
      const { sandbox, installation, model, env, signal } = task;
      const { mcpServers, mockServerNames = [] } = task;
      const mcpConfig = JSON.stringify({
        mcpServers: mapValues(mcpServers, (server) => ({ type: 'http', ...server })),
      });
      const missingToolsReason =
        Object.keys(mcpServers).length > mockServerNames.length ? MCP_UNSUPPORTED : checkRequiredTools(task, []);
      if (missingToolsReason) return { turns: [], stopReason: missingToolsReason };
      return runTurns(task, async (turn, index) => {
        const exit = await sandbox.run({
          argv: ['/bin/sh', '-c', command],
          env: {
            ...env,
            SKILLGATE_TURN: String(index + 1),
            ...(mockServerNames.length > 0 && { SKILLGATE_MCP_CONFIG: mcpConfig }),
            ...(model && { SKILLGATE_MODEL: model }),
            ...(installation?.skill && { SKILLGATE_SKILL_DIR: installation.skill.path }),
            ...getSkillVariables(task),
          },
          input: turn.prompt,
          signal,
        });
        turn.reply = exit.stdout.trimEnd();
        // A program in the skill's directory can be missing in some trials and present in others.
        const runsSkillProgram = command.includes('SKILLGATE_SKILL_DIR');
        const kind = NOT_EXECUTABLE_EXIT_CODES.includes(exit.code) && !runsSkillProgram ? 'misconfigured' : 'crashed';
        return (
          getInterruptionReason(exit) ?? (exit.code === 0 ? { kind: 'finished' } : { kind, detail: describeExit(exit) })
        );
      });
    },
  };
}
