import * as z from 'zod';
import type { CommandMock, McpToolMock, SimulatedUser } from '../../mocks.ts';
import { createStrictObject, flagSchema, textSchema } from '../../parser/mapping-schema.ts';
import {
  exitCodeSchema,
  jsonObjectSchema,
  mcpNameSchema,
  patternSchema,
  programNameSchema,
  serializeResponse,
  userTurnsSchema,
  variablesSchema,
} from '../mock-fields.ts';

const replySchema = textSchema.refine((reply) => reply.trim() !== '', 'expected text that is not empty');

const userSchema = createStrictObject({
  answers: z
    .array(
      createStrictObject({
        match: patternSchema.describe("A regular expression that is searched for in the agent's question"),
        reply: replySchema.describe('The reply to a matching question'),
      }),
      'expected a list of answers, each with "match" and "reply"',
    )
    .default([])
    .describe('Fixed replies, which are tried first'),
  brief: replySchema.optional().describe('Instructions for the model that replies when no fixed answer matches'),
  max_turns: userTurnsSchema.describe('The maximum number of replies in one trial'),
})
  .refine(({ answers, brief }) => answers.length > 0 || brief, 'expected "answers", a "brief" or both')
  .transform(({ answers, brief, max_turns }): SimulatedUser => ({ answers, brief, maxTurns: max_turns }));

const outputSchema = z.json().transform(serializeResponse);

const commandMockSchema = createStrictObject({
  command: programNameSchema.describe('The name of the program to replace'),
  args: patternSchema.optional().describe('A regular expression that is searched for in the arguments'),
  stdout: outputSchema.default('').describe('The standard output. A mapping or a list is printed as JSON'),
  stderr: textSchema.default('').describe('The standard error output'),
  exit_code: exitCodeSchema.default(0).describe('The exit code'),
}).transform(
  ({ command, args, stdout, stderr, exit_code }): CommandMock => ({
    command,
    args,
    responses: [{ stdout, stderr, exitCode: exit_code }],
  }),
);

const toolMockSchema = createStrictObject({
  description: textSchema.optional().describe('The description that the agent sees'),
  input_schema: jsonObjectSchema.optional().describe("The JSON Schema of the tool's input"),
  response: outputSchema.describe('The result, in which {{input.field}} is replaced by that field of the input'),
  is_error: flagSchema.optional().describe('Whether the result is reported as a tool error'),
}).transform(
  ({ description, input_schema, response, is_error }): McpToolMock => ({
    description,
    inputSchema: input_schema,
    responses: [{ text: response, isError: is_error }],
  }),
);

/** The keys of a native case that describe the environment of its trials. */
export const environmentFields = {
  workspace: z
    .enum(['empty', 'repository'])
    .optional()
    .describe('With repository, the trial starts in a git checkout of the repository'),
  env: variablesSchema.optional().describe('Environment variables that are not secrets'),
  user: userSchema.optional().describe("A simulated user who replies to the agent's questions"),
  command_mocks: z
    .array(commandMockSchema, 'expected a list of mocks, each with a "command"')
    .optional()
    .describe('Fixed outputs that replace calls of programs'),
  mcp_mocks: z
    .record(
      mcpNameSchema,
      z.record(mcpNameSchema, toolMockSchema, 'expected a mapping from tool names to mocks'),
      'expected a mapping from server names to their tools',
    )
    .optional()
    .describe('Mocked MCP tools, by server name and then by tool name'),
};
