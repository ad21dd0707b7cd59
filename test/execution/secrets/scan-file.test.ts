import { execFileSync } from 'node:child_process';
import { crc32, createZipArchiveSync, deflateSync, gzipSync, ZipEntry, zstdCompressSync } from 'node:zlib';
import * as docx from 'docx';
import { expect, test } from 'vitest';
import { DecompressionBudget } from '../../../src/execution/documents/decompression-budget.ts';
import { createRedactor, createWrappedSecretMatcher } from '../../../src/execution/secrets/redact.ts';
import { scanFileForSecrets } from '../../../src/execution/secrets/scan-file.ts';
import { createExcelFile, createPdfFile, createWordFile, createWordText, PNG } from '../../support/documents.ts';
import { createRepository } from '../../support/repository.ts';

const SECRET = 'made-up&key(0123456789)';
const redact = createRedactor({ KEY: SECRET });
const scanFile = (bytes, isStrict = true) =>
  scanFileForSecrets(
    bytes,
    {
      containsSecret: (text) => redact(text) !== text,
      containsWrappedSecret: createWrappedSecretMatcher({ KEY: SECRET }),
      isStrict,
    },
    new DecompressionBudget(new DecompressionBudget()),
  );

const createZipFile = (bytes) => Buffer.concat([...createZipArchiveSync([ZipEntry.createSync('member', bytes)])]);

const createTarFile = (bytes) =>
  execFileSync('git', ['archive', '--format=tar', 'HEAD'], { cwd: createRepository({ a: 'a', member: bytes }).dir });

function addPngText(text) {
  const chunk = Buffer.concat([Buffer.from('zTXtComment\0\0'), deflateSync(text)]);
  const encodeInteger = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const [head, tail] = [PNG.subarray(0, -12), PNG.subarray(-12)];
  return Buffer.concat([head, encodeInteger(chunk.length - 4), chunk, encodeInteger(crc32(chunk)), tail]);
}

const CONTAINERS = {
  'UTF-16 at an odd offset': (text) => Buffer.concat([Buffer.of(1), Buffer.from(text, 'utf16le')]),
  gzip: (text) => gzipSync(text.repeat(20)),
  Zstandard: (text) => zstdCompressSync(text.repeat(20)),
  'a document in a ZIP archive in a compressed tar archive': async (text) =>
    gzipSync(createTarFile(createZipFile(await createWordText(text)))),
  'the properties of a Word document': (text) => createWordText('body', { description: text }),
  'two runs of a Word document': (text) =>
    createWordFile([
      new docx.Paragraph({ children: [text.slice(0, 9), text.slice(9)].map((part) => new docx.TextRun(part)) }),
    ]),
  'a workbook': (text) => createExcelFile((workbook) => workbook.addWorksheet('a').addRow([text])),
  'a page of a PDF': (text) => createPdfFile([text]),
  'the title of a PDF': (text) => createPdfFile(['page'], (document) => document.setTitle(text)),
  'an attachment of a PDF': (text) => createPdfFile(['page'], (document) => document.attach(gzipSync(text), 'a.gz')),
  'two lines of an archived PDF': async (text) =>
    createZipFile(await createPdfFile([`${text.slice(0, 9)}\n${text.slice(9)}`])),
  'a text chunk of a PNG': addPngText,
};

test.each(Object.entries(CONTAINERS))('a secret is found in %s, and other text is not', async (_, createFile) => {
  expect(await scanFile(await createFile(SECRET))).toBe('It contains a secret.');
  expect(await scanFile(await createFile('ordinary text of a file'))).toBeUndefined();
});

test('a file that cannot be searched is withheld only from a trial that had a secret', async () => {
  const deeplyNested = Array(10)
    .fill(0)
    .reduce((bytes) => gzipSync(bytes), Buffer.from('a'));
  const gzipBomb = Buffer.concat(Array(200).fill(gzipSync(Buffer.alloc(2 ** 20))));
  for (const [bytes, reason] of [
    [Buffer.from('\xfd7zXZ\0data', 'latin1'), 'xz data'],
    [deeplyNested, 'more than 8 levels'],
    [gzipBomb, 'decompresses to more than 128 MiB'],
  ]) {
    expect(await scanFile(bytes)).toContain(reason);
    expect(await scanFile(bytes, false)).toBeUndefined();
  }
});
