import { formatCount, truncateOutput } from '../core/text.ts';
import { isTruncationMarker, MAX_RECORDED_INPUTS } from './evidence-limits.ts';
import type { Evidence, TestRun, Turn, WorkspaceFile } from './trial.ts';

const MAX_LENGTH = { reply: 20_000, message: 2000, toolText: 800, output: 12_000, file: 12_000, allFiles: 60_000 };
const MAX_COUNT = { toolCalls: 100, messages: 100, mockCalls: 100, files: 100 };

const truncateTestRun = (run: TestRun): TestRun => ({ ...run, output: truncateOutput(run.output, MAX_LENGTH.output) });

const truncateToolText = (text: string) => truncateOutput(text, MAX_LENGTH.toolText);

/** The first `maxCount` of `items`, followed by a placeholder that counts the others. */
function truncateList<T>(items: T[], maxCount: number, createPlaceholder: (omittedCount: number) => T): T[] {
  return items.length > maxCount ? [...items.slice(0, maxCount), createPlaceholder(items.length - maxCount)] : items;
}

function truncateTurn({ messages, ...turn }: Turn): Turn {
  const toolCalls = truncateList(turn.toolCalls, MAX_COUNT.toolCalls, (omittedCount) => ({
    name: `… and ${omittedCount} more calls`,
    input: '',
    output: '',
    failed: false,
  }));
  return {
    ...turn,
    prompt: truncateOutput(turn.prompt, MAX_LENGTH.reply),
    reply: truncateOutput(turn.reply, MAX_LENGTH.reply),
    toolCalls: toolCalls.map((call) => ({
      ...call,
      input: truncateToolText(call.input),
      output: truncateToolText(call.output),
    })),
    ...(messages && {
      messages: truncateList(messages, MAX_COUNT.messages, (omittedCount) => ({
        text: `… and ${formatCount(omittedCount, 'more message')}`,
        callCount: toolCalls.length,
      })).map((message) => ({ ...message, text: truncateOutput(message.text, MAX_LENGTH.message) })),
    }),
  };
}

function truncateMockCalls(mockCalls: NonNullable<Evidence['mockCalls']>): Evidence['mockCalls'] {
  return truncateList(mockCalls, MAX_COUNT.mockCalls, (omittedCount) => ({
    kind: 'command' as const,
    call: `… and ${formatCount(omittedCount, 'more call')}`,
    output: '',
    matched: mockCalls.slice(-omittedCount).every(({ matched }) => matched),
  })).map((mockCall) => ({
    ...mockCall,
    call: truncateToolText(mockCall.call),
    output: truncateToolText(mockCall.output),
  }));
}

function truncateFiles(files: WorkspaceFile[]): Pick<Evidence, 'files' | 'omittedFileCount'> {
  const writtenFiles = files.filter(({ written }) => written);
  const omittedFileCount = writtenFiles.slice(MAX_COUNT.files).filter((file) => !isTruncationMarker(file)).length;
  // Every trial of a case has the same inputs, so the report takes their text from the saved files, which it stores once.
  const inputs = files
    .filter(({ written, sha256, unsavedReason }) => !written && (sha256 || unsavedReason))
    .slice(0, MAX_RECORDED_INPUTS)
    .map((file) => (file.sha256 && !file.mediaType ? { ...file, text: null, cut: true } : file));
  let remainingLength = MAX_LENGTH.allFiles;
  return {
    files: [...writtenFiles.slice(0, MAX_COUNT.files), ...inputs].map(({ originalText, ...file }) => {
      if (file.text === null) return file;
      const text = remainingLength > 0 ? truncateOutput(file.text, MAX_LENGTH.file) : null;
      remainingLength -= text?.length ?? 0;
      return { ...file, text, cut: file.cut || text !== file.text };
    }),
    ...(omittedFileCount > 0 && { omittedFileCount }),
  };
}

/** Returns the evidence as the run record stores it, which is small enough for thousands of trials. */
export function truncateEvidence({ unlistedDirectories, prechecks, taskDigest, ...evidence }: Evidence): Evidence {
  const { mockCalls, deletedFiles } = evidence;
  // A deep copy, because a slice of a string keeps the whole string in memory.
  return structuredClone({
    ...evidence,
    ...truncateFiles(evidence.files),
    turns: evidence.turns.map(truncateTurn),
    ...(mockCalls && { mockCalls: truncateMockCalls(mockCalls) }),
    ...(deletedFiles && {
      deletedFiles: truncateList(deletedFiles, MAX_COUNT.files, (omittedCount) => `… and ${omittedCount} more`),
    }),
    tests: evidence.tests && truncateTestRun(evidence.tests),
    wrongKeyTests: evidence.wrongKeyTests && truncateTestRun(evidence.wrongKeyTests),
    commands: evidence.commands.map(truncateTestRun),
  });
}
