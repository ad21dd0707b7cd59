import type { XmlElement } from '@rgrove/parse-xml';
import type { OfficePart } from './package.ts';
import { findChild, findElements, getAttribute, getChildren, getName } from './xml.ts';

// The tables, pictures and charts that all three Office formats can contain.

/** The text of a DrawingML element, with one line for each paragraph. */
export const getDrawingText = (element: XmlElement | undefined) =>
  findElements(element, 'p')
    .map((paragraph) =>
      findElements(paragraph, 't', 'br')
        .map((run) => (getName(run) === 'br' ? '\n' : run.text))
        .join(''),
    )
    .filter(Boolean)
    .join('\n');

/** One line for each row. Word and DrawingML use the same element names for rows and cells. */
export function formatTable(table: XmlElement, getCellText: (cell: XmlElement) => string): string {
  const formatRow = (row: XmlElement) =>
    `| ${findElements(row, 'tc')
      .map((cell) => getCellText(cell).replaceAll('\n', ' '))
      .join(' | ')} |`;
  return findElements(table, 'tr').map(formatRow).join('\n');
}

/** `properties` is the element with the picture's alternative text. */
export const formatPicture = (properties: XmlElement | undefined) =>
  `[Image] ${getAttribute(properties, 'descr') ?? ''}`.trim();

/** The values that are stored with a chart, or else the cell range that they come from. */
function formatChartData(data: XmlElement | undefined): string {
  const values = findElements(data, 'v');
  return (values.length > 0 ? values : findElements(data, 'f')).map(({ text }) => text).join(', ');
}

function formatChart({ root }: OfficePart): string {
  const chart = findChild(root, 'chart');
  const plots = getChildren(findChild(chart, 'plotArea')).filter((element) => getName(element).endsWith('Chart'));
  const seriesLines = findElements(chart, 'ser').map((series) => {
    const formatData = (...names: string[]) => formatChartData(findElements(series, ...names)[0]);
    const name = formatChartData(findChild(series, 'tx'));
    return `Series ${name}: ${formatData('val', 'yVal')} (categories: ${formatData('cat', 'xVal')})`;
  });
  const kinds = plots.map((plot) => getName(plot).replace(/Chart$/, '')).join(', ');
  return [`[Chart: ${kinds}] ${getDrawingText(findChild(chart, 'title'))}`.trim(), ...seriesLines].join('\n');
}

/** The charts and SmartArt diagrams that `part` refers to. */
export async function formatGraphics(part: OfficePart): Promise<string[]> {
  const diagrams = await part.openByType('diagramData');
  return [
    ...(await part.openByType('chart')).map(formatChart),
    ...diagrams.map(({ root }) => `[Diagram]\n${getDrawingText(root)}`),
  ];
}

/** The text boxes, tables and pictures of a slide or of a sheet's drawing, followed by its charts. */
export async function formatShapes(part: OfficePart): Promise<string[]> {
  const shapes = findElements(part.root, 'txBody', 'tbl', 'pic').map((shape) => {
    if (getName(shape) === 'tbl') return formatTable(shape, getDrawingText);
    return getName(shape) === 'pic' ? formatPicture(findElements(shape, 'cNvPr')[0]) : getDrawingText(shape);
  });
  return [...shapes.filter(Boolean), ...(await formatGraphics(part))];
}
