import { formatCount, truncateText } from '../../core/text.ts';
import { getMergeStatus } from '../../record/blocking.ts';
import { isBlocking } from '../../record/queries.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';
import { describeFailures, type Failure } from '../content/failures.ts';
import { formatHeadline, formatRunFacts } from '../content/headline.ts';
import { getAllNotices } from '../content/notices.ts';
import { isRegressed } from '../content/regression.ts';
import { createDisplayNames, getDiagnosisEvidence, sortBySeverity } from '../content/results.ts';
import { createCaseTable, createScoreTable, type Table } from '../content/tables.ts';
import { renderHtmlCode } from '../escape.ts';
import { SCRIPTED } from '../format.ts';
import * as md from './blocks.ts';

/** The number of top-level <details> elements. The others are nested in one more. */
const MAX_TOP_LEVEL_DETAILS = 6;

/** Returns a renderer of the evidence. The first `headline.shownCount` lines of its skill's diagnosis are already shown. */
function createEvidenceRenderer(record: RunRecord, headline: { about?: SkillResult; shownCount: number }) {
  const names = createDisplayNames(record.skills);
  const renderTitle = (skill: SkillResult) =>
    `${isBlocking(skill, record) ? md.STATUS_ICONS[skill.status === 'passed' ? 'failed' : skill.status] : 'Not blocking:'} ${renderHtmlCode(names.result(skill))}`;
  const createDetailRenderers = (skill: SkillResult) => {
    const diagnosisLines = getDiagnosisEvidence(skill).slice(skill === headline.about ? headline.shownCount : 0);
    const renderDiagnosis = (limits: md.SizeLimits) =>
      md.renderDetails(`${renderTitle(skill)}: evidence for the diagnosis`, [md.renderList(diagnosisLines, limits)]);
    const createFailureRenderer = (failure: Failure) => (limits: md.SizeLimits) =>
      md.renderDetails(
        `${renderTitle(skill)} › ${renderHtmlCode(truncateText(failure.id, 100))}: ${failure.summary}`,
        md.renderEvidence(failure, limits),
      );
    return describeFailures(record, skill)
      .map(createFailureRenderer)
      .toSpliced(1, 0, ...(diagnosisLines.length ? [renderDiagnosis] : []));
  };
  // Every skill's worst case comes before any skill's second, so that one skill cannot use up the limit.
  const details = sortBySeverity(record.skills)
    .flatMap((skill, rank) =>
      createDetailRenderers(skill).map((render, index) => ({ render, rank, index, passed: skill.status === 'passed' })),
    )
    .sort((a, b) => Number(a.passed) - Number(b.passed) || a.index - b.index);

  return (limits: md.SizeLimits) => {
    const retainedItems = details.slice(0, limits.failures);
    const renderInOrder = (items: typeof details) =>
      items.sort((a, b) => a.rank - b.rank).map(({ render }) => render(limits));
    return [
      ...renderInOrder(retainedItems.slice(0, MAX_TOP_LEVEL_DETAILS)),
      md.renderDetails(
        formatCount(retainedItems.length - MAX_TOP_LEVEL_DETAILS, 'more finding'),
        renderInOrder(retainedItems.slice(MAX_TOP_LEVEL_DETAILS)),
      ),
      md.renderOmissionNote(details.length - retainedItems.length, 'more findings are'),
    ];
  };
}

/** The number of rows, notices and diagnosis lines outside a <details> element. */
const VISIBLE_ROWS = 12;
const VISIBLE_NOTICES = 8;
const VISIBLE_DIAGNOSIS_LINES = 3;

function renderScoreTables({ head, rows }: Table, limits: md.SizeLimits) {
  const retainedRows = rows.slice(0, limits.rows);
  const failingRows = retainedRows.filter((row) =>
    row.some(({ status }) => status === 'failed' || status === 'not-measured'),
  );
  const visibleCount = Math.min(Math.max(VISIBLE_ROWS, failingRows.length), 2 * VISIBLE_ROWS);
  return [
    md.renderTable({ head, rows: retainedRows.slice(0, visibleCount) }),
    md.renderDetails(`${formatCount(retainedRows.length - visibleCount, 'more skill')}`, [
      md.renderTable({ head, rows: retainedRows.slice(visibleCount) }),
    ]),
    md.renderOmissionNote(rows.length - retainedRows.length, 'more skills, none of them worse, are'),
  ];
}

/** The pull request comment, the job summary and `report.md`. `limit` is in bytes; `instructions` is trusted Markdown. */
export function renderMarkdown(
  record: RunRecord,
  options: md.Links & { limit: number; instructions?: string },
): string {
  const headline = formatHeadline(record);
  const scoreTable = createScoreTable(record);
  const notices = getAllNotices(record, headline);
  const visibleNotices = notices.filter(({ level }) => level !== 'aside').slice(0, VISIBLE_NOTICES);
  // Why each further skill blocks belongs with the headline's reason, above the table.
  const errors = visibleNotices.filter(({ level }) => level === 'error');
  const getTexts = (items: typeof notices) => items.map(({ text }) => text);
  const footer = md.renderFooter(formatRunFacts(record), options);
  const diagnosisLines = headline.about ? getDiagnosisEvidence(headline.about).slice(0, VISIBLE_DIAGNOSIS_LINES) : [];
  const renderEvidence = createEvidenceRenderer(record, { about: headline.about, shownCount: diagnosisLines.length });
  const failsBaseCases = record.skills.some(({ baseCases }) => baseCases?.status === 'failed');
  const mergeStatus = getMergeStatus(record);
  const hasWarning =
    failsBaseCases || record.skills.some(isRegressed) || ['failed', 'not-measured'].includes(record.status);
  const unblockedIcon = hasWarning ? '⚠️' : md.STATUS_ICONS[record.status];
  const icon = mergeStatus === 'passed' ? unblockedIcon : md.STATUS_ICONS[mergeStatus];

  return md.shrinkToFit(options.limit, (limits) => {
    return [
      `### ${icon} skillgate: ${headline.verdict}\n${md.renderSentence(headline.reason, limits)}`,
      md.renderList(diagnosisLines, limits),
      ...errors.slice(0, limits.items).map(({ text }) => md.renderSentence(text, limits)),
      record.scripted && md.renderAlert('NOTE', SCRIPTED),
      record.weakened.length > 0 &&
        md.renderAlert('WARNING', `This change weakens the gate:\n${md.renderList(record.weakened, limits)}`),
      options.instructions,
      ...renderScoreTables(scoreTable, limits),
      md.renderList(getTexts(visibleNotices.slice(Math.min(errors.length, limits.items))), limits),
      ...renderEvidence(limits),
      md.renderDetails('Scores by case, and further remarks', [
        md.renderList(getTexts(notices.slice(visibleNotices.length)), limits),
        limits.cases && md.renderTable(createCaseTable(record, sortBySeverity(record.skills))),
      ]),
      md.renderList(record.notes, limits),
      footer,
    ];
  });
}
