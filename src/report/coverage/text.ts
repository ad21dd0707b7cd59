import type { CoverageRecord } from '../../record/coverage.ts';
import { collapseWhitespace, escapeMarkdown } from '../escape.ts';
import { renderTable, shrinkToFit } from '../markdown/blocks.ts';
import { layoutTable } from '../terminal/table.ts';
import { renderStyledLines, type TerminalOptions, wrapParagraph } from '../terminal/text.ts';
import { createSectionTable, formatSkillSummary, getCoverageNotes } from './content.ts';

export function renderCoverageText(
  record: CoverageRecord,
  { columns, color }: TerminalOptions,
  reportPath?: string,
): string {
  const wrapNotes = (notes: string[]) => notes.flatMap((note) => wrapParagraph(collapseWhitespace(note), columns));
  const skillBlocks = record.skills.map((skill) => [
    ...wrapParagraph(collapseWhitespace(formatSkillSummary(skill)), columns, 'bold'),
    ...layoutTable(createSectionTable(skill.sections), columns),
    ...wrapNotes(skill.notes),
  ]);
  const notes = [...getCoverageNotes(record), ...(reportPath ? [`Report: ${reportPath}`] : [])];
  return renderStyledLines([...skillBlocks, wrapNotes(notes)], color);
}

export function renderCoverageMarkdown(record: CoverageRecord, limit: number): string {
  return shrinkToFit(limit, ({ rows }) => [
    '### skillgate coverage',
    ...record.skills
      .slice(0, rows)
      .flatMap((skill) => [
        `#### ${escapeMarkdown(formatSkillSummary(skill))}`,
        renderTable(createSectionTable(skill.sections.slice(0, rows))),
        ...skill.notes.map(escapeMarkdown),
      ]),
    ...getCoverageNotes(record).map(escapeMarkdown),
  ]);
}
