import type * as z from 'zod';
import { parseJson } from '../../core/json.ts';
import type { ToolCall, Turn } from '../../record/trial.ts';
import type { AgentTask } from './agent.ts';

// Codex and Gemini CLI print nothing of a subagent's work, and write it only to session logs in the home directory.

/** A message or a tool call of one session. `subagentId` is the session that the call started. */
export type LogEntry = { text: string } | { call: ToolCall; subagentId?: string };

/** The entries of each session by its id, and within a session by record id, so that a later record replaces an earlier. */
export type SessionLogs = Map<string, Map<string, LogEntry[]>>;

export function setLogEntries(logs: SessionLogs, sessionId: string, recordId: string, entries: LogEntry[]): void {
  logs.set(sessionId, (logs.get(sessionId) ?? new Map()).set(recordId, entries));
}

const getLogEntries = (logs: SessionLogs, sessionId: string) => [...(logs.get(sessionId)?.values() ?? [])].flat();

/**
 * Passes each line that matches `schema`, of the JSONL files under `directory` of the home directory, to `onRecord`.
 * They are read inside the sandbox, because the agent may have replaced them with symbolic links.
 */
export async function readLogRecords<LogRecord>(
  { sandbox, signal }: AgentTask,
  directory: string,
  schema: z.ZodType<LogRecord>,
  onRecord: (record: LogRecord) => void,
): Promise<void> {
  await sandbox.run({
    argv: [
      '/bin/sh',
      '-c',
      'PATH=/usr/bin:/bin:$PATH; find "$HOME/$0" -type f -name "*.jsonl" -exec cat {} +',
      directory,
    ],
    signal,
    onLine(line) {
      const record = schema.safeParse(parseJson(line)).data;
      if (record) onRecord(record);
    },
  });
}

/** Inserts each subagent's entries from `logs` into `turn`, after the call that `subagentIds` maps to that subagent. */
export function insertSubagentEntries(turn: Turn, subagentIds: Map<ToolCall, string>, logs: SessionLogs): void {
  const messagesByPosition = Map.groupBy(turn.messages ?? [], ({ callCount }) => callCount);
  const toolCalls: ToolCall[] = [];
  const messages: NonNullable<Turn['messages']> = [];
  const insertedIds = new Set<string>();

  function appendEntry(entry: LogEntry, origin: { parentCall?: number }): void {
    if ('text' in entry) return void messages.push({ text: entry.text, callCount: toolCalls.length, ...origin });
    const parentCall = toolCalls.push({ ...entry.call, ...origin }) - 1;
    if (entry.subagentId === undefined || insertedIds.has(entry.subagentId)) return;
    insertedIds.add(entry.subagentId);
    for (const subagentEntry of getLogEntries(logs, entry.subagentId)) appendEntry(subagentEntry, { parentCall });
  }

  for (const [index, call] of [...turn.toolCalls, undefined].entries()) {
    for (const { text } of messagesByPosition.get(index) ?? []) appendEntry({ text }, {});
    if (call) appendEntry({ call, subagentId: subagentIds.get(call) }, {});
  }
  Object.assign(turn, { toolCalls, messages });
}
