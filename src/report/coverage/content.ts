import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatList } from '../../core/text.ts';
import type { CoverageRecord, SectionCoverage, SkillCoverage } from '../../record/coverage.ts';
import { createTable, type Table } from '../content/tables.ts';
import { formatCost, SCRIPTED } from '../format.ts';

const UNCOVERED_MEANING =
  'No case got worse without an uncovered section. Either an eval for it is missing, or its text does nothing.';

const STATUSES = ['covered', 'uncovered', 'inconclusive'] as const;

export function formatSectionCounts(sections: SectionCoverage[]): string {
  const counts = STATUSES.flatMap((status) => {
    const count = sections.filter((section) => section.status === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  return [formatCount(sections.length, 'section'), counts.join(', ')].filter(Boolean).join(': ');
}

export function describeSection({ cases, reason }: SectionCoverage): string | undefined {
  return reason ?? (cases.length > 0 ? `Guarded by ${formatList(cases.map(formatCode), 5)}.` : undefined);
}

export function createSectionTable(sections: SectionCoverage[]): Table {
  const cellStatuses = { covered: 'passed', uncovered: 'failed', inconclusive: 'not-measured' } as const;
  return createTable<SectionCoverage>(
    [
      { head: 'Section', cell: ({ heading }) => heading },
      { head: 'Location', cell: ({ file, line }) => `${file}:${line}` },
      { head: 'Status', cell: ({ status }) => ({ text: status, status: cellStatuses[status] }) },
      { head: 'Cases', cell: ({ cases, reason }) => ({ text: formatList(cases, 5), note: reason }) },
    ],
    sections,
  );
}

export const formatSkillSummary = ({ name, sections }: SkillCoverage) => `${name}, ${formatSectionCounts(sections)}`;

/** The sentences that end every coverage report. */
export function getCoverageNotes({ skills, scripted, spent, fault }: CoverageRecord): string[] {
  if (skills.length === 0) return ['The change edits no section of a skill.'];
  const sumSkills = (field: 'trials' | 'cachedTrials') => skills.reduce((total, skill) => total + skill[field], 0);
  const hasUncovered = skills.some(({ sections }) => sections.some(({ status }) => status === 'uncovered'));
  return [
    hasUncovered &&
      `${UNCOVERED_MEANING} To draft cases for such sections, run ${formatCode('skillgate init --uncovered')}.`,
    fault && describeFault(fault),
    scripted && SCRIPTED,
    `This used ${formatCount(sumSkills('trials'), 'trial')}, ${sumSkills('cachedTrials')} of them from the cache, and cost ${formatCost(spent.usd)}.`,
  ].filter((note) => typeof note === 'string');
}
