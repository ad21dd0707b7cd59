import { readdirSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import type { InputFile, McpServer } from '../../catalog/evals/case.ts';
import { getCommandName, type SkillInstallation } from '../../catalog/installation.ts';
import { describeFault, FaultError } from '../../core/errors.ts';
import type { TrialPreview } from '../../record/trial-preview.ts';
import type { Agent, AgentTask } from '../agents/agent.ts';
import { claude } from '../agents/claude/agent.ts';
import { getQuestionToolOptions } from '../agents/claude/question-tool.ts';
import { DEFAULT_TOOLS, getAdditionalTools, getMcpServers } from '../agents/tools.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { copyFilesToWorkspace } from '../sandbox/workspace/copy.ts';
import { createTaskInputs, getSimulatedUser } from './agent-task.ts';
import { getSkillPaths, installSkills } from './install-skills.ts';
import type { TrialSpec } from './trial.ts';

/** Stands for the URLs of the relay and its services. A preview starts neither, and sends no request. */
const PLACEHOLDER_URL = 'http://relay.invalid';

/** The paths of the files and symbolic links under `directory`, relative to it. */
function listFiles(directory: string): string[] {
  const paths: string[] = [];
  const directories = [directory];
  for (const parent of directories) {
    for (const entry of readdirSync(parent, { withFileTypes: true })) {
      const path = join(parent, entry.name);
      if (entry.isDirectory()) directories.push(path);
      else paths.push(relative(directory, path));
    }
  }
  return paths.sort();
}

/** The values of variables and headers are omitted, because they may be credentials. */
function previewServer(name: string, server: McpServer): TrialPreview['mcpServers'][number] {
  if ('url' in server) return { name, url: server.url, headerNames: Object.keys(server.headers) };
  return { name, command: [server.command, ...server.args], variableNames: Object.keys(server.env) };
}

/** A command agent brings its own tools, and only Claude Code has a question tool. */
function listTools(agent: Agent, task: AgentTask): string[] {
  if (!agent.program) return [];
  const questionTools = agent === claude ? getQuestionToolOptions(task).tools : [];
  return [...DEFAULT_TOOLS, ...getAdditionalTools(task), ...questionTools];
}

/** Runs the agent's adapter with a sandbox that starts no process, and returns the input of the agent's first process. */
async function captureAgentInput(spec: TrialSpec, task: AgentTask, obstacles: string[]): Promise<string | undefined> {
  const { agent } = spec.target;
  let agentInput: string | undefined;
  const run: Sandbox['run'] = async ({ input }) => {
    agentInput ??= input;
    return { ended: 'stopped', code: 0, stdout: '', stderr: '' };
  };
  const { stopReason } = await agent.runConversation({ ...task, sandbox: { ...task.sandbox, run } });
  if (stopReason.kind === 'unequipped')
    obstacles.push(`The agent ${agent.name} cannot run this case: ${stopReason.detail}.`);
  return agentInput;
}

/** Copies the inputs and installs the skills with the trial's own functions, and describes the result. */
async function previewInSandbox(spec: TrialSpec, sandbox: Sandbox, signal: AbortSignal): Promise<TrialPreview> {
  const { case: evalCase, target, installation, checkout, grant, settings } = spec;
  const obstacles = checkout && 'fault' in checkout ? [describeFault(checkout.fault)] : [];
  async function copyAndListFiles(files: InputFile[], directoryName: string): Promise<string[]> {
    const workspace = join(sandbox.host.workspace, directoryName);
    try {
      await copyFilesToWorkspace({ ...sandbox, host: { ...sandbox.host, workspace } }, spec.root, files);
      return files.length > 0 ? listFiles(workspace) : [];
    } catch (error) {
      if (!(error instanceof FaultError)) throw error;
      obstacles.push(describeFault(error.fault));
      return [];
    }
  }

  const user = getSimulatedUser(evalCase);
  const { commandMocks = [], mcpMocks = {} } = evalCase;
  const mockServerNames = Object.keys(mcpMocks);
  const mockServers = mockServerNames.map((name) => [name, { url: PLACEHOLDER_URL, headers: {} }]);
  const task: AgentTask = {
    ...createTaskInputs(spec),
    sandbox,
    installation: await installSkills(sandbox, target.agent, installation),
    user: user && { getReply: async () => undefined, questionHookUrl: PLACEHOLDER_URL },
    mcpServers: { ...evalCase.mcpServers, ...Object.fromEntries(mockServers) },
    mockServerNames,
    relay: { url: PLACEHOLDER_URL, token: '' },
    env: {},
    signal,
    onSkillLoaded() {},
  };
  const skillPaths = getSkillPaths(sandbox, target.agent, installation);
  const allSkills = [...(installation.target ? [installation.target] : []), ...installation.siblings];
  const installedFiles = listFiles(sandbox.host.home).map((path) => posix.join(sandbox.inside.home, path));
  const listInstalledFiles = (directory: string) =>
    installedFiles.flatMap((path) => (path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : []));
  const previewSkill = (installed: SkillInstallation) => ({
    name: target.agent.loadsPlugins ? getCommandName(installed) : installed.skill.name,
    path: installed.skill.path,
    isUnderTest: installed === installation.target,
    files: listInstalledFiles(skillPaths.get(installed.directory) ?? ''),
  });
  const previewPlugin = ({ name, path }: { name: string; path: string }, index: number) => {
    const pluginPath = installation.plugins[index]?.plugin.path ?? '.';
    const skillPrefixes = allSkills.flatMap(({ membership }) =>
      membership ? `${posix.relative(pluginPath, membership.path)}/` : [],
    );
    const files = listInstalledFiles(path).filter((file) => !skillPrefixes.some((prefix) => file.startsWith(prefix)));
    return { name, path: pluginPath, files };
  };

  return {
    prompts: task.prompts,
    load: task.loadSkill ? 'explicit' : 'auto',
    agentInput: await captureAgentInput(spec, task, obstacles),
    workspace: evalCase.workspace ?? 'empty',
    checkoutFileCount: checkout && 'paths' in checkout ? checkout.paths.length : undefined,
    files: await copyAndListFiles(evalCase.files, 'inputs'),
    setup: evalCase.setup,
    skills: allSkills.map(previewSkill),
    plugins: task.installation?.plugins.map(previewPlugin) ?? [],
    tools: listTools(target.agent, task),
    mcpServers: Object.entries(target.agent.program ? getMcpServers(task) : task.mcpServers)
      .filter(([name]) => !mockServerNames.includes(name))
      .map(([name, server]) => previewServer(name, server)),
    commandMocks,
    mcpMocks,
    user,
    env: evalCase.env ?? {},
    secretNames: Object.keys(grant.secrets),
    missingSecretNames: grant.missing,
    limits: { timeoutSeconds: settings.timeout, maxUsd: settings['max-trial-cost'], maxTurns: task.maxTurns },
    assertions: evalCase.kind === 'trigger' ? [] : evalCase.assertions,
    shouldTrigger: evalCase.kind === 'trigger' ? evalCase.shouldTrigger : undefined,
    judgeNotes: evalCase.kind === 'trigger' ? undefined : evalCase.judgeNotes,
    test:
      evalCase.kind === 'build'
        ? { ...evalCase.test, files: await copyAndListFiles(evalCase.test.files, 'tests') }
        : undefined,
    obstacles,
  };
}

/** What a trial of `spec` would get, without any secret. It runs no command and calls no model. */
export function previewTrial(runtime: Runtime, spec: TrialSpec): Promise<TrialPreview> {
  return runtime.withSandbox(async (sandbox) => {
    const preview = await previewInSandbox(spec, sandbox, runtime.request.signal);
    // The temporary paths differ in every trial.
    const { home, workspace } = sandbox.inside;
    const replacePaths = (_key: string, value: unknown) =>
      typeof value === 'string' ? value.replaceAll(home, '~').replaceAll(workspace, '.') : value;
    return runtime.redact(JSON.parse(JSON.stringify(preview, replacePaths)));
  });
}
