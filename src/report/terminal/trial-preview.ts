import { formatCount, formatList, truncateMiddle, truncateText } from '../../core/text.ts';
import type { CasePreview, TrialPreview } from '../../record/trial-preview.ts';
import { collapseWhitespace } from '../escape.ts';
import { formatAgentLabel, formatCost } from '../format.ts';
import { type StyledLine, wrapExcerpt, wrapParagraph } from './text.ts';

/** The limits of the text output. `--json` has no limit. */
const MAX_LISTED_ITEMS = 30;
const MAX_PROMPT_LENGTH = 4000;
const MAX_VALUE_LENGTH = 200;

const formatItems = (items: string[]) => formatList(items, MAX_LISTED_ITEMS);
const quoteValue = (value: string) => JSON.stringify(truncateText(value, MAX_VALUE_LENGTH));
const formatNames = (label: string, names: string[]) => (names.length > 0 ? ` (${label}: ${formatItems(names)})` : '');

function describeWorkspace({ checkoutFileCount, files, setup }: TrialPreview): string[] {
  const entries = [
    ...(checkoutFileCount === undefined ? [] : [`A git checkout with ${formatCount(checkoutFileCount, 'file')}`]),
    ...(files.length > 0 ? [`Input files: ${formatItems(files)}`] : []),
    ...(setup ? [`Set-up command: ${setup}`] : []),
  ];
  return entries.length > 0 ? entries : ['Empty'];
}

function describeSkills({ skills, load }: TrialPreview): string[] {
  const loading = load === 'explicit' ? 'loaded with the first prompt' : 'the agent decides whether to load it';
  const siblingNames = skills.flatMap(({ name, isUnderTest }) => (isUnderTest ? [] : name));
  return [
    ...skills.flatMap(({ name, isUnderTest, files }) =>
      isUnderTest ? `${name} (under test, ${loading}): ${formatItems(files)}` : [],
    ),
    ...(siblingNames.length > 0
      ? [`${formatCount(siblingNames.length, 'sibling')}: ${formatItems(siblingNames)}`]
      : []),
  ];
}

function describeServer(server: TrialPreview['mcpServers'][number]): string {
  if ('url' in server) return `${server.name}: ${server.url}${formatNames('headers', server.headerNames)}`;
  return `${server.name}: ${server.command.join(' ')}${formatNames('variables', server.variableNames)}`;
}

function describeMocks({ commandMocks, mcpMocks }: TrialPreview): string[] {
  const commandEntries = commandMocks.map(({ command, args, argv, responses }) => {
    const patterns = (argv ?? (args === undefined ? [] : [args])).map((pattern) => `/${pattern}/`);
    const results = responses.map(
      ({ stdout, stderr, exitCode }) => `${quoteValue(stdout + stderr)} (exit ${exitCode})`,
    );
    return `${[command, ...patterns].join(' ')} → ${formatList(results)}`;
  });
  const mcpEntries = Object.entries(mcpMocks).flatMap(([serverName, tools]) =>
    Object.entries(tools).map(
      ([toolName, { responses }]) =>
        `mcp__${serverName}__${toolName} → ${formatList(responses.map(({ text }) => quoteValue(text)))}`,
    ),
  );
  return [...commandEntries, ...mcpEntries];
}

function describeUser({ user }: TrialPreview): string[] {
  if (!user) return [];
  return [
    ...user.answers.map(({ match, reply }) => `/${match}/ → ${quoteValue(reply)}`),
    ...(user.brief ? [`Brief for a model's replies: ${user.brief}`] : []),
    `Maximum number of replies: ${user.maxTurns}`,
  ];
}

const describeEnvironment = ({ env, secretNames, missingSecretNames }: TrialPreview) => [
  ...Object.entries(env).map(([name, value]) => `${name}=${quoteValue(value)}`),
  ...secretNames.map((name) => `${name} (secret)`),
  ...missingSecretNames.map((name) => `${name} (secret, not granted)`),
];

function describeAssertions({ assertions, shouldTrigger, test, judgeNotes }: TrialPreview): string[] {
  const testDirectory = test && !['', '.'].includes(test.cwd) ? ` in ${test.cwd}` : '';
  return [
    ...(shouldTrigger === undefined ? [] : [`The agent ${shouldTrigger ? 'loads' : 'does not load'} the skill`]),
    ...(test ? [`Test command${testDirectory}: ${test.command}${formatNames('hidden files', test.files)}`] : []),
    ...assertions.map(({ type, text }) => (text.startsWith(type) ? text : `${type}: ${text}`)),
    ...(judgeNotes ? [`Notes for the judge: ${truncateText(judgeNotes, MAX_PROMPT_LENGTH)}`] : []),
  ];
}

function layoutTrial(trial: TrialPreview, columns: number): StyledLine[] {
  const { prompts, agentInput, plugins, tools, mcpServers, limits, obstacles } = trial;
  const layoutText = (label: string, text: string) => [
    ...wrapParagraph(`${label}:`, columns, 'plain', '  '),
    ...wrapExcerpt(truncateMiddle(text.trimEnd(), MAX_PROMPT_LENGTH), columns),
  ];
  const listSections = {
    Workspace: describeWorkspace(trial),
    Skills: describeSkills(trial),
    Plugins: plugins.map(({ name, path, files }) => `${name} (${path}): ${formatItems(files)}`),
    Tools: tools.length > 0 ? [tools.join(', ')] : [],
    'MCP servers': mcpServers.map(describeServer),
    Mocks: describeMocks(trial),
    'Simulated user': describeUser(trial),
    Environment: describeEnvironment(trial),
    Limits: [`${limits.timeoutSeconds} s, ${formatCost(limits.maxUsd)}, ${limits.maxTurns} model turns per prompt`],
    Assertions: describeAssertions(trial),
    'This trial would not be measured': obstacles,
  };
  const inputLabel = agentInput === undefined || agentInput === prompts[0] ? undefined : "The agent's first input";
  // The prompt is already shown, so only the text around it is new.
  const inputTemplate = agentInput?.replace(prompts[0] ?? '', '<prompt>') ?? '';
  return [
    ...prompts.flatMap((prompt, index) => layoutText(prompts.length > 1 ? `Prompt ${index + 1}` : 'Prompt', prompt)),
    ...(inputLabel ? layoutText(inputLabel, inputTemplate) : []),
    ...Object.entries(listSections)
      .filter(([, entries]) => entries.length > 0)
      .flatMap(([label, entries]) => [
        ...wrapParagraph(`${label}:`, columns, 'plain', '  '),
        ...entries.flatMap((entry) => wrapParagraph(entry, columns, 'plain', '  - ')),
      ]),
  ];
}

/** The lines that `run --dry-run --case` prints for one case. A section with no entries is omitted. */
export function layoutCasePreview(preview: CasePreview, columns: number): StyledLine[] {
  const { skill, id, kind, agent, source, trial, skipped } = preview;
  const location = source.line === undefined ? source.file : `${source.file}:${source.line}`;
  const title = `${skill} › ${id} (${kind} case, ${formatAgentLabel(agent)})`;
  return [
    ...wrapParagraph(collapseWhitespace(title), columns, 'bold'),
    ...wrapParagraph(location, columns, 'dim', '  '),
    ...(trial ? layoutTrial(trial, columns) : wrapParagraph(`No trial would run: ${skipped}`, columns, 'yellow', '  ')),
  ];
}
