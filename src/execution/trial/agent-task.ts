import type { Case } from '../../catalog/evals/case.ts';
import { QUESTION_TOOL } from '../../record/questions.ts';
import type { AgentTask } from '../agents/agent.ts';
import type { TrialSpec } from './trial.ts';

/** Model turns per prompt. An agent that has not loaded a skill after a few turns is doing the task without it. */
const MAX_TURNS = { task: 200, trigger: 8 };

/** The fields of the agent's task that depend only on `spec`. A trial and its preview both start from them. */
export function createTaskInputs({ case: evalCase, target, installed }: TrialSpec) {
  const isTrigger = evalCase.kind === 'trigger';
  return {
    model: target.model,
    prompts: evalCase.turns,
    skill: installed && {
      directory: installed.directory,
      name: installed.skill.name,
      frontmatter: installed.skill.frontmatter,
    },
    loadSkill: !isTrigger && evalCase.load === 'explicit',
    // The question tool comes with `user`. Without it, and on other agents, questions are asked in messages.
    tools: evalCase.tools.filter((name) => name !== QUESTION_TOOL),
    maxTurns: isTrigger ? MAX_TURNS.trigger : MAX_TURNS.task,
  } satisfies Partial<AgentTask>;
}

/** A trigger case has no simulated user, because it measures the effect of its prompt alone. */
export const getSimulatedUser = (evalCase: Case) => (evalCase.kind === 'trigger' ? undefined : evalCase.user);
