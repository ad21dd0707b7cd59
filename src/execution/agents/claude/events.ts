import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { ToolCall, Turn } from '../../../record/trial.ts';
import type { AgentTask, StopReason } from '../agent.ts';
import { recordMessage } from '../messages.ts';
import { type AgentSession, type EventReader, isSingleTurn } from '../session.ts';
import { reportSkillReads } from '../skill-reads.ts';
import { checkRequiredTools, getToolName, reportServerFailures } from '../tools.ts';

const blockSchema = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.record(z.string(), z.unknown()).optional(),
  tool_use_id: z.string().optional(),
  content: z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).optional(),
  is_error: z.boolean().optional(),
});

const initSchema = z.object({
  type: z.literal('system'),
  subtype: z.literal('init'),
  session_id: z.string().optional(),
  skills: z.array(z.string()).optional(),
  tools: z.array(z.string()).optional(),
  mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })).default([]),
});

const messageSchema = z.object({
  type: z.enum(['assistant', 'user']),
  message: z.object({ content: z.array(blockSchema) }),
  /** Set on a subagent's messages. */
  parent_tool_use_id: z.string().nullish(),
});

const resultSchema = z.object({
  type: z.literal('result'),
  subtype: z.string().optional(),
  is_error: z.boolean().optional(),
  terminal_reason: z.string().optional(),
  result: z.string().optional(),
  errors: z.array(z.string()).optional(),
  modelUsage: z.record(z.string(), z.unknown()).optional(),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_use_id: z.string().optional() })).default([]),
});

const eventSchema = z.discriminatedUnion('type', [initSchema, messageSchema, resultSchema]);

const SKILL_NOT_LISTED: StopReason = { kind: 'unloadable', detail: 'Claude Code does not list it among its skills' };

/** The `parentCall` of a subagent that no tool call started, such as that of a skill with `context: fork`. */
const NO_PARENT_CALL = -1;

/** A turn's tool calls by id. */
type CallsById = Map<string | undefined, ToolCall>;

function checkInitEvent({ tools, mcp_servers }: z.infer<typeof initSchema>, task: AgentTask): StopReason | undefined {
  const failedServers = mcp_servers.filter(({ status }) => status !== 'connected').map(({ name }) => name);
  const serverFailure = reportServerFailures(task, failedServers);
  if (serverFailure) return serverFailure;
  if (!tools || task.judge) return undefined;
  // A rule that denies a whole tool removes it, and no denial is ever reported.
  const removedTools = ['Bash', 'Read', 'Write', 'Edit'].filter((name) => !tools.includes(name));
  return removedTools.length > 0
    ? { kind: 'denied', detail: removedTools.join(', ') }
    : checkRequiredTools(task, tools.map(getToolName));
}

function recordToolResult(block: z.infer<typeof blockSchema>, calls: CallsById, task: AgentTask): void {
  const call = calls.get(block.tool_use_id);
  if (!call) return;
  const { content = '' } = block;
  call.output = typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('\n');
  call.failed = block.is_error === true;
  reportSkillReads(call, task);
  if (call.name !== 'Skill' || (call.failed && !call.output.startsWith('Shell command failed'))) return;
  const skillName = String(JSON.parse(call.input).skill).trim().replace(/^\//, '');
  task.onSkillLoaded(skillName);
}

function getStopReason(result: z.infer<typeof resultSchema>, calls: CallsById, { skill }: AgentTask): StopReason {
  // Not faults: denials by the skill's own rules, of a dangerous command, or of a tool that has other successful calls.
  const hasRules = ['hooks', 'disallowed-tools'].some((key) => skill?.frontmatter[key]);
  const hasSucceeded = (tool: string) => [...calls.values()].some(({ name, failed }) => name === tool && !failed);
  const denied = result.permission_denials.filter(
    ({ tool_name, tool_use_id }) =>
      !hasRules && !hasSucceeded(tool_name) && !/\bhook\b|^Dangerous /.test(calls.get(tool_use_id)?.output ?? ''),
  );
  if (denied.length > 0)
    return { kind: 'denied', detail: [...new Set(denied.map((denial) => denial.tool_name))].join(', ') };
  if (result.subtype === 'error_max_turns') return { kind: 'out-of-turns' };
  if (!result.is_error) return { kind: 'finished' };
  const detail = result.result ?? result.errors?.join('\n') ?? result.subtype ?? '';
  return { kind: result.terminal_reason === 'api_error' ? 'api-error' : 'crashed', detail };
}

/** Whether the process can be killed after its reply, because it has no session to save and no hook to run. */
function canStopEarly(task: AgentTask): boolean {
  const { skill, sandbox } = task;
  const hasHooks =
    task.installation?.plugins.length ||
    skill?.frontmatter.hooks ||
    existsSync(join(sandbox.host.workspace, '.claude/settings.json'));
  return isSingleTurn(task) && !hasHooks && !skill?.frontmatter.context;
}

/** Reads Claude Code's stream-json output. `isCommand`: the prompt is a skill's slash command. */
export function createClaudeEventReader(
  task: AgentTask,
  turn: Turn,
  session: AgentSession,
  isCommand: boolean,
): EventReader<z.infer<typeof eventSchema>> {
  const calls: CallsById = new Map();
  const callIndexes = new Map<string | undefined, number>();
  return {
    schema: eventSchema,
    read(event, stop) {
      if (event.type === 'system') {
        session.id = event.session_id;
        const isUnlisted = isCommand && event.skills?.includes(task.installation?.skill?.commandName ?? '') === false;
        const stopReason = isUnlisted ? SKILL_NOT_LISTED : checkInitEvent(event, task);
        return void (stopReason && stop(stopReason));
      }
      if (event.type !== 'result') {
        const parentId = event.parent_tool_use_id;
        const parentCall = parentId ? (callIndexes.get(parentId) ?? NO_PARENT_CALL) : undefined;
        for (const block of event.message.content) {
          if (event.type === 'assistant' && block.text) recordMessage(turn, block.text, parentCall);
          if (block.type === 'tool_result') recordToolResult(block, calls, task);
          if (block.type !== 'tool_use') continue;
          const call: ToolCall = {
            name: block.name ?? '',
            input: JSON.stringify(block.input ?? {}),
            output: '',
            failed: false,
          };
          if (parentCall !== undefined) call.parentCall = parentCall;
          calls.set(block.id, call);
          callIndexes.set(block.id, turn.toolCalls.push(call) - 1);
        }
        return;
      }
      if (event.is_error) return getStopReason(event, calls, task);
      turn.reply = event.result ?? turn.reply;
      // When a skill's command fails, as with a failing !`command` in its text, Claude Code itself replies.
      const isCliReply = event.modelUsage && Object.keys(event.modelUsage).length === 0;
      if (isCommand && isCliReply) return { kind: 'unloadable', detail: `Claude Code says: ${turn.reply}` };
      if (calls.size + event.permission_denials.length === 0 && canStopEarly(task)) stop({ kind: 'finished' });
      return getStopReason(event, calls, task);
    },
  };
}
