import { truncateText } from '../../core/text.ts';
import type { WorkspaceFile } from '../../record/trial.ts';
import type { DecompressionBudget } from './decompression-budget.ts';
import { EXCEL, PDF, WORD } from './media-type.ts';
import { extractExcelText } from './office/excel.ts';
import { openOfficePackage } from './office/package.ts';
import { extractPowerPointText } from './office/powerpoint.ts';
import { extractWordText } from './office/word.ts';
import { extractPdfText } from './pdf.ts';

export type DocumentText = Pick<WorkspaceFile, 'text' | 'cut' | 'pageCount' | 'unreadableReason'>;

/** The first line of a parser's error. The other lines quote the file. */
export const describeParseError = (error: unknown) =>
  truncateText(`${(error as Error).message}`.replace(/\.?(\n.*)?$/s, ''), 200);

/** Returns the text of a PDF or an Office document, or the reason why it has none. It never rejects. */
export async function extractDocumentText(
  bytes: Buffer,
  mediaType: string,
  budget: DecompressionBudget,
): Promise<DocumentText> {
  try {
    if (mediaType === PDF) return await extractPdfText(bytes, budget);
    const extract = { [WORD]: extractWordText, [EXCEL]: extractExcelText }[mediaType] ?? extractPowerPointText;
    return { text: await extract(await openOfficePackage(bytes, budget)), cut: false };
  } catch (error) {
    return { text: null, cut: false, unreadableReason: `The document cannot be read: ${describeParseError(error)}.` };
  }
}
