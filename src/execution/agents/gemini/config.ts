import { posix } from 'node:path';
import type { McpServer } from '../../../catalog/evals/case.ts';
import type { AgentTask } from '../agent.ts';
import { expandMcpServers, getAdditionalTools, mapValues, writeHomeFile } from '../tools.ts';

const SYSTEM_PROMPT_PATH = '.gemini/system.md';

/** Gemini CLI enables these tools by default. A trial gets them only if its case or skill lists them. */
export const ADDITIONAL_TOOLS = { WebSearch: 'google_web_search', WebFetch: 'web_fetch', Agent: 'invoke_agent' };

function createServerConfig(server: McpServer, { env }: AgentTask) {
  // Gemini CLI would parse a $ in a secret as the start of a variable.
  const escapeValues = (texts: Record<string, string>) => mapValues(texts, (text) => text.replaceAll('$', '\\$'));
  if ('url' in server) return { httpUrl: server.url, headers: escapeValues(server.headers) };
  // A server inherits no variable that looks like a secret, unless it is named.
  return { ...server, env: escapeValues({ ...env, ...server.env }) };
}

/** Writes Gemini CLI's settings into the trial's home directory, and returns the variables to start it with. */
export async function configureGemini(task: AgentTask): Promise<Record<string, string>> {
  const { judge, model, sandbox } = task;
  const requestedTools = getAdditionalTools(task);
  const excludedTools = Object.entries(ADDITIONAL_TOOLS).flatMap(([name, nativeName]) =>
    requestedTools.includes(name) ? [] : nativeName,
  );
  const settings = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    // The relay retries failed requests, so the agent only has to retry an interrupted stream.
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 4 },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    ui: { showCompatibilityWarnings: false },
    model: { maxSessionTurns: task.maxTurns },
    // Prevents loading GEMINI.md from the workspace's ancestors.
    context: {
      memoryBoundaryMarkers: [],
      // Its file tools and @ references read only these directories and the workspace.
      includeDirectories: [...(task.installation?.plugins ?? []), (task.loadSkill && task.installation?.skill) || []]
        .flat()
        .map(({ path }) => path),
    },
    advanced: { ignoreLocalEnv: true },
    skills: { disabled: ['skill-creator', 'antigravity-support'].filter((name) => name !== task.skill?.name) },
    tools: judge ? { core: [] } : { exclude: excludedTools },
    mcpServers: mapValues(expandMcpServers(task), (server) => createServerConfig(server, task)),
    ...(judge && {
      modelConfigs: {
        customOverrides: [
          {
            match: { model },
            modelConfig: {
              generateContentConfig: { responseMimeType: 'application/json', responseJsonSchema: judge.jsonSchema },
            },
          },
        ],
      },
    }),
  };
  await writeHomeFile(task, {
    '.gemini/settings.json': JSON.stringify(settings),
    ...(judge && { [SYSTEM_PROMPT_PATH]: judge.system }),
  });
  return {
    // Otherwise Gemini CLI restarts itself with a larger heap.
    GEMINI_CLI_NO_RELAUNCH: '1',
    ...(judge && { GEMINI_SYSTEM_MD: posix.join(sandbox.inside.home, SYSTEM_PROMPT_PATH) }),
  };
}
