import { formatCode, formatCount, truncateMiddle } from '../core/text.ts';
import type { Verification } from '../record/schema.ts';
import { TEST_RESULTS } from './content/failures.ts';
import { collapseWhitespace, escapeMarkdown, renderCodeBlock } from './escape.ts';
import * as md from './markdown/blocks.ts';
import {
  renderStyledLines,
  STATUS_SYMBOLS,
  type TerminalOptions,
  wrapExcerpt,
  wrapParagraph,
} from './terminal/text.ts';

const VERIFICATION_LABELS = { failed: 'failed', 'not-measured': 'cannot verify', passed: 'passed' } as const;
const STATUS_ORDER = Object.keys(VERIFICATION_LABELS) as Verification['status'][];

const sortByStatus = (verifications: Verification[]) =>
  STATUS_ORDER.flatMap((status) => verifications.filter((verification) => verification.status === status));
const getFailedRuns = ({ runs }: Verification) =>
  runs.filter(({ result, output }) => result !== 'passed' && output.trim());

function formatStatusCounts(verifications: Verification[]): string {
  if (verifications.length === 0) return 'The change touches no seed skill.';
  const statusCounts = STATUS_ORDER.map(
    (status) =>
      [
        verifications.filter((verification) => verification.status === status).length,
        VERIFICATION_LABELS[status],
      ] as const,
  );
  const countTexts = statusCounts
    .filter(([count]) => count > 0)
    .map(([count, statusLabel]) => `${count} ${statusLabel}`);
  return `${formatCount(verifications.length, 'skill')}: ${countTexts.join(', ')}.`;
}

export function renderVerificationText(
  verifications: Verification[],
  { columns, color }: TerminalOptions = { columns: Infinity, color: false },
): string {
  const sections = sortByStatus(verifications).map((verification) => {
    const [symbol, style] = STATUS_SYMBOLS[verification.status];
    const summary = `${verification.path}: ${verification.status === 'not-measured' ? '' : `${verification.status}. `}${verification.reason}`;
    return [
      ...wrapParagraph(collapseWhitespace(summary), columns, style, `${symbol} `),
      ...getFailedRuns(verification).flatMap(({ output }) => wrapExcerpt(truncateMiddle(output.trim(), 3000), columns)),
    ];
  });
  return renderStyledLines(
    [sections.flat(), wrapParagraph(formatStatusCounts(verifications), columns)],
    color,
  ).trimEnd();
}

export function renderVerificationMarkdown(verifications: Verification[], limit: number): string {
  const sorted = sortByStatus(verifications);
  return md.shrinkToFit(limit, (limits) => [
    `### skillgate verify\n${formatStatusCounts(verifications)}`,
    md.renderTable({
      head: ['Skill', 'Status', 'Why'],
      rows: sorted
        .slice(0, limits.rows)
        .map(({ path, status, reason }) => [
          { text: path },
          { text: VERIFICATION_LABELS[status], status },
          { text: reason },
        ]),
    }),
    ...sorted.slice(0, limits.excerpt && limits.failures).flatMap((verification) =>
      getFailedRuns(verification).map(({ command, result, output }) => {
        const label = escapeMarkdown(`${verification.path}: ${formatCode(command)} ${TEST_RESULTS[result]}`);
        return `${label}\n${renderCodeBlock(truncateMiddle(output, limits.excerpt))}`;
      }),
    ),
  ]);
}
