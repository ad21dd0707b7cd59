import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask, StopReason } from '../agent.ts';
import { recordMessage } from '../messages.ts';
import type { AgentSession, EventReader } from '../session.ts';
import { reportSkillReads } from '../skill-reads.ts';
import { getMcpServers, reportServerFailures } from '../tools.ts';
import { messageSchema, restoreMaskedTexts, type TurnEntries, toolStartSchema } from './masked-texts.ts';
import { convertToolRequest } from './tool-calls.ts';

/** `agentId` is set on the events of a subagent. */
const defineEvent = <Type extends string, Data extends z.ZodType>(type: Type, data: Data) =>
  z.object({ type: z.literal(type), data, agentId: z.string().optional() });

const toolResultSchema = z.object({
  toolCallId: z.string(),
  success: z.boolean(),
  result: z.object({ content: z.string() }).optional(),
  error: z.object({ message: z.string() }).optional(),
  shellExecution: z.object({ exitCode: z.number().nullish() }).optional(),
});
const skillsSchema = z.object({ skills: z.array(z.object({ name: z.string(), path: z.string().optional() })) });
const serversSchema = z.object({ servers: z.array(z.object({ name: z.string(), status: z.string() })) });

const eventSchema = z.discriminatedUnion('type', [
  defineEvent('session.skills_loaded', skillsSchema),
  defineEvent('session.mcp_servers_loaded', serversSchema),
  defineEvent('session.error', z.object({ errorType: z.string(), message: z.string() })),
  defineEvent('assistant.turn_start', z.object({})),
  defineEvent('assistant.message', messageSchema),
  defineEvent('tool.execution_start', toolStartSchema),
  defineEvent('tool.execution_complete', toolResultSchema),
  z.object({ type: z.literal('result'), sessionId: z.string(), exitCode: z.number() }),
]);

const SKILL_NOT_LISTED: StopReason = { kind: 'unloadable', detail: 'Copilot CLI does not list it among its skills' };

/** The values of `errorType` that are caused by a response of the model API. */
const API_ERROR_TYPES = ['query', 'authentication', 'authorization', 'quota', 'rate_limit', 'context_limit'];

function checkSkills({ skills }: z.infer<typeof skillsSchema>, { skill, installation }: AgentTask) {
  const skillFile = `${installation?.skill?.path}/SKILL.md`;
  const isListed = !skill || skills.some(({ name, path }) => path === skillFile || name === skill.name);
  return isListed ? undefined : SKILL_NOT_LISTED;
}

function checkServers({ servers }: z.infer<typeof serversSchema>, task: AgentTask) {
  const configuredServers = getMcpServers(task);
  const failedServers = servers.filter(
    ({ name, status }) => Object.hasOwn(configuredServers, name) && !['connected', 'pending'].includes(status),
  );
  return reportServerFailures(
    task,
    failedServers.map(({ name }) => name),
  );
}

function recordToolResult(call: ToolCall, result: z.infer<typeof toolResultSchema>, task: AgentTask): void {
  call.output = result.result?.content ?? result.error?.message ?? '';
  // A command that exits with an error still has `success: true`.
  call.failed = !result.success || Boolean(result.shellExecution?.exitCode);
  reportSkillReads(call, task);
  if (call.name === 'Skill' && !call.failed) task.onSkillLoaded(String(JSON.parse(call.input).skill).trim());
}

/** Reads the output of `copilot --output-format=json`. */
export function createCopilotEventReader(
  task: AgentTask,
  turn: Turn,
  session: AgentSession,
): EventReader<z.infer<typeof eventSchema>> {
  const entries: TurnEntries = { messages: new Map(), calls: new Map() };
  const callIndexes = new Map<string | undefined, number>();
  let modelTurnCount = 0;
  let lastError: StopReason | undefined;

  function recordAssistantMessage({ messageId, content, parentToolCallId }: z.infer<typeof messageSchema>): void {
    if (content) recordMessage(turn, content, callIndexes.get(parentToolCallId));
    const message = content && turn.messages?.at(-1);
    if (message) entries.messages.set(messageId, message);
  }

  function recordToolStart(request: z.infer<typeof toolStartSchema>): void {
    const parentCall = callIndexes.get(request.parentToolCallId);
    const origin = parentCall === undefined ? {} : { parentCall };
    const calls = convertToolRequest(request).map((call) => ({ ...call, output: '', failed: false, ...origin }));
    entries.calls.set(request.toolCallId, calls);
    callIndexes.set(request.toolCallId, turn.toolCalls.length);
    turn.toolCalls.push(...calls);
  }

  /** Returns a stop reason if the event shows that the turn must not continue. */
  function readEvent({ type, data, agentId }: Exclude<z.infer<typeof eventSchema>, { type: 'result' }>) {
    switch (type) {
      case 'session.skills_loaded':
        return agentId ? undefined : checkSkills(data, task);
      case 'session.mcp_servers_loaded':
        return agentId ? undefined : checkServers(data, task);
      case 'assistant.turn_start':
        // Copilot CLI has no option that limits the model's turns.
        return !agentId && ++modelTurnCount > task.maxTurns ? { kind: 'out-of-turns' as const } : undefined;
      case 'session.error':
        lastError = { kind: API_ERROR_TYPES.includes(data.errorType) ? 'api-error' : 'crashed', detail: data.message };
        return;
      case 'assistant.message':
        return void recordAssistantMessage(data);
      case 'tool.execution_start':
        return void recordToolStart(data);
      case 'tool.execution_complete':
        for (const call of entries.calls.get(data.toolCallId) ?? []) recordToolResult(call, data, task);
    }
  }

  return {
    schema: eventSchema,
    read(event, stop) {
      if (event.type === 'result') {
        session.id = event.sessionId;
        return event.exitCode === 0 ? { kind: 'finished' } : lastError;
      }
      const stopReason = readEvent(event);
      if (stopReason) stop(stopReason);
    },
    completeTurn: () => restoreMaskedTexts(task, turn, entries),
  };
}
