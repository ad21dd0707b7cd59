import * as docx from 'docx';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeText } from '../../../src/core/decode-text.ts';
import { DecompressionBudget } from '../../../src/execution/documents/decompression-budget.ts';
import { extractDocumentText } from '../../../src/execution/documents/extract-text.ts';
import { detectMediaType } from '../../../src/execution/documents/media-type.ts';
import {
  createExcelFile,
  createPdfFile,
  createPowerPointFile,
  createWordFile,
  createWordText,
  PNG,
} from '../../support/documents.ts';

const extractText = (bytes, path, budget = new DecompressionBudget(new DecompressionBudget())) =>
  extractDocumentText(bytes, detectMediaType(bytes, path), budget);
const extractLines = async (bytes, path) => (await extractText(bytes, path)).text.split('\n');

test('a Word document reads in order, with its structure labelled and its runs joined', async () => {
  const { Paragraph, TextRun, TableRow, TableCell } = docx;
  const revision = { id: 1, author: 'test', date: '2020-01-01T00:00:00Z' };
  const createRow = (...texts) =>
    new TableRow({ children: texts.map((text) => new TableCell({ children: [new Paragraph(text)] })) });
  const altText = { name: 'logo', description: 'The logo' };
  const bytes = await createWordFile(
    [
      new Paragraph({ text: 'Résumé & <results>', heading: docx.HeadingLevel.HEADING_2 }),
      new Paragraph({ children: [new TextRun('Reve'), new TextRun({ text: 'nue grew', bold: true })] }),
      new Paragraph({ text: 'First point', bullet: { level: 0 } }),
      new docx.Table({ rows: [createRow('Region', 'Total'), createRow('North', '12')] }),
      new Paragraph({
        children: [
          new TextRun('Pay in '),
          new docx.DeletedTextRun({ ...revision, text: '30' }),
          new docx.InsertedTextRun({ ...revision, text: '60' }),
          new TextRun(' days'),
        ],
      }),
      new Paragraph({
        children: [new docx.ImageRun({ type: 'png', data: PNG, transformation: { width: 1, height: 1 }, altText })],
      }),
    ],
    {
      footnotes: { 1: { children: [new Paragraph('Unaudited')] } },
      comments: { children: [{ id: 0, children: [new Paragraph('Check this')] }] },
    },
    {
      headers: { default: new docx.Header({ children: [new Paragraph('Confidential')] }) },
      footers: { default: new docx.Footer({ children: [new Paragraph('Draft')] }) },
    },
  );
  expect(await extractLines(bytes, 'REPORT.DOCX')).toEqual([
    '## Résumé & <results>',
    'Revenue grew',
    '- First point',
    '| Region | Total |',
    '| North | 12 |',
    'Pay in 60 days',
    '[Tracked deletion] 30',
    '[Tracked insertion] 60',
    '[Image] The logo',
    '[Header] Confidential',
    '[Footer] Draft',
    '[Footnote] Unaudited',
    '[Comment] Check this',
  ]);
});

test('a workbook reads with its sheets, formulas, stored values and displayed values', async () => {
  const bytes = await createExcelFile((workbook) => {
    const sheet = workbook.addWorksheet('Q1 & Q2');
    sheet.addRow([{ richText: [{ text: 'Tra' }, { text: 'vel', font: { bold: true } }] }, 1234.5, 0.1 + 0.2, true]);
    sheet.addRow([new Date('2026-03-04'), 2, { error: '#DIV/0!' }]);
    sheet.getCell('B1').numFmt = '$#,##0.00';
    sheet.getCell('C1').numFmt = '0%';
    sheet.getCell('A1').note = 'By train';
    sheet.getCell('B3').value = { formula: 'SUM(B1:B2)' };
    sheet.fillFormula('E1:E2', 'LOG10(B1)*$B$2&"A1"', [7, 8]);
    workbook.calcProperties.fullCalcOnLoad = true;
    sheet.getCell('C3').value = { formula: 'B2', result: 0 };
    workbook.addWorksheet('Rates', { state: 'hidden' }).getCell('AA9').value = 'x';
  });
  expect(await extractLines(bytes, 'a.xlsx')).toEqual([
    '[Sheet: Q1 & Q2]',
    'A1: Travel | B1: 1234.5 (displayed as $1,234.50) | C1: 0.3 (displayed as 30%) | D1: TRUE | E1: =LOG10(B1)*$B$2&"A1" → 7',
    'A2: 2026-03-04 (displayed as 03-04-26) | B2: 2 | C2: #DIV/0! | E2: =LOG10(B2)*$B$2&"A1" → 8',
    'B3: =SUM(B1:B2) → (not calculated) | C3: =B2 → (not calculated)',
    '[Comment on A1] By train',
    '',
    '[Sheet: Rates, hidden]',
    'AA9: x',
  ]);
});

test('a presentation reads slide by slide, with tables, charts and notes', async () => {
  const bytes = await createPowerPointFile((presentation) => {
    presentation
      .addSlide()
      .addText([{ text: 'Road' }, { text: 'map', options: { bold: true } }], {})
      .addTable([['Step', 'Owner']])
      .addChart('bar', [{ name: 'Sales', labels: ['Q1', 'Q2'], values: [3, 5] }], { showTitle: true, title: 'Growth' })
      .addNotes('Speak slowly');
    for (let number = 2; number <= 11; number++) presentation.addSlide().addText(`Topic ${number}`, {});
  });
  const lines = await extractLines(bytes, 'a.pptx');
  expect(lines.slice(0, 9)).toEqual([
    '[Slide 1]',
    'Roadmap',
    '| Step | Owner |',
    '[Chart: bar] Growth',
    'Series Sales: 3, 5 (categories: Q1, Q2)',
    '[Speaker notes] Speak slowly',
    '',
    '[Slide 2]',
    'Topic 2',
  ]);
  expect(lines.slice(-2)).toEqual(['[Slide 11]', 'Topic 11']);
});

test('a PDF reads page by page with its form fields, and one without text has none', async () => {
  const bytes = await createPdfFile(['Invoice 7\nTotal: 12 €', 'Terms'], (document) => {
    const field = document.getForm().createTextField('payer');
    field.setText('Accounts');
    field.addToPage(document.getPage(1));
  });
  expect(await extractText(bytes, 'no-extension')).toEqual({
    text: '[Page 1]\nInvoice 7\nTotal: 12 €\n\n[Page 2]\nTerms\n[Form field payer] Accounts',
    cut: false,
    pageCount: 2,
  });
  expect(await extractText(await createPdfFile(['']), 'scan.pdf')).toEqual({ text: null, cut: false, pageCount: 1 });
});

test('a damaged, encrypted, misnamed or oversized document has a reason and no text', async () => {
  const word = await createWordText('text');
  const spentBudget = new DecompressionBudget(new DecompressionBudget());
  spentBudget.charge(128 * 2 ** 20);
  const encryptedPdf = await createPdfFile(['text'], (document) => document.encrypt({ userPassword: 'password' }));
  for (const [result, reason] of [
    [await extractText(word.subarray(0, 500), 'a.docx'), 'central directory'],
    [await extractText(word, 'a.xlsx'), 'not a workbook'],
    [await extractText(word, 'a.docx', spentBudget), 'decompresses to more than 128 MiB'],
    [await extractText(await createWordText('a'.repeat(17 * 2 ** 20)), 'a.docx'), 'more than 16 MiB of XML'],
    [await extractText(Buffer.from('%PDF-1.7\nnothing'), 'a.pdf'), 'Invalid PDF'],
    [await extractText(encryptedPdf, 'a.pdf'), 'encrypted'],
  ])
    expect(result).toEqual({ text: null, cut: false, unreadableReason: expect.stringContaining(reason) });
});

test('a document that is truncated anywhere has either its complete text or a reason', async () => {
  const bytes = await createWordText('complete');
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 4, max: bytes.length }), async (length) => {
      const { text, unreadableReason } = await extractText(bytes.subarray(0, length), 'a.docx');
      expect(text).toBe(unreadableReason ? null : 'complete');
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('text is decoded from UTF-8, UTF-16 and Windows-1252', () => {
  const utf16 = Buffer.from('\ufeffcafé', 'utf16le');
  const encodings = [Buffer.from('\ufeffcafé'), utf16, Buffer.from(utf16).swap16(), Buffer.from('café', 'latin1')];
  expect(encodings.map(decodeText)).toEqual(Array(4).fill('café'));
  expect(decodeText(Buffer.concat([Buffer.from('été '), Buffer.of(0xff)]))).toBe('été \ufffd');
});
