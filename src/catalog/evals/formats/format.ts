import { posix } from 'node:path';
import { createGlobMatcher } from '../../../core/paths.ts';
import type { Assertion } from '../../assertions/assertion.ts';
import type { FileTree } from '../../git/file-tree.ts';
import type { Case, McpServer } from '../case.ts';
import { createMappingSchema, textSchema } from '../parser/mapping-schema.ts';
import type { DocumentNode, EvalParseError } from '../parser/node.ts';

/** An unresolved input: `from` is not looked up yet, and `to` may be unset. */
export type ParsedInput = { at: DocumentNode } & ({ from: string; to?: string } | { to: string; content: string });

/** `loads` is resolved once the skill under test is known. `foreign` is an unsupported grader, which skips the case. */
export type ParsedAssertion =
  | Assertion
  | { type: 'loads'; text: string; skills: string[]; isExpected: boolean }
  | { type: 'foreign'; text: string; reason: string };

/** A case as a format's reader returns it, before it is assigned to a skill. */
export interface ParsedCase extends Pick<Case, 'workspace' | 'env' | 'user' | 'commandMocks' | 'mcpMocks'> {
  at: DocumentNode;
  id: string;
  name?: string;
  /** Skill names or paths that identify the case's owner, the most specific first. */
  skills: string[];
  turns: string[];
  inputs?: ParsedInput[];
  /** A directory, beside the eval file, in which inputs are looked for first. */
  inputDirectory?: string;
  graders?: ParsedAssertion[];
  expected?: string;
  notes?: string;
  load?: 'explicit' | 'auto';
  shouldTrigger?: boolean;
  /** The skill that the agent should load. With nothing else to grade, the case is a trigger case. */
  expectedSkill?: string;
  /** Other skills that the case cannot run without. */
  requiredSkills?: string[];
  /** Other skills that are installed if the repository has them. */
  optionalSkills?: string[];
  test?: { command: string; cwd?: string; inputs?: ParsedInput[] };
  /** Files for the commands of `graders`, in a case without `test`. The agent does not see them. */
  gradingInputs?: ParsedInput[];
  wrongKeyCheck?: boolean;
  setup?: string;
  secrets?: string[] | 'granted';
  tools?: string[];
  mcpServers?: Record<string, McpServer>;
  draft?: boolean;
  skipped?: string;
}

export interface ParseContext {
  tree: FileTree;
  /** Declares a file or directory to be part of this suite: no eval file of its own, and hidden from the agent. */
  claim(path: string): void;
}

export interface EvalFormat {
  matches(root: DocumentNode): boolean;
  read(root: DocumentNode, context: ParseContext): (ParsedCase | EvalParseError)[];
}

export const inputFields = {
  from: textSchema.optional().describe("A file or directory, relative to the skill's directory or to the eval file"),
  to: textSchema.optional().describe('Where it goes in the workspace'),
  path: textSchema.optional().describe('With content, where it goes; alone, the same as from'),
  content: textSchema.optional().describe("The file's text"),
};
const inputSchema = createMappingSchema(
  inputFields,
  { from: ['src', 'source'], to: ['dest', 'destination', 'target'], path: ['name', 'filename'], content: ['contents'] },
  ['context'],
);

export function readInputs(list: DocumentNode | undefined): ParsedInput[] {
  const normalizeSlashes = (path: string) => path.replaceAll('\\', '/');
  // Some write a mapping from each file's name to its text.
  const fileNames = Array.isArray(list?.value) || typeof list?.value !== 'object' ? [] : Object.keys(list.value ?? {});
  if (
    list &&
    fileNames.every((key) => /[./]/.test(key)) &&
    typeof list.value === 'object' &&
    !Array.isArray(list.value)
  ) {
    return fileNames.map((to) => ({ at: list.get(to), to, content: list.get(to).texts.join('\n') }));
  }
  return (list?.items ?? []).map((node) => {
    if (typeof node.value === 'string' && node.value) return { at: node, from: normalizeSlashes(node.value) };
    const { from, to, path, content } = node.read(inputSchema);
    const target = to ?? path;
    if (content !== undefined && target) return { at: node, to: normalizeSlashes(target), content };
    if (from) return { at: node, from: normalizeSlashes(from), to: target && normalizeSlashes(target) };
    if (path) return { at: node, from: normalizeSlashes(path), to: to && normalizeSlashes(to) };
    throw node.createError('This input names no file. Write its path, or give "path" and "content".');
  });
}

/** The files that a suite includes by a path or a glob, relative to its own file. */
export function findIncludedFiles(node: DocumentNode, pattern: string, { tree, claim }: ParseContext): string[] {
  const glob = posix.join(posix.dirname(node.file), pattern);
  const directory = posix.dirname(glob.replace(/[*?{[].*/, '_'));
  const files = tree.listFilesUnder(directory).filter(createGlobMatcher([glob]));
  // The directory too, so that a file that is deleted from it is noticed.
  for (const path of /[*?{[]/.test(glob) && directory !== posix.dirname(node.file)
    ? [directory, ...files]
    : [glob, ...files])
    claim(path);
  if (files.length === 0) throw node.createError(`No file of the repository matches ${pattern}. Correct the path.`);
  return files.filter((file) => file !== node.file);
}
