import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask } from '../agent.ts';
import {
  insertSubagentEntries,
  type LogEntry,
  readLogRecords,
  type SessionLogs,
  setLogEntries,
} from '../session-log.ts';
import { convertToToolCalls, type Item, mcpCallSchema, webSearchSchema } from './items.ts';

const statusSchema = z.string();
const convertToEntries = (item: Item): LogEntry[] => convertToToolCalls(item).map((call) => ({ call }));

/** The log has the same items as the event stream, in another notation. */
const entriesSchema = z.union([
  z
    .object({ type: z.literal('AgentMessage'), content: z.array(z.object({ text: z.string() })) })
    .transform(({ content }): LogEntry[] => [{ text: content.map(({ text }) => text).join('') }]),
  z
    .object({
      type: z.literal('CommandExecution'),
      status: statusSchema,
      command: z.array(z.string()),
      aggregated_output: z.string().catch(''),
    })
    .transform((item) => convertToEntries({ ...item, type: 'command_execution', command: item.command.at(-1) ?? '' })),
  z
    .object({
      type: z.literal('FileChange'),
      status: statusSchema,
      changes: z.record(z.string(), z.object({ type: z.string() })),
    })
    .transform((item) => {
      const changes = Object.entries(item.changes).map(([path, { type }]) => ({ path, kind: type }));
      return convertToEntries({ ...item, type: 'file_change', changes });
    }),
  mcpCallSchema
    .extend({ type: z.literal('McpToolCall') })
    .transform((item) => convertToEntries({ ...item, type: 'mcp_tool_call' })),
  webSearchSchema
    .extend({ type: z.literal('WebSearch') })
    .transform((item) => convertToEntries({ ...item, type: 'web_search' })),
  z
    .object({ type: z.literal('SubAgentActivity'), kind: z.literal('started'), agent_thread_id: z.string() })
    .transform(({ agent_thread_id }) =>
      convertToEntries({ type: 'collab_tool_call', status: 'completed', tool: 'spawn_agent' }).map((entry) => ({
        ...entry,
        subagentId: agent_thread_id,
      })),
    ),
]);

const recordSchema = z.object({
  payload: z.object({
    type: z.literal('item_completed'),
    thread_id: z.string(),
    item: z.looseObject({ id: z.string() }),
  }),
});

/** Inserts the work of each subagent into `turn`. `subagentIds` maps a call of `turn` to the thread that it started. */
export async function completeCodexTurn(
  task: AgentTask,
  turn: Turn,
  subagentIds: Map<ToolCall, string>,
): Promise<void> {
  if (subagentIds.size === 0) return;
  const logs: SessionLogs = new Map();
  await readLogRecords(task, '.codex/sessions', recordSchema, ({ payload: { thread_id, item } }) =>
    setLogEntries(logs, thread_id, item.id, entriesSchema.safeParse(item).data ?? []),
  );
  insertSubagentEntries(turn, subagentIds, logs);
}
