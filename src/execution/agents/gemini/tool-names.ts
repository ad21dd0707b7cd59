import type { AgentTask } from '../agent.ts';
import { getMcpServers } from '../tools.ts';
import { ADDITIONAL_TOOLS } from './config.ts';

const NATIVE_TOOL_NAMES = {
  ...ADDITIONAL_TOOLS,
  Bash: 'run_shell_command',
  Read: 'read_file',
  Write: 'write_file',
  Edit: 'replace',
  Glob: 'glob',
  Grep: 'grep_search',
  Skill: 'activate_skill',
};

/** Returns Claude Code's name for Gemini CLI's tool `nativeName`. */
export function getRecordedName(nativeName: string, task: AgentTask): string {
  // The longest name first, because one server's name can be the prefix of another's.
  const server = Object.keys(getMcpServers(task))
    .sort((a, b) => b.length - a.length)
    .find((name) => nativeName.startsWith(`mcp_${name}_`));
  if (server) return `mcp__${server}__${nativeName.slice(`mcp_${server}_`.length)}`;
  return Object.entries(NATIVE_TOOL_NAMES).find(([, name]) => name === nativeName)?.[0] ?? nativeName;
}
