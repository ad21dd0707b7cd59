import type { DocumentNode } from '../parser/node.ts';
import { createTypedAssertion, validatePattern } from './assertion-builders.ts';
import type { ParsedAssertion } from './format.ts';

interface CommandCheck {
  command: string;
  exitCode?: number;
  /** Patterns that the command's stdout must match. */
  stdoutPatterns?: string[];
  /** Patterns that it must not match. */
  forbiddenPatterns?: string[];
  text?: string;
}

/** An assertion on the exit code and the stdout of a shell command. */
export function createCommandAssertion(
  node: DocumentNode,
  { command, exitCode = 0, stdoutPatterns = [], forbiddenPatterns = [], text }: CommandCheck,
): ParsedAssertion {
  const outputPatterns = [
    ...stdoutPatterns.map((pattern) => ({ pattern: validatePattern(node, pattern), isExpected: true })),
    ...forbiddenPatterns.map((pattern) => ({ pattern: validatePattern(node, pattern), isExpected: false })),
  ];
  const type = 'command_succeeds';
  if (outputPatterns.length === 0)
    return createTypedAssertion({ type, value: exitCode ? `(${command}\n); test $? -eq ${exitCode}` : command }, text);
  // A trial records stdout and stderr as one text, so stderr is printed only to explain a wrong exit code.
  const value = `stderr_file=$(mktemp); (${command}\n) 2>"$stderr_file"; test $? -eq ${exitCode} || { cat "$stderr_file"; false; }`;
  const clauses = outputPatterns.map(({ pattern, isExpected }) => `${isExpected ? '' : 'not '}/${pattern}/`);
  return { type, value, outputPatterns, text: text ?? `${type} ${command}, with stdout ${clauses.join(' and ')}` };
}
