import { startScriptedApi } from './scripted-api.ts';

const joinTexts = (contents) =>
  contents
    .flatMap(({ parts }) => parts.map((part) => part.text ?? Object.values(part.functionResponse?.response ?? {})))
    .join('\n');
const isModelOutput = ({ role }) => role === 'model';
const isPrompt = ({ role, parts }) => role === 'user' && !parts.some((part) => part.functionResponse);

function parseRequest(path, { contents, tools = [] }) {
  const [, model, method] = /^\/v1beta\/models\/(.+):(streamGenerateContent|generateContent)/.exec(path) ?? [];
  if (!model) return undefined;
  return {
    model,
    streamed: method === 'streamGenerateContent',
    search: tools.some((tool) => tool.googleSearch),
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
    text: joinTexts(contents),
    latest: joinTexts(contents.slice(contents.findLastIndex(isModelOutput) + 1)),
    step: contents.slice(contents.findLastIndex(isPrompt)).filter(isModelOutput).length,
  };
}

function createEvents(answer, request) {
  const createChunk = (part, candidateFields) => ({
    candidates: [{ content: { role: 'model', parts: [part] }, ...candidateFields }],
  });
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 400,
    candidatesTokenCount: 70,
    thoughtsTokenCount: 30,
  };
  const createLastChunk = (part) => ({
    ...createChunk(part, { finishReason: answer.stopReason ?? 'STOP' }),
    usageMetadata,
  });
  const preamble = answer.preamble ? [createChunk({ text: answer.preamble })] : [];
  if (answer.tool) return [...preamble, createLastChunk({ functionCall: { name: answer.tool, args: answer.input } })];
  const { text = 'Cut short.' } = answer;
  return request.streamed
    ? [createChunk({ text: text.slice(0, 2) }), createLastChunk({ text: text.slice(2) })]
    : [createLastChunk({ text })];
}

/** The real API rejects a tool that has no function declarations. */
const EMPTY_TOOL_ERROR = { status: 400, error: { message: 'tools[0].tool_type must have one initialized field' } };

/** A scripted Gemini API. Every response counts 1,000 input tokens and 100 output tokens. */
export async function startGeminiModel(script) {
  const { requests, url } = await startScriptedApi({ parseRequest, createEvents }, (request) =>
    request.body.tools?.some((tool) => tool.functionDeclarations?.length === 0) ? EMPTY_TOOL_ERROR : script(request),
  );
  return { requests, env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'made-up-for-the-scripted-gemini' } };
}
