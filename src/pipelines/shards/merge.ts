import type { Fault } from '../../core/errors.ts';
import { compareByPath } from '../../core/paths.ts';
import { getGradedCaseTrials } from '../../record/queries.ts';
import { type AgentInfo, type RunRecord, SCHEMA_VERSION, type SkillResult } from '../../record/schema.ts';
import { addUsage, NO_USAGE } from '../../record/trial.ts';
import { createUnmeasuredVerdict, getRunStatus } from '../../scoring/verdict/decide.ts';

/** The plan of the run, as far as the caller knows it. */
interface ExpectedShards {
  plan?: string;
  /** Each shard's skills, in order. Those with no result are reported as not measured. */
  shards?: { skills: Pick<SkillResult, 'name' | 'path'>[] }[];
  /** Why some records could not be read. */
  faults?: Fault[];
}

const createShardFault = (
  cause: string,
  remedy = 'Run all the shards again, and merge one record of each.',
): Fault => ({
  kind: 'shard',
  cause,
  remedy,
});

/** The base of the merged record if there is no record to merge. */
const EMPTY_RECORD: RunRecord = {
  schemaVersion: SCHEMA_VERSION,
  status: 'not-measured',
  startedAt: new Date(0).toISOString(),
  durationMs: 0,
  threshold: 0.65,
  requireEvals: false,
  judgeModel: '',
  scripted: false,
  rerunFlags: [],
  weakened: [],
  notes: [],
  problems: [],
  spent: NO_USAGE,
  skills: [],
};

const removeDuplicates = <T>(values: T[]) => [
  ...new Map(values.map((value) => [JSON.stringify(value), value])).values(),
];
const getResultKey = ({ path, agent }: SkillResult) => JSON.stringify([path, agent.name, agent.model]);

/** Whether results were removed from `record`. One without `planned` still shows in other fields that skills ran. */
export function hasMissingResults({ planned, skills, spent, rerunFlags, status, fault }: RunRecord): boolean {
  if (planned !== undefined) return skills.length < planned;
  return skills.length === 0 && (spent.calls > 0 || rerunFlags.length > 0 || (status !== 'passed' && !fault));
}

/** Returns a fault unless `records` are exactly the shards of one run. */
function findMismatchFault(records: RunRecord[], expected: ExpectedShards): Fault | undefined {
  const origins = removeDuplicates(
    records.map(({ shard, commit, threshold, failOn, failOnBySkill }) => [
      shard?.plan,
      shard?.total,
      commit,
      threshold,
      failOn,
      failOnBySkill,
    ]),
  );
  const hasOtherPlan = expected.plan && records.some(({ shard }) => shard && shard.plan !== expected.plan);
  if (origins.length > 1 || hasOtherPlan) {
    return createShardFault('The records come from different runs: their commits, settings or plans differ.');
  }
  const total = records[0]?.shard?.total ?? (records.length > 0 ? 0 : (expected.shards?.length ?? 0));
  const indexes = records.flatMap(({ shard }) => shard?.index ?? []);
  const duplicateIndex = indexes.find((index, position) => indexes.indexOf(index) !== position);
  if (duplicateIndex) return createShardFault(`Shard ${duplicateIndex}/${total} is there more than once.`);
  const missing = Array.from({ length: total }, (_, position) => position + 1).filter(
    (index) => !indexes.includes(index),
  );
  if (missing.length > 0) {
    const suffix = missing.length > 10 ? ` and ${missing.length - 10} more` : '';
    const shardList = `${missing.length > 1 ? 'Shards' : 'Shard'} ${missing.slice(0, 10).join(', ')}${suffix} of ${total}`;
    return createShardFault(
      `${shardList} left no result.`,
      'See why that job failed or was cancelled, and run it again.',
    );
  }
  if (records.length === 0)
    return createShardFault('There is no run record.', 'See why the run failed, and run it again.');
  if (records.some(hasMissingResults)) {
    return createShardFault('A record lacks the results of skills that its run evaluated.', 'Run them again.');
  }
  const results = records.flatMap(({ skills }) => skills.map(getResultKey));
  const hasOverlap = records.length > 1 && new Set(results).size < results.length;
  return hasOverlap
    ? createShardFault('A skill is in more than one record.', 'Merge one record of each skill.')
    : undefined;
}

/** Returns `skill`, or a `not-measured` result if it has a score without graded trials. */
function requireGradedTrials(skill: SkillResult): SkillResult {
  const hasTrials = skill.cases.some(
    (caseResult) => caseResult.trials > 0 && getGradedCaseTrials(caseResult).length > 0,
  );
  if (hasTrials || (skill.status !== 'passed' && skill.score === null)) return skill;
  const fault = createShardFault('Its record holds no trials.', 'Run the skill again.');
  return {
    ...skill,
    ...createUnmeasuredVerdict(fault),
    unstable: false,
    gates: [],
    lifts: [],
    trend: undefined,
    regression: undefined,
    cases: [],
  };
}

/** The result of a skill that had no trial. */
export function createUnmeasuredResult(
  { name, path }: Pick<SkillResult, 'name' | 'path'>,
  agent: AgentInfo,
  fault: Fault,
): SkillResult {
  const emptyFields = { digest: '', unstable: false, gates: [], lifts: [], problems: [], spent: NO_USAGE, cases: [] };
  return { name, path, agent, ...createUnmeasuredVerdict(fault), ...emptyFields };
}

/** Merges the records of a run's shards. If one is missing, duplicated or from another run, the result cannot pass. */
export function mergeRecords(shardRecords: RunRecord[], expected: ExpectedShards = {}): RunRecord {
  const records = shardRecords.toSorted((a, b) => (a.shard?.index ?? 0) - (b.shard?.index ?? 0));
  const skillResults = records.flatMap(({ skills }) => skills).map(requireGradedTrials);
  const deferred = records.flatMap((record) => record.deferred ?? []);
  const paths = new Set([...skillResults, ...deferred].map(({ path }) => path));
  const missing = (expected.shards ?? []).flatMap(({ skills }) => skills).filter(({ path }) => !paths.has(path));
  const [readFault, ...otherReadFaults] = expected.faults ?? [];
  const mergeFault = readFault ?? findMismatchFault(records, expected);
  const missingResultFault = mergeFault ?? createShardFault('Its shard has no result for it.');
  const agent = skillResults[0]?.agent ?? { name: 'unknown', version: null, model: null };
  const skills = [...skillResults, ...missing.map((skill) => createUnmeasuredResult(skill, agent, missingResultFault))];

  const startTimes = records.map(({ startedAt }) => Date.parse(startedAt));
  const endTimes = records.map(({ startedAt, durationMs }) => Date.parse(startedAt) + durationMs);
  const [first = EMPTY_RECORD] = records.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt));
  // A shard without skills has not selected a judge.
  const evaluatedRecord = records.find((record) => record.skills.length > 0 || record.deferred);
  const mergedRecord = {
    ...first,
    durationMs: records.length > 1 ? Math.max(...endTimes) - Math.min(...startTimes) : first.durationMs,
    requireEvals: records.some(({ requireEvals }) => requireEvals),
    scripted: records.some(({ scripted }) => scripted),
    rerunFlags: evaluatedRecord?.rerunFlags ?? [],
    judgeModel: (evaluatedRecord ?? first).judgeModel,
    judgeVersion: evaluatedRecord?.judgeVersion,
    shard: undefined,
    deferred: deferred.length > 0 ? deferred : undefined,
    planned: skills.length,
    fault: mergeFault ?? records.find(({ fault }) => fault)?.fault,
    weakened: removeDuplicates(records.flatMap(({ weakened }) => weakened)),
    notes: removeDuplicates([...otherReadFaults.map(({ cause }) => cause), ...records.flatMap(({ notes }) => notes)]),
    problems: removeDuplicates(records.flatMap(({ problems }) => problems)),
    spent: addUsage(records.map(({ spent }) => spent)),
    skills: skills.sort(compareByPath),
  };
  return { ...mergedRecord, status: getRunStatus(mergedRecord) };
}
