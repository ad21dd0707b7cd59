import { posix } from 'node:path';
import type { Turn, WorkspaceFile } from './trial.ts';

/** Returns a test for whether `text` contains a file's name. */
export function createNameMatcher(text: string): (file: WorkspaceFile) => boolean {
  // In Chinese or Japanese text, no space separates an ASCII name from the words around it.
  const matches = [/[\p{L}\p{N}_.-]+/gu, /[\w.-]+/g].flatMap((pattern) => text.match(pattern) ?? []);
  const words = new Set(matches.map((word) => word.replace(/\.$/, '')));
  return ({ path }) => (posix.basename(path).match(/[\p{L}\p{N}_.-]+/gu) ?? [path]).every((word) => words.has(word));
}

/** The inputs of all tool calls. They are JSON, in which an escaped newline would run into the name that follows it. */
export const getToolInputText = (turns: Turn[]) =>
  turns.flatMap(({ toolCalls }) => toolCalls.map(({ input }) => input.replaceAll('\\n', ' '))).join('\n');
