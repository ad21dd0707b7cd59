import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { createAgentTarget } from '../../execution/runtime/agent-target.ts';
import { Runtime, type RuntimeOptions } from '../../execution/runtime/runtime.ts';
import { getPreviousResults, type History, type Series } from '../../record/history.ts';
import type { AgentInfo } from '../../record/schema.ts';
import { computeSum } from '../../scoring/verdict/statistics.ts';
import { CostModel, formatEstimate } from '../run/cost-model.ts';
import { createUnmeasuredResult } from '../shards/merge.ts';
import type { Schedule } from '../shards/plan.ts';
import { selectWithinBudget } from './select.ts';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

/** Above this share of the budget, an ordinary error of the estimates can exhaust it. */
const BUDGET_LIMITED_SHARE = 0.5;

/** The state of a skill in the history. Its last run is that of the agent that has waited longest. */
function getLastRun(path: string, allSeries: Series[], agents: AgentInfo[]) {
  const history: History = { schemaVersion: 1, skills: allSeries };
  const lastResults = agents.map((agent) => getPreviousResults(history, path, agent).at(-1));
  const wasUnmeasured = lastResults.some((result) => result?.status === 'not-measured');
  // A result without evals is no measurement of the evals that the skill has now.
  const times = lastResults.map((result) => (result && result.status !== 'no-evals' ? Date.parse(result.at) : 0));
  return {
    lastRunMs: Math.min(...times) || undefined,
    wasUnmeasured,
    isUnhealthy: wasUnmeasured || lastResults.some((result) => result?.status === 'failed' || result?.dropped),
  };
}

const createOverBudgetFault = (usd: number, maxUsd: number): Fault => ({
  kind: 'budget',
  cause: `This skill alone would cost about ${formatEstimate(usd)}, which exceeds the whole run's budget of ${formatEstimate(maxUsd)}.`,
  remedy: 'Raise max-cost, or give the skill fewer cases.',
});

/** Decides which of `skills` a scheduled run evaluates. It calls no model. */
export function planSchedule(
  options: RuntimeOptions,
  { skills, history, nowMs }: { skills: Skill[]; history?: History; nowMs: number },
): { skills: Skill[]; schedule: Schedule } {
  const runtime = new Runtime(options);
  const { maxUsd } = runtime;
  const costModel = new CostModel(runtime, history);
  const agents = runtime.agentConfigs.map((agentConfig) => createAgentTarget(agentConfig).info);
  const seriesByPath = Map.groupBy(history?.skills ?? [], ({ path }) => path);
  const candidates = skills.map((skill) => ({
    skill,
    path: skill.path,
    ...costModel.estimateSkill(skill),
    ...getLastRun(skill.path, seriesByPath.get(skill.path) ?? [], agents),
  }));
  const weekIndex = history ? undefined : Math.floor(nowMs / WEEK_MS);
  const { selected, deferred, overBudget } = selectWithinBudget(candidates, maxUsd, weekIndex);

  const isBudgetLimited = computeSum([...selected, ...deferred].map(({ usd }) => usd)) > BUDGET_LIMITED_SHARE * maxUsd;
  const schedule: Schedule = {
    selected: selected.map(({ path, usd }) => ({ path, usd })),
    isBudgetLimited,
    unmeasuredPaths: candidates.filter(({ wasUnmeasured }) => wasUnmeasured).map(({ path }) => path),
    deferred: deferred.map(({ skill: { name, path } }) => ({ name, path })),
    overBudget: overBudget.flatMap(({ skill, usd }) =>
      agents.map((agent) => createUnmeasuredResult(skill, agent, createOverBudgetFault(usd, maxUsd))),
    ),
  };
  return { skills: selected.map(({ skill }) => skill), schedule };
}
