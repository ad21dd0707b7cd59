import { posix } from 'node:path';
import * as z from 'zod';
import { loadBaseRevisions } from '../../catalog/changes/base-revision.ts';
import { findInstalledSkill } from '../../catalog/installation.ts';
import { getPluginFiles, listPluginPrograms } from '../../catalog/plugin-files.ts';
import {
  isWellKnownProgram,
  listAllowedPrograms,
  listTestPrograms,
  mentionsName,
  mentionsProgram,
} from '../../catalog/programs.ts';
import type { Skill } from '../../catalog/skill.ts';
import { findUsedSkills } from '../../catalog/skill-references.ts';
import { readFrontmatter } from '../../catalog/skills/frontmatter.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { truncateOutput } from '../../core/text.ts';
import type { ToolCall } from '../../record/trial.ts';
import { ADDITIONAL_TOOL_NAMES, getToolName } from '../agents/tools.ts';
import { runCommand } from '../test-runners/run-tests.ts';
import { isServerBrokenByChange } from './server-regression.ts';
import type { TrialContext } from './trial.ts';

// Finds what a trial asked for and did not get. Each rule requires evidence that the resource exists somewhere, so a
// name that a change misspelled or deleted remains the skill's failure.

const BUILT_IN_SUBAGENTS = ['general-purpose', 'claude', 'Explore', 'Plan', 'explore', 'task'];
/** The errors of Claude Code, Gemini CLI and Copilot CLI for a name that they do not know. */
const UNKNOWN_TOOL =
  /^(<tool_use_error>Error: No such tool available|Tool "[\w-]+" not found|Tool '[\w-]+' does not exist)/;
const UNKNOWN_SUBAGENT = /^(Agent type .* not found|Unknown agent_type: )/;
const UNKNOWN_SKILL = /Unknown skill|^Skill not found: /;
const MISSING_PROGRAM =
  /(?:^|: |env: ['‘])([\w.+-]{1,64})['’]?: (?:command )?not found$|env: ['‘]?([\w.+-]{1,64})['’]?: No such file|command not found: ([\w.+-]{1,64})$/gm;
const MAX_PROGRAM_CHECKS = 10;

const inputSchema = z.object({ skill: z.string().optional(), subagent_type: z.string().optional() }).catch({});

const createFault = (cause: string, remedy: string): Fault => ({ kind: 'setup', cause, remedy });
const formatCaseRemedy = ({ spec }: TrialContext, line: string) =>
  `Add this line to the case "${spec.case.id}" in ${spec.case.source.file}: ${line}`;

const readTexts = (skill: Skill) => skill.files.values().map(({ from }) => skill.getRepository().readText(from));
const isMentioned = (skill: Skill, name: string) => readTexts(skill).some((text) => mentionsName(text, name));
const usesProgram = (skill: Skill, name: string) => readTexts(skill).some((text) => mentionsProgram(text, name));

async function isInstalled({ runtime, sandbox, env }: TrialContext, name: string): Promise<boolean> {
  const command = `command -v ${name}`;
  return (await runtime.enqueueCommand((signal) => runCommand(sandbox, { command, env, signal }))).result !== 'failed';
}

/** Throws if a program of the case's test command is missing, so that no agent runs for a result that cannot be tested. */
export async function assertTestPrograms(context: TrialContext): Promise<void> {
  const { case: evalCase, installation } = context.spec;
  if (evalCase.kind !== 'build') return;
  for (const name of listTestPrograms(installation.subject, evalCase)) {
    if (!(await isInstalled(context, name)))
      throw new FaultError(
        createFault(
          `The test command "${evalCase.test.command}" needs ${name}, which is not installed.`,
          'Install it before skillgate runs, so that it is on PATH.',
        ),
      );
  }
}

/** Whether the skill, its plugin or the prompt asks for the program `name`, as opposed to the agent's own guess. */
async function isRequiredProgram({ runtime, spec }: TrialContext, name: string): Promise<boolean> {
  const { subject } = spec.installation;
  function isUsedBy(skill: Skill): boolean {
    const repository = skill.getRepository();
    const plugin = repository.findPlugin(skill);
    const scripts = (plugin ? getPluginFiles(plugin, repository) : []).filter(({ from }) => !from.endsWith('.md'));
    return (
      [skill, ...findUsedSkills(skill, [spec.case])].some((candidate) => usesProgram(candidate, name)) ||
      scripts.some(({ from }) => mentionsProgram(repository.readText(from), name))
    );
  }
  if (spec.case.turns.some((prompt) => mentionsProgram(prompt, name))) return true;
  if (!isUsedBy(subject)) return false;
  if (isWellKnownProgram(name)) return true;
  const { root, selection } = runtime.request;
  const base = (await loadBaseRevisions(root, selection?.base).of(subject))?.skill;
  if (!base) return true;
  // An unknown name that the change introduced, or a program that it deleted from the plugin, is the change's mistake.
  if (listPluginPrograms(base).includes(name)) return false;
  return isUsedBy(base) || listAllowedPrograms(subject).includes(name);
}

async function findProgramFault(context: TrialContext, outputs: string[]): Promise<Fault | undefined> {
  const matches = outputs.flatMap((output) => [...output.matchAll(MISSING_PROGRAM)]);
  const names = new Set(matches.map((match) => match.findLast(Boolean) ?? ''));
  for (const name of [...names].slice(0, MAX_PROGRAM_CHECKS)) {
    const isMocked = context.spec.case.commandMocks?.some(({ command }) => command === name);
    // A script that is called without its path is the skill's own mistake.
    const isScript = /\.(sh|py|[cm]?[jt]s|rb)$/.test(name);
    if (isMocked || isScript || !(await isRequiredProgram(context, name)) || (await isInstalled(context, name)))
      continue;
    // An agent that finds no `python` or `pip` continues with `python3` or `pip3`.
    if (outputs.length > 1 && /^(python|pip)$/.test(name) && (await isInstalled(context, `${name}3`))) continue;
    return createFault(
      `The skill needs the program ${name}, which is not installed.`,
      `Install it before skillgate runs, so that it is on PATH, or mock it. ${formatCaseRemedy(context, `command_mocks: [{ command: ${name}, stdout: "…" }]`)}`,
    );
  }
  return undefined;
}

/** The fault for a !`command` in a skill's text that failed with `message` because of the trial's environment. */
export async function findInlineCommandFault(context: TrialContext, message: string): Promise<Fault | undefined> {
  const command = /Shell command failed for pattern "(.{1,500}?)": /s.exec(message)?.[1];
  if (!command) return undefined;
  const { tree } = context.spec.installation.subject.getRepository();
  const missingPaths = [...message.matchAll(/([\w./-]{1,200})['’]?: No such file/g)].map(([, path = '']) => path);
  const needsRepository =
    /not a git repository/i.test(message) || missingPaths.some((path) => tree.has(posix.join(path, '.')));
  if (!needsRepository || context.spec.case.workspace === 'repository') return findProgramFault(context, [message]);
  return createFault(
    `The skill runs ${command} when it loads, which needs a checkout of the repository.`,
    formatCaseRemedy(context, 'workspace: repository'),
  );
}

function findSkillFault({ spec }: TrialContext, name: string): Fault | undefined {
  const { subject } = spec.installation;
  const skill = subject.getRepository().findSkill(name.trim().replace(/^\//, ''), subject);
  if (!skill || skill.name === subject.name) return undefined;
  const isLoadable = findInstalledSkill(spec.installation, name) !== undefined;
  // An installed skill that the agent called by a wrong name was supplied, unless its plugin's prefix was not.
  if (isLoadable || (!name.includes(':') && findInstalledSkill(spec.installation, skill.name))) return undefined;
  return createFault(
    `The agent asked for the skill "${skill.name}" (${skill.path}), which was not installed because neither the skill nor the case names it.`,
    `Add this line to ${posix.join(subject.path, 'SKILL.md')}: Use the \`${name}\` skill.`,
  );
}

function findSubagentFile({ spec }: TrialContext, type: string): string | undefined {
  const { tree, readText } = spec.installation.subject.getRepository();
  const name = type.split(':').at(-1);
  return tree.files
    .filter((file) => /(^|\/)agents\/[^/]+\.md$/.test(file))
    .find((file) => (readFrontmatter(readText(file)).data?.name ?? posix.basename(file, '.md')) === name);
}

function findSubagentFault(context: TrialContext, type: string): Fault | undefined {
  const file = findSubagentFile(context, type);
  const { plugins } = context.spec.installation;
  if (!file || plugins.some(({ files }) => files.some(({ from }) => from === file))) return undefined;
  const from = posix.relative(posix.dirname(context.spec.case.source.file), file);
  return createFault(
    `The agent asked for the subagent "${type}" (${file}), which is not in the skill's plugin.`,
    formatCaseRemedy(context, `files: [{ from: ${from}, to: .claude/agents/${posix.basename(file)} }]`),
  );
}

function findMcpToolFault(context: TrialContext, name: string): Fault | undefined {
  const { case: evalCase, installation } = context.spec;
  const [, pluginName, server = '', tool] = /^mcp__(?:plugin_([^_]+)_)?(.+?)__(.+)$/.exec(name) ?? [];
  const servers = [
    evalCase.mcpServers,
    evalCase.mcpMocks ?? {},
    ...installation.plugins.map(({ mcpServers }) => mcpServers),
  ];
  const isSupplied =
    servers.some((record) => Object.hasOwn(record, server)) ||
    installation.plugins.some(({ plugin }) => plugin.name === pluginName);
  if (
    !tool ||
    isSupplied ||
    (!isMentioned(installation.subject, server) &&
      !isMentioned(installation.subject, name) &&
      !installation.tools.some((allowed) => allowed.includes(`${server}__`)))
  )
    return undefined;
  return createFault(
    `The agent called ${name}, and the case has no MCP server "${server}".`,
    formatCaseRemedy(context, `mcp_mocks: { ${server}: { ${tool}: { response: "…" } } }`),
  );
}

function findToolFault(context: TrialContext, name: string, subagentType = 'general-purpose'): Fault | undefined {
  if (name.startsWith('mcp__')) return findMcpToolFault(context, name);
  if (!ADDITIONAL_TOOL_NAMES.includes(name)) return undefined;
  if (name === 'Agent' && !BUILT_IN_SUBAGENTS.includes(subagentType) && !findSubagentFile(context, subagentType))
    return undefined;
  return createFault(
    `The agent called the tool ${name}, which neither the case nor the skill's allowed-tools lists.`,
    formatCaseRemedy(context, `tools: [${[...context.spec.case.tools, name].join(', ')}]`),
  );
}

async function findCallFault(context: TrialContext, { name, input, output }: ToolCall): Promise<Fault | undefined> {
  const { skill, subagent_type: subagentType } = inputSchema.parse(parseJson(input));
  const tool = getToolName(name);
  if (UNKNOWN_TOOL.test(output)) return findToolFault(context, tool, subagentType);
  if (tool === 'Agent' && subagentType && UNKNOWN_SUBAGENT.test(output))
    return findSubagentFault(context, subagentType);
  if (tool !== 'Skill') return undefined;
  if (skill && UNKNOWN_SKILL.test(output)) return findSkillFault(context, skill);
  return findInlineCommandFault(context, truncateOutput(output, 4000));
}

async function findServerFault(context: TrialContext, calls: ToolCall[]): Promise<Fault | undefined> {
  const { subject, tools } = context.spec.installation;
  const isNeeded = (server: string) =>
    [...calls.map(({ name }) => name), ...tools].some((name) => name.includes(`_${server}__`)) ||
    isMentioned(subject, server);
  const server = [...(context.installation?.unavailableServers ?? [])].find(isNeeded);
  if (server === undefined || (await isServerBrokenByChange(context, server))) return undefined;
  return createFault(
    `The plugin's MCP server "${server}" did not start.`,
    `Give it the program, the secrets and the host that it needs, or mock it. ${formatCaseRemedy(context, `mcp_mocks: { ${server}: { TOOL: { response: "…" } } }`)}`,
  );
}

/** The fault that replaces the trial's score if it fails: the first resource that it asked for and did not get. */
export async function findMissingResource(context: TrialContext): Promise<Fault | undefined> {
  const calls = context.evidence.turns.flatMap(({ toolCalls }) => toolCalls);
  const failedCalls = calls.filter(({ failed }) => failed);
  for (const call of failedCalls) {
    const fault = await findCallFault(context, call);
    if (fault) return fault;
  }
  const outputs = calls.filter(({ name }) => name === 'Bash').map(({ output }) => output);
  return (await findServerFault(context, calls)) ?? findProgramFault(context, outputs);
}
