import type * as z from 'zod';
import { parseJson } from '../../core/json.ts';
import type { Turn } from '../../record/trial.ts';
import type { ExecOptions, ExecResult } from '../sandbox/sandbox.ts';
import type { AgentTask, Conversation, StopReason } from './agent.ts';
import { removeReplyFromMessages } from './messages.ts';

/** Whether the conversation cannot have a second turn, so that the agent need not save its session. */
export const isSingleTurn = ({ prompts, user }: AgentTask) => prompts.length === 1 && !user;

/**
 * Runs one turn per prompt and per reply of the simulated user, until a turn does not finish. `runTurn` records the
 * agent's output in `turn`.
 */
export async function runTurns(
  { prompts, user, onTurnStart }: AgentTask,
  runTurn: (turn: Turn, index: number) => Promise<StopReason>,
): Promise<Conversation> {
  const turns: Turn[] = [];
  for (const casePrompt of prompts) {
    let message: Pick<Turn, 'prompt' | 'isSimulated'> | undefined = { prompt: casePrompt };
    while (message) {
      const turn: Turn = { ...message, reply: '', toolCalls: [] };
      turns.push(turn);
      onTurnStart?.(turn);
      const stopReason = await runTurn(turn, turns.length - 1);
      removeReplyFromMessages(turn);
      if (stopReason.kind !== 'finished') return { turns, stopReason };
      const reply = await user?.getReply();
      message = reply === undefined ? undefined : { prompt: reply, isSimulated: true };
    }
  }
  return { turns, stopReason: { kind: 'finished' } };
}

export function describeExit({ code, stderr }: ExecResult): string {
  return `exit code ${code}${stderr.trim() ? `: ${stderr.trim()}` : ''}`;
}

/** Returns the stop reason of a process that was killed. */
export function getInterruptionReason({ ended }: ExecResult): StopReason | undefined {
  if (ended === 'flooded')
    return {
      kind: 'crashed',
      detail:
        'the process was killed because its output exceeded the limit (64 MiB, 250,000 lines, or 16 MiB in one line)',
    };
  return ended === 'stopped' ? { kind: 'stopped' } : undefined;
}

/** A CLI would run a prompt such as "/clear the table" as its own command. After a space it goes to the model. */
export const escapeSlashCommand = (prompt: string) => prompt.replace(/^\//, ' /');

/** An exit code above this value means that a signal killed the process. */
const SIGNAL_EXIT_CODE_BASE = 128;

/** Identifies the conversation that the next turn resumes. */
export interface AgentSession {
  id?: string;
}

/** Records the events of one CLI process in a turn. */
export interface EventReader<Event> {
  schema: z.ZodType<Event>;
  /** Returns how the turn ended, if the event says so. `stop` sets the final stop reason and kills the CLI. */
  read(event: Event, stop: (stopReason: StopReason) => void): StopReason | undefined;
  /** Adds to the turn what the events omit. It is called after the process has exited. */
  completeTurn?(): Promise<void>;
  /** Returns a stop reason that only the exit code or stderr shows. It takes precedence over the events. */
  readExit?(exit: ExecResult): StopReason | undefined;
}

/** Runs an agent's CLI that prints one JSON event per line, and returns the turn's stop reason. */
export async function streamAgentEvents<Event>(
  task: AgentTask,
  launch: Pick<ExecOptions, 'argv' | 'env' | 'input'>,
  reader: EventReader<Event>,
): Promise<StopReason> {
  const stopController = new AbortController();
  let hasStarted = false;
  let stopReason: StopReason | undefined;

  const exit = await task.sandbox.run({
    ...launch,
    env: { ...task.env, ...launch.env },
    signal: AbortSignal.any([task.signal, stopController.signal]),
    onLine(line) {
      const event = reader.schema.safeParse(parseJson(line)).data;
      if (!event || stopController.signal.aborted) return;
      hasStarted = true;
      stopReason = reader.read(event, (finalReason) => stopController.abort(finalReason)) ?? stopReason;
    },
  });

  await reader.completeTurn?.();
  if (stopController.signal.aborted) return stopController.signal.reason;
  const kind = hasStarted || exit.code > SIGNAL_EXIT_CODE_BASE ? 'crashed' : 'misconfigured';
  return reader.readExit?.(exit) ?? stopReason ?? getInterruptionReason(exit) ?? { kind, detail: describeExit(exit) };
}
