import type { RunRecord } from '../../../record/schema.ts';
import { formatHeadline, formatRunFacts } from '../../content/headline.ts';
import { getRunNotices, type Notice } from '../../content/notices.ts';
import { SCRIPTED } from '../../format.ts';
import { StatusIcon } from './controls.tsx';
import { Message, MessageList, Text } from './text.tsx';

function toggleColorScheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

export function Notices({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  return (
    <ul class="notices">
      {notices.map(({ level, text }) => (
        <li key={text} class={level}>
          <Message text={text} />
        </li>
      ))}
    </ul>
  );
}

export function Header({ record }: { record: RunRecord }) {
  const { verdict, reason } = formatHeadline(record);
  const notes = record.notes.map((text): Notice => ({ level: 'aside', text }));
  const judgeFacts = record.spent.calls > 0 && record.judgeModel ? [`judge ${record.judgeModel}`] : [];
  return (
    <header>
      <p class="brand">
        <b>skillgate</b>
        <time class="muted">
          <Text text={`${record.startedAt.slice(0, 16).replace('T', ' ')} UTC`} />
        </time>
        <button type="button" onClick={toggleColorScheme}>
          Light or dark
        </button>
      </p>
      <h1>
        <StatusIcon status={record.status} />
        <span>{verdict}</span>
      </h1>
      <p class="reason">
        <Message text={reason} />
      </p>
      <p class="muted facts">
        <Text text={[...formatRunFacts(record), ...judgeFacts].join(' · ')} />
      </p>
      {record.scripted && <p class="callout scripted">{SCRIPTED}</p>}
      {record.weakened.length > 0 && (
        <div class="callout not-measured">
          <b>This change weakens the gate</b>
          <MessageList messages={record.weakened} />
        </div>
      )}
      <Notices notices={[...getRunNotices(record, reason), ...notes]} />
    </header>
  );
}
