import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listDirectory } from '../../../core/paths.ts';
import type { AgentTask } from '../agent.ts';
import { type AgentSession, isSingleTurn } from '../session.ts';
import { DEFAULT_TOOLS, getAdditionalTools, getMcpServers } from '../tools.ts';
import { getQuestionToolOptions } from './question-tool.ts';

export const SKILLS_DIR = '.claude/skills';

/** Built-in plugins that a trial does not use: one adds a skill, and one sets the spinner's text. */
const UNUSED_PLUGINS = ['plugin-authoring', 'verbs'];
/** The bundled skills that `disableBundledSkills` does not disable. */
const BUNDLED_SKILLS = ['doctor'];
const INSTRUCTION_FILES = [
  'CLAUDE.md',
  'CLAUDE.local.md',
  'AGENTS.md',
  '.claude/CLAUDE.md',
  '.claude/AGENTS.md',
  '.claude/rules/**',
];

function listAncestors(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [] : [parent, ...listAncestors(parent)];
}

function createSettings({ sandbox }: AgentTask) {
  // Claude Code finds the skills and instructions of every ancestor of the workspace. In a mount namespace there are
  // none, and resolving the patterns that exclude them would slow every start.
  const ancestors = sandbox.inside.workspace === sandbox.host.workspace ? listAncestors(sandbox.host.workspace) : [];
  const ancestorSkills = ancestors
    .flatMap((directory) => listDirectory(join(directory, SKILLS_DIR)))
    .map(({ name }) => name);
  const isInstalled = (name: string) =>
    [sandbox.host.home, sandbox.host.workspace].some((directory) => existsSync(join(directory, SKILLS_DIR, name)));
  const hostSkills = [...BUNDLED_SKILLS, ...ancestorSkills].filter((name) => !isInstalled(name));
  return {
    disableBundledSkills: true,
    skillOverrides: Object.fromEntries(hostSkills.map((name) => [name, 'off'])),
    enabledPlugins: Object.fromEntries(UNUSED_PLUGINS.map((name) => [`cc-plugin-${name}@builtin`, false])),
    claudeMdExcludes: ancestors.flatMap((directory) => INSTRUCTION_FILES.map((file) => join(directory, file))),
  };
}

/** A plugin's server, or its replacement, has the name that gives its tools the prefix `mcp__plugin_PLUGIN_SERVER__`. */
function createServerConfig(task: AgentTask) {
  const entries = Object.entries(getMcpServers(task)).map(([name, server]) => {
    const plugin = task.installation?.plugins.find(({ mcpServers }) => Object.hasOwn(mcpServers, name));
    return [plugin ? `plugin:${plugin.name}:${name}` : name, 'url' in server ? { type: 'http', ...server } : server];
  });
  return Object.fromEntries(entries);
}

export function getEnvironment(task: AgentTask): Record<string, string> {
  const callsOnlyTheRelay = getAdditionalTools(task).length === 0 && Object.keys(getMcpServers(task)).length === 0;
  const format = { type: 'json_schema', schema: task.judge?.jsonSchema };
  return {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
    // With the default budget, the description under test can be cut to a bare name.
    SLASH_COMMAND_TOOL_CHAR_BUDGET: '10000000',
    // A background server would keep the turn open, and the notification of a late task would replace the reply.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    // The score is recorded under the model that was asked for.
    CLAUDE_CODE_NO_MODEL_FALLBACK: '1',
    // The relay retries failed requests, so the agent only has to retry an interrupted stream.
    CLAUDE_CODE_MAX_RETRIES: '4',
    API_TIMEOUT_MS: String(2 * 60 * 60_000),
    // Lets root skip permission prompts too. Nobody is there to answer one, and the sandbox is the boundary.
    IS_SANDBOX: '1',
    // Claude Code runs on Bun, which by default also collects garbage once a second, even while it waits for the model.
    BUN_GC_TIMER_INTERVAL: '30000',
    // The relay is plain HTTP, and reading the system's certificates slows every start.
    ...(callsOnlyTheRelay && { CLAUDE_CODE_CERT_STORE: 'bundled' }),
    ...(task.judge && {
      CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
      // --json-schema would give it a tool. What it grades may hold an @path, which must stay text.
      CLAUDE_CODE_EXTRA_BODY: JSON.stringify({ output_config: { format } }),
      CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
      CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1',
    }),
  };
}

export function getArguments(task: AgentTask, session: AgentSession): string[] {
  const { model, judge, installation, maxTurns } = task;
  const servers = createServerConfig(task);
  const questionTool = getQuestionToolOptions(task);
  return [
    ...['claude', '-p', '--output-format', 'stream-json', '--verbose', '--model', model],
    ...[
      '--setting-sources',
      'user,project',
      '--settings',
      JSON.stringify({ ...createSettings(task), ...questionTool.settings }),
    ],
    ...['--tools', judge ? '' : [...DEFAULT_TOOLS, ...getAdditionalTools(task), ...questionTool.tools].join(',')],
    ...questionTool.args,
    ...(installation?.plugins ?? []).flatMap(({ path }) => ['--plugin-dir', path]),
    ...['--permission-mode', 'bypassPermissions', '--max-turns', String(maxTurns), '--strict-mcp-config'],
    ...(Object.keys(servers).length > 0 ? ['--mcp-config', JSON.stringify({ mcpServers: servers })] : []),
    ...(judge ? ['--system-prompt', judge.system] : []),
    ...(isSingleTurn(task) ? ['--no-session-persistence'] : []),
    ...(session.id ? ['--resume', session.id] : []),
  ];
}
