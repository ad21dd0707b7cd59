import { useMemo } from 'preact/hooks';
import { Text } from '../text.tsx';
import { DataTable, MAX_COLUMNS } from './table.tsx';

// Lays out the text that was extracted from an Office document. It resembles Markdown but is not escaped, so a Markdown
// parser would misread formulas and punctuation.

type Block = { type: 'section' | 'heading' | 'paragraph' | 'table' | 'sheet'; lines: string[] };

const SECTION_LABEL = /^\[(?:Sheet: .*|Slide \d+(?:, hidden)?)\]$/;
const HEADING_PREFIX = /^#{1,9} /;
const SHEET_ROW = /^[A-Z]{1,3}\d+: /;
const CELL_SEPARATOR = /(?:^| \| )([A-Z]{1,3})(\d+): /;

function parseBlocks(text: string): Block[] {
  const blocks: Block[] = [];
  let isInSheet = false;
  for (const line of text.split('\n')) {
    const previous = blocks.at(-1);
    const addLine = (type: Block['type']) =>
      previous?.type === type ? previous.lines.push(line) : blocks.push({ type, lines: [line] });
    if (SECTION_LABEL.test(line)) {
      isInSheet = line.startsWith('[Sheet');
      blocks.push({ type: 'section', lines: [line.slice(1, -1)] });
    } else if (isInSheet && SHEET_ROW.test(line)) addLine('sheet');
    // A cell with a line break continues on the next line.
    else if (previous?.type === 'sheet' && !line.startsWith('['))
      previous.lines.push(`${previous.lines.pop()}\n${line}`);
    else if (HEADING_PREFIX.test(line)) blocks.push({ type: 'heading', lines: [line.replace(HEADING_PREFIX, '')] });
    else addLine(line.startsWith('| ') && line.endsWith(' |') ? 'table' : 'paragraph');
  }
  return blocks;
}

/** Converts lines such as `A1: x | C1: y` to a grid of the rows and columns that have content. */
function parseSheet(lines: string[]): string[][] {
  const rows = lines.map((line) => {
    const parts = line.trimEnd().split(CELL_SEPARATOR);
    const cells = new Map<string, string>();
    for (let index = 1; index < parts.length; index += 3) {
      const [column = '', , value = ''] = parts.slice(index, index + 3);
      cells.set(column, cells.has(column) ? `${cells.get(column)} | ${value}` : value);
    }
    return { rowNumber: parts[2] ?? '', cells };
  });
  const columns = [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))]
    .sort(
      (first, second) => first.length - second.length || first.localeCompare(second, 'en'),
      // A sparse sheet would otherwise become a grid of quadratic size.
    )
    .slice(0, MAX_COLUMNS);
  return [
    ['Row', ...columns],
    ...rows.map(({ rowNumber, cells }) => [rowNumber, ...columns.map((column) => cells.get(column) ?? '')]),
  ];
}

function renderBlock({ type, lines }: Block, index: number) {
  if (type === 'sheet') return <DataTable key={index} table={parseSheet(lines)} />;
  if (type === 'table') return <DataTable key={index} table={lines.map((line) => line.slice(2, -2).split(' | '))} />;
  const content = <Text text={lines.join('\n').trim()} />;
  return type === 'paragraph' ? (
    <p key={index} class="verbatim">
      {content}
    </p>
  ) : (
    <h6 key={index} class={type === 'section' ? 'section-label' : 'h2'}>
      {content}
    </h6>
  );
}

export function DocumentPreview({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => parseBlocks(text).map(renderBlock), [text])}</div>;
}
