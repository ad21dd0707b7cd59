import { getSkillThreshold } from './blocking.ts';
import { getCaseStatus } from './queries.ts';
import type { FailedCase, RunRecord, SkillResult } from './schema.ts';

const getKey = ({ path, id }: FailedCase) => JSON.stringify([path, id]);

const isFailure = (status: string) => status === 'failed' || status === 'not-measured';

function listSkillFailures(skill: SkillResult, record: RunRecord): FailedCase[] {
  const { path, cases, status } = skill;
  const threshold = getSkillThreshold(skill, record);
  const failedCases = cases.filter((result) => isFailure(getCaseStatus(result, skill, threshold)));
  // A skill can fail without a failed case, for example if its eval file cannot be read.
  return failedCases.length === 0 && isFailure(status) ? [{ path }] : failedCases.map(({ id }) => ({ path, id }));
}

/** The cases that `run --failed` selects after `record`: those that failed or were not measured under any agent. */
export function listFailedCases(record: RunRecord): FailedCase[] {
  const failures = [
    ...record.skills.flatMap((skill) => listSkillFailures(skill, record)),
    ...(record.earlierFailures ?? []),
  ];
  return [...new Map(failures.map((failure) => [getKey(failure), failure])).values()];
}

/** `record`, with those of `previousFailures` that it did not run again as its `earlierFailures`. */
export function addEarlierFailures(record: RunRecord, previousFailures: FailedCase[]): RunRecord {
  const rerunKeys = new Set(
    record.skills.flatMap(({ path, cases, omittedCaseCount }) => [
      ...(omittedCaseCount ? [] : [getKey({ path })]),
      ...cases.map(({ id }) => getKey({ path, id })),
    ]),
  );
  const earlierFailures = previousFailures.filter((failure) => !rerunKeys.has(getKey(failure)));
  return earlierFailures.length > 0 ? { ...record, earlierFailures } : record;
}
