import type { ToolCall, Turn } from './trial.ts';

/** `subagent` labels the entries of a subagent, and is the same for all entries of one subagent. */
export type TranscriptEntry = { turnIndex: number; subagent?: string } & (
  | { type: 'user'; text: string; isSimulated?: boolean }
  | { type: 'message' | 'reply'; text: string }
  | ({ type: 'tool' } & Omit<ToolCall, 'parentCall'>)
);

function getTurnEntries(turn: Turn, turnIndex: number): TranscriptEntry[] {
  const { prompt, isSimulated, messages = [], toolCalls, reply } = turn;
  const getOrigin = (parentCall?: number) =>
    parentCall === undefined ? { turnIndex } : { turnIndex, subagent: `subagent ${turnIndex + 1}.${parentCall + 1}` };
  const messagesByPosition = Map.groupBy(messages, ({ callCount }) => Math.min(callCount, toolCalls.length));
  const getMessagesAt = (callCount: number) =>
    (messagesByPosition.get(callCount) ?? []).map(
      ({ text, parentCall }): TranscriptEntry => ({ ...getOrigin(parentCall), type: 'message', text }),
    );
  return [
    { turnIndex, type: 'user', text: prompt, isSimulated },
    ...toolCalls.flatMap(({ parentCall, ...call }, index): TranscriptEntry[] => [
      ...getMessagesAt(index),
      { ...getOrigin(parentCall), type: 'tool', ...call },
    ]),
    ...getMessagesAt(toolCalls.length),
    { turnIndex, type: 'reply', text: reply },
  ];
}

/** Returns every prompt, message, tool call and reply of a trial, in order. */
export const getTranscript = (turns: Turn[]) => turns.flatMap(getTurnEntries);
