import { formatCount } from '../../core/text.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';

/** Whether `--case`, `--kind` or `--failed` omitted some of a skill's cases. */
export const isPartialRun = ({ skills }: RunRecord) => skills.some(({ omittedCaseCount }) => omittedCaseCount);

/** The note beside the score of a skill that ran only some of its cases. */
export function formatOmittedCases({ omittedCaseCount }: SkillResult): string | undefined {
  return omittedCaseCount ? `${omittedCaseCount} not run` : undefined;
}

/** The sentences that qualify the scores of a partial run, and that count the failures that it did not run again. */
export function describePartialRun(record: RunRecord): string[] {
  const omittedCounts = new Map(record.skills.map(({ path, omittedCaseCount = 0 }) => [path, omittedCaseCount]));
  const omittedCount = omittedCounts.values().reduce((sum, count) => sum + count, 0);
  const earlierCount = record.earlierFailures?.length ?? 0;
  return [
    omittedCount > 0 &&
      `This is a partial run that omits ${formatCount(omittedCount, 'case')}. A score of only some cases is not the skill's score.`,
    earlierCount > 0 &&
      `This run did not retry ${formatCount(earlierCount, 'failure')} of the previous run, which \`skillgate run --failed\` still selects.`,
  ].flatMap((sentence) => sentence || []);
}
