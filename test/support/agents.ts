import { join } from 'node:path';
import { projectRoot, runCli } from './cli.ts';
import { startGeminiModel } from './gemini.ts';
import { createBashCall, createScriptedVerdict, startModel } from './model.ts';
import { startOpenAiModel } from './openai.ts';
import { createRepository } from './repository.ts';

const commandAgent = join(projectRoot, 'test/support/command-agent.mjs');

/** Creates the equivalent of `startModel` for another API. A request for structured output is routed to `judge`. */
const createModelFactory =
  (serve, getOutputSchema) =>
  async ({ agent, judge } = {}) => {
    const server = await serve(async (request) => {
      const schema = getOutputSchema(request.body);
      request.from = schema ? 'judge' : 'agent';
      if (!schema) return agent?.(request);
      const judgeRequest = { ...request, body: { output_config: { format: { schema } } } };
      return (await judge?.(judgeRequest)) ?? createScriptedVerdict(judgeRequest);
    });
    return { ...server, calls: (from) => server.requests.filter((request) => request.from === from) };
  };

// Each fixture has the flags that select an agent, its scripted API, and the model responses that call its tools.

export const claude = {
  name: 'claude',
  flags: ['--agent', 'claude'],
  key: 'ANTHROPIC_API_KEY',
  model: startModel,
  shell: createBashCall,
  read: (file_path) => ({ tool: 'Read', input: { file_path } }),
  loadSkill: (skill) => ({ tool: 'Skill', input: { skill } }),
  mcp: (server, tool, input) => ({ tool: `mcp__${server}__${tool}`, input }),
  search: (query) => ({ tool: 'WebSearch', input: { query } }),
  delegate: (prompt) => [{ tool: 'Agent', input: { description: 'Subtask', prompt } }],
};

export const codex = {
  name: 'codex',
  flags: ['--agent', 'codex'],
  key: 'OPENAI_API_KEY',
  model: createModelFactory(startOpenAiModel, (body) => body.text?.format?.schema),
  shell: (cmd) => ({ tool: 'exec_command', input: { cmd } }),
  read: (path) => codex.shell(`cat ${path}`),
  loadSkill: (skill) => codex.shell(`sed -n 1,200p ~/.agents/skills/${skill}/SKILL.md`),
  mcp: claude.mcp,
  search: (q) => ({ tool: 'web__run', input: { search_query: [{ q }] } }),
  delegate: (message) => [
    {
      function: 'spawn_agent',
      namespace: 'collaboration',
      input: { task_name: 'subtask', message, fork_turns: 'none' },
    },
    { function: 'wait_agent', namespace: 'collaboration', input: {} },
  ],
};

export const gemini = {
  name: 'gemini',
  flags: ['--agent', 'gemini'],
  key: 'GEMINI_API_KEY',
  model: createModelFactory(startGeminiModel, (body) => body.generationConfig?.responseJsonSchema),
  shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
  read: (file_path) => ({ tool: 'read_file', input: { file_path } }),
  loadSkill: (name) => ({ tool: 'activate_skill', input: { name } }),
  mcp: (server, tool, input) => ({ tool: `mcp_${server}_${tool}`, input }),
  search: (query) => ({ tool: 'google_web_search', input: { query } }),
  delegate: (prompt) => [{ tool: 'invoke_agent', input: { agent_name: 'generalist', prompt } }],
};

export const copilot = {
  name: 'copilot',
  flags: ['--agent', 'copilot'],
  key: claude.key,
  model: startModel,
  shell: (command) => ({ tool: 'bash', input: { command, description: 'Run a command' } }),
  read: (path) => ({ tool: 'view', input: { path } }),
  loadSkill: (skill) => ({ tool: 'skill', input: { skill } }),
  mcp: (server, tool, input) => ({ tool: `${server}-${tool}`, input }),
  delegate: (prompt, agent_type = 'general-purpose') => [
    { tool: 'task', input: { name: 'subtask', description: 'Subtask', agent_type, prompt, mode: 'sync' } },
  ],
};

export const copilotWithOpenAi = {
  ...copilot,
  label: 'copilot with an OpenAI model',
  flags: [...copilot.flags, '--model', 'gpt-6.2-sol'],
  key: codex.key,
  model: createModelFactory(
    (script) => startOpenAiModel(script, { callsFunctions: true }),
    ({ input }) => {
      const systemParts = input.flatMap(({ role, content }) => (role === 'system' ? content : []));
      return JSON.parse(/Its JSON Schema: (.*)/.exec(systemParts.map(({ text }) => text).join('\n'))?.[1] ?? 'null');
    },
  ),
};

export const command = {
  name: 'command',
  flags: ['--agent-command', `node '${commandAgent}'`, '--readable', commandAgent],
  key: claude.key,
  model: startModel,
  shell: createBashCall,
  mcp: claude.mcp,
};

/** Runs one trial per case in a new repository. `trial` looks up a trial by its skill, case and arm. */
export async function runOnce(files, flags, env) {
  const { dir } = createRepository(files);
  const baseline = flags.includes('--baseline') ? [] : ['--baseline', 'none'];
  const result = await runCli(dir, ['run', '--json', '--trials', '1', '--no-cache', ...baseline, ...flags], env);
  const skill = (name) => result.json.skills.find((candidate) => candidate.name === name);
  const trial = (name, id, arm = 'skill') =>
    skill(name)
      .cases.find((candidate) => candidate.id === id)
      .arms.find((candidate) => candidate.arm === arm).trials[0];
  return { ...result, dir, skill, trial };
}

/** A case that needs no judge, and that the scripted model's "Done." passes. */
export const createPlainCase = (id, overrides = {}) => ({
  id,
  prompt: `TASK-${id}`,
  assertions: [{ type: 'output_contains', value: 'Done' }],
  ...overrides,
});
