import * as z from 'zod';
import { recordedCostSchema } from './deferral.ts';
import { type AgentInfo, statusSchema } from './schema.ts';

const historyEntrySchema = z.object({
  at: z.string(),
  commit: z.string().optional(),
  status: statusSchema,
  score: z.number().nullable(),
  /** It passed, but had dropped beyond noise. */
  dropped: z.literal(true).optional(),
  /** It had dropped under another judge, so its scores cannot show whether it has recovered. */
  unresolvedDrop: z.literal(true).optional(),
  scripted: z.literal(true).optional(),
  /** Some of its trials came from the cache, so it is not independent of earlier results. */
  cached: z.literal(true).optional(),
  /** The judge's model, and the version of its prompts. */
  judge: z.object({ model: z.string(), version: z.number() }).optional(),
  /** The start of the skill's digest. */
  digest: z.string(),
  /** The agent's version and model. */
  version: z.string().nullable(),
  model: z.string().nullable(),
  /** The total duration and cost of the agent's runs, including cached ones. */
  seconds: z.number(),
  usd: z.number().nullable(),
  /** By a hash of the gate's cases: its mean, effective sample size, trial variance and degrees of freedom. */
  gates: z.record(z.string(), z.tuple([z.number(), z.number(), z.number(), z.number()])),
  /** Installed versions by package name. Only the last pass keeps them. */
  dependencies: z.record(z.string(), z.string()).optional(),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

/** One skill under one agent and model, oldest result first. A change of model continues the series. */
const seriesSchema = z.object({
  name: z.string(),
  path: z.string(),
  agent: z.string(),
  results: z.array(historyEntrySchema),
  /** From the latest paid trials, including those of a skill that was then deferred. */
  cost: recordedCostSchema.optional(),
});
export type Series = z.infer<typeof seriesSchema>;

export const historySchema = z.object({ schemaVersion: z.literal(1), skills: z.array(seriesSchema) });
export type History = z.infer<typeof historySchema>;

type SeriesAgent = Pick<AgentInfo, 'name' | 'model'>;

export const isReal = ({ score, scripted }: HistoryEntry) => score !== null && !scripted;
export const getSeriesModel = (series: Series) => {
  const lastResult = series.results.at(-1);
  return lastResult ? lastResult.model : series.cost?.model;
};
export const findSeries = (all: Series[], path: string, agent: SeriesAgent) =>
  all.filter((series) => series.path === path && series.agent === agent.name);

/**
 * A skill's earlier results under this agent and model, or else under the model that came before.
 * Where it is known whether this run is `scripted`, scores of the other kind are left out.
 */
export function getPreviousResults(
  history: History | undefined,
  path: string,
  agent: SeriesAgent,
  scripted?: boolean,
): HistoryEntry[] {
  const candidates = findSeries(history?.skills ?? [], path, agent);
  const { results = [] } = candidates.find((series) => getSeriesModel(series) === agent.model) ?? candidates[0] ?? {};
  return results.filter((result) => scripted === undefined || result.score === null || scripted === !isReal(result));
}

export const isHealthy = ({ status, dropped }: HistoryEntry) => status === 'passed' && !dropped;

const hasSameJudge = (result: HistoryEntry, judge: HistoryEntry['judge']) =>
  result.judge?.model === judge?.model && result.judge?.version === judge?.version;

/** Removes the gates of each result that another judge scored, so that no score is compared with it. */
export function maskOtherJudges(results: HistoryEntry[], judge: HistoryEntry['judge']): HistoryEntry[] {
  return results.map((result) => (hasSameJudge(result, judge) ? result : { ...result, gates: {} }));
}

/** Whether `maskOtherJudges` has masked a result that has a score. */
export const isOtherJudge = ({ gates }: HistoryEntry) => Object.keys(gates).length === 0;

export const hasSameGates = ({ gates }: HistoryEntry, gateKeys: string[]) =>
  Object.keys(gates).length === gateKeys.length && gateKeys.every((key) => Object.hasOwn(gates, key));

/** Whether two results have the same judge and the same cases, so that their scores can be compared. */
export const isMeasuredAlike = (a: HistoryEntry, b: HistoryEntry) =>
  hasSameJudge(a, b.judge) && hasSameGates(a, Object.keys(b.gates));
