import { createHash } from 'node:crypto';
import type { Selection } from '../../catalog/changes/select.ts';
import { type Case, getRunnableCases } from '../../catalog/evals/case.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { DeferredSkill } from '../../record/deferral.ts';
import type { History } from '../../record/history.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';
import { computeMean, computeSum } from '../../scoring/verdict/statistics.ts';
import { fileSettingsSchema, type SettingName, type Settings } from '../../settings/schema.ts';

/** An account has a limit on concurrent jobs. More shards would queue, and each has a start-up time. */
const MAX_SHARDS = 60;

/** The maximum ratio of the slowest shard's planned duration to the mean. */
const MAX_IMBALANCE = 1.05;

/**
 * The total duration of trials that justifies a job's start-up. A shard runs several trials concurrently.
 * A shard cannot use the budget that another leaves, so a run that needs all of its budget has fewer shards.
 */
const SECONDS_PER_SHARD = { default: 1800, budgetLimited: 14_400 };

/** The number of recent results whose mean is a skill's workload. A single duration is too noisy. */
const RECENT_RESULT_COUNT = 8;

/** The share of the budget that is never assigned by estimate, so that a shard with an estimate of 0 has a budget. */
const MIN_SPARE_SHARE = 0.01;

/** The assumed workload of one turn of a case, over all its trials and arms, for a skill without a history. */
const ASSUMED_WORKLOADS: Record<Case['kind'], Workload> = {
  build: { seconds: 300, usd: 1 },
  answer: { seconds: 60, usd: 0.15 },
  trigger: { seconds: 15, usd: 0.04 },
};

/** How a scheduled run fits the repository's skills to its budget. */
export interface Schedule {
  /** The skills that it evaluates, with their expected costs, in the order in which they start. */
  selected: { path: string; usd: number }[];
  /** The skills are expected to need most of the budget, or more. */
  isBudgetLimited: boolean;
  deferred: DeferredSkill[];
  /** The skills whose latest result in the history is `not-measured`. */
  unmeasuredPaths: string[];
  /** The results of the skills that each cost more than the whole budget. */
  overBudget: SkillResult[];
}

interface Workload {
  seconds: number;
  usd: number;
}

type SkillWorkload = Workload & { skill: Skill };
type Partition = Workload & { skills: Skill[] };

interface Shard {
  skills: Skill[];
  /** The expected total duration of its trials. */
  seconds: number;
  /** Its share of the run's budget. */
  budgetShare: number;
}

interface PlanOptions {
  settings: Settings;
  history?: History;
  schedule?: Schedule;
}

function getRecordedWorkloads(history: History | undefined): Map<string, Workload> {
  return new Map(
    (history?.skills ?? []).flatMap(({ path, results }) => {
      const recentResults = results.filter(({ score }) => score !== null).slice(-RECENT_RESULT_COUNT);
      const getMean = (field: keyof Workload) => computeMean(recentResults.map((result) => result[field] ?? 0));
      return recentResults.length > 0 ? [[path, { seconds: getMean('seconds'), usd: getMean('usd') }]] : [];
    }),
  );
}

function estimateWorkload(skill: Skill, recorded: Workload | undefined): Workload {
  const cases = getRunnableCases(skill);
  if (cases.length === 0) return { seconds: 0, usd: 0 };
  const getAssumed = (field: keyof Workload) =>
    computeSum(cases.map(({ kind, turns }) => ASSUMED_WORKLOADS[kind][field] * turns.length));
  // The assumed cost is always included, so that a skill that was cheap in its last run can afford more trials.
  return {
    seconds: recorded?.seconds || getAssumed('seconds'),
    usd: getAssumed('usd') + (recorded?.usd || getAssumed('usd')),
  };
}

/** Assigns each of `workloads`, which are sorted longest first, to the partition with the lowest duration so far. */
function partitionByDuration(workloads: SkillWorkload[], partitionCount: number): Partition[] {
  const partitions = Array.from({ length: partitionCount }, (): Partition => ({ skills: [], seconds: 0, usd: 0 }));
  for (const { skill, seconds, usd } of workloads) {
    const shortest = partitions.reduce((best, partition) => (partition.seconds < best.seconds ? partition : best));
    shortest.skills.push(skill);
    shortest.seconds += seconds;
    shortest.usd += usd;
  }
  return partitions;
}

/** Creates one partition for each `secondsPerShard`, or up to a quarter fewer if that balances them. */
function partitionEvenly(workloads: SkillWorkload[], secondsPerShard: number): Partition[] {
  const [longest] = workloads;
  if (!longest) return [];
  const totalSeconds = computeSum(workloads.map(({ seconds }) => seconds));
  // The run cannot end before its longest skill does, so shorter shards gain nothing.
  const maxCount = Math.min(MAX_SHARDS, Math.ceil(totalSeconds / Math.max(secondsPerShard, longest.seconds)) || 1);
  for (let count = maxCount; count >= 0.75 * maxCount; count--) {
    const partitions = partitionByDuration(workloads, count);
    if (partitions.every(({ seconds }) => seconds <= (MAX_IMBALANCE * totalSeconds) / count)) return partitions;
  }
  return partitionByDuration(workloads, maxCount);
}

/** Gives each shard the expected cost of its skills, and divides the rest of `maxUsd` by the shares that they have. */
function applySchedule(shards: Shard[], { selected }: Schedule, maxUsd: number): Shard[] {
  const entriesByPath = new Map(selected.map(({ path, usd }, index) => [path, { usd, index }]));
  const getEntry = ({ path }: Skill) => entriesByPath.get(path) ?? { usd: 0, index: 0 };
  const sumExpectedUsd = (skills: Skill[]) => computeSum(skills.map((skill) => getEntry(skill).usd));
  const expectedUsd = sumExpectedUsd(shards.flatMap(({ skills }) => skills));
  const spareUsd = Math.max(maxUsd - expectedUsd, MIN_SPARE_SHARE * maxUsd);
  return shards.map(({ skills, seconds, budgetShare }) => ({
    skills: skills.toSorted((a, b) => getEntry(a).index - getEntry(b).index),
    seconds,
    budgetShare: (sumExpectedUsd(skills) + budgetShare * spareUsd) / (expectedUsd + spareUsd),
  }));
}

/** Settings that depend on a machine's paths or capacity. */
const MACHINE_SETTINGS: SettingName[] = ['concurrency', 'agent-command'];

/** The same in every shard of a run. It covers no text of a skill, because line endings differ between checkouts. */
function computeFingerprint(shards: Shard[], settings: Settings): string {
  const settingNames = (Object.keys(fileSettingsSchema.shape) as SettingName[]).filter(
    (name) => !MACHINE_SETTINGS.includes(name),
  );
  const assignments = shards.map(({ skills }) => skills.map(({ path, cases }) => [path, cases.map(({ id }) => id)]));
  const json = JSON.stringify([settingNames.map((name) => settings[name]), assignments]);
  return createHash('sha256').update(json).digest('hex').slice(0, 16);
}

/** Splits whole skills into `total` shards, or chooses their number. It depends on no order, locale or clock. */
export function planShards(
  skills: Skill[],
  { settings, history, schedule, total }: PlanOptions & { total?: number },
): { plan: string; shards: Shard[] } {
  const recordedWorkloads = getRecordedWorkloads(history);
  const workloads = skills
    .map((skill) => ({ skill, ...estimateWorkload(skill, recordedWorkloads.get(skill.path)) }))
    .sort((a, b) => b.seconds - a.seconds || (a.skill.path < b.skill.path ? -1 : 1));
  const partitions = total
    ? partitionByDuration(workloads, total)
    : partitionEvenly(workloads, SECONDS_PER_SHARD[schedule?.isBudgetLimited ? 'budgetLimited' : 'default']);
  const totalUsd = computeSum(partitions.map(({ usd }) => usd));
  const balancedShards = partitions.map((partition) => ({
    skills: partition.skills.sort((a, b) => (a.path < b.path ? -1 : 1)),
    seconds: partition.seconds,
    budgetShare: totalUsd > 0 ? partition.usd / totalUsd : 1 / partitions.length,
  }));
  const shards = schedule ? applySchedule(balancedShards, schedule, settings['max-cost']) : balancedShards;
  return { plan: computeFingerprint(shards, settings), shards };
}

/** The skills that this process runs, and their budget: the whole run's, or its shard's. */
export function getShardAssignment({
  selection,
  settings,
  history,
  schedule,
}: PlanOptions & { selection: Selection }): {
  skills: Skill[];
  maxUsd: number;
  shard?: RunRecord['shard'];
} {
  if (!settings.shard) return { skills: selection.skills, maxUsd: settings['max-cost'] };
  const { plan, shards } = planShards(selection.skills, { settings, history, schedule, total: settings.shard.total });
  const { skills = [], budgetShare = 0 } = shards[settings.shard.index - 1] ?? {};
  return { skills, maxUsd: settings['max-cost'] * budgetShare, shard: { ...settings.shard, plan } };
}
