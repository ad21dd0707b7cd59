import { posix } from 'node:path';
import * as z from 'zod';
import { escapeRegExp } from '../../assertions/pattern.ts';
import type { CommandMock, CommandResponse, McpMocks, McpResponse, McpToolMock, SimulatedUser } from '../mocks.ts';
import { openDocument, readText } from '../parser/document.ts';
import { textSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode } from '../parser/node.ts';
import { createTypedAssertion } from './assertion-builders.ts';
import type { ParseContext, ParsedAssertion } from './format.ts';
import {
  exitCodeSchema,
  jsonObjectSchema,
  LAUNCHER_PROGRAMS,
  mcpNameSchema,
  patternSchema,
  programNameSchema,
  readVariables,
  serializeResponse,
  userTurnsSchema,
  variableValueSchema,
} from './mock-fields.ts';
import { findUnsupportedKeys } from './supported-keys.ts';

const responderSchema = z.object({
  instructions: textSchema,
  max_followups: userTurnsSchema,
});
const programSchema = z.object({
  name: programNameSchema,
  responses: z.array(z.unknown()).min(1),
  expect_calls: z.int().min(0).optional(),
});
const commandOutputSchema = z.object({
  stdout: z.json().optional(),
  stderr: textSchema.default(''),
  exit_code: exitCodeSchema.default(0),
  fixture: textSchema.optional(),
});
const commandResponseSchema = z
  .object({
    ...commandOutputSchema.shape,
    args: z.array(variableValueSchema).optional(),
    args_regex: z.array(patternSchema).optional(),
    environment: z.record(z.string(), variableValueSchema).optional(),
    sequence: z.array(z.unknown()).optional(),
  })
  .refine(({ args, args_regex }) => !args !== !args_regex, 'expected exactly one of "args" and "args_regex"');
const serverSchema = z.object({
  name: mcpNameSchema,
  fixtures: textSchema.optional(),
  tools: z.record(mcpNameSchema, z.unknown()).optional(),
});
const toolSchema = z.object({
  description: textSchema.optional(),
  input_schema: jsonObjectSchema.optional(),
  responses: z.array(z.unknown()).min(1),
});
const toolResponseSchema = z.object({
  match: jsonObjectSchema.default({}),
  match_schema: jsonObjectSchema.optional(),
  match_regex: z.record(z.string(), patternSchema).optional(),
  return: z.unknown().optional(),
  error: textSchema.optional(),
});

/** Converts the mocks of one task, and collects the keys in them that skillgate cannot serve. */
class MockReader {
  readonly unsupportedKeys: string[] = [];
  readonly assertions: ParsedAssertion[] = [];
  readonly #suiteDirectory: string;
  readonly #context: ParseContext;

  constructor(suite: DocumentNode, context: ParseContext) {
    this.#suiteDirectory = posix.dirname(suite.file);
    this.#context = context;
  }

  #parse<Schema extends z.ZodObject>(node: DocumentNode, schema: Schema, ignored: string[] = []): z.output<Schema> {
    this.unsupportedKeys.push(...findUnsupportedKeys(node, { supported: Object.keys(schema.shape), ignored }));
    return node.parse(schema) as z.output<Schema>;
  }

  /** Resolves the path in `node` against the suite's directory, and makes it a part of the suite. */
  #resolveFixture(node: DocumentNode): string {
    const path = posix.join(this.#suiteDirectory, String(node.value)).replace(/\/$/, '');
    this.#context.claim(path);
    if (this.#context.tree.exists(path)) return path;
    throw node.createError(`The mock's fixture ${path} does not exist. Add it, or correct the path.`);
  }

  readResponder(responder: DocumentNode): SimulatedUser {
    const { instructions, max_followups } = this.#parse(responder, responderSchema, ['model']);
    return { answers: [], brief: instructions, maxTurns: max_followups };
  }

  #readCommandOutput(node: DocumentNode): CommandResponse {
    const { stdout, stderr, exit_code, fixture } = node.parse(commandOutputSchema);
    const fixtureText = fixture && readText(this.#context.tree, this.#resolveFixture(node.get('fixture')));
    return { stdout: fixtureText ?? serializeResponse(stdout ?? ''), stderr, exitCode: exit_code };
  }

  readProgram(program: DocumentNode): CommandMock[] {
    const [launcher] = program.get('name').texts.filter((name) => LAUNCHER_PROGRAMS.includes(name));
    if (launcher) {
      this.unsupportedKeys.push(`command_mocks: ${launcher}`);
      return [];
    }
    const { name, expect_calls: expectedCount } = this.#parse(program, programSchema);
    if (expectedCount !== undefined) {
      const text = `The number of calls of ${name} is ${expectedCount}`;
      this.assertions.push(createTypedAssertion({ type: 'mock_calls', value: name, expectedCount }, text));
    }
    return program.get('responses').items.map((response) => {
      const { args, args_regex, environment } = this.#parse(response, commandResponseSchema);
      const steps = response.get('sequence').items;
      for (const step of steps) this.#parse(step, commandOutputSchema);
      return {
        command: name,
        argv: args_regex ?? args?.map(escapeRegExp),
        env: environment,
        responses: (steps.length > 0 ? steps : [response]).map((step) => this.#readCommandOutput(step)),
      };
    });
  }

  #readToolResponse(response: DocumentNode): McpResponse {
    const { match, match_schema, match_regex, error, return: result } = this.#parse(response, toolResponseSchema);
    // In waza, `match` is the whole input, and an empty one matches any input.
    const exactSchema = Object.keys(match).length > 0 ? { const: match } : undefined;
    return {
      inputSchema: exactSchema && match_schema ? { ...match_schema, ...exactSchema } : (exactSchema ?? match_schema),
      fieldPatterns: match_regex,
      ...(error ? { text: error, isError: true } : { text: JSON.stringify(result ?? null) }),
    };
  }

  #readTool(tool: DocumentNode): McpToolMock {
    const { description, input_schema } = this.#parse(tool, toolSchema);
    const responses = tool.get('responses').items.map((response) => this.#readToolResponse(response));
    return { description, inputSchema: input_schema, responses };
  }

  /** Each JSON file in a fixture directory holds a mapping of `tools`, or the one tool that it is named after. */
  #listFixtureTools(fixtures: DocumentNode): [name: string, tool: DocumentNode][] {
    const { tree } = this.#context;
    const files = fixtures.present ? tree.listFilesUnder(this.#resolveFixture(fixtures)) : [];
    return files
      .filter((file) => file.endsWith('.json'))
      .flatMap((file): [string, DocumentNode][] => {
        const root = openDocument(tree, file);
        const { members } = root.get('tools');
        return members.length > 0 ? members.map((tool) => [tool.key, tool]) : [[posix.parse(file).name, root]];
      });
  }

  readServer(server: DocumentNode): [name: string, tools: McpMocks[string]] {
    const { name } = this.#parse(server, serverSchema);
    const tools = new Map(this.#listFixtureTools(server.get('fixtures')));
    for (const tool of server.get('tools').members) tools.set(tool.key, tool);
    if (tools.size === 0) throw server.createError(`The mock "${name}" has no tools. Add "tools" or "fixtures".`);
    return [name, Object.fromEntries([...tools].map(([toolName, tool]) => [toolName, this.#readTool(tool)]))];
  }
}

/** The variables, responder and mocks of a waza task. `inputs` is the mapping that holds its prompt. */
export function readWazaEnvironment(
  task: DocumentNode,
  inputs: DocumentNode,
  suite: DocumentNode,
  context: ParseContext,
) {
  const reader = new MockReader(suite, context);
  const variables = readVariables([inputs.get('environment')]);
  const responder = inputs.get('responder');
  const user = responder.present ? reader.readResponder(responder) : undefined;
  // A task's list of programs replaces the suite's, even if it is empty. Its servers replace the suite's by name.
  const programs = (task.get('command_mocks').present ? task : suite).get('command_mocks').items;
  const commandMocks = programs.flatMap((program) => reader.readProgram(program));
  const serversByName = new Map(
    [suite, task]
      .flatMap((parent) => parent.get('mcp_mocks').items)
      .map((server) => [server.get('name').value, server]),
  );
  const servers = [...serversByName.values()].map((server) => reader.readServer(server));
  return {
    env: variables.env,
    user,
    commandMocks: commandMocks.length > 0 ? commandMocks : undefined,
    mcpMocks: servers.length > 0 ? Object.fromEntries(servers) : undefined,
    assertions: reader.assertions,
    unsupportedKeys: [...variables.unsupportedKeys, ...reader.unsupportedKeys],
  };
}
