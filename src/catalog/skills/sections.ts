import MarkdownIt from 'markdown-it';
import { readFrontmatter } from './frontmatter.ts';

/** A heading and the text up to the next heading of any level. Lines count from 1, and `endLine` is included. */
export interface MarkdownSection {
  line: number;
  endLine: number;
  /** Empty for the text before the first heading. */
  heading: string;
}

// Only the block structure matters.
const parser = new MarkdownIt('commonmark').disable('inline');

/** Splits Markdown at its headings. The frontmatter, and a heading with no text of its own, are in no section. */
export function splitMarkdown(text: string): MarkdownSection[] {
  const { body } = readFrontmatter(text);
  const lines = text.split('\n');
  const lineOffset = text.slice(0, text.length - body.length).split('\n').length - 1;
  const tokens = parser.parse(body, {});
  const sections: MarkdownSection[] = [];
  let openSection: MarkdownSection | undefined;
  for (const [index, { type, level, map }] of tokens.entries()) {
    if (level > 0 || !map) continue;
    const line = map[0] + 1 + lineOffset;
    let endLine = map[1] + lineOffset;
    // The range of a list includes the blank lines after it.
    while (endLine > line && !lines[endLine - 1]?.trim()) endLine--;
    if (type === 'heading_open') {
      openSection = { line, endLine, heading: tokens[index + 1]?.content ?? '' };
      continue;
    }
    openSection ??= { line, endLine, heading: '' };
    openSection.endLine = endLine;
    if (sections.at(-1) !== openSection) sections.push(openSection);
  }
  return sections;
}
