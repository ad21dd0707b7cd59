import type { RunRecord } from '../record/schema.ts';
import { escapeJsonText, escapeLogText } from '../report/escape.ts';
import { renderTerminal } from '../report/terminal/summary.ts';
import type { TerminalOptions } from '../report/terminal/text.ts';

export const printJson = (value: object) => process.stdout.write(`${escapeJsonText(value)}\n`);

export const printLines = (lines: string[], stream: NodeJS.WriteStream = process.stdout) =>
  stream.write(`${escapeLogText(lines.join('\n'))}\n`);

function isColorEnabled(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): boolean {
  if (env.NO_COLOR) return false;
  if (env.FORCE_COLOR !== undefined) return !['0', 'false'].includes(env.FORCE_COLOR);
  return stream.isTTY === true && env.TERM !== 'dumb';
}

/** The width of `stream` in columns, and whether to use color. */
export function getTerminalOptions(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): TerminalOptions {
  // A pipe or a log has no width, and whole lines are easier to search.
  return { columns: stream.columns || Number(env.COLUMNS) || Infinity, color: isColorEnabled(stream, env) };
}

/** Prints a run's result. With `json`, stdout holds the record alone and the text report goes to stderr. */
export function printRecord(
  record: RunRecord,
  options: { json: boolean; env: NodeJS.ProcessEnv; reportPath?: string },
): void {
  const { json, env, reportPath } = options;
  const stream = json ? process.stderr : process.stdout;
  stream.write(renderTerminal(record, { ...getTerminalOptions(stream, env), reportPath }));
  if (json) printJson(record);
}
