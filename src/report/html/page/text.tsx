import { useContext } from 'preact/hooks';
import { stripControlCharacters } from '../../escape.ts';
import { SearchContext } from './search.ts';

/** Without a limit, a one-letter query would turn a long text into thousands of elements. */
const MAX_MARKS_PER_TEXT = 50;

/** Untrusted text, with the matches of the search highlighted. */
export function Text({ text }: { text: string }) {
  const pattern = useContext(SearchContext);
  const printableText = stripControlCharacters(text);
  if (!pattern) return <>{printableText}</>;
  const parts = printableText.split(pattern);
  const markedParts = parts
    .slice(0, 2 * MAX_MARKS_PER_TEXT)
    .map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
  return <>{[...markedParts, parts.slice(2 * MAX_MARKS_PER_TEXT).join('')]}</>;
}

/** A message in which single backticks on one line delimit code. Any other backticks, such as a fence, are literal. */
export function Message({ text }: { text: string }) {
  const parts = text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, index) => {
    const content = <Text key={index} text={part} />;
    return index % 2 ? <code key={index}>{content}</code> : content;
  });
  return <>{parts}</>;
}

export function MessageList({ messages }: { messages: string[] }) {
  if (messages.length === 0) return null;
  return (
    <ul class="bullet-list">
      {messages.map((message) => (
        <li key={message}>
          <Message text={message} />
        </li>
      ))}
    </ul>
  );
}

/** Text with its line breaks and indentation, at its full height. `isProse` selects the proportional font. */
export function TextBlock({ text, isProse }: { text: string; isProse?: boolean }) {
  if (text.trim() === '') return <p class="muted">Empty.</p>;
  return (
    <pre class={isProse ? 'prose' : undefined}>
      <Text text={text} />
    </pre>
  );
}
