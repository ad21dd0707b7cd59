import { type Case, needsJudge } from '../../catalog/evals/case.ts';
import { findFirstError, type Skill } from '../../catalog/skill.ts';
import type { AgentConfig } from '../../execution/agents/index.ts';
import type { Tokens } from '../../execution/providers/provider.ts';
import { computeCharge } from '../../execution/relay/budget.ts';
import type { JudgeBackend } from '../../execution/runtime/model-backends/backend.ts';
import { selectJudgeBackend } from '../../execution/runtime/model-backends/select-backend.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import { getSeriesModel, type History, type Series } from '../../record/history.ts';
import { computeMean, computeSum } from '../../scoring/verdict/statistics.ts';
import { planNextTrials } from '../../scoring/verdict/stopping-rule.ts';
import { applySkillSettings, type Settings } from '../../settings/schema.ts';
import { getSkipReason } from './skip-reason.ts';

/** The assumed tokens of one turn of each kind of case, of one judge request, and of one reply of the simulated user. */
const ASSUMED_TOKENS: Record<Case['kind'] | 'judge' | 'user', Tokens> = {
  answer: { cacheWrite: 12_000, cacheRead: 20_000, output: 1500 },
  build: { cacheWrite: 30_000, cacheRead: 400_000, output: 10_000 },
  trigger: { cacheWrite: 6000, cacheRead: 6000, output: 200 },
  judge: { input: 4000, output: 500 },
  user: { input: 2000, output: 100 },
};

/** The assumed number of replies of a simulated user in one trial, unless its `maxTurns` is lower. */
const ASSUMED_USER_REPLIES = 2;

/** The assumed ratio of the trials of all rounds to those of the first round. */
const ASSUMED_ROUNDS_FACTOR = 1.5;

/** Assumed token counts are rough, so only an estimate of this many times the budget is taken to exceed it. */
export const MAX_ESTIMATE_RATIO = 3;

export const formatEstimate = (usd: number) => `$${Number(usd.toPrecision(3))}`;

/** The expected number of trials of one case in the `skill` arm. */
interface TrialCounts {
  firstRound: number;
  /** In all rounds. It is a mean, so it can be fractional. */
  total: number;
}

/** Estimates costs from a skill's recorded cost, or else from that of the other skills, or else from assumed tokens. */
export class CostModel {
  readonly #runtime: Runtime;
  readonly #judge: JudgeBackend;
  readonly #simulatedUser: JudgeBackend;
  readonly #allSeries: Series[];
  readonly #seriesByPath: Map<string, Series[]>;
  readonly #meanPromptCosts = new Map<string, number | undefined>();

  constructor(runtime: Runtime, history: History | undefined) {
    this.#runtime = runtime;
    this.#judge = selectJudgeBackend(runtime, runtime.request.settings['judge-model']);
    this.#simulatedUser = selectJudgeBackend(runtime, undefined);
    this.#allSeries = history?.skills ?? [];
    this.#seriesByPath = Map.groupBy(this.#allSeries, ({ path }) => path);
  }

  /** The expected cost of one trial, with its judge and its simulated user. */
  estimateTrialUsd(skill: Skill, agentConfig: AgentConfig, evalCase: Case, settings: Settings): number {
    const { kind, turns, user } = evalCase;
    const usdPerPrompt =
      findKindCost(this.#getSeries(skill), agentConfig, kind)?.usdPerPrompt ??
      this.#getMeanPromptCost(agentConfig, kind);
    if (usdPerPrompt !== undefined) return usdPerPrompt * turns.length;

    const { agent, model } = agentConfig;
    const replyCount = user && kind !== 'trigger' ? Math.min(user.maxTurns, ASSUMED_USER_REPLIES) : 0;
    const turnUsd = model ? computeCharge(agent.provider, model, ASSUMED_TOKENS[kind]) : 0;
    // The simulated user's model is also asked once about the agent's last message.
    const userUsd = user?.brief && replyCount > 0 ? (replyCount + 1) * getRequestUsd(this.#simulatedUser, 'user') : 0;
    const agentUsd = Math.min(turnUsd * (turns.length + replyCount), settings['max-trial-cost']);
    return agentUsd + userUsd + this.#estimateJudgeUsd(evalCase);
  }

  /** The expected trials of each of `cases`, by id. */
  estimateTrialCounts(skill: Skill, agentConfig: AgentConfig, cases: Case[], settings: Settings) {
    const caseTrials = cases.map((evalCase) => ({ case: evalCase, arms: {} }));
    const firstTrialsById = Map.groupBy(planNextTrials(caseTrials, settings), (id) => id);
    return new Map(
      cases.map(({ id, kind }): [string, TrialCounts] => {
        // A case that is in no gate has no later round, and neither does a fixed number of trials.
        const firstRound = firstTrialsById.get(id)?.length ?? settings.trials ?? 1;
        if (settings.trials || !firstTrialsById.has(id)) return [id, { firstRound, total: firstRound }];
        const recordedCount = findKindCost(this.#getSeries(skill), agentConfig, kind)?.trialsPerCase;
        return [id, { firstRound, total: Math.max(firstRound, recordedCount ?? ASSUMED_ROUNDS_FACTOR * firstRound) }];
      }),
    );
  }

  /** The expected cost of `skill` on every agent, without a cache or a base. `isRecorded` means that it rests on the skill's own runs. */
  estimateSkill(skill: Skill): { usd: number; isRecorded: boolean } {
    const estimates = this.#runtime.agentConfigs.map((agentConfig) => this.#estimateSkillOnAgent(skill, agentConfig));
    return {
      usd: computeSum(estimates.map(({ usd }) => usd)),
      isRecorded: estimates.every(({ isRecorded }) => isRecorded),
    };
  }

  #estimateSkillOnAgent(skill: Skill, agentConfig: AgentConfig): { usd: number; isRecorded: boolean } {
    const settings = applySkillSettings(this.#runtime.request.settings, skill);
    const cases = findFirstError(skill)
      ? []
      : skill.cases.filter((evalCase) => getSkipReason(evalCase, agentConfig) === undefined);
    const trialCounts = this.estimateTrialCounts(skill, agentConfig, cases, settings);
    const sumOverTrials = (getTrialUsd: (evalCase: Case) => number) =>
      computeSum(
        cases.map((evalCase) => {
          const noSkillCount = settings.baseline === 'no-skill' && evalCase.kind === 'answer' ? 1 : 0;
          return ((trialCounts.get(evalCase.id)?.total ?? 0) + noSkillCount) * getTrialUsd(evalCase);
        }),
      );

    const allSeries = this.#getSeries(skill);
    const isRecorded = cases.every(({ kind }) => findKindCost(allSeries, agentConfig, kind));
    const agentUsd = isRecorded ? undefined : findLastAgentUsd(allSeries, agentConfig);
    if (agentUsd)
      return { usd: agentUsd + sumOverTrials((evalCase) => this.#estimateJudgeUsd(evalCase)), isRecorded: true };
    return {
      usd: sumOverTrials((evalCase) => this.estimateTrialUsd(skill, agentConfig, evalCase, settings)),
      isRecorded,
    };
  }

  #estimateJudgeUsd(evalCase: Case): number {
    return evalCase.kind === 'build' || needsJudge(evalCase) ? getRequestUsd(this.#judge, 'judge') : 0;
  }

  #getSeries({ path }: Skill): Series[] {
    return this.#seriesByPath.get(path) ?? [];
  }

  #getMeanPromptCost(agentConfig: AgentConfig, kind: Case['kind']): number | undefined {
    const key = JSON.stringify([agentConfig.agent.name, agentConfig.model, kind]);
    if (!this.#meanPromptCosts.has(key)) {
      const costs = this.#allSeries.flatMap((series) => findKindCost([series], agentConfig, kind)?.usdPerPrompt ?? []);
      this.#meanPromptCosts.set(key, costs.length > 0 ? computeMean(costs) : undefined);
    }
    return this.#meanPromptCosts.get(key);
  }
}

const getRequestUsd = ({ provider, model, fault }: JudgeBackend, request: 'judge' | 'user') =>
  fault ? 0 : computeCharge(provider, model, ASSUMED_TOKENS[request]);

const findKindCost = (allSeries: Series[], { agent, model }: AgentConfig, kind: Case['kind']) =>
  allSeries.find((series) => series.agent === agent.name && series.cost?.model === (model || null))?.cost?.kinds[kind];

/** In a series without `cost`, which an earlier release wrote: what the agent alone cost in the last run with a score. */
function findLastAgentUsd(allSeries: Series[], { agent, model }: AgentConfig): number | null | undefined {
  return allSeries
    .find((series) => series.agent === agent.name && !series.cost && getSeriesModel(series) === (model || null))
    ?.results.findLast((result) => result.score !== null && result.model === (model || null))?.usd;
}
