import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';

interface Block {
  type: string;
  text?: string;
  content?: string | Block[];
}

interface AnswerSchema {
  properties: Record<string, unknown>;
}

interface Body {
  model: string;
  stream?: boolean;
  tools?: unknown[];
  system?: string | Block[];
  messages: { role: string; content: string | Block[] }[];
  output_config?: { format?: { schema: AnswerSchema } };
}

export interface ModelRequest {
  /** A request for structured output is the judge's. */
  from: 'agent' | 'judge';
  headers: IncomingHttpHeaders;
  body: Body;
  /** The text of all messages, tool results included. */
  text: string;
  /** The text of the messages since the model last answered. */
  latest: string;
  /** How many tools the model has called since the user's last prompt. */
  step: number;
}

export type Answer =
  | { text: string; stopReason?: string; refusalCategory?: string }
  /** `preamble` is text that a streamed response has before the tool call. */
  | { tool: string; input: unknown; preamble?: string }
  | { status: number; error: { type: string; message: string }; headers?: Record<string, string> }
  /** `hang` never responds; `cut` closes the connection in the middle of the response. */
  | { fault: 'hang' | 'cut' };

export type Script = (request: ModelRequest) => Answer | Promise<Answer>;

function getText(content: string | Block[] = ''): string {
  return typeof content === 'string'
    ? content
    : content.map((block) => block.text ?? getText(block.content)).join('\n');
}

/** The schema that a request's answer must match, from `output_config` or else from the end of the system prompt. */
export function getAnswerSchema({ output_config, system }: Body): AnswerSchema | undefined {
  const schemaText = /Its JSON Schema: (.*)$/.exec(getText(system))?.[1];
  return output_config?.format?.schema ?? (schemaText && JSON.parse(schemaText));
}

function parseRequest(headers: IncomingHttpHeaders, body: Body): ModelRequest {
  const { messages } = body;
  const isPrompt = ({ role, content }: Body['messages'][number]) =>
    role === 'user' && (typeof content === 'string' || !content.some((block) => block.type === 'tool_result'));
  const joinTexts = (selectedMessages: Body['messages']) =>
    selectedMessages.map((message) => getText(message.content)).join('\n');
  return {
    from: getAnswerSchema(body) ? 'judge' : 'agent',
    headers,
    body,
    text: joinTexts(messages),
    latest: joinTexts(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)),
    step: messages.slice(messages.findLastIndex(isPrompt)).filter(({ role }) => role === 'assistant').length,
  };
}

function sendResponse(response: ServerResponse, { body }: ModelRequest, answer: Answer, id: number): void {
  const jsonHeaders = { 'content-type': 'application/json' };
  if ('status' in answer) {
    response.writeHead(answer.status, { ...jsonHeaders, ...answer.headers });
    response.end(JSON.stringify({ type: 'error', error: answer.error }));
    return;
  }
  if ('fault' in answer && answer.fault === 'hang') return;

  const usage = { input_tokens: 1000, output_tokens: 100 };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [], usage };
  const formatEvent = (type: string, data = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
  response.writeHead(200, body.stream ? { 'content-type': 'text/event-stream' } : jsonHeaders);
  if ('fault' in answer) {
    response.write(body.stream ? formatEvent('message_start', { message }) : '{"id":', () => response.destroy());
    return;
  }

  const isTool = 'tool' in answer;
  const block = isTool
    ? { type: 'tool_use', id: `toolu_${id}`, name: answer.tool, input: answer.input }
    : { type: 'text', text: answer.text };
  const category = isTool ? undefined : answer.refusalCategory;
  const stopFields = {
    stop_reason: isTool ? 'tool_use' : (answer.stopReason ?? 'end_turn'),
    stop_sequence: null,
    stop_details: category ? { type: 'refusal', category, explanation: null } : null,
  };
  if (!body.stream) {
    response.end(JSON.stringify({ ...message, content: [block], ...stopFields }));
    return;
  }
  const delta = isTool
    ? { type: 'input_json_delta', partial_json: JSON.stringify(answer.input) }
    : { type: 'text_delta', text: answer.text };
  const formatBlock = (index: number, emptyBlock: object, blockDelta: object) =>
    formatEvent('content_block_start', { index, content_block: emptyBlock }) +
    formatEvent('content_block_delta', { index, delta: blockDelta }) +
    formatEvent('content_block_stop', { index });
  const preamble = isTool && answer.preamble;
  response.end(
    formatEvent('message_start', { message: { ...message, usage: { ...usage, output_tokens: 1 } } }) +
      (preamble ? formatBlock(0, { type: 'text', text: '' }, { type: 'text_delta', text: preamble }) : '') +
      formatBlock(preamble ? 1 : 0, { ...block, ...(isTool ? { input: {} } : { text: '' }) }, delta) +
      formatEvent('message_delta', { delta: stopFields, usage: { output_tokens: usage.output_tokens } }) +
      formatEvent('message_stop'),
  );
}

/** Serves the Anthropic Messages API on loopback from a script. Each response counts 1,000 input and 100 output tokens. */
export async function startScriptedModel(script: Script) {
  const requests: ModelRequest[] = [];
  const server = createServer(async (incoming, response) => {
    // skillgate reads this header, and marks the run's scores as scripted.
    response.setHeader('x-skillgate-scripted', 'true');
    const bodyText = await readText(incoming).catch(() => '');
    if (!bodyText || incoming.url?.split('?')[0] !== '/v1/messages') return void response.writeHead(404).end();
    const request = parseRequest(incoming.headers, JSON.parse(bodyText));
    const id = requests.push(request);
    sendResponse(response, request, await script(request), id);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    requests,
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-ant-made-up-for-the-scripted-model' },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
