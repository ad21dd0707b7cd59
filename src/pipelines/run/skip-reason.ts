import type { Case } from '../../catalog/evals/case.ts';
import type { AgentConfig } from '../../execution/agents/index.ts';

/** Why `evalCase` cannot run on this agent, or undefined if it can. */
export function getSkipReason(evalCase: Case, { agent }: AgentConfig): string | undefined {
  if (evalCase.skipped !== undefined) return evalCase.skipped;
  if (evalCase.kind !== 'trigger')
    return evalCase.kind === 'answer' && evalCase.assertions.length === 0 ? 'It has nothing to grade.' : undefined;
  return agent.reportsSkillLoads ? undefined : `The agent "${agent.name}" does not report which skills it loads.`;
}
