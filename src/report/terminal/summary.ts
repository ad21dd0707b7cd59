import { formatCount, truncateMiddle, truncateText } from '../../core/text.ts';
import { getBlockingStatus } from '../../record/blocking.ts';
import type { RunRecord, Status } from '../../record/schema.ts';
import { describeFailures, type Failure } from '../content/failures.ts';
import { formatHeadline, formatRunFacts } from '../content/headline.ts';
import { getAllNotices, type Notice } from '../content/notices.ts';
import { createDisplayNames, getDiagnosisEvidence, groupResultsBySkill, sortBySeverity } from '../content/results.ts';
import { createCaseTable, createScoreTable } from '../content/tables.ts';
import { collapseWhitespace, stripControlCharacters } from '../escape.ts';
import { SCRIPTED, STATUS_LABELS } from '../format.ts';
import { layoutTable } from './table.ts';
import {
  renderStyledLines,
  STATUS_SYMBOLS,
  type Style,
  type StyledLine,
  type TerminalOptions,
  wrapExcerpt,
  wrapParagraph,
} from './text.ts';

const BULLETS: Record<Notice['level'], [string, Style]> = {
  error: ['✗ ', 'red'],
  warning: ['! ', 'yellow'],
  aside: ['· ', 'dim'],
};

/** The limits of the terminal output. The HTML report has everything. */
const MAX_SHOWN = { skills: 40, failures: 20, notices: 30, asides: 10, points: 8, cases: 30 };

/** The score table, with a count by status in place of the rows beyond the limit. The worst skills are first. */
function layoutScoreTable(record: RunRecord, columns: number): StyledLine[] {
  const { head, rows } = createScoreTable(record);
  const omittedResults = groupResultsBySkill(record.skills).slice(MAX_SHOWN.skills);
  const statusCounts = [...Map.groupBy(omittedResults, ([worst]) => worst.status)].map(
    ([status, group]) => `${group.length} ${STATUS_LABELS[status]}`,
  );
  const omission = `${formatCount(omittedResults.length, 'more skill')} in the report: ${statusCounts.join(', ')}`;
  return [
    ...layoutTable({ head, rows: rows.slice(0, MAX_SHOWN.skills) }, columns),
    ...(omittedResults.length > 0 ? wrapParagraph(omission, columns, 'dim') : []),
  ];
}

function layoutFailure(
  name: string,
  blockingStatus: Status | undefined,
  failure: Failure,
  columns: number,
): StyledLine[] {
  const [symbol, style] = blockingStatus ? STATUS_SYMBOLS[blockingStatus] : BULLETS.warning;
  const title = `${name} › ${truncateText(failure.id, 100)}: ${failure.summary}${blockingStatus ? '' : ' (not blocking)'}`;
  return [
    ...wrapParagraph(collapseWhitespace(title), columns, style, `${symbol.trim()} `),
    ...failure.points
      .slice(0, MAX_SHOWN.points)
      .flatMap((point) => wrapParagraph(truncateText(collapseWhitespace(point), 600), columns, 'plain', '  - ')),
    ...failure.excerpts.flatMap(({ label, text }) => [
      ...wrapParagraph(`${collapseWhitespace(label)}:`, columns, 'plain', '  '),
      ...wrapExcerpt(truncateMiddle(text.trim(), 1500), columns),
    ]),
    // Never wrapped, so that it can be copied.
    [[`  ${failure.command}`, 'cyan']],
  ];
}

/** The tables, the evidence of each failure, the notices, and the verdict, which is last so that it stays on screen. */
export function renderTerminal(record: RunRecord, options: TerminalOptions & { reportPath?: string }): string {
  const { columns, color, reportPath } = options;
  const headline = formatHeadline(record);
  const names = createDisplayNames(record.skills);
  const skills = sortBySeverity(record.skills);
  const layoutNotice = (text: string, level: Notice['level']) =>
    wrapParagraph(truncateText(stripControlCharacters(text), 2000), columns, BULLETS[level][1], BULLETS[level][0]);
  const layoutOmission = (count: number, noun: string) =>
    count > 0 ? wrapParagraph(`${formatCount(count, `more ${noun}`)} in the report`, columns, 'dim') : [];

  const notices = getAllNotices(record, headline);
  // Notices are sorted by level, so the asides are last.
  const importantCount = notices.filter(({ level }) => level !== 'aside').length;
  const noticeLimit = Math.min(MAX_SHOWN.notices, importantCount + MAX_SHOWN.asides);
  const failures = skills.flatMap((skill) => describeFailures(record, skill).map((failure) => ({ skill, failure })));
  // Where all trials agree, the row would add nothing to the table above it.
  const caseTable = createCaseTable(
    record,
    skills,
    ({ passRate }) => !!record.labels || (passRate !== 0 && passRate !== 1),
  );
  const sections: StyledLine[][] = [
    layoutScoreTable(record, columns),
    caseTable.rows.length <= MAX_SHOWN.cases ? layoutTable(caseTable, columns) : [],
    ...failures
      .slice(0, MAX_SHOWN.failures)
      .map(({ skill, failure }) =>
        layoutFailure(names.result(skill), getBlockingStatus(skill, record), failure, columns),
      ),
    layoutOmission(failures.length - MAX_SHOWN.failures, 'failed case'),
    [
      ...notices.slice(0, noticeLimit).flatMap(({ text, level }) => layoutNotice(text, level)),
      ...layoutOmission(notices.length - noticeLimit, 'remark'),
      ...record.weakened.flatMap((text) => layoutNotice(`This change weakens the gate: ${text}`, 'warning')),
      ...record.notes.flatMap((text) => layoutNotice(text, 'aside')),
    ],
    [
      ...wrapParagraph(
        headline.verdict,
        columns,
        STATUS_SYMBOLS[record.status][1],
        `${STATUS_SYMBOLS[record.status][0]} `,
      ),
      ...wrapParagraph(truncateText(headline.reason, 4000), columns, 'plain', '  '),
      ...(headline.about ? getDiagnosisEvidence(headline.about) : [])
        .slice(0, MAX_SHOWN.points)
        .flatMap((text) => wrapParagraph(truncateText(text, 600), columns, 'plain', '  - ')),
      ...(record.scripted ? wrapParagraph(SCRIPTED, columns, 'yellow', '  ') : []),
      ...wrapParagraph(collapseWhitespace(formatRunFacts(record).join(' · ')), columns, 'dim', '  '),
      ...(reportPath ? [[[`  Report: ${collapseWhitespace(reportPath)}`, 'plain']] satisfies StyledLine] : []),
    ],
  ];
  return renderStyledLines(sections, color);
}
