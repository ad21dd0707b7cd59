import type { RecordedCost } from '../../../record/deferral.ts';
import {
  findSeries,
  getSeriesModel,
  type History,
  type HistoryEntry,
  isHealthy,
  isReal,
  type Series,
} from '../../../record/history.ts';
import type { RunRecord, SkillResult } from '../../../record/schema.ts';
import { addUsage } from '../../../record/trial.ts';
import { createGateSamples, filterGradedTrials, getTrialsPerCase } from '../scores.ts';
import { computeSum, summarizeSample } from '../statistics.ts';
import { computeGateKey } from './baseline.ts';
import { computeRecordedCost, updateRecordedCost } from './cost.ts';

/** Each skill keeps this many latest results, and this many latest healthy ones, which a drop is measured from. */
const MAX_RESULTS = 12;

const roundForStorage = (value: number) => Number(value.toFixed(4));

function createHistoryEntry(skill: SkillResult, record: RunRecord): HistoryEntry {
  const cases = skill.cases.map((entry) => ({
    case: entry,
    arms: Object.fromEntries(entry.arms.map(({ arm, trials }) => [arm, trials])),
  }));
  const evidence = skill.cases
    .flatMap(({ arms }) => arms.flatMap(({ trials }) => filterGradedTrials(trials)))
    .map((trial) => trial.evidence);
  const passedTrials = cases.flatMap(({ arms }) => filterGradedTrials(arms.skill).filter(({ passed }) => passed));
  const dependencies = passedTrials.flatMap((trial) => Object.entries(trial.evidence.dependencies ?? {}));
  const measured = createGateSamples(cases).filter((sample) => skill.score !== null && getTrialsPerCase(sample) > 0);
  const { usd } = addUsage(evidence.map(({ usage }) => usage));
  return {
    at: record.startedAt,
    commit: record.commit,
    status: skill.status,
    score: skill.score === null ? null : roundForStorage(skill.score),
    dropped: skill.trend?.dropped || undefined,
    unresolvedDrop: skill.trend?.unresolvedDrop,
    scripted: record.scripted || undefined,
    cached: cases.some(({ arms }) => arms.skill?.some((trial) => trial.cached)) || undefined,
    judge: record.judgeVersion === undefined ? undefined : { model: record.judgeModel, version: record.judgeVersion },
    digest: skill.digest.slice(0, 12),
    version: skill.agent.version,
    model: skill.agent.model,
    seconds: Math.ceil(computeSum(evidence.map(({ durationMs }) => durationMs)) / 1000),
    usd: usd === null ? null : roundForStorage(usd),
    gates: Object.fromEntries(
      measured.map((sample) => {
        const { mean, effectiveSampleSize, variance, degreesOfFreedom } = summarizeSample(sample.values);
        return [
          computeGateKey(sample),
          [roundForStorage(mean), roundForStorage(effectiveSampleSize), roundForStorage(variance), degreesOfFreedom],
        ];
      }),
    ),
    dependencies: dependencies.length > 0 ? Object.fromEntries(dependencies) : undefined,
  };
}

/** Adds `result`, sorts by time and applies the limit. Scripted results are kept only until there is a real score. */
function addResult(results: HistoryEntry[], result: HistoryEntry): HistoryEntry[] {
  if (result.scripted && results.some(isReal)) return results;
  const others = results.filter(({ at, scripted }) => at !== result.at && !(scripted && isReal(result)));
  const all = [...others, result].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const healthy = all.filter(isHealthy).slice(-MAX_RESULTS);
  return all
    .filter((entry, index) => index >= all.length - MAX_RESULTS || healthy.includes(entry))
    .map((entry) => (entry === healthy.at(-1) ? entry : { ...entry, dependencies: undefined }));
}

/** The history with a run's results. Appending the same run again changes nothing. */
export function appendRun(history: History | undefined, record: RunRecord): History {
  const byPath = new Map<string, Series[]>();
  for (const series of history?.skills ?? [])
    byPath.set(series.path, [...(byPath.get(series.path) ?? []), { ...series }]);
  const partialRuns = (record.deferred ?? []).flatMap(({ name, path, partialRun }) =>
    partialRun && Object.keys(partialRun.cost.kinds).length > 0
      ? { name, path, agent: { name: partialRun.agent, model: partialRun.cost.model }, cost: partialRun.cost }
      : [],
  );
  const evaluatedKeys = new Set(
    [...record.skills, ...partialRuns].map(({ path, agent }) => JSON.stringify([path, agent.name, agent.model])),
  );
  const isIdle = (series: Series) =>
    !evaluatedKeys.has(JSON.stringify([series.path, series.agent, getSeriesModel(series)]));

  function findOrAddSeries({ name, path, agent }: SkillResult | (typeof partialRuns)[number]): Series {
    const allSeries = byPath.get(path) ?? [];
    const candidates = findSeries(allSeries, path, agent);
    const series = candidates.find((entry) => getSeriesModel(entry) === agent.model) ?? candidates.find(isIdle);
    if (series) return Object.assign(series, { name });
    const newSeries = { name, path, agent: agent.name, results: [] };
    byPath.set(path, [...allSeries, newSeries]);
    return newSeries;
  }
  function updateCost(series: Series, latestCost: RecordedCost, isPartial: boolean): void {
    if (record.scripted && series.results.some(isReal)) return;
    const cost = updateRecordedCost(series.cost, latestCost, { isPartial });
    if (cost) series.cost = cost;
  }

  // A skill that was lost with its shard was never tried, and its agent is not known.
  // The score of only some cases is not the skill's score.
  const omitsCases = ({ changedSiblings, omittedCaseCount }: SkillResult) => changedSiblings || omittedCaseCount;
  for (const skill of record.skills.filter((entry) => entry.fault?.kind !== 'shard' && !omitsCases(entry))) {
    const series = findOrAddSeries(skill);
    series.results = addResult(series.results, createHistoryEntry(skill, record));
    updateCost(series, computeRecordedCost(skill), skill.score === null);
  }
  for (const partialRun of partialRuns) updateCost(findOrAddSeries(partialRun), partialRun.cost, true);
  return { schemaVersion: 1, skills: [...byPath.values()].flat() };
}

/** The history without the skills that no longer exist. */
export function pruneHistory(history: History, paths: string[]): History {
  const existing = new Set(paths);
  return { ...history, skills: history.skills.filter(({ path }) => existing.has(path)) };
}
