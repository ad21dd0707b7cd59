import MarkdownIt, { type Token } from 'markdown-it';
import { type ComponentChild, h } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { ScrollArea } from '../controls.tsx';
import { getImageUrl, resolveFileReference, TrialFilesContext } from '../file-content.ts';
import { containsMatch, SearchContext } from '../search.ts';
import { Text } from '../text.tsx';
import { SourceToggle } from './source-toggle.tsx';

// The parser's tokens become elements directly. No HTML string is ever parsed, and raw HTML in the source stays text.

const parser = new MarkdownIt({ html: false });
/** The parser does not limit the nesting of emphasis, and rendering is recursive. Deeper elements are flattened. */
const MAX_ELEMENT_DEPTH = 40;
/** Each reference to an image copies its content. Further images are only named. */
const MAX_IMAGES = 50;
const FRONTMATTER = /^---\r?\n([\w-]+:[\s\S]*?)\r?\n---(?:\r?\n|$)/;

function parseMarkdown(text: string): Token[] {
  const source = text.replace(FRONTMATTER, (_, yaml) => `~~~~~~\n${yaml}\n~~~~~~\n`);
  return parser.parse(source, {}).flatMap((token) => (token.type === 'inline' ? (token.children ?? []) : token));
}

/** Whether the rendered form of `text` has a match to highlight. One that spans markup is only in the source. */
export const hasRenderedMatch = (text: string, pattern: RegExp | undefined) =>
  parseMarkdown(text).some(({ content }) => containsMatch(content, pattern));

const getAttribute = (token: Token, name: string) => String(token.attrGet(name) ?? '');

function ImageName({ token }: { token: Token }) {
  return (
    <span class="muted">
      <Text text={`[image: ${token.content} (${getAttribute(token, 'src')})]`} />
    </span>
  );
}

/** Shows an image that the trial wrote, and names any other. */
function MarkdownImage({ token, path }: { token: Token; path: string }) {
  const reference = getAttribute(token, 'src');
  const file = resolveFileReference(useContext(TrialFilesContext), path, reference);
  const url = reference.startsWith('data:image/') ? reference : file && getImageUrl(file);
  return url ? <img src={url} alt={token.content} /> : <ImageName token={token} />;
}

function renderLeaf(token: Token, path: string): ComponentChild {
  const text = <Text text={token.content} />;
  switch (token.type) {
    case 'softbreak':
      return '\n';
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    case 'code_inline':
      return <code>{text}</code>;
    case 'code_block':
    case 'fence':
      return <pre>{text}</pre>;
    case 'image':
      return <MarkdownImage token={token} path={path} />;
    default:
      return text;
  }
}

function renderContainer(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  switch (token.type) {
    case 'heading_open':
      // The headings of a text rank below those of the page.
      return <h6 class={token.tag}>{children}</h6>;
    case 'link_open':
      // Not an anchor: browsers connect to the host of a link that is only hovered over.
      return (
        <span>
          <u>{children}</u>
          {token.markup !== 'autolink' && (
            <span class="muted">
              <Text text={` (${getAttribute(token, 'href')})`} />
            </span>
          )}
        </span>
      );
    case 'table_open':
      return (
        <ScrollArea class="data-table">
          <table>{children}</table>
        </ScrollArea>
      );
    case 'ordered_list_open':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>;
    default:
      // The parser sets `tag`, and sets `style` only to the alignment of a table cell.
      return h(token.tag, { style: getAttribute(token, 'style') || undefined }, children);
  }
}

function renderTokens(tokens: Token[], path: string): ComponentChild[] {
  const ancestors: { token: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  let depth = 0;
  let imageCount = 0;
  for (const token of tokens) {
    if (token.type === 'image' && ++imageCount > MAX_IMAGES) {
      children.push(<ImageName token={token} />);
    } else if (token.nesting === 0) {
      children.push(renderLeaf(token, path));
    } else if (token.nesting === 1) {
      if (++depth > MAX_ELEMENT_DEPTH) continue;
      ancestors.push({ token, siblings: children });
      children = [];
    } else {
      const parent = depth-- > MAX_ELEMENT_DEPTH ? undefined : ancestors.pop();
      if (!parent) continue;
      parent.siblings.push(renderContainer(parent.token, children));
      children = parent.siblings;
    }
  }
  return children;
}

/** `path` is the location in the workspace against which the references of images are resolved. */
export function Markdown({ text, path = '' }: { text: string; path?: string }) {
  return <div class="markdown">{useMemo(() => renderTokens(parseMarkdown(text), path), [text, path])}</div>;
}

/** A message of the agent, rendered, with a button that shows its source. */
export function MarkdownMessage({ label, text }: { label: string; text: string }) {
  const pattern = useContext(SearchContext);
  return (
    <SourceToggle
      toolbar={<small class="entry-label">{label}</small>}
      source={text}
      startsWithSource={containsMatch(text, pattern) && !hasRenderedMatch(text, pattern)}
      preview={text.trim() !== '' && <Markdown text={text} />}
    />
  );
}
