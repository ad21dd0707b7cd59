import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { parseFragment } from 'parse5';
import { SaxesParser } from 'saxes';

// Tests parse reports with real Markdown, HTML and XML parsers.

const renderHtml = (markdown) =>
  micromark(markdown, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });

export const listNodes = (node) => [node, ...(node.childNodes ?? []).flatMap(listNodes)];

/** Returns the text of `node`, without the elements in `excludedNames`. */
export function getNodeText(node, excludedNames = []) {
  if (node.nodeName === 'br' || excludedNames.includes(node.nodeName)) return ' ';
  return node.value ?? (node.childNodes ?? []).map((child) => getNodeText(child, excludedNames)).join('');
}

/** Renders GitHub Flavored Markdown. `rows` are those of its first table, by heading. */
export function readMarkdown(markdown) {
  const root = parseFragment(renderHtml(markdown));
  const all = (name, parent = root) => listNodes(parent).filter(({ nodeName }) => nodeName === name);
  const tables = all('table').map((table) => {
    const headings = all('th', table).map((cell) => getNodeText(cell));
    const getCells = (row) =>
      all('td', row).map((cell, index) => [headings[index], getNodeText(cell).replaceAll('\u00a0', ' ')]);
    return all('tr', table)
      .slice(1)
      .map((row) => Object.fromEntries(getCells(row)));
  });
  return { root, all, tables, rows: tables[0], text: getNodeText(root), unfolded: getNodeText(root, ['details']) };
}

/** Returns the root element of `xml`. Throws if it is not well-formed. */
export function readXml(xml) {
  const openElements = [{ children: [], text: '' }];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    const element = { tag: name, ...attributes, children: [], text: '' };
    openElements.at(-1).children.push(element);
    openElements.push(element);
  });
  parser.on('text', (text) => {
    openElements.at(-1).text += text;
  });
  parser.on('closetag', () => openElements.pop());
  parser.write(xml).close();
  return openElements[0].children[0];
}
