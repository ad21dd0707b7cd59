// Writes a workbook with one sheet of up to 26 columns. Usage: node write-workbook.mjs FILE SHEET_NAME < rows.json
import { writeFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { createZipArchiveSync, ZipEntry } from 'node:zlib';

const SCHEMAS = 'http://schemas.openxmlformats.org';
const SPREADSHEET = `${SCHEMAS}/spreadsheetml/2006/main`;
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
const CONTENT_TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml';

const escapeXml = (text) => text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

function formatCell(value, address) {
  if (typeof value === 'number') return `<c r="${address}"><v>${value}</v></c>`;
  if (value.startsWith('=')) return `<c r="${address}"><f>${escapeXml(value.slice(1))}</f></c>`;
  return `<c r="${address}" t="inlineStr"><is><t>${escapeXml(value)}</t></is></c>`;
}

function formatRow(values, rowIndex) {
  const cells = values.map((value, index) => formatCell(value ?? '', String.fromCharCode(65 + index) + (rowIndex + 1)));
  return `<row r="${rowIndex + 1}">${cells.join('')}</row>`;
}

const formatRelationship = (type, target) => `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">
  <Relationship Id="rId1" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>
</Relationships>`;

const [outputPath, sheetName = 'Sheet1'] = process.argv.slice(2);
const rows = await json(process.stdin);
const parts = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">
    <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
    <Override PartName="/xl/workbook.xml" ContentType="${CONTENT_TYPE}.sheet.main+xml"/>
    <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${CONTENT_TYPE}.worksheet+xml"/>
  </Types>`,
  '_rels/.rels': formatRelationship('officeDocument', 'xl/workbook.xml'),
  'xl/_rels/workbook.xml.rels': formatRelationship('worksheet', 'worksheets/sheet1.xml'),
  'xl/workbook.xml': `<workbook xmlns="${SPREADSHEET}" xmlns:r="${RELATIONSHIPS}">
    <sheets><sheet name="${escapeXml(sheetName)}" sheetId="1" r:id="rId1"/></sheets>
    <calcPr fullCalcOnLoad="1"/>
  </workbook>`,
  'xl/worksheets/sheet1.xml': `<worksheet xmlns="${SPREADSHEET}">
    <sheetData>${rows.map(formatRow).join('')}</sheetData>
  </worksheet>`,
};
const entries = Object.entries(parts).map(([name, xml]) => ZipEntry.createSync(name, Buffer.from(xml)));
writeFileSync(outputPath, Buffer.concat([...createZipArchiveSync(entries)]));
