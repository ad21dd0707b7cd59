import { formatCode, formatCount, formatList } from '../../core/text.ts';
import type { RunRecord } from '../../record/schema.ts';

/** The run record lists all of them. */
const MAX_LISTED_SKILLS = 20;

/** One name for each deferred skill, which can be deferred on several agents. */
const getDeferredNames = ({ deferred = [] }: RunRecord) => [
  ...new Map(deferred.map(({ path, name }) => [path, name])).values(),
];

/** The suffix of the headline's counts. */
export function formatDeferredMark(record: RunRecord): string {
  const skillCount = getDeferredNames(record).length;
  return skillCount > 0 ? `, ${skillCount} deferred` : '';
}

export function describeDeferredSkills(record: RunRecord): string[] {
  const names = getDeferredNames(record);
  if (names.length === 0) return [];
  const nameList = formatList(names.map(formatCode), MAX_LISTED_SKILLS);
  return [
    `The budget does not cover every skill, so this run defers ${formatCount(names.length, 'skill')} to later scheduled runs. Raise max-cost to measure more in each run. Deferred: ${nameList}.`,
  ];
}
