import { startScriptedApi } from './scripted-api.ts';

const getText = (content = '') =>
  typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
const joinTexts = (items) => items.map((item) => getText(item.content ?? item.output)).join('\n');
const getToolNames = (tools = []) =>
  tools.flatMap((tool) => (tool.tools ? getToolNames(tool.tools) : (tool.name ?? tool.type)));
const isModelOutput = (item) => item.role === 'assistant' || item.type?.endsWith('_call');

function parseRequest(path, body) {
  if (path === '/v1/alpha/search') return { model: body.model, text: JSON.stringify(body.commands), search: true };
  if (path !== '/v1/responses') return undefined;
  const { input } = body;
  return {
    model: body.model,
    streamed: body.stream,
    tools: getToolNames([...(body.tools ?? []), ...input.flatMap((item) => item.tools ?? [])]),
    text: joinTexts(input),
    latest: joinTexts(input.slice(input.findLastIndex(isModelOutput) + 1)),
    step: input.slice(input.findLastIndex((item) => item.role === 'user')).filter(isModelOutput).length,
  };
}

const createMessage = (text) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });

function createOutputItem(answer, callId, callsFunctions) {
  const { tool, input, namespace, customTool } = answer;
  // Codex declares only its tools for questions and subagents as functions.
  const name = answer.function ?? (callsFunctions ? tool : undefined);
  if (name) return { type: 'function_call', call_id: callId, name, namespace, arguments: JSON.stringify(input) };
  if (customTool) return { type: 'custom_tool_call', call_id: callId, name: customTool, input };
  if (!tool) return createMessage(answer.text);
  // The model calls Codex's other tools from a line of JavaScript.
  const script = `text(await tools.${tool}(${JSON.stringify(input)}))`;
  return { type: 'custom_tool_call', call_id: callId, name: 'exec', input: script };
}

function createStreamEvents(answer, request, id, callsFunctions) {
  if (request.search) return [{ output: answer.text }];
  const output = [
    ...(answer.preamble ? [{ id: `preamble_${id}`, ...createMessage(answer.preamble) }] : []),
    { id: `item_${id}`, ...createOutputItem(answer, `call_${id}`, callsFunctions) },
  ];
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 400 },
    output_tokens: 100,
    total_tokens: 1100,
  };
  const response = { id: `resp_${id}`, object: 'response', model: request.model, error: null };
  return [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
    ...output.map((item, index) => ({ type: 'response.output_item.done', output_index: index, item })),
    { type: 'response.completed', response: { ...response, status: 'completed', output, usage } },
  ];
}

/**
 * A scripted OpenAI Responses API. Every response counts 1,000 input tokens and 100 output tokens. With
 * `callsFunctions`, every tool call is a function call.
 */
export async function startOpenAiModel(script, { callsFunctions = false } = {}) {
  const createEvents = (answer, request, id) => createStreamEvents(answer, request, id, callsFunctions);
  const { requests, url } = await startScriptedApi({ parseRequest, createEvents }, script);
  return { requests, env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'sk-made-up-for-the-scripted-openai' } };
}
