import * as z from 'zod';
import { QUESTION_TOOL } from '../../../record/questions.ts';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask } from '../agent.ts';
import { recordMessage } from '../messages.ts';
import type { AgentSession, EventReader } from '../session.ts';
import { reportSkillReads } from '../skill-reads.ts';
import { createServerFailure } from '../tools.ts';
import { convertToToolCalls, itemSchema } from './items.ts';
import { completeCodexTurn } from './session-log.ts';

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.literal('turn.completed') }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
  z.object({ type: z.enum(['item.started', 'item.completed']), item: itemSchema.and(z.object({ id: z.string() })) }),
]);

/** The tool does not wait for an answer, so the call has no output. */
const createQuestionCall = (question: string): ToolCall => ({
  name: QUESTION_TOOL,
  input: JSON.stringify({ question }),
  output: '',
  failed: false,
});

/** Reads the output of `codex exec --json`. */
export function createCodexEventReader(
  task: AgentTask,
  turn: Turn,
  session: AgentSession,
): EventReader<z.infer<typeof eventSchema>> {
  const calls = new Map<string, ToolCall[]>();
  const subagentIds = new Map<ToolCall, string>();
  return {
    schema: eventSchema,
    read(event, stop) {
      if (event.type === 'turn.completed') return { kind: 'finished' };
      if (event.type === 'turn.failed') return { kind: 'api-error', detail: event.error.message };
      if (event.type === 'thread.started') session.id = event.thread_id;
      if (!('item' in event)) return;
      const { item } = event;
      if (item.type === 'agent_message') {
        if (event.type === 'item.completed') recordMessage(turn, item.text);
        return;
      }
      // The question tool prints its questions as a message, and then an item that has none of them.
      const itemCalls = item.type === 'tool_call' ? [createQuestionCall(turn.reply)] : convertToToolCalls(item);
      calls.set(item.id, itemCalls);
      const [subagentId] =
        item.type === 'collab_tool_call' && item.tool === 'spawn_agent' ? (item.receiver_thread_ids ?? []) : [];
      if (subagentId && itemCalls[0]) subagentIds.set(itemCalls[0], subagentId);
      turn.toolCalls = [...calls.values()].flat();
      // Codex has no tool for loading a skill: its model prints SKILL.md with a command.
      for (const call of itemCalls) reportSkillReads(call, task);
      // Codex has no limit on turns, and does not report them.
      if (calls.size > task.maxTurns) stop({ kind: 'out-of-turns' });
    },
    completeTurn: () => completeCodexTurn(task, turn, subagentIds),
    readExit({ stderr }) {
      const server = /required MCP servers failed to initialize: (.*)/.exec(stderr)?.[1];
      if (server) return createServerFailure(server);
      const loadError = task.skill && stderr.split(`/${task.skill.directory}/SKILL.md: `)[1]?.split('\n')[0];
      return loadError ? { kind: 'unloadable', detail: `Codex rejects it (${loadError})` } : undefined;
    },
  };
}
