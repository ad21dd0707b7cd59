import { join, posix } from 'node:path';
import { getAncestorDirectories, listDirectory } from '../../../core/paths.ts';
import type { AgentTask } from '../agent.ts';
import { expandMcpServers, getAdditionalTools, getSkillVariables, mapValues, writeHomeFile } from '../tools.ts';

const SHELL_STARTUP_FILE = '.copilot/shell-environment.sh';
const JUDGE_AGENT_NAME = 'judge';

const BUILT_IN_SKILLS = ['customize-cloud-agent', 'discover-resources', 'github-pr-media'];
const PROJECT_SKILL_DIRECTORIES = ['.agents/skills', '.claude/skills', '.github/skills'];
const PROJECT_SUBAGENT_DIRECTORIES = ['.claude/agents', '.github/agents'];

/** They answer questions about Copilot CLI itself and about the user's earlier sessions. */
const UNUSED_TOOLS = ['fetch_copilot_cli_documentation', 'session_store_sql'];
const SUBAGENT_TOOLS = ['task', 'read_agent', 'write_agent', 'list_agents'];

/** How long a turn waits for background commands after its reply. A server that was left running never exits. */
const BACKGROUND_TIMEOUT_SECONDS = 60;

export type ProviderType = 'anthropic' | 'openai';

/** Returns the ids of the subagents that the workspace and the plugins define. */
function listCustomSubagents({ sandbox, installation }: AgentTask): string[] {
  const listNames = (directory: string) =>
    listDirectory(directory).map(({ name }) => name.replace(/(\.agent)?\.md$/, ''));
  return [
    ...PROJECT_SUBAGENT_DIRECTORIES.flatMap((directory) => listNames(join(sandbox.host.workspace, directory))),
    ...(installation?.plugins ?? []).flatMap((plugin) => {
      const directory = join(sandbox.host.home, posix.relative(sandbox.inside.home, plugin.path), 'agents');
      return listNames(directory).map((name) => `${plugin.name}:${name}`);
    }),
  ];
}

function createSettings(task: AgentTask) {
  return {
    disabledSkills: BUILT_IN_SKILLS.filter((name) => name !== task.skill?.name),
    // Without a sandbox, Copilot CLI also finds the skills of every ancestor of the workspace.
    ignoredSkillsLocations: getAncestorDirectories(task.sandbox.inside.workspace).flatMap((ancestor) =>
      PROJECT_SKILL_DIRECTORIES.map((directory) => posix.resolve('/', ancestor, directory)),
    ),
    // A subagent's `model: haiku` would reach the API as it is written, and be rejected.
    subagents: { agents: Object.fromEntries(listCustomSubagents(task).map((id) => [id, { model: 'inherit' }])) },
    ide: { autoConnect: false },
  };
}

function createServerConfigs(task: AgentTask) {
  return mapValues(expandMcpServers(task), (server) =>
    'url' in server ? { type: 'http', ...server } : { ...server, env: { ...task.env, ...server.env } },
  );
}

/** Copilot CLI removes the model keys from its shell. A skill's scripts need them, and they hold only the relay's token. */
function formatShellStartupFile({ env, relay }: AgentTask): string {
  const keyNames = Object.keys(env).filter((name) => env[name] === relay.token);
  return [...keyNames.map((name) => `export ${name}='${relay.token}'`), 'unset BASH_ENV', ''].join('\n');
}

/** Copilot CLI cannot enforce a schema, so the judge's instructions state it. */
const formatJudgeAgent = ({ system, jsonSchema }: NonNullable<AgentTask['judge']>) =>
  `---\ndescription: Answers in JSON\ntools: []\n---\n${system}\n\nReply with only a JSON object. Its JSON Schema: ${JSON.stringify(jsonSchema)}\n`;

function getEnvironment(task: AgentTask, providerType: ProviderType): Record<string, string> {
  const { relay, sandbox } = task;
  return {
    ...getSkillVariables(task),
    // Disables GitHub authentication, telemetry, the web tools and updates.
    COPILOT_OFFLINE: 'true',
    COPILOT_PROVIDER_BASE_URL: relay.url,
    COPILOT_PROVIDER_API_KEY: relay.token,
    COPILOT_PROVIDER_TYPE: providerType,
    // The relay meters the Responses API, and the default is chat completions.
    ...(providerType === 'openai' && { COPILOT_PROVIDER_WIRE_API: 'responses' }),
    // Unlike --allow-all, this also trusts the workspace, so that the hooks among a case's inputs run.
    COPILOT_ALLOW_ALL: 'true',
    // With the default budget, the description under test can be omitted from the listing.
    SKILL_CHAR_BUDGET: '10000000',
    // A background subagent may need longer, so a trial that has subagents keeps Copilot CLI's default.
    ...(!hasSubagents(task) && { COPILOT_TASK_WAIT_TIMEOUT_SECONDS: String(BACKGROUND_TIMEOUT_SECONDS) }),
    BASH_ENV: posix.join(sandbox.inside.home, SHELL_STARTUP_FILE),
  };
}

const hasSubagents = (task: AgentTask) => getAdditionalTools(task).includes('Agent');

function getToolArguments(task: AgentTask): string[] {
  // An empty list would mean all tools.
  if (task.judge) return ['--available-tools=none', `--agent=${JUDGE_AGENT_NAME}`, '--no-custom-instructions'];
  return [`--excluded-tools=${[...UNUSED_TOOLS, ...(hasSubagents(task) ? [] : SUBAGENT_TOOLS)].join(',')}`];
}

/** Writes Copilot CLI's settings into the trial's home directory, and returns the command line and variables to use. */
export async function configureCopilot(
  task: AgentTask,
  providerType: ProviderType,
): Promise<{ argv: string[]; env: Record<string, string> }> {
  const { judge, model, installation } = task;
  await writeHomeFile(task, {
    '.copilot/settings.json': JSON.stringify(createSettings(task)),
    '.copilot/trial-mcp-config.json': JSON.stringify({ mcpServers: createServerConfigs(task) }),
    [SHELL_STARTUP_FILE]: formatShellStartupFile(task),
    ...(judge && { [`.copilot/agents/${JUDGE_AGENT_NAME}.agent.md`]: formatJudgeAgent(judge) }),
  });
  const argv = [
    ...['copilot', '--output-format=json', `--model=${model}`, '--allow-all', '--no-ask-user', '--no-auto-update'],
    // Only the servers of this option replace a plugin's servers of the same name.
    ...['--additional-mcp-config=@~/.copilot/trial-mcp-config.json', '--disable-builtin-mcps', '--bash-env=on'],
    ...getToolArguments(task),
    ...(installation?.plugins ?? []).map(({ path }) => `--plugin-dir=${path}`),
  ];
  return { argv, env: getEnvironment(task, providerType) };
}
