export const formatPercent = (fraction: number) => `${(100 * fraction).toFixed(2)}%`;

/** Prints a Markdown table. */
export function printTable(title: string, headings: string[], rows: (string | number)[][]): void {
  const formatRow = (cells: (string | number)[]) =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? cell.toFixed(2) : cell)).join(' | ')} |`;
  console.log(
    [title, '', formatRow(headings), formatRow(headings.map(() => '---')), ...rows.map(formatRow), ''].join('\n'),
  );
}
