import { MAX_TEXT_BYTES } from '../../record/evidence-limits.ts';
import type { DecompressionBudget } from './decompression-budget.ts';
import { decodePdfStreams } from './pdf-streams.ts';

const MAX_PAGE_COUNT = 2000;
const TIMEOUT_MS = 30_000;

/** A font whose text can only be decoded with one of Adobe's CJK character maps, which are not bundled. */
const PREDEFINED_CHARACTER_MAP = /\/Encoding\s*\/(?!Identity)[\w-]{1,40}-[HV]\b/;

interface TextItem {
  str?: string;
  hasEOL?: boolean;
}

interface Annotation {
  fieldName?: string;
  fieldValue?: unknown;
  contentsObj?: { str: string };
}

function formatAnnotation({ fieldName, fieldValue, contentsObj }: Annotation): string[] {
  if (fieldName) return [`[Form field ${fieldName}] ${fieldValue ?? ''}`];
  return contentsObj?.str ? [`[Comment] ${contentsObj.str}`] : [];
}

/** Returns the text of each page under its number. `text` is null if no page has any, as in a scan. */
export async function extractPdfText(bytes: Buffer, budget: DecompressionBudget) {
  // PDF.js has no limit on decompression, so the streams are measured before it sees them.
  let needsCharacterMap = PREDEFINED_CHARACTER_MAP.test(bytes.toString('latin1'));
  for (const stream of decodePdfStreams(bytes, budget))
    needsCharacterMap ||= PREDEFINED_CHARACTER_MAP.test(stream.toString('latin1'));

  const { getDocument } = await import('unpdf/pdfjs');
  // It takes ownership of `data`, and by default prints warnings to stdout.
  const loadingTask = getDocument({ data: new Uint8Array(bytes), verbosity: 0, useSystemFonts: true });
  try {
    const document = await loadingTask.promise;
    const deadline = Date.now() + TIMEOUT_MS;
    const pageTexts: string[] = [];
    let length = 0;
    while (pageTexts.length < Math.min(document.numPages, MAX_PAGE_COUNT) && length <= MAX_TEXT_BYTES) {
      const page = await document.getPage(pageTexts.length + 1);
      let text = '';
      for await (const { items } of page.streamTextContent() as AsyncIterable<{ items: TextItem[] }>) {
        if (Date.now() > deadline) throw new Error(`its text was not extracted within ${TIMEOUT_MS / 1000} seconds`);
        text += items.map(({ str = '', hasEOL }) => (hasEOL ? `${str}\n` : str)).join('');
      }
      const annotations = (await page.getAnnotations()) as Annotation[];
      // A glyph that the font lacks comes out as NUL.
      pageTexts.push([text.replaceAll('\0', '\ufffd'), ...annotations.flatMap(formatAnnotation)].join('\n').trim());
      length += text.length;
    }
    return {
      text: pageTexts.some(Boolean)
        ? pageTexts.map((text, index) => `[Page ${index + 1}]\n${text}`).join('\n\n')
        : null,
      cut: needsCharacterMap || pageTexts.length < document.numPages,
      pageCount: document.numPages,
    };
  } finally {
    await loadingTask.destroy();
  }
}
