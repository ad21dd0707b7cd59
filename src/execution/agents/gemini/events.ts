import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask } from '../agent.ts';
import { recordMessageChunk } from '../messages.ts';
import type { AgentSession, EventReader } from '../session.ts';
import { reportSkillReads } from '../skill-reads.ts';
import { getMcpServers, reportServerFailures } from '../tools.ts';
import { completeGeminiTurn } from './session-log.ts';
import { getRecordedName } from './tool-names.ts';

const errorSchema = z.object({ type: z.string(), message: z.string() }).optional();
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('init'), session_id: z.string() }),
  z.object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() }),
  z.object({ type: z.literal('tool_use'), tool_id: z.string(), tool_name: z.string(), parameters: z.unknown() }),
  z.object({ type: z.literal('tool_result'), tool_id: z.string(), output: z.string().optional(), error: errorSchema }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({ type: z.literal('result'), status: z.string(), error: errorSchema }),
]);

/** Reads the output of `gemini -o stream-json`. */
export function createGeminiEventReader(
  task: AgentTask,
  turn: Turn,
  session: AgentSession,
): EventReader<z.infer<typeof eventSchema>> {
  const calls = new Map<string, ToolCall>();
  let lastError = '';
  return {
    schema: eventSchema,
    read(event) {
      if (event.type === 'init') session.id = event.session_id;
      if (event.type === 'message') recordMessageChunk(turn, event.content);
      if (event.type === 'tool_use') {
        const name = getRecordedName(event.tool_name, task);
        const call = { name, input: JSON.stringify(event.parameters ?? {}), output: '', failed: false };
        calls.set(event.tool_id, call);
        turn.toolCalls.push(call);
      }
      const call = event.type === 'tool_result' && calls.get(event.tool_id);
      if (call) {
        call.output = event.output || (event.error?.message ?? '');
        call.failed = event.error !== undefined;
        reportSkillReads(call, task);
        // The call names the skill, and only its result names its directory.
        const directory = /loaded from `.*\/(.+)`/.exec(call.output)?.[1];
        if (call.name === 'Skill' && directory) task.onSkillLoaded(directory);
      }
      if (event.type === 'error') lastError = event.message;
      if (event.type !== 'result') return;
      if (event.status === 'success') return { kind: 'finished' };
      if (event.error?.type === 'FatalTurnLimitedError') return { kind: 'out-of-turns' };
      return {
        kind: event.error?.type.startsWith('Fatal') ? 'crashed' : 'api-error',
        detail: event.error?.message ?? lastError,
      };
    },
    completeTurn: () => completeGeminiTurn(task, turn, calls),
    readExit({ stderr }) {
      if (!stderr.includes('MCP issues detected')) return;
      // Gemini CLI does not name the server, so every server without a successful call is reported.
      const hasAnswered = (server: string) =>
        turn.toolCalls.some(({ name, failed }) => !failed && name.startsWith(`mcp__${server}__`));
      return reportServerFailures(
        task,
        Object.keys(getMcpServers(task)).filter((server) => !hasAnswered(server)),
      );
    },
  };
}
