import type { Turn } from '../../record/trial.ts';

/** Appends a message to `turn`. Without `parentCall` it is the main agent's, and is the turn's reply so far. */
export function recordMessage(turn: Turn, text: string, parentCall?: number): void {
  turn.messages ??= [];
  turn.messages.push({ text, callCount: turn.toolCalls.length, ...(parentCall !== undefined && { parentCall }) });
  if (parentCall === undefined) turn.reply = text;
}

/** Appends a streamed chunk to the last message, or starts a new message if a tool call came between them. */
export function recordMessageChunk(turn: Turn, chunk: string): void {
  const lastMessage = turn.messages?.at(-1);
  if (lastMessage?.callCount === turn.toolCalls.length) {
    lastMessage.text += chunk;
    turn.reply = lastMessage.text;
  } else recordMessage(turn, chunk);
}

/** Removes the reply from `turn.messages`. It stays if tool calls followed it, because `reply` has no position. */
export function removeReplyFromMessages(turn: Turn): void {
  const lastMessage = turn.messages?.at(-1);
  const isLastEntry = lastMessage?.callCount === turn.toolCalls.length && lastMessage.parentCall === undefined;
  if (isLastEntry && lastMessage.text.trim() === turn.reply.trim()) turn.messages?.pop();
  if (turn.messages?.length === 0) delete turn.messages;
}
