import { truncateMiddle, truncateText } from '../../core/text.ts';
import type { Status } from '../../record/schema.ts';
import type { Failure } from '../content/failures.ts';
import type { Cell, Table } from '../content/tables.ts';
import { escapeMarkdown, escapeTableCell, renderCodeBlock } from '../escape.ts';

export const STATUS_ICONS: Record<Status, string> = {
  failed: '❌',
  'not-measured': '⚠️',
  'no-evals': '➖',
  passed: '✅',
};

export interface Links {
  reportUrl?: string;
  runUrl?: string;
}

/** The limits of one attempt to fit a report into its size limit. */
export interface SizeLimits {
  /** The maximum length in characters of a sentence, and of a reply or test output. */
  sentence: number;
  excerpt: number;
  /** The maximum number of list items, of failures with their evidence, and of table rows. */
  items: number;
  failures: number;
  rows: number;
  /** Whether the scores of single cases are listed. */
  cases: boolean;
}

// The steps drop the scores of single cases first, then shorten the evidence, and then drop failures.
const SHRINK_STEPS: SizeLimits[] = [
  { sentence: 2000, excerpt: 3000, items: 100, failures: 100, rows: Infinity, cases: true },
  { sentence: 2000, excerpt: 3000, items: 50, failures: 50, rows: Infinity, cases: false },
  { sentence: 1000, excerpt: 1000, items: 30, failures: 30, rows: 500, cases: false },
  { sentence: 600, excerpt: 600, items: 25, failures: 25, rows: 200, cases: false },
  { sentence: 400, excerpt: 300, items: 20, failures: 20, rows: 100, cases: false },
  { sentence: 300, excerpt: 0, items: 10, failures: 10, rows: 50, cases: false },
  { sentence: 300, excerpt: 0, items: 3, failures: 3, rows: 10, cases: false },
  { sentence: 200, excerpt: 0, items: 1, failures: 0, rows: 3, cases: false },
];

type Block = string | false | undefined;

export const joinBlocks = (blocks: Block[]) => blocks.filter(Boolean).join('\n\n');

/** The longest rendering within `limit` bytes. If the last step is too long, blocks are dropped from the end. */
export function shrinkToFit(limit: number, renderBlocks: (limits: SizeLimits) => Block[]): string {
  const isWithinLimit = (blocks: Block[]) => Buffer.byteLength(joinBlocks(blocks)) < limit;
  let blocks: Block[] = [];
  for (const limits of SHRINK_STEPS) {
    blocks = renderBlocks(limits);
    if (isWithinLimit(blocks)) break;
  }
  while (blocks.length > 0 && !isWithinLimit(blocks)) blocks.pop();
  return `${joinBlocks(blocks)}\n`;
}

export const renderSentence = (text: string, limits: SizeLimits) => escapeMarkdown(truncateText(text, limits.sentence));

export const renderOmissionNote = (count: number, description = 'more') =>
  count > 0 && `${count} ${description} in the full report.`;

export function renderList(items: string[], limits: SizeLimits): string {
  const lines = [
    ...items.slice(0, limits.items).map((item) => renderSentence(item, limits)),
    renderOmissionNote(items.length - limits.items),
  ];
  return lines.flatMap((line) => (line ? `- ${line}` : [])).join('\n');
}

export function renderTable({ head, rows }: Table): string {
  const renderCell = ({ text, note, status }: Cell) =>
    `${status ? `${STATUS_ICONS[status]}\u00a0` : ''}${escapeTableCell(text)}${note ? `<br><sub>${escapeTableCell(note)}</sub>` : ''}`;
  const lines = [head.map(escapeTableCell), head.map(() => '---'), ...rows.map((row) => row.map(renderCell))];
  return rows.length ? lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n') : '';
}

/** `summary` is HTML. */
export function renderDetails(summary: string, blocks: Block[]): string {
  const body = joinBlocks(blocks);
  return body && `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

export const renderAlert = (kind: 'NOTE' | 'WARNING', markdown: string) =>
  `[!${kind}]\n${markdown}`.replace(/^/gm, '> ');

export function renderEvidence({ points, excerpts, command }: Failure, limits: SizeLimits): Block[] {
  return [
    renderList(points, { ...limits, items: Math.min(limits.items, 12) }),
    ...(limits.excerpt ? excerpts : []).map(
      ({ label, text }) => `${escapeMarkdown(label)}:\n${renderCodeBlock(truncateMiddle(text, limits.excerpt))}`,
    ),
    `Run this case again:\n${renderCodeBlock(command, 'sh')}`,
  ];
}

export function renderFooter(facts: string[], { reportUrl, runUrl }: Links): string {
  const links = [reportUrl && `[Full report](${reportUrl})`, runUrl && `[Workflow run](${runUrl})`];
  const lines = [
    links.filter(Boolean).join(' · '),
    facts.length > 0 && `<sub>${escapeMarkdown(facts.join(' · '))}</sub>`,
  ];
  return lines.filter(Boolean).join('<br>');
}
