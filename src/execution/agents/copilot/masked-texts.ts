import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask } from '../agent.ts';
import { readLogRecords } from '../session-log.ts';
import { convertToolRequest } from './tool-calls.ts';

// Copilot CLI prints a mask for anything that resembles a credential, even `Bearer $TOKEN` in a code sample. Assertions
// and the judge need what the model wrote, which is in the session log. Real secrets are redacted later, as for any agent.

const MASK = '******';

export const toolStartSchema = z.object({
  toolCallId: z.string(),
  toolName: z.string(),
  arguments: z.unknown().optional(),
  mcpServerName: z.string().optional(),
  mcpToolName: z.string().optional(),
  parentToolCallId: z.string().optional(),
});
export const messageSchema = z.object({
  messageId: z.string(),
  content: z.string(),
  parentToolCallId: z.string().optional(),
});
const recordSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('assistant.message'), data: messageSchema }),
  z.object({ type: z.literal('tool.execution_start'), data: toolStartSchema }),
]);

/** The entries of one turn, by Copilot CLI's ids. */
export interface TurnEntries {
  messages: Map<string, { text: string }>;
  calls: Map<string, ToolCall[]>;
}

/** Returns `loggedText` if it differs from `printedText` only at the masks, because the agent can write to its log. */
function unmaskText(printedText: string, loggedText: string): string {
  const [prefix = '', ...segments] = printedText.split(MASK);
  const suffix = segments.pop();
  if (suffix === undefined || !loggedText.startsWith(prefix) || !loggedText.endsWith(suffix)) return printedText;
  let offset = prefix.length;
  for (const segment of segments) {
    const index = loggedText.indexOf(segment, offset);
    if (index < 0) return printedText;
    offset = index + segment.length;
  }
  return offset + suffix.length <= loggedText.length ? loggedText : printedText;
}

/** Restores the masked parts of the messages and tool inputs of `turn`. Tool results stay as the model received them. */
export async function restoreMaskedTexts(task: AgentTask, turn: Turn, { messages, calls }: TurnEntries): Promise<void> {
  const texts = [...(turn.messages ?? []).map(({ text }) => text), ...turn.toolCalls.map(({ input }) => input)];
  if (!texts.some((text) => text.includes(MASK))) return;
  await readLogRecords(task, '.copilot/session-state', recordSchema, ({ type, data }) => {
    if (type === 'assistant.message') {
      const message = messages.get(data.messageId);
      if (message) message.text = unmaskText(message.text, data.content);
      return;
    }
    for (const [index, { input }] of convertToolRequest(data).entries()) {
      const call = calls.get(data.toolCallId)?.[index];
      if (call) call.input = unmaskText(call.input, input);
    }
  });
  turn.reply = turn.messages?.findLast(({ parentCall }) => parentCall === undefined)?.text ?? '';
}
