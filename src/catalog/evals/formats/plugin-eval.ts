import { posix } from 'node:path';
import * as z from 'zod';
import type { ToolCalls } from '../../assertions/assertion.ts';
import { openDocument, readText } from '../parser/document.ts';
import {
  createMappingSchema,
  flagSchema,
  textListSchema,
  textSchema,
  unknownSchema,
} from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import {
  createJudgedAssertion,
  createSearchAssertion,
  createSkillLoadAssertion,
  createTypedAssertion,
  createUnsupportedAssertion,
  validatePattern,
} from './assertion-builders.ts';
import type { EvalFormat, ParseContext, ParsedAssertion, ParsedCase } from './format.ts';
import { readVariables } from './mock-fields.ts';
import { readPluginEvalMocks } from './plugin-eval-mocks.ts';
import { quoteShellArgument } from './shell-quote.ts';
import {
  describeUnsupportedKeys,
  findUnsupportedKeys,
  rejectGraderKeys,
  type SupportedKeys,
} from './supported-keys.ts';

const CASE_LABELS = ['schema_version', 'description', 'tags', 'runs'];
const RUNNER_SETTINGS = ['model', 'max_turns', 'timeout_seconds'];
const CASE_KEYS: SupportedKeys = {
  supported: ['name', 'expected_outcome', 'plugins', 'execution', 'context', 'graders'],
  ignored: CASE_LABELS,
};
const EXECUTION_KEYS: SupportedKeys = { supported: ['prompt', 'allowed_tools', 'env'], ignored: RUNNER_SETTINGS };
const FRONTMATTER_KEYS: SupportedKeys = {
  supported: ['body', 'name', 'expected_outcome', 'plugins', 'allowed_tools', 'env'],
  ignored: [...CASE_LABELS, ...RUNNER_SETTINGS],
};
const CONTEXT_KEYS: SupportedKeys = { supported: ['scaffold_script', 'add_dirs'] };
/** The keys of each type of grader, besides `type`, `name` and the Markdown body. */
const GRADER_KEYS: Record<string, string[]> = {
  llm: ['criteria', 'focus'],
  regex: ['pattern', 'flags', 'match', 'target'],
  file_exists: ['path', 'exists'],
  tool_used: ['tool', 'input_match', 'min', 'max'],
  tool_order: ['before', 'after'],
};

const toolCallSchema = z.union([
  textSchema.transform((tool) => ({ tool, input_match: undefined })),
  z.object({ tool: textSchema, input_match: textSchema.optional() }),
]);
const graderSchema = createMappingSchema({
  type: textSchema,
  name: textSchema.optional(),
  body: textSchema.optional(),
  criteria: textSchema.optional(),
  pattern: textSchema.optional(),
  flags: textSchema.optional(),
  match: textSchema.default('contains'),
  target: z.union([textSchema, z.object({ path: textSchema })]).default('last_message'),
  tool: textSchema.optional(),
  input_match: textSchema.optional(),
  min: z.int().optional(),
  max: z.int().optional(),
  before: toolCallSchema.optional(),
  after: toolCallSchema.optional(),
  path: textSchema.optional(),
  exists: flagSchema.default(true),
});
const caseSchema = createMappingSchema({
  name: textSchema.optional(),
  execution: unknownSchema,
  context: unknownSchema,
  graders: unknownSchema,
  expected_outcome: textSchema.optional(),
});
const executionSchema = createMappingSchema(
  { prompt: textSchema.optional(), allowed_tools: textListSchema.optional() },
  { prompt: ['body'] },
);

/** The names in a pattern such as `"skill"\s*:\s*"(?:[\w-]+:)?my-skill"` or `plugin:my-skill`, the likeliest first. */
function extractSkillNames(pattern: string): string[] {
  const words = pattern
    .replaceAll('\\-', '-')
    .replace(/\\.|\[[^\]]*\]|"skill"/g, ' ')
    .match(/[\p{L}\d][\p{L}\d_-]*/gu);
  return words?.reverse() ?? [];
}

function readGrader(node: DocumentNode): ParsedAssertion[] {
  const { type, name, body, tool, input_match, min, max, before, after, path, match, target, ...rest } =
    node.read(graderSchema);
  const typeKeys = Object.hasOwn(GRADER_KEYS, type) && GRADER_KEYS[type];
  if (!typeKeys) return [createUnsupportedAssertion(type)];
  const unsupportedKeys = findUnsupportedKeys(node, {
    supported: ['type', 'name', 'body', ...typeKeys],
    ignored: ['weight', 'arm', 'description'],
  });
  if (unsupportedKeys.length > 0) return rejectGraderKeys(type, unsupportedKeys);
  const toolCalls = (call: { tool: string; input_match?: string }): ToolCalls => ({
    value: call.tool,
    input: call.input_match && validatePattern(node, call.input_match),
  });
  const [pattern, criteria] = [rest.pattern ?? body, rest.criteria ?? body];
  const [focusPath] = node.get('focus').get('path').texts;
  if (type === 'llm' && criteria)
    return [createJudgedAssertion(focusPath ? `In the file ${focusPath}: ${criteria}` : criteria)];
  if (type === 'file_exists' && path)
    return [createTypedAssertion({ type: rest.exists ? type : 'file_not_exists', path }, name)];
  if (type === 'tool_order' && before && after)
    return [createTypedAssertion({ type, before: toolCalls(before), after: toolCalls(after) }, name)];
  if (type === 'tool_used' && tool) {
    const callCount = createTypedAssertion({ type, ...toolCalls({ tool, input_match }), min, max }, name);
    if (tool !== 'Skill' || (min === 0 && max !== 0)) return [callCount];
    const skillLoad = createSkillLoadAssertion(extractSkillNames(input_match ?? ''), max !== 0, name);
    return max || (min ?? 1) > 1 ? [skillLoad, callCount] : [skillLoad];
  }
  if (type === 'regex' && pattern) {
    if (typeof target === 'string' && target !== 'last_message')
      return [createUnsupportedAssertion(type, `reads the ${target} as Claude Code records it`)];
    if (!match.endsWith('contains')) return [createUnsupportedAssertion(type, 'counts matches')];
    const file = typeof target === 'string' ? undefined : target.path;
    return createSearchAssertion(node, {
      values: [pattern],
      regex: true,
      not: match !== 'contains',
      flags: rest.flags,
      path: file,
      text: name,
    });
  }
  throw node.createError(`This ${type} grader does not say what to check. Complete it.`);
}

function readCase(root: DocumentNode, { tree, claim }: ParseContext): ParsedCase {
  const directory = posix.dirname(root.file);
  claim(directory);
  const prompt = `${directory}/prompt.md`;
  const markdown = root.file === prompt ? root : tree.has(prompt) && openDocument(tree, prompt);
  const raw = root.read(caseSchema);
  const parts = [markdown || undefined, raw.at('execution')[0]].filter((part) => part !== undefined);
  const execution = parts.map((part) => part.read(executionSchema));
  const turn = execution.find((part) => part.prompt)?.prompt;
  if (!turn) throw root.createError('The case has no prompt. Add execution.prompt, or a prompt.md.');
  const files = tree.listFilesUnder(`${directory}/graders`).filter((file) => file.endsWith('.md'));
  const graders = [...root.get('graders').items, ...files.map((file) => openDocument(tree, file))].flatMap(readGrader);
  const loadAssertions = graders.filter((grader) => grader.type === 'loads');

  const context = root.get('context');
  const [script] = context.get('scaffold_script').texts.map((path) => posix.join(directory, path));
  const setup = script && tree.has(script) ? readText(tree, script) : undefined;
  const variables = readVariables(parts.toReversed().map((part) => part.get('env')));
  const unsupportedKeys = [
    ...variables.unsupportedKeys,
    ...(markdown ? findUnsupportedKeys(markdown, FRONTMATTER_KEYS) : []),
    ...(markdown === root ? [] : findUnsupportedKeys(root, CASE_KEYS)),
    ...findUnsupportedKeys(root.get('execution'), EXECUTION_KEYS),
    ...findUnsupportedKeys(context, CONTEXT_KEYS),
    // A single entry is the plugin under test.
    ...([root, ...parts].some((part) => part.get('plugins').items.length > 1) ? ['plugins'] : []),
  ];
  const mocks = readPluginEvalMocks(directory, { tree, claim });
  const isPortable = !script || (setup !== undefined && !/\$\{?0|BASH_SOURCE/.test(setup));
  return {
    at: root,
    id: raw.name ?? posix.basename(directory),
    skills: (loadAssertions.some(({ isExpected }) => isExpected)
      ? loadAssertions.filter(({ isExpected }) => isExpected)
      : loadAssertions
    ).flatMap(({ skills }) => skills),
    turns: [turn],
    inputs: context
      .get('add_dirs')
      .items.map((node) => ({ at: node, from: String(node.value), to: posix.basename(String(node.value)) })),
    graders: [...graders, ...mocks.assertions],
    env: variables.env,
    mcpMocks: mocks.mcpMocks,
    expected: (markdown ? markdown.get('expected_outcome').texts[0] : undefined) ?? raw.expected_outcome,
    load: 'auto',
    setup: setup && `bash -c ${quoteShellArgument(setup)}`,
    tools: execution.find((part) => part.allowed_tools)?.allowed_tools?.map((tool) => tool.replace(/\(.*/, '')),
    skipped:
      describeUnsupportedKeys(unsupportedKeys) ??
      mocks.skipReason ??
      (isPortable ? undefined : 'Its scaffold script is missing, or reads files beside itself.'),
  };
}

/** `claude plugin eval`: a directory for each case, with a case.yaml, or a prompt.md and graders/*.md. */
export const pluginEval: EvalFormat = {
  matches: (root) =>
    root.file.endsWith('/prompt.md') ||
    (/\/case\.ya?ml$/.test(root.file) && root.get('execution', 'schema_version', 'context').present),
  read: (root, context) => root.getItems((node) => readCase(node, context)),
};
