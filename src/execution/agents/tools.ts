import type { InputFile, McpServer } from '../../catalog/evals/case.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { copyFilesToWorkspace } from '../sandbox/workspace/copy.ts';
import type { AgentTask, StopReason } from './agent.ts';

/** What every agent has, by Claude Code's names. Cases, assertions and records use those names for all agents. */
export const DEFAULT_TOOLS = ['Bash', 'Read', 'Write', 'Edit', 'Glob', 'Grep', 'Skill'];

/** Tools that Claude Code once had, and whose work the default ones do. */
const RETIRED_TOOLS = ['LS', 'MultiEdit', 'NotebookRead', 'TodoWrite', 'BashOutput', 'KillShell'];

/** Claude Code's other built-in tools that work without a user. */
export const ADDITIONAL_TOOL_NAMES = [
  ...['Agent', 'WebFetch', 'WebSearch', 'NotebookEdit', 'LSP', 'Monitor', 'Workflow', 'ToolSearch', 'SendMessage'],
  ...['TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate', 'TaskStop', 'EnterWorktree', 'ExitWorktree'],
  ...['CronCreate', 'CronDelete', 'CronList'],
];

/** `Bash(git *)` names Bash, and Task is the older name of Agent. */
export const getToolName = (rawText: string) => rawText.replace(/\s*\(.*/s, '').replace(/^Task$/, 'Agent');

/** The built-in tools that the case requires beyond the default ones. An MCP tool comes with its server. */
function getRequiredTools({ tools }: AgentTask): string[] {
  const coveredTools = [...DEFAULT_TOOLS, ...RETIRED_TOOLS];
  return tools.map(getToolName).filter((name) => !coveredTools.includes(name) && !name.startsWith('mcp__'));
}

/** The built-in tools to offer beyond the default ones: those that the case requires or a skill declares. */
export function getAdditionalTools(task: AgentTask): string[] {
  const declaredTools = (task.installation?.optionalTools ?? []).map(getToolName);
  return [
    ...new Set([...getRequiredTools(task), ...declaredTools.filter((name) => ADDITIONAL_TOOL_NAMES.includes(name))]),
  ];
}

/** The stop reason for a task that requires a tool that is not in `offeredTools`. */
export function checkRequiredTools(task: AgentTask, offeredTools: string[]): StopReason | undefined {
  const missingTools = [...new Set(getRequiredTools(task))].filter((name) => !offeredTools.includes(name));
  if (missingTools.length === 0) return undefined;
  return { kind: 'unequipped', detail: `it has no tool ${missingTools.join(' or ')}` };
}

export const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));

/** The servers of the plugins and of the task. One of the task replaces a plugin's server of the same name. */
export const getMcpServers = ({
  installation,
  mcpServers,
}: Pick<AgentTask, 'installation' | 'mcpServers'>): Record<string, McpServer> =>
  Object.assign({}, ...(installation?.plugins ?? []).toReversed().map((plugin) => plugin.mcpServers), mcpServers);

/**
 * Records that the servers in `names` did not start. Returns the stop reason if the case requires one of them. A
 * plugin's server is not required, because most of the plugin's skills may work without it.
 */
export function reportServerFailures({ installation, mcpServers }: AgentTask, names: string[]): StopReason | undefined {
  const shortNames = names.map((name) => name.replace(/^plugin:[^:]+:/, ''));
  for (const name of shortNames) installation?.unavailableServers.add(name);
  const requiredNames = shortNames.filter((name) => Object.hasOwn(mcpServers, name));
  return requiredNames.length > 0 ? createServerFailure(requiredNames.join(', ')) : undefined;
}

/** The variables that Claude Code would substitute in the text of the skill under test. */
export function getSkillVariables({ installation }: AgentTask): Record<string, string> {
  const [plugin] = installation?.plugins ?? [];
  return {
    ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.path }),
    ...(installation?.skill && { CLAUDE_SKILL_DIR: installation.skill.path }),
  };
}

/** `getMcpServers`, with each `${NAME}` replaced by the task's variable, as Claude Code itself does. */
export function expandMcpServers(
  task: Pick<AgentTask, 'installation' | 'mcpServers' | 'env'>,
): Record<string, McpServer> {
  const { env } = task;
  const expand = (text: string) =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (rawText, name, fallback) => env[name] ?? fallback ?? rawText);
  return mapValues(getMcpServers(task), (server) =>
    'url' in server
      ? { url: expand(server.url), headers: mapValues(server.headers, expand) }
      : { command: expand(server.command), args: server.args.map(expand), env: mapValues(server.env, expand) },
  );
}

export const createServerFailure = (detail: string): StopReason => ({
  kind: 'unequipped',
  detail: `an MCP server did not start: ${detail}`,
});

/** `copyFilesToWorkspace` for the home directory, where a set-up command may also have left symbolic links. */
export function copyFilesToHome(sandbox: Sandbox, files: InputFile[], root = sandbox.host.home): Promise<void> {
  const { home } = sandbox.host;
  return copyFilesToWorkspace({ ...sandbox, host: { home, workspace: home } }, root, files, 'omit');
}

/** Writes an agent's settings. The keys of `files` are relative to the home directory. */
export function writeHomeFile({ sandbox }: AgentTask, files: Record<string, string>): Promise<void> {
  return copyFilesToHome(
    sandbox,
    Object.entries(files).map(([to, content]) => ({ to, content })),
  );
}
