import * as z from 'zod';
import { parseJson } from '../../../core/json.ts';
import { truncateOutput } from '../../../core/text.ts';
import { getTranscript } from '../../../record/transcript.ts';
import type { Evidence, ToolCall } from '../../../record/trial.ts';
import { type PromptSection, quoteName } from './sections.ts';
import type { SkillTraces } from './skill-traces.ts';

/** One command that installs packages, optionally piped into a filter. */
const INSTALL_COMMAND =
  /^(?:sudo |python3? -m |uv )?(?:npm|pnpm|yarn|bun|pip3?|uv|poetry|apt-get|apt|cargo|gem|bundle|composer|dotnet|go) (?:-\S+ )*(?:install|i|ci|add|sync|update|restore|get|mod)\b/;
const SETUP_COMMAND = /^(?:cd|source|mkdir|export|npm init)\b|^$/;
const MAX_INSTALL_LOG_LENGTH = 600;
/** A reference to an earlier copy saves nothing on a shorter text. */
const MIN_DUPLICATE_LENGTH = 200;

const fileInputSchema = z.object({ file_path: z.string(), content: z.string().optional() });

function isInstallation(commandLine: string): boolean {
  const commands = commandLine.split(/&&|\|\||;|\n/).map((command) => command.trim());
  const otherCommands = commands.filter((command) => !SETUP_COMMAND.test(command));
  return otherCommands.length > 0 && otherCommands.every((command) => INSTALL_COMMAND.test(command));
}

/** Removes the line numbers that the Read tool adds, so that its result can be compared with a file. */
const removeLineNumbers = (output: string) => output.replace(/^ *\d+(?:[\t→]|$)/gm, '');

/** Replaces a text that another exhibit holds with a reference to that exhibit. */
class DuplicateIndex {
  readonly #labels = new Map<string, string>();

  add(text: string, label: string): void {
    const key = text.trim();
    if (key.length >= MIN_DUPLICATE_LENGTH && !this.#labels.has(key)) this.#labels.set(key, label);
  }

  findReference(text: string): string | undefined {
    const label = this.#labels.get(text.trim());
    return label && `(The same text as the exhibit: ${label}.)`;
  }
}

function createCallSections(call: ToolCall, label: string, duplicates: DuplicateIndex): PromptSection[] {
  const { name, input, output, failed } = call;
  const { file_path: path, content } = fileInputSchema.safeParse(parseJson(input)).data ?? {};
  const writtenText = name === 'Write' && content && `${path}\n${duplicates.findReference(content) ?? content}`;
  const toolName = /^[\w.-]{1,100}$/.test(name) ? name : quoteName(name);
  const callSection: PromptSection = { kind: 'tool', label: `${label}: ${toolName}`, text: writtenText || input };
  // A successful edit only confirms its input.
  if (!failed && (output.trim() === '' || name === 'Write' || name === 'Edit')) return [callSection];

  const resultLabel = `result of ${label}${failed ? ', which failed' : ''}`;
  if (name === 'Bash' && !failed && isInstallation(input)) {
    const text = truncateOutput(output, MAX_INSTALL_LOG_LENGTH);
    return [callSection, { kind: 'log', label: resultLabel, text, isCut: text !== output }];
  }
  const comparableOutput = name === 'Read' ? removeLineNumbers(output) : output;
  const text = duplicates.findReference(comparableOutput) ?? output;
  duplicates.add(comparableOutput, resultLabel);
  return [callSection, { kind: 'tool', label: resultLabel, text }];
}

/** Returns every prompt, message, tool call and result in order. Text that one of `fileSections` holds is not repeated. */
export function createTranscriptSections(
  { turns, mockCalls = [] }: Evidence,
  traces: SkillTraces,
  fileSections: PromptSection[],
): PromptSection[] {
  const duplicates = new DuplicateIndex();
  for (const { text, label } of fileSections) duplicates.add(text, label);
  // Calls and subagents are numbered anew, because a gap would reveal a hidden call.
  const subagentNumbers = new Map<string, number>();
  let callCount = 0;

  const transcriptSections = getTranscript(turns).flatMap((entry): PromptSection | PromptSection[] => {
    const turn = `turn ${entry.turnIndex + 1}`;
    const { subagent } = entry;
    if (subagent && !subagentNumbers.has(subagent)) subagentNumbers.set(subagent, subagentNumbers.size + 1);
    const author = subagent ? `subagent ${subagentNumbers.get(subagent)}` : 'the agent';
    if (entry.type === 'user') return { kind: 'subject', label: `${turn}: the user's request`, text: entry.text };
    if (entry.type === 'tool') {
      const call = traces.stripCall(entry);
      return call
        ? createCallSections(call, `tool call ${++callCount}${subagent ? ` by ${author}` : ''}`, duplicates)
        : [];
    }
    if (entry.type === 'message')
      return { kind: 'message', label: `message of ${author}`, text: traces.stripMessage(entry.text) };
    const text = traces.stripReply(entry.text) || '(The agent replied with nothing.)';
    return { kind: 'subject', label: `${turn}: the agent's reply`, text };
  });

  // A script can call a mocked command, which no tool call then shows.
  const commandLines = mockCalls.filter(({ kind }) => kind === 'command').map(({ call }) => JSON.stringify(call));
  if (commandLines.length === 0) return transcriptSections;
  const text = traces.stripPaths(commandLines.join('\n'), false);
  return [...transcriptSections, { kind: 'tool', label: 'the calls of mocked commands, in order', text }];
}
