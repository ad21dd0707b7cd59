import { styleText } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import type { Status } from '../../record/schema.ts';
import { escapeLogText, stripControlCharacters } from '../escape.ts';

/** ASCII and the reports' own symbols, which are one column wide. Other text needs Unicode tables that are slow to load. */
const SINGLE_WIDTH_TEXT = /^[ -~✓✗–…·±│]*$/;

export const measureWidth = (text: string) => (SINGLE_WIDTH_TEXT.test(text) ? text.length : stringWidth(text));

export const padText = (text: string, width: number) => text + ' '.repeat(Math.max(0, width - measureWidth(text)));

/** Breaks `line` at spaces, and inside a word only if it is wider than `columns`. The first row keeps its indentation. */
export function wrapText(line: string, columns: number): string[] {
  if (2 * line.length <= columns || measureWidth(line) <= columns) return [line.trimEnd()];
  const [firstRow = '', ...otherRows] = wrapAnsi(line, columns, { hard: true, trim: false }).split('\n');
  return [firstRow.trimEnd(), ...otherRows.map((row) => row.trim()).filter(Boolean)];
}

export type Style = 'plain' | 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

export interface TerminalOptions {
  columns: number;
  color: boolean;
}

export const STATUS_SYMBOLS: Record<Status, [string, Style]> = {
  failed: ['✗', 'red'],
  'not-measured': ['!', 'yellow'],
  'no-evals': ['-', 'dim'],
  passed: ['✓', 'green'],
};

/** The spans of one line. They are wrapped and escaped as plain text before color is applied. */
export type StyledLine = [text: string, style: Style][];

export function wrapParagraph(
  text: string,
  columns: number,
  style: Style = 'plain',
  firstPrefix = '',
  continuationPrefix = ' '.repeat(firstPrefix.length),
) {
  return stripControlCharacters(text)
    .replaceAll('\t', '  ')
    .split('\n')
    .flatMap((line) => wrapText(line, Math.max(2, columns - firstPrefix.length)))
    .map((line, index): StyledLine => [[(index ? continuationPrefix : firstPrefix) + line, style]]);
}

export const wrapExcerpt = (text: string, columns: number) => wrapParagraph(text, columns, 'dim', '  │ ', '  │ ');

/** The sections as text, with a blank line between them. */
export function renderStyledLines(sections: StyledLine[][], color: boolean): string {
  const renderSpan = ([text, style]: StyledLine[number]) =>
    color && style !== 'plain' ? styleText(style, escapeLogText(text), { validateStream: false }) : escapeLogText(text);
  const renderSection = (lines: StyledLine[]) => lines.map((line) => line.map(renderSpan).join('')).join('\n');
  return `${sections
    .filter(({ length }) => length)
    .map(renderSection)
    .join('\n\n')}\n`;
}
