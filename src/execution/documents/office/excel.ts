import type { XmlElement } from '@rgrove/parse-xml';
import { MIB } from '../../../record/evidence-limits.ts';
import { formatShapes } from './drawing.ts';
import { assertRootName, type OfficePart } from './package.ts';
import { formatColumn, shiftFormula } from './shared-formula.ts';
import { findChild, findElements, getAttribute, getChildren, getName, getRelationshipId } from './xml.ts';

/** Cells share strings and formulas, so the text of a workbook can be far larger than its XML. */
const MAX_TEXT_LENGTH = 32 * MIB;
const DAYS_FROM_1900_TO_1904 = 1462;

/** The number formats that a workbook refers to by ID without defining them, for the en-US locale. */
const BUILT_IN_FORMATS = Object.entries({
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  5: '$#,##0_);($#,##0)',
  6: '$#,##0_);[Red]($#,##0)',
  7: '$#,##0.00_);($#,##0.00)',
  8: '$#,##0.00_);[Red]($#,##0.00)',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  14: 'mm-dd-yy',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: 'm/d/yy h:mm',
  37: '#,##0 ;(#,##0)',
  38: '#,##0 ;[Red](#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;[Red](#,##0.00)',
  41: '#,##0;(#,##0);-',
  42: '$#,##0;$(#,##0);$-',
  43: '#,##0.00;(#,##0.00);-',
  44: '$#,##0.00;$(#,##0.00);$-',
  45: 'mm:ss',
  46: '[h]:mm:ss',
});

/** The text of a string item, without its phonetic guide. `_x000D_` is how the format escapes a character. */
const getStringText = (item: XmlElement | undefined) =>
  findElements(item, 't', 'rPh')
    .map((element) => (getName(element) === 't' ? element.text : ''))
    .join('')
    .replace(/_x([\dA-F]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

/** Returns the number format of each cell style, by the style's index. */
async function readNumberFormats(workbook: OfficePart): Promise<(string | undefined)[]> {
  const [styles] = await workbook.openByType('styles');
  const customFormats = getChildren(findChild(styles?.root, 'numFmts')).map(
    (format) => [getAttribute(format, 'numFmtId'), getAttribute(format, 'formatCode')] as const,
  );
  const formatsById = new Map([...BUILT_IN_FORMATS, ...customFormats]);
  return getChildren(findChild(styles?.root, 'cellXfs')).map((style) =>
    formatsById.get(getAttribute(style, 'numFmtId')),
  );
}

/** Returns a function that formats a cell's stored value, and adds how its number format displays it. */
async function createValueFormatter(workbook: OfficePart): Promise<(cell: XmlElement) => string> {
  const { format, isDateFormat, isValidFormat } = await import('numfmt');
  const [stringTable] = await workbook.openByType('sharedStrings');
  const sharedStrings = findElements(stringTable?.root, 'si').map(getStringText);
  const numberFormats = await readNumberFormats(workbook);
  const isSet = (element: string, attribute: string) =>
    ['1', 'true'].includes(getAttribute(findChild(workbook.root, element), attribute) ?? '');
  const [uses1904, needsCalculation] = [isSet('workbookPr', 'date1904'), isSet('calcPr', 'fullCalcOnLoad')];

  function formatNumber(number: number, pattern: string | undefined): string {
    // Excel keeps 15 significant digits.
    const storedText = `${Number(number.toPrecision(15))}`;
    if (!pattern || !isValidFormat(pattern)) return storedText;
    const isDate = isDateFormat(pattern);
    const serial = isDate && uses1904 ? number + DAYS_FROM_1900_TO_1904 : number;
    const hasCalendarDate = isDate && /[dy]/i.test(pattern);
    const text = hasCalendarDate ? format(serial % 1 ? 'yyyy-mm-dd hh:mm:ss' : 'yyyy-mm-dd', serial) : storedText;
    const displayedText = format(pattern, serial, { nbsp: false }).trim();
    return displayedText === text ? text : `${text} (displayed as ${displayedText})`;
  }

  return (cell) => {
    const { t: type = 'n', s: styleIndex = 0 } = cell.attributes;
    const value = findChild(cell, 'v')?.text ?? '';
    if (type === 'inlineStr') return getStringText(findChild(cell, 'is'));
    // XlsxWriter stores 0 as a placeholder for every result, and has Excel calculate when it opens the file.
    if (value === '' || (value === '0' && needsCalculation && findChild(cell, 'f'))) return '';
    if (type === 's') return sharedStrings[Number(value)] ?? '';
    if (type === 'b') return value === '1' ? 'TRUE' : 'FALSE';
    const isNumber = type === 'n' && Number.isFinite(Number(value));
    return isNumber ? formatNumber(Number(value), numberFormats[Number(styleIndex)]) : value;
  };
}

/** Yields one line for each row that has content. */
function* formatRows(sheet: OfficePart, formatValue: (cell: XmlElement) => string, countText: (text: string) => void) {
  const sharedFormulas = new Map<string | undefined, { formula: string; origin: string }>();

  function getFormula(cell: XmlElement, address: string): string | undefined {
    const element = findChild(cell, 'f');
    if (element?.attributes.t !== 'shared') return element?.text;
    if (element.text) sharedFormulas.set(element.attributes.si, { formula: element.text, origin: address });
    const shared = sharedFormulas.get(element.attributes.si);
    return shared && shiftFormula(shared.formula, shared.origin, address);
  }

  for (const [rowIndex, row] of getChildren(findChild(sheet.root, 'sheetData')).entries()) {
    const cells = findElements(row, 'c').flatMap((cell, columnIndex) => {
      const address = cell.attributes.r ?? `${formatColumn(columnIndex + 1)}${row.attributes.r ?? rowIndex + 1}`;
      const [formula, value] = [getFormula(cell, address), formatValue(cell)];
      const emptyResult = cell.attributes.t === 'str' ? '""' : '(not calculated)';
      const text = formula ? `=${formula.replace(/^=/, '')} → ${value || emptyResult}` : value;
      countText(text);
      return text ? `${address}: ${text}` : [];
    });
    if (cells.length > 0) yield cells.join(' | ');
  }
}

/** Returns each sheet under its name, with the address, formula and value of each cell. */
export async function extractExcelText(workbook: OfficePart): Promise<string> {
  assertRootName(workbook, 'workbook');
  const formatValue = await createValueFormatter(workbook);
  let textLength = 0;
  const countText = (text: string) => {
    textLength += text.length;
    if (textLength > MAX_TEXT_LENGTH) throw new Error(`it has more than ${MAX_TEXT_LENGTH / MIB} MiB of text`);
  };

  async function formatSheet(entry: XmlElement): Promise<string> {
    const { name, state = 'visible' } = entry.attributes;
    const sheet = await workbook.openById(getRelationshipId(entry));
    const comments = (await sheet.openByType('comments')).flatMap(({ root }) => findElements(root, 'comment'));
    return [
      `[Sheet: ${name}${state === 'visible' ? '' : ', hidden'}]`,
      ...formatRows(sheet, formatValue, countText),
      ...comments.map((comment) => `[Comment on ${comment.attributes.ref}] ${getStringText(comment)}`),
      ...(await Array.fromAsync(await sheet.openByType('drawing'), formatShapes)).flat(),
    ].join('\n');
  }

  return (await Array.fromAsync(getChildren(findChild(workbook.root, 'sheets')), formatSheet)).join('\n\n');
}
