import { type Anthropic, APIError, BaseAnthropic } from '@anthropic-ai/sdk';
import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { Messages } from '@anthropic-ai/sdk/resources/messages';
import { Agent, fetch } from 'undici';
import type { Attachment, JudgeResponse, SendJudgeRequest } from './backend.ts';
import { parseAnswer } from './parse-answer.ts';

/** Includes the model's thinking. */
const MAX_OUTPUT_TOKENS = 32_000;
const DAY_MS = 24 * 3600_000;
/** The statuses with which an API or a gateway refuses the content of a request. */
const REJECTION_STATUSES = [400, 413, 415, 422];

// The relay owns all retries and timeouts.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const fetchWithoutTimeout = (url: string, init: object) => fetch(url, { ...init, dispatcher });

function createAttachmentBlocks({ heading, mediaType, bytes }: Attachment): Anthropic.ContentBlockParam[] {
  const source = { type: 'base64', media_type: mediaType, data: bytes.toString('base64') };
  const block = { type: mediaType === 'application/pdf' ? 'document' : 'image', source };
  return [{ type: 'text', text: heading }, block as Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam];
}

async function streamMessage(
  [{ system, prompt, attachments = [], schema }, { model, relaySession, signal }]: Parameters<SendJudgeRequest>,
  useStructuredOutput: boolean,
): Promise<JudgeResponse> {
  // The `Anthropic` class would load and construct every other resource of the API too.
  const client = new BaseAnthropic({
    baseURL: relaySession.url,
    apiKey: relaySession.token,
    authToken: null,
    maxRetries: 0,
    timeout: DAY_MS,
    logLevel: 'off',
    fetch: fetchWithoutTimeout as unknown as typeof globalThis.fetch,
  });
  // Without its `parse` function, with which the SDK would throw before the stop reason can be read.
  const format = { type: 'json_schema' as const, schema: zodOutputFormat(schema).schema };
  const content: Anthropic.ContentBlockParam[] = [
    ...attachments.flatMap(createAttachmentBlocks),
    { type: 'text', text: prompt },
  ];
  try {
    const stream = new Messages(client).stream(
      {
        model,
        max_tokens: MAX_OUTPUT_TOKENS,
        // The schema is always in the prompt too, because some gateways drop `output_config` without an error.
        system: `${system}\n\nAnswer with one JSON object and nothing else. Its JSON Schema: ${JSON.stringify(format.schema)}`,
        messages: [{ role: 'user', content: attachments.length > 0 ? content : prompt }],
        ...(useStructuredOutput && { output_config: { format } }),
      },
      { signal },
    );
    const message = await stream.finalMessage();
    if (message.stop_reason !== 'end_turn') return { error: `it stopped with "${message.stop_reason}"` };
    return { answer: parseAnswer(message.content.map((block) => (block.type === 'text' ? block.text : '')).join('')) };
  } catch (error) {
    const isRejected = error instanceof APIError && REJECTION_STATUSES.includes(error.status);
    return { error: (error as Error).message.slice(0, 300), isRejected };
  }
}

/** Sends requests through the Anthropic SDK, with structured output unless the API turns out to reject it. */
export function createApiBackend(): SendJudgeRequest {
  let useStructuredOutput = true;
  return async (...parameters) => {
    if (!useStructuredOutput) return streamMessage(parameters, false);
    const response = await streamMessage(parameters, true);
    if (!('error' in response && response.isRejected)) return response;
    // Providers word this rejection differently, so only a request without the field shows whether it was the cause.
    const plainResponse = await streamMessage(parameters, false);
    if (!('answer' in plainResponse)) return plainResponse;
    if (plainResponse.answer !== undefined) useStructuredOutput = false;
    return plainResponse;
  };
}
