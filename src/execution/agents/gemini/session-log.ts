import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask } from '../agent.ts';
import { insertSubagentEntries, readLogRecords, type SessionLogs, setLogEntries } from '../session-log.ts';
import { getRecordedName } from './tool-names.ts';

const responseSchema = z.object({ output: z.string().optional(), error: z.string().optional() });
const loggedCallSchema = z.object({
  id: z.string(),
  name: z.string(),
  args: z.unknown(),
  status: z.string(),
  agentId: z.string().optional(),
  result: z.array(z.object({ functionResponse: z.object({ response: responseSchema }).optional() })).catch([]),
});

/** A file starts with its session's id. A message is written again each time that it changes. */
const recordSchema = z.union([
  z.object({ sessionId: z.string() }),
  z.object({
    type: z.literal('gemini'),
    id: z.string(),
    content: z.string().catch(''),
    toolCalls: z.array(loggedCallSchema).default([]),
  }),
]);

/** For other tools, the event stream has an empty or summarized result instead of the one that the model received. */
const hasStreamedResult = ({ name, failed }: ToolCall) => failed || /^(Bash|Skill|Write|Edit|mcp__.*)$/.test(name);

/** Completes `turn` with the tool results and the subagents that only the session log has. `calls` is keyed by tool id. */
export async function completeGeminiTurn(task: AgentTask, turn: Turn, calls: Map<string, ToolCall>): Promise<void> {
  if (turn.toolCalls.every(hasStreamedResult)) return;
  const logs: SessionLogs = new Map();
  const subagentIds = new Map<ToolCall, string>();
  let sessionId = '';

  function readCall({ id, name, args, status, agentId, result }: z.infer<typeof loggedCallSchema>) {
    const responses = result.flatMap(({ functionResponse }) => functionResponse?.response ?? []);
    const output = responses.map((response) => response.output ?? response.error ?? '').join('\n');
    const streamedCall = calls.get(id);
    if (streamedCall && output && !hasStreamedResult(streamedCall)) streamedCall.output = output;
    if (streamedCall && agentId) subagentIds.set(streamedCall, agentId);
    const call = {
      name: getRecordedName(name, task),
      input: JSON.stringify(args ?? {}),
      output,
      failed: status === 'error',
    };
    return { call, subagentId: agentId };
  }

  await readLogRecords(task, '.gemini/tmp', recordSchema, (record) => {
    if ('sessionId' in record) sessionId = record.sessionId;
    else {
      const messages = record.content ? [{ text: record.content }] : [];
      setLogEntries(logs, sessionId, record.id, [...messages, ...record.toolCalls.map(readCall)]);
    }
  });
  insertSubagentEntries(turn, subagentIds, logs);
}
