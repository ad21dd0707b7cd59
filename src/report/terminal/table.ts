import { NONE } from '../../core/text.ts';
import { type Cell, formatCellText, type Table } from '../content/tables.ts';
import { collapseWhitespace } from '../escape.ts';
import { measureWidth, padText, STATUS_SYMBOLS, type StyledLine, wrapParagraph, wrapText } from './text.ts';

type Span = StyledLine[number];
/** Indexed by row, then by column, then by the line within the cell. */
type Grid = Span[][][];

const GAP = 2;

const createCellSpan = (text: string, { status }: Cell): Span =>
  status
    ? [`${STATUS_SYMBOLS[status][0]} ${collapseWhitespace(text)}`, STATUS_SYMBOLS[status][1]]
    : [collapseWhitespace(text), 'plain'];
const createDimSpan = (text: string): Span => [collapseWhitespace(text), 'dim'];

const measureColumns = (grid: Grid, measure: (span: Span) => number) =>
  (grid[0] ?? []).map((_, columnIndex) =>
    grid.reduce((maxWidth, row) => Math.max(maxWidth, ...(row[columnIndex] ?? []).map(measure)), 0),
  );
const getFullWidth = ([text]: Span) => measureWidth(text);
/** Only headings and notes are wrapped. */
const getMinWidth = (span: Span) =>
  span[1] === 'dim' ? Math.max(...span[0].split(' ').map((word) => measureWidth(word))) : getFullWidth(span);
const getTableWidth = (widths: number[]) => widths.reduce((sum, width) => sum + width + GAP, -GAP);

/** Narrows the column with the most slack until `grid` fits in `columns`. Undefined if it cannot fit. */
function fitColumnWidths(grid: Grid, columns: number): number[] | undefined {
  const [widths, minWidths] = [measureColumns(grid, getFullWidth), measureColumns(grid, getMinWidth)];
  if (getTableWidth(minWidths) > columns) return undefined;
  const slack = widths.map((width, columnIndex) => width - (minWidths[columnIndex] ?? 0));
  for (let excessWidth = getTableWidth(widths) - columns; excessWidth > 0; excessWidth--) {
    const maxSlack = Math.max(...slack);
    slack[slack.indexOf(maxSlack)] = maxSlack - 1;
  }
  return minWidths.map((width, columnIndex) => width + (slack[columnIndex] ?? 0));
}

function layoutGrid(grid: Grid, widths: number[]): StyledLine[] {
  return grid.flatMap((row) => {
    const cells = row.map((spans, columnIndex) =>
      spans.flatMap(([text, style]) => wrapText(text, widths[columnIndex] ?? 0).map((part): Span => [part, style])),
    );
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, lineIndex) => {
      const lastColumnIndex = cells.findLastIndex((lines) => lines[lineIndex]);
      return cells.slice(0, lastColumnIndex + 1).map((lines, columnIndex): Span => {
        const [text, style] = lines[lineIndex] ?? ['', 'plain'];
        return [columnIndex < lastColumnIndex ? padText(text, (widths[columnIndex] ?? 0) + GAP) : text, style];
      });
    });
  });
}

function layoutAsList({ head, rows }: Table, columns: number): StyledLine[] {
  return rows.flatMap(([name, ...cells]) => [
    ...wrapParagraph(collapseWhitespace(name?.text ?? ''), columns, 'bold'),
    ...cells.flatMap((cell, columnIndex) => {
      const [text, style] = createCellSpan(formatCellText(cell), cell);
      return cell.text === NONE
        ? []
        : wrapParagraph(`${collapseWhitespace(head[columnIndex + 1] ?? '')}: ${text}`, columns, style, '  ');
    }),
  ]);
}

/** The first layout that fits in `columns`: one line per row, notes under their cells, or each row as labeled values. */
export function layoutTable(table: Table, columns: number): StyledLine[] {
  if (table.rows.length === 0) return [];
  const isColumnUsed = table.head.map((_, columnIndex) => table.rows.some((row) => row[columnIndex]?.text !== NONE));
  const createGrid = (lines: (cell: Cell) => Span[]): Grid =>
    [table.head.map((text) => [createDimSpan(text)]), ...table.rows.map((row) => row.map(lines))].map((row) =>
      row.filter((_, columnIndex) => isColumnUsed[columnIndex]),
    );
  const singleLineGrid = createGrid((cell) => [createCellSpan(formatCellText(cell), cell)]);
  const naturalWidths = measureColumns(singleLineGrid, getFullWidth);
  if (getTableWidth(naturalWidths) <= columns) return layoutGrid(singleLineGrid, naturalWidths);
  const multiLineGrid = createGrid((cell) => [
    createCellSpan(cell.text, cell),
    ...(cell.note ? [createDimSpan(cell.note)] : []),
  ]);
  const widths = fitColumnWidths(multiLineGrid, columns);
  return widths ? layoutGrid(multiLineGrid, widths) : layoutAsList(table, columns);
}
