import { formatCount } from '../core/text.ts';
import type { DoctorCheck, DoctorReport } from '../record/doctor.ts';
import { collapseWhitespace } from './escape.ts';
import { formatCost, formatDuration } from './format.ts';
import { renderStyledLines, type Style, type TerminalOptions, wrapParagraph } from './terminal/text.ts';

const CHECK_STYLES: Record<DoctorCheck['status'], [symbol: string, style: Style]> = {
  passed: ['✓', 'green'],
  warning: ['!', 'yellow'],
  failed: ['✗', 'red'],
  'not-run': ['-', 'dim'],
};
const NAME_WIDTH = 'credentials  '.length;

export function renderDoctorCheck({ name, status, detail, remedy }: DoctorCheck, { columns, color }: TerminalOptions) {
  const [symbol, style] = CHECK_STYLES[status];
  const prefix = `${symbol} ${name.padEnd(NAME_WIDTH)}`;
  const text = `${status === 'not-run' ? 'Not run. ' : ''}${collapseWhitespace(detail)}`;
  const remedyLines = remedy ? wrapParagraph(remedy, columns, 'plain', ' '.repeat(prefix.length)) : [];
  return renderStyledLines([[...wrapParagraph(text, columns, style, prefix), ...remedyLines]], color);
}

export function renderDoctorSummary(report: DoctorReport, { columns, color }: TerminalOptions): string {
  const { status, checks, spent, scripted, durationMs } = report;
  const countChecks = (expected: DoctorCheck['status']) => checks.filter((check) => check.status === expected).length;
  const warningText = countChecks('warning') > 0 ? `, with ${formatCount(countChecks('warning'), 'warning')}` : '';
  const notRunText = countChecks('not-run') > 0 ? `, and ${countChecks('not-run')} did not run` : '';
  const sentences = [
    status === 'passed'
      ? `skillgate can run here${warningText}.`
      : `${formatCount(countChecks('failed'), 'check')} failed${notRunText}.`,
    `Time: ${formatDuration(durationMs)}. Cost: ${formatCost(spent.usd)}.`,
    ...(scripted ? ['A scripted model answered, so no real model API was checked.'] : []),
  ];
  return `\n${renderStyledLines([wrapParagraph(sentences.join(' '), columns, 'bold')], color)}`;
}
