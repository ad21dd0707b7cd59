import * as z from 'zod';
import type { McpServer } from '../case.ts';
import type { CommandMock, McpMocks, McpResponse } from '../mocks.ts';
import { flagSchema, textSchema } from '../parser/mapping-schema.ts';
import { type DocumentNode, isMapping } from '../parser/node.ts';
import { LAUNCHER_PROGRAMS, mcpServerSchema, patternSchema, readVariables } from './mock-fields.ts';
import { findUnsupportedKeys } from './supported-keys.ts';

const SHELL_TOOLS = ['bash', 'shell', 'powershell'];

/** An unanchored pattern can start in the middle of a command line, so its first word is a program only if it is one of these. */
const COMMON_PROGRAMS = new Set(
  'aws az azd cargo curl docker dotnet gcloud gh git go gradle helm kubectl make mvn npm npx pip pnpm pytest terraform uv yarn'.split(
    ' ',
  ),
);
/** A shell runs these itself, so a program of the same name on PATH is never called. */
const SHELL_BUILTINS = new Set(['cd', 'echo', 'eval', 'exec', 'export', 'kill', 'printf', 'pwd', 'source', 'test']);

const COMMAND_PATTERN =
  /^(?<start>\^(?:\\s\*)?|\\b)?(?<command>[a-z][\w-]*)(?:\\b)?(?:(?<gap>(?: |\\s)\+?|\.[*+])(?![*?{])(?<rest>.*))?$/s;

const ruleSchema = z.object({
  match: patternSchema.optional(),
  args: z.record(z.string(), patternSchema).optional(),
  pattern: patternSchema.optional(),
  output: textSchema,
  is_error: flagSchema.default(false),
});
type OverrideRule = z.infer<typeof ruleSchema>;

/** The rules of an override in order. The last has no condition if the override is fixed or has a default. */
function readRules(override: DocumentNode, unsupportedKeys: string[]): OverrideRule[] {
  const hasPatterns = override.get('patterns').present;
  if (hasPatterns) unsupportedKeys.push(...findUnsupportedKeys(override, { supported: ['patterns', 'default'] }));
  const nodes = hasPatterns ? [...override.get('patterns').items, ...override.get('default').items] : [override];
  return nodes.map((node) => {
    unsupportedKeys.push(...findUnsupportedKeys(node, { supported: Object.keys(ruleSchema.shape) }));
    return isMapping(node.value) ? node.parse(ruleSchema) : { output: node.parse(textSchema), is_error: false };
  });
}

function hasTopLevelAlternation(pattern: string): boolean {
  let depth = 0;
  for (const character of pattern.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, '')) {
    if (character === '|' && depth === 0) return true;
    if (character === '(') depth++;
    if (character === ')') depth--;
  }
  return false;
}

/** Vally matches a whole command line, and a command mock replaces one program. Undefined if `rule` names no program. */
function convertShellRule({ match, args, pattern, output, is_error }: OverrideRule): CommandMock | undefined {
  if (!match || args || pattern || hasTopLevelAlternation(match)) return undefined;
  const { start = '', command = '', gap = '', rest } = COMMAND_PATTERN.exec(match)?.groups ?? {};
  if (
    !(start.startsWith('^') || COMMON_PROGRAMS.has(command)) ||
    SHELL_BUILTINS.has(command) ||
    LAUNCHER_PROGRAMS.includes(command)
  )
    return undefined;
  return {
    command,
    args: rest ? `(?i)${gap.startsWith('.') ? '' : '^'}${rest}` : undefined,
    responses: [is_error ? { stdout: '', stderr: output, exitCode: 1 } : { stdout: output, stderr: '', exitCode: 0 }],
  };
}

const convertMcpRule = ({ args, pattern, output, is_error }: OverrideRule): McpResponse => ({
  fieldPatterns: args,
  inputPattern: pattern,
  text: output,
  isError: is_error,
});

/** Vally expands `${…}` in these values to directories of its own. */
const hasPlaceholder = (node: DocumentNode) => node.present && JSON.stringify(node.value).includes('${');

function readServer(server: DocumentNode, unsupportedKeys: string[]): McpServer {
  const supported = ['type', 'command', 'args', 'env', 'url', 'headers'];
  unsupportedKeys.push(...findUnsupportedKeys(server, { supported, ignored: ['timeout'] }));
  if (server.get('type').value === 'sse') unsupportedKeys.push('type: sse');
  if (hasPlaceholder(server)) unsupportedKeys.push(`mcpServers.${server.key} with a placeholder`);
  return server.parse(mcpServerSchema);
}

/** The variables, MCP servers and mocks of a Vally stimulus. `environments` are the file's and then the stimulus's. */
export function readVallyEnvironment(environments: DocumentNode[], simulation: DocumentNode) {
  const variableNodes = environments.map((environment) => environment.get('env'));
  const { env, unsupportedKeys } = readVariables(variableNodes);
  if (variableNodes.some(hasPlaceholder)) unsupportedKeys.push('env with a placeholder');
  unsupportedKeys.push(...findUnsupportedKeys(simulation, { supported: ['tool_overrides'] }));
  const servers = new Map(
    environments.flatMap((environment) => environment.get('mcpServers').members).map((server) => [server.key, server]),
  );
  const serverNames = [...servers.keys()].sort((first, second) => second.length - first.length);
  const commandMocks: CommandMock[] = [];
  const mcpMocks = new Map<string, McpMocks[string]>();
  for (const override of simulation.get('tool_overrides').members) {
    const rules = readRules(override, unsupportedKeys);
    const serverName = serverNames.find((name) => override.key.startsWith(`${name}-`));
    const shellMocks = SHELL_TOOLS.includes(override.key) ? rules.map(convertShellRule) : undefined;
    if (shellMocks?.every((mock) => mock !== undefined)) commandMocks.push(...shellMocks);
    else if (serverName && rules.every(({ match }) => match === undefined)) {
      const toolName = override.key.slice(serverName.length + 1);
      mcpMocks.set(serverName, { ...mcpMocks.get(serverName), [toolName]: { responses: rules.map(convertMcpRule) } });
    } else unsupportedKeys.push(`simulation.tool_overrides.${override.key}`);
  }
  const realServers = [...servers].filter(([name]) => !mcpMocks.has(name));
  return {
    env,
    mcpServers: Object.fromEntries(realServers.map(([name, server]) => [name, readServer(server, unsupportedKeys)])),
    commandMocks: commandMocks.length > 0 ? commandMocks : undefined,
    mcpMocks: mcpMocks.size > 0 ? Object.fromEntries(mcpMocks) : undefined,
    unsupportedKeys,
  };
}
