import { Script } from 'node:vm';
import { createMcpHandler, McpServer, type Tool } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { findFirstMatch } from '../../../catalog/assertions/pattern.ts';
import type { McpResponse, McpToolMock } from '../../../catalog/evals/mocks.ts';
import { FaultError } from '../../../core/errors.ts';
import type { ToolCall } from '../../../record/trial.ts';
import type { ServiceHandler } from '../../relay/services.ts';
import { formatUnmatchedCall, type MockCallLog } from './call-log.ts';

const PLACEHOLDER = /\{\{\s*input((?:\.[^\s.{}]+)*)\s*\}\}/g;
const VALIDATION_TIMEOUT_MS = 2000;

const validator = new AjvJsonSchemaValidator();

const splitFieldPath = (path: string) => path.split('.').slice(1);

/** Returns the field of `input` at `keys`: a string as it is, another value as JSON, and undefined if it is missing. */
function getFieldText(input: unknown, keys: string[]): string | undefined {
  const value = keys.reduce<unknown>(
    (parent, key) => (Object.hasOwn(Object(parent), key) ? Object(parent)[key] : undefined),
    input,
  );
  return typeof value === 'string' ? value : JSON.stringify(value);
}

const renderResponse = (text: string, input: unknown) =>
  text.replace(PLACEHOLDER, (_, path: string) => getFieldText(input, splitFieldPath(path)) ?? '');

/** Without a schema from the author, the fields that the responses use are advertised, so that a model supplies them. */
function describeTool(name: string, { description, inputSchema, responses }: McpToolMock): Tool {
  const fieldPaths = responses.flatMap(({ text, fieldPatterns = {}, inputSchema: matchSchema }) => [
    ...[...text.matchAll(PLACEHOLDER)].map(([, path = '']) => splitFieldPath(path)),
    ...Object.keys(fieldPatterns).map((path) => path.split('.')),
    ...Object.keys(Object(matchSchema?.properties)).map((field) => [field]),
  ]);
  const properties = Object.fromEntries(fieldPaths.flatMap(([field]) => (field ? [[field, {}]] : [])));
  return {
    name,
    description,
    inputSchema: { ...(inputSchema ?? { properties, additionalProperties: true }), type: 'object' },
  };
}

/** A schema can contain a `pattern` that backtracks exponentially, and only a script's timeout can stop that. */
function satisfiesSchema(schema: object, input: unknown, toolName: string): boolean {
  try {
    const context = { validate: validator.getValidator(schema), input };
    return new Script('validate(input).valid').runInNewContext(context, { timeout: VALIDATION_TIMEOUT_MS });
  } catch (error) {
    throw new FaultError({
      kind: 'evals',
      cause: `A call of ${toolName} could not be checked against the JSON Schema of its mock (${(error as Error).message}).`,
      remedy: 'Correct the schema, and remove any repetition inside a repetition, such as (a+)+, from its patterns.',
    });
  }
}

function findResponse(toolName: string, input: unknown, responses: McpResponse[]): McpResponse | undefined {
  const isMatch = (pattern: string, text?: string) => text !== undefined && findFirstMatch(pattern, [text]) === 0;
  return responses.find(
    ({ inputPattern, fieldPatterns = {}, inputSchema }) =>
      (inputPattern === undefined || isMatch(inputPattern, JSON.stringify(input))) &&
      Object.entries(fieldPatterns).every(([path, pattern]) =>
        isMatch(pattern, getFieldText(input, path.split('.'))),
      ) &&
      (inputSchema === undefined || satisfiesSchema(inputSchema, input, toolName)),
  );
}

interface McpMockOptions {
  log: MockCallLog;
  onCall(call: ToolCall): void;
  /** The SDK turns an exception into a protocol error, so it has to be reported separately. */
  onError(error: unknown): void;
}

/** Returns the Streamable HTTP handler of the mock server `serverName`, which has `tools`. */
export function createMcpMockHandler(
  serverName: string,
  tools: Record<string, McpToolMock>,
  { log, onCall, onError }: McpMockOptions,
): ServiceHandler {
  const toolsByName = new Map(Object.entries(tools));

  function callTool(toolName: string, args: unknown): ToolCall {
    const [name, input] = [`mcp__${serverName}__${toolName}`, JSON.stringify(args)];
    const response = findResponse(name, args, toolsByName.get(toolName)?.responses ?? []);
    const call = `${name} ${input}`;
    const output = response ? renderResponse(response.text, args) : formatUnmatchedCall(call);
    log.append({ kind: 'mcp', call, output, matched: response !== undefined });
    return { name, input, output, failed: !response || response.isError === true };
  }

  // `registerTool` would reject some calls before they are logged, so this sets the protocol's handlers itself.
  return createMcpHandler(() => {
    const mcpServer = new McpServer({ name: serverName, version: '1.0.0' });
    const { server } = mcpServer;
    server.registerCapabilities({ tools: {} });
    server.setRequestHandler('tools/list', () => ({
      tools: [...toolsByName].map(([name, tool]) => describeTool(name, tool)),
    }));
    server.setRequestHandler('tools/call', ({ params }) => {
      try {
        const call = callTool(params.name, params.arguments ?? {});
        onCall(call);
        return { content: [{ type: 'text', text: call.output }], isError: call.failed };
      } catch (error) {
        onError(error);
        throw error;
      }
    });
    return mcpServer;
  }).fetch;
}
