import type { XmlElement } from '@rgrove/parse-xml';
import { formatGraphics, formatPicture, formatTable } from './drawing.ts';
import { assertRootName, type OfficePart } from './package.ts';
import { findChild, findElements, getAttribute, getChildren, getName } from './xml.ts';

/** Maps a style's ID, which depends on the author's language, to the prefix of its paragraphs. */
type StylePrefixes = Map<string | undefined, string>;

const CHARACTERS = new Map(Object.entries({ tab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }));
const NOTE_LABELS = { footnote: 'Footnote', endnote: 'Endnote', comment: 'Comment' };

function getStylePrefix(style: XmlElement): string {
  const name = getAttribute(findChild(style, 'name'), 'val') ?? '';
  const headingLevel = /^title$/i.test(name) ? 1 : Number(/^heading (\d)$/i.exec(name)?.[1] ?? 0);
  if (headingLevel > 0) return `${'#'.repeat(headingLevel)} `;
  return findChild(style, 'pPr', 'numPr') ? '- ' : '';
}

/** The text of a paragraph's content, as it reads with all tracked changes accepted. */
function getInlineText(element: XmlElement): string {
  const name = getName(element);
  if (name === 't') return element.text;
  if (['pPr', 'del', 'moveFrom', 'txbxContent'].includes(name)) return '';
  return CHARACTERS.get(name) ?? getChildren(element).map(getInlineText).join('');
}

/** What is anchored in a paragraph. It follows on separate lines, so that no label interrupts a sentence. */
function formatAnchoredContent(paragraph: XmlElement, prefixes: StylePrefixes): string[] {
  return findElements(paragraph, 'ins', 'del', 'txbxContent', 'inline', 'anchor').flatMap((element) => {
    const name = getName(element);
    if (name === 'txbxContent') return `[Text box] ${formatBlocks(element, prefixes)}`;
    if (name === 'inline' || name === 'anchor') {
      const isPicture = findChild(element, 'graphic', 'graphicData', 'pic');
      return isPicture ? formatPicture(findChild(element, 'docPr')) : formatAnchoredContent(element, prefixes);
    }
    const runs = findElements(element, 't', 'delText').map(({ text }) => text);
    return runs.length > 0 ? `[Tracked ${name === 'ins' ? 'insertion' : 'deletion'}] ${runs.join('')}` : [];
  });
}

function formatParagraph(paragraph: XmlElement, prefixes: StylePrefixes): string[] {
  const properties = findChild(paragraph, 'pPr');
  const stylePrefix = prefixes.get(getAttribute(findChild(properties, 'pStyle'), 'val'));
  const prefix = stylePrefix || (findChild(properties, 'numPr') ? '- ' : '');
  const text = getInlineText(paragraph);
  return [...(text.trim() ? [prefix + text] : []), ...formatAnchoredContent(paragraph, prefixes)];
}

function formatBlocks(container: XmlElement, prefixes: StylePrefixes): string {
  return findElements(container, 'p', 'tbl')
    .flatMap((block) =>
      getName(block) === 'p'
        ? formatParagraph(block, prefixes)
        : formatTable(block, (cell) => formatBlocks(cell, prefixes)),
    )
    .join('\n');
}

/** Returns the body with Markdown headings, lists and table rows, followed by charts, headers, footers and notes. */
export async function extractWordText(document: OfficePart): Promise<string> {
  assertRootName(document, 'document');
  const styles = (await document.openByType('styles')).flatMap(({ root }) => findElements(root, 'style'));
  const prefixes = new Map(styles.map((style) => [getAttribute(style, 'styleId'), getStylePrefix(style)]));
  const sections = [formatBlocks(document.root, prefixes), ...(await formatGraphics(document))];
  const addSection = (label: string, container: XmlElement) => {
    const text = formatBlocks(container, prefixes).trim();
    if (text) sections.push(`[${label}] ${text}`);
  };
  for (const { root } of await document.openByType('header')) addSection('Header', root);
  for (const { root } of await document.openByType('footer')) addSection('Footer', root);
  for (const [name, label] of Object.entries(NOTE_LABELS)) {
    for (const { root } of await document.openByType(`${name}s`))
      for (const note of findElements(root, name)) addSection(label, note);
  }
  return sections.join('\n');
}
