import * as z from 'zod';
import type { ToolCall } from '../../../record/trial.ts';

const statusSchema = z.string();
export const mcpCallSchema = z.object({
  type: z.literal('mcp_tool_call'),
  status: statusSchema,
  server: z.string(),
  tool: z.string(),
  arguments: z.unknown(),
  result: z.object({ content: z.array(z.object({ text: z.string().optional() })) }).nullish(),
  error: z.object({ message: z.string() }).nullish(),
});
export const webSearchSchema = z.object({ type: z.literal('web_search'), action: z.looseObject({ type: z.string() }) });

export const itemSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agent_message'), text: z.string() }),
  z.object({
    type: z.literal('command_execution'),
    status: statusSchema,
    command: z.string(),
    aggregated_output: z.string(),
  }),
  z.object({
    type: z.literal('file_change'),
    status: statusSchema,
    changes: z.array(z.object({ path: z.string(), kind: z.string() })),
  }),
  mcpCallSchema,
  webSearchSchema,
  z.object({
    type: z.literal('collab_tool_call'),
    status: statusSchema,
    tool: z.string(),
    prompt: z.string().nullish(),
    receiver_thread_ids: z.array(z.string()).optional(),
  }),
  z.object({ type: z.literal('tool_call'), tool: z.literal('request_user_input_async') }),
]);

/** An item that represents one or more tool calls. */
export type Item = Exclude<z.infer<typeof itemSchema>, { type: 'agent_message' | 'tool_call' }>;

export function convertToToolCalls(item: Item): ToolCall[] {
  const failed = 'status' in item && !['completed', 'in_progress'].includes(item.status);
  const createCall = (name: string, input: unknown, output = '') => ({
    name,
    input: JSON.stringify(input),
    output,
    failed,
  });
  switch (item.type) {
    case 'command_execution':
      return [createCall('Bash', { command: item.command }, item.aggregated_output)];
    case 'file_change':
      return item.changes.map(({ path, kind }) => createCall(kind === 'add' ? 'Write' : 'Edit', { file_path: path }));
    case 'mcp_tool_call': {
      const output = item.error?.message ?? item.result?.content.map(({ text }) => text ?? '').join('\n');
      return [createCall(`mcp__${item.server}__${item.tool}`, item.arguments ?? {}, output)];
    }
    case 'web_search':
      return [createCall(item.action.type.endsWith('_page') ? 'WebFetch' : 'WebSearch', item.action)];
    case 'collab_tool_call':
      return [createCall('Agent', { tool: item.tool, prompt: item.prompt })];
  }
}
