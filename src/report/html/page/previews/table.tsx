import Papa from 'papaparse';
import { useContext, useMemo } from 'preact/hooks';
import { ScrollArea, usePagination } from '../controls.tsx';
import { containsMatch, SearchContext } from '../search.ts';
import { Text } from '../text.tsx';

const ROWS_PER_PAGE = 100;
export const MAX_COLUMNS = 100;
const NUMBER = /^[-+−]?[$€£]?\d[\d,.]*%?$/;

/** Parses delimited text. The delimiter is detected, because spreadsheets in many locales write semicolons. */
function parseRows(text: string): string[][] {
  const [declaration = '', delimiter] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  // With mixed line endings, the parser would split only at the type that it detects.
  const body = text.slice(declaration.length).replace(/\r\n?/g, '\n');
  return Papa.parse<string[]>(body, { delimiter, skipEmptyLines: true }).data;
}

/** Whether a cell of the delimited `text` has a match to highlight. */
export const hasCellMatch = (text: string, pattern: RegExp | undefined) =>
  parseRows(text).some((cells) => containsMatch(cells.slice(0, MAX_COLUMNS), pattern));

function Row({ cells, Cell }: { cells: string[]; Cell: 'th' | 'td' }) {
  return (
    <tr>
      {cells.slice(0, MAX_COLUMNS).map((cell, index) => (
        <Cell key={index} class={NUMBER.test(cell) ? 'numeric' : undefined}>
          <Text text={cell} />
        </Cell>
      ))}
    </tr>
  );
}

/** The first row of `table` is the header. */
export function DataTable({ table: [header = [], ...rows] }: { table: string[][] }) {
  const pattern = useContext(SearchContext);
  const matchIndex = rows.findIndex((cells) => containsMatch(cells, pattern));
  const [visibleRows, showMoreButton] = usePagination(rows, ROWS_PER_PAGE, 'row', matchIndex);
  return (
    <>
      <ScrollArea class="data-table limited-height">
        <table>
          <thead>
            <Row cells={header} Cell="th" />
          </thead>
          <tbody>
            {visibleRows.map((cells, index) => (
              <Row key={index} cells={cells} Cell="td" />
            ))}
          </tbody>
        </table>
      </ScrollArea>
      {[header, ...visibleRows].some((cells) => cells.length > MAX_COLUMNS) && (
        <small>Only the first {MAX_COLUMNS} columns are shown.</small>
      )}
      {showMoreButton}
    </>
  );
}

export function TablePreview({ text }: { text: string }) {
  return <DataTable table={useMemo(() => parseRows(text), [text])} />;
}
