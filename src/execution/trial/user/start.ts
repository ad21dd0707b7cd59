import type { Turn } from '../../../record/trial.ts';
import type { AgentUser } from '../../agents/agent.ts';
import { createQuestionHandler } from '../../agents/claude/question-tool.ts';
import { getSimulatedUser } from '../agent-task.ts';
import type { TrialServices } from '../services.ts';
import type { TrialContext } from '../trial.ts';
import { createReplyGenerator } from './generate-reply.ts';
import { UserSimulator } from './simulated-user.ts';

/** Starts the case's simulated user. `turns` is the conversation, to which the caller appends each turn as it starts. */
export async function startUser(
  context: TrialContext,
  services: TrialServices,
  turns: Turn[],
): Promise<AgentUser | undefined> {
  const { spec, relaySession } = context;
  const user = getSimulatedUser(spec.case);
  if (!user) return undefined;
  const generateReply = createReplyGenerator(context, services.signal);
  const simulator = new UserSimulator(user, (...args) => relaySession.excludeWait(generateReply(...args)));
  return {
    getReply: () => simulator.replyToMessage(turns).catch(services.handleError),
    questionHookUrl: await services.serve(
      createQuestionHandler((questions) => simulator.answerToolQuestions(turns, questions)),
    ),
  };
}
