import {
  findNodeAtLocation,
  type JSONVisitor,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import { createYamlLocator, parseYaml } from '../../../core/yaml.ts';
import type { FileTree } from '../../git/file-tree.ts';
import { readFrontmatter } from '../../skills/frontmatter.ts';
import { EVAL_FILE_MEGABYTES } from '../discover.ts';
import { DocumentNode, EvalParseError, type Path } from './node.ts';

const YAML_OPTIONS = { preserveNumberText: true };
const LENIENT = { allowTrailingComma: true };

/** Turns an offset into a line number. */
function createLineFinder(text: string): (offset: number) => number {
  let breaks: number[] | undefined;
  return (offset) => {
    breaks ??= [...text.trimEnd().matchAll(/\n/g)].map(({ index }) => index);
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((breaks[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}

/** Returns a function that finds the line of a path, or of its nearest existing ancestor. */
function createLocator(text: string, findOffset: (path: Path) => number | undefined) {
  const lineAt = createLineFinder(text);
  return function getLine(path: Path): number {
    const offset = findOffset(path);
    return offset === undefined && path.length > 0 ? getLine(path.slice(0, -1)) : lineAt(offset ?? 0);
  };
}

/** Artifacts of copy and paste, which the parsers' own error messages do not identify. */
const PASTE_ARTIFACTS: [RegExp, string][] = [
  [/^```/, 'a Markdown fence is around it'],
  [/^(<{7}|={7}|>{7})/, 'it has the markers of a merge conflict'],
  [/(^|:)\s*\u00a0/, 'it has a no-break space'],
  [/(^|[:,[{])\s*[“”]/, 'it has curly quotes'],
];

function createSyntaxError(
  file: string,
  text: string,
  offset: number,
  language: string,
  parserMessage: string,
  firstLine = 1,
) {
  const line = createLineFinder(text)(offset);
  const lineText = text.split('\n')[line - 1]?.slice(0, 1000) ?? '';
  const cause = PASTE_ARTIFACTS.find(([sign]) => sign.test(lineText))?.[1] ?? parserMessage;
  const message = `This is not valid ${language}: ${cause}. Correct it at this line.`;
  return new EvalParseError({ file, line: firstLine - 1 + line }, message, text);
}

/** `JSON.parse` would keep only the last value of such a key. */
function findRepeatedKey(text: string): { key: string; offset: number } | undefined {
  const openObjects: Set<string>[] = [];
  let repeated: { key: string; offset: number } | undefined;
  const visitor: JSONVisitor = {
    onObjectBegin() {
      openObjects.push(new Set());
    },
    onObjectEnd: () => openObjects.pop(),
    onObjectProperty(key, offset) {
      if (openObjects.at(-1)?.has(key)) repeated ??= { key, offset };
      openObjects.at(-1)?.add(key);
    },
  };
  visit(text, visitor, LENIENT);
  return repeated;
}

/** Comments and trailing commas are accepted, as editors accept them. */
function parseJsonValue(file: string, text: string, firstLine = 1): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    const errors: ParseError[] = [];
    value = parse(text, errors, LENIENT);
    if (errors[0]) {
      const cause = printParseErrorCode(errors[0].error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      return createSyntaxError(file, text, errors[0].offset, 'JSON', text.trim() ? cause : 'it is empty', firstLine);
    }
  }
  const repeated = findRepeatedKey(text);
  if (!repeated) return value;
  const line = firstLine - 1 + createLineFinder(text)(repeated.offset);
  const message = `The key "${repeated.key}" is repeated, so its first value would be lost. Merge the values, or delete one.`;
  return new EvalParseError({ file, line }, message, text);
}

function readJson(file: string, text: string): DocumentNode {
  const value = parseJsonValue(file, text);
  if (value instanceof EvalParseError) throw value;
  let root: Node | undefined;
  const getLine = createLocator(text, (path) => {
    root ??= parseTree(text, [], LENIENT);
    const node = root && findNodeAtLocation(root, path);
    return (node?.parent?.type === 'property' ? node.parent : node)?.offset;
  });
  return new DocumentNode(value, { file, getLine });
}

/** An invalid line becomes an EvalParseError item, because the other lines can belong to other skills. */
function readLines(file: string, text: string): DocumentNode {
  if (/^\s*\[\s*\{/.test(text)) return readJson(file, text);
  const lines = text
    .split('\n')
    .flatMap((line, index) => (/^\s*(\/\/|#|$)/.test(line) ? [] : { line, number: index + 1 }));
  const values = lines.map(({ line, number }) => parseJsonValue(file, line, number));
  return new DocumentNode(values, { file, getLine: ([index]) => lines[Number(index ?? 0)]?.number });
}

function readYaml(file: string, text: string): DocumentNode {
  const { value, error } = parseYaml(text, YAML_OPTIONS);
  if (error) throw createSyntaxError(file, text, error.offset, 'YAML', error.message);
  return new DocumentNode(value, { file, getLine: createLocator(text, createYamlLocator(text, YAML_OPTIONS)) });
}

/** The frontmatter's keys, with the text below it as `body`. */
function readMarkdown(file: string, text: string): DocumentNode {
  const { data, body, error } = readFrontmatter(text);
  if (error)
    throw new EvalParseError(
      { file, line: error.line },
      `The frontmatter cannot be read: ${error.message}. Correct it.`,
      text,
    );
  const getLine = ([key]: Path) => text.split('\n').findIndex((line) => line.startsWith(`${key}:`)) + 1 || 1;
  return new DocumentNode({ ...data, body: body.trim() }, { file, getLine });
}

export function readText(tree: FileTree, file: string): string {
  const text = tree.read(file, EVAL_FILE_MEGABYTES, { strict: true });
  if (typeof text !== 'string') throw new EvalParseError({ file }, text.refusal);
  return text;
}

/** Parses a JSON, JSON Lines, YAML or Markdown file. Throws an EvalParseError. */
export function openDocument(tree: FileTree, file: string): DocumentNode {
  const text = readText(tree, file);

  const read = [
    { extension: /\.jsonl$/i, read: readLines },
    { extension: /\.jsonc?$/i, read: readJson },
    { extension: /\.md$/i, read: readMarkdown },
  ].find(({ extension }) => extension.test(file))?.read;
  try {
    return (read ?? readYaml)(file, text);
  } catch (error) {
    if (error instanceof EvalParseError) throw error;
    const [cause] = (error as Error).message.split('\n');
    throw new EvalParseError(
      { file, line: 1 },
      `It cannot be read: ${cause}. Correct its aliases and its nesting.`,
      text,
    );
  }
}
