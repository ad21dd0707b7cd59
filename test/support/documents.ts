// Documents that real libraries write, for the tests of text extraction and of saved files.
import { PDFDocument } from '@cantoo/pdf-lib';
import * as docx from 'docx';
import ExcelJS from 'exceljs';
import PptxGenJS from 'pptxgenjs';

/** An image of one pixel. */
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

/** A Word document. `options` and `section` are as for the `docx` library. */
export const createWordFile = (children, options = {}, section = {}) =>
  docx.Packer.toBuffer(new docx.Document({ ...options, sections: [{ ...section, children }] }));

export const createWordText = (text, options?) => createWordFile([new docx.Paragraph(text)], options);

export async function createExcelFile(fillWorkbook) {
  const workbook = new ExcelJS.Workbook();
  fillWorkbook(workbook);
  return Buffer.from(await workbook.xlsx.writeBuffer());
}

export function createPowerPointFile(fillPresentation) {
  const presentation = new PptxGenJS();
  fillPresentation(presentation);
  return presentation.write({ outputType: 'nodebuffer', compression: true });
}

/** A PDF with one page for each of `pageTexts`. */
export async function createPdfFile(pageTexts, editDocument?) {
  const document = await PDFDocument.create();
  for (const text of pageTexts) document.addPage().drawText(text, { x: 50, y: 700, size: 12 });
  await editDocument?.(document);
  return Buffer.from(await document.save());
}
