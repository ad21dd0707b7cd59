import { posix } from 'node:path';
import { stringify } from 'smol-toml';
import type { AgentTask } from '../agent.ts';
import { expandMcpServers, getAdditionalTools, writeHomeFile } from '../tools.ts';

const MODEL_CATALOG_PATH = '.codex/models.json';
export const ANSWER_SCHEMA = '.codex/answer.json';

const DISABLED_FEATURES = [
  // If this feature is enabled, the model receives no skill descriptions.
  'omit_skill_descriptions',
  ...['plugins', 'apps', 'api_key_model_discovery', 'skill_mcp_dependency_install', 'image_generation'],
  ...['shell_snapshot', 'unbounded_connection_retries', 'fast_mode'],
];
const TOOL_FEATURES = ['shell_tool', 'view_image', 'goals', 'sleep_tool'];

/** Codex reads most tools from the model's catalog entry, so a judge gets an entry that has no tools. */
const createToollessModel = (slug: string, instructions: string) => ({
  slug,
  display_name: slug,
  base_instructions: instructions,
  shell_type: 'disabled',
  experimental_supported_tools: [],
  supported_reasoning_levels: [],
  support_verbosity: false,
  supported_in_api: true,
  visibility: 'list',
  priority: 1,
  truncation_policy: { mode: 'tokens', limit: 10_000 },
});

async function createServerConfigs(task: AgentTask) {
  const { sandbox, env, signal } = task;
  const servers = Object.entries(expandMcpServers(task));
  if (servers.length === 0) return {};
  // Codex passes a server only the variables in `env_vars`, and `npx` needs those for mirrors and proxies.
  const variableNames = (await sandbox.run({ argv: ['env'], env, signal })).stdout.match(/^\w+(?==)/gm) ?? [];
  return Object.fromEntries(
    servers.map(([name, server]) => [
      name,
      {
        ...('url' in server
          ? { url: server.url, http_headers: server.headers }
          : { ...server, env_vars: variableNames }),
        // A plugin's server that does not start must not stop the skills that do not use it.
        required: Object.hasOwn(task.mcpServers, name),
        startup_timeout_sec: 120,
      },
    ]),
  );
}

/** Writes Codex's configuration files into the trial's home directory. */
export async function configureCodex(task: AgentTask): Promise<void> {
  const { judge, relay, sandbox, model } = task;
  const tools = getAdditionalTools(task);
  const disabledFeatures = judge ? [...DISABLED_FEATURES, ...TOOL_FEATURES] : DISABLED_FEATURES;
  const config = {
    model,
    model_provider: 'relay',
    model_providers: {
      relay: {
        name: 'OpenAI',
        base_url: relay.url,
        experimental_bearer_token: relay.token,
        // The relay retries failed requests, so the agent only has to retry an interrupted stream.
        request_max_retries: 0,
        stream_max_retries: 4,
        stream_idle_timeout_ms: 2 * 60 * 60_000,
      },
    },
    approval_policy: 'never',
    sandbox_mode: 'danger-full-access',
    // A login shell would replace PATH with the system's.
    allow_login_shell: false,
    // Prevents loading AGENTS.md and skills from the workspace's ancestors.
    project_root_markers: [],
    // With the default budget, Codex truncates the descriptions of many skills.
    skills: { bundled: { enabled: false }, max_context_tokens: 10_000 },
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: Object.fromEntries(disabledFeatures.map((name) => [name, false])),
    web_search: tools.some((name) => name.startsWith('Web')) ? 'live' : 'disabled',
    agents: { enabled: tools.includes('Agent') },
    mcp_servers: await createServerConfigs(task),
    ...(judge && {
      model_catalog_json: posix.join(sandbox.inside.home, MODEL_CATALOG_PATH),
      include_environment_context: false,
      include_permissions_instructions: false,
      tools: { experimental_request_user_input: { enabled: false } },
    }),
  };
  await writeHomeFile(task, {
    '.codex/config.toml': stringify(config),
    ...(judge && {
      [MODEL_CATALOG_PATH]: JSON.stringify({ models: [createToollessModel(model, judge.system)] }),
      [ANSWER_SCHEMA]: JSON.stringify(judge.jsonSchema),
    }),
  });
}
