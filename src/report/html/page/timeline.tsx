import { parseJson } from '../../../core/json.ts';
import { truncateText } from '../../../core/text.ts';
import { getTranscript, type TranscriptEntry } from '../../../record/transcript.ts';
import type { ToolCall, Trial } from '../../../record/trial.ts';
import { Item, TrialSection } from './item.tsx';
import { MarkdownMessage } from './previews/markdown.tsx';
import { TextBlock } from './text.tsx';

/** Shows a JSON input field by field, because a file's content would otherwise be one line of escape sequences. */
function ToolCallItem({ name, input, output, failed }: ToolCall) {
  const parsedInput = parseJson(input);
  const fields = Object.entries(parsedInput instanceof Object ? parsedInput : {}).map(([key, value]) => ({
    key,
    value: typeof value === 'string' ? value : JSON.stringify(value),
  }));
  const description = `${failed ? 'failed · ' : ''}${truncateText(fields[0]?.value ?? input, 200)}`;
  const formattedInput = fields.map(({ key, value }) => `${key}: ${value}`).join('\n') || input;
  return <Item name={name} description={description} texts={[formattedInput, output]} isFailed={failed} />;
}

function EntryContent({ entry, turnCount }: { entry: TranscriptEntry; turnCount: number }) {
  if (entry.type === 'tool') return <ToolCallItem {...entry} />;
  if (entry.type !== 'user') {
    return <MarkdownMessage label={entry.type === 'reply' ? 'Reply' : 'Message'} text={entry.text} />;
  }
  return (
    <>
      <small class="entry-label">
        {entry.isSimulated ? 'Simulated user' : 'Prompt'}
        {turnCount > 1 && `, turn ${entry.turnIndex + 1}`}
      </small>
      <TextBlock text={entry.text} isProse />
    </>
  );
}

export function Timeline({ trial }: { trial: Trial }) {
  const turns = trial.evidence?.turns ?? [];
  const entries = getTranscript(turns);
  return (
    <TrialSection title="Transcript" isEmpty={entries.length === 0}>
      <ol class="timeline">
        {entries.map((entry, index) => {
          const classes = [entry.type, entry.subagent && 'subagent', entry.type === 'tool' && entry.failed && 'failed'];
          const startsSubagent = entry.subagent && entry.subagent !== entries[index - 1]?.subagent;
          return (
            <li key={index} class={classes.filter(Boolean).join(' ')}>
              {startsSubagent && <small class="subagent-label">{entry.subagent}</small>}
              <EntryContent entry={entry} turnCount={turns.length} />
            </li>
          );
        })}
      </ol>
    </TrialSection>
  );
}

export function MockCalls({ trial }: { trial: Trial }) {
  const calls = trial.evidence?.mockCalls ?? [];
  return (
    <TrialSection title="Mock calls" isEmpty={calls.length === 0}>
      {calls.map(({ kind, call, output, matched }, index) => (
        <Item
          key={index}
          name={kind === 'mcp' ? 'MCP tool' : 'command'}
          description={`${matched ? '' : 'no mock matched · '}${truncateText(call, 200)}`}
          texts={[call, output]}
          isFailed={!matched}
        />
      ))}
    </TrialSection>
  );
}
