import * as z from 'zod';
import { QUESTION_TOOL } from '../../../record/questions.ts';
import type { ServiceHandler } from '../../relay/services.ts';
import type { AgentTask } from '../agent.ts';

/** The trial's own timeout and the relay's retry limits end a wait for the user sooner than this. */
const HOOK_TIMEOUT_SECONDS = 2 * 3600;

const optionSchema = z.looseObject({ label: z.string(), description: z.string().optional() });
const questionSchema = z.looseObject({
  question: z.string(),
  header: z.string().optional(),
  options: z.array(optionSchema).optional(),
});
export type ToolQuestion = z.infer<typeof questionSchema>;

const hookInputSchema = z.object({ tool_input: z.looseObject({ questions: z.array(questionSchema).max(20) }) });

/** Returns the handler of the PreToolUse hook that completes a call of the question tool with the user's answers. */
export function createQuestionHandler(
  answerQuestions: (questions: ToolQuestion[]) => Promise<Record<string, string>>,
): ServiceHandler {
  return async (request) => {
    const { tool_input: input } = hookInputSchema.parse(await request.json());
    const updatedInput = { ...input, answers: await answerQuestions(input.questions) };
    return Response.json({
      hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow', updatedInput },
    });
  };
}

/** Returns the tools, settings and arguments with which Claude Code can ask the task's user. */
export function getQuestionToolOptions({ user }: AgentTask) {
  if (!user) return { tools: [], settings: {}, args: [] };
  const hook = { type: 'http', url: user.questionHookUrl, timeout: HOOK_TIMEOUT_SECONDS };
  return {
    tools: [QUESTION_TOOL],
    settings: { hooks: { PreToolUse: [{ matcher: QUESTION_TOOL, hooks: [hook] }] } },
    // Claude Code offers the tool only if something can answer a prompt. The hook answers before any prompt is sent.
    args: ['--permission-prompt-tool', 'stdio'],
  };
}
