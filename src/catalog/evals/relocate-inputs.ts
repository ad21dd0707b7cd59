import { posix } from 'node:path';
import { getAncestorDirectories, isInside } from '../../core/paths.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { InputFile } from './case.ts';
import type { ParsedAssertion, ParsedCase } from './formats/format.ts';
import { findPathMentions, isInWorkspace, listDestinations } from './prompt-paths.ts';

/** Where other tools' containers mount the workspace. */
const WORKSPACE_MOUNT = /(?<![\w./~}-])\/workspace\//g;
/** The directory of the workspace into which such tools copy a case's inputs. */
const INPUT_DIRECTORY = /^inputs?(\/|$)/;

const toRelativePaths = (text: string) => text.replace(WORKSPACE_MOUNT, './');
const toRelativePath = (path: string) => path.replace(/^\/workspace\//, '');

function convertAssertion(assertion: ParsedAssertion): ParsedAssertion {
  if (assertion.type === 'judged') return { ...assertion, text: toRelativePaths(assertion.text) };
  if (assertion.type === 'command_succeeds') return { ...assertion, value: toRelativePaths(assertion.value) };
  return 'path' in assertion ? { ...assertion, path: toRelativePath(assertion.path) } : assertion;
}

/** Makes the paths under `/workspace/` relative, because a trial's workspace has no fixed absolute path. */
function convertCase(parsedCase: ParsedCase): ParsedCase {
  const { turns, graders, expected, setup, test } = parsedCase;
  return {
    ...parsedCase,
    turns: turns.map(toRelativePaths),
    graders: graders?.map(convertAssertion),
    expected: expected && toRelativePaths(expected),
    setup: setup && toRelativePaths(setup),
    test: test && { ...test, command: toRelativePaths(test.command) },
  };
}

/** Gives a case that lists no files those of its suite's `files/` directory that a prompt names under `/workspace/input/`. */
export function addMountedInputs(tree: FileTree, parsedCase: ParsedCase): ParsedCase {
  const { at, turns, inputs, test } = parsedCase;
  const prompt = turns.join('\n');
  if (inputs?.length || test || !prompt.includes('/workspace/input')) return parsedCase;
  const mountedInputs = findPathMentions(prompt).flatMap(({ path }) => {
    const [, tail] = /^\/workspace\/inputs?\/(.+)/.exec(posix.normalize(path)) ?? [];
    const file = tail && posix.join(at.file, '../files', tail);
    return file && tree.has(file) && !tree.isDirectory(file) ? { at, from: `files/${tail}` } : [];
  });
  return { ...parsedCase, inputs: mountedInputs };
}

/** The directory `source` of `inputs` that `path` is relative to, and the directory `destination` that `path` puts it at. */
function findMove(tree: FileTree, inputs: InputFile[], path: string) {
  const destination = INPUT_DIRECTORY.exec(path)?.[0] ?? '';
  const tail = path.slice(destination.length);
  if (tail === '') return { source: '.', destination };
  const [match, ...otherMatches] = new Set(
    listDestinations(tree, inputs)
      .flatMap((file) => [file, ...getAncestorDirectories(file)])
      .filter((candidate) => `/${candidate}`.endsWith(`/${tail}`)),
  );
  if (!match || otherMatches.length > 0) return undefined;
  return { source: posix.join(match.slice(0, -tail.length), '.'), destination };
}

const startsPath = (text: string, path: string) =>
  new RegExp(`(?<![\\w./-])(\\./)?${RegExp.escape(path)}(?![\\w-])`).test(text);

/** The commands and paths of a case, which a move of its inputs must not break. */
const listPathUsages = ({ setup = '', test, graders = [] }: ParsedCase) => [
  setup,
  test?.command ?? '',
  ...graders.flatMap((grader) =>
    'path' in grader ? grader.path : grader.type === 'command_succeeds' ? grader.value : [],
  ),
];

/** Moves `movableInputs` so that the first of `paths` that a move can supply is in the workspace. */
function moveInputs(
  tree: FileTree,
  parsedCase: ParsedCase,
  inputs: InputFile[],
  movableInputs: InputFile[],
  paths: string[],
) {
  // An input that a prompt names by its current path must stay there.
  const candidates = movableInputs.filter(
    (input) => !paths.some((path) => path.includes('/') && isInWorkspace(tree, [input], path)),
  );
  const usages = listPathUsages(parsedCase).join('\n');
  for (const path of candidates.length > 0 ? paths : []) {
    const move = !isInWorkspace(tree, inputs, path) && findMove(tree, candidates, path);
    if (!move) continue;
    const { source, destination } = move;
    const movedInputs = candidates.filter(({ to }) => isInside(to, source));
    const isPinned =
      source === '.'
        ? movedInputs.some(({ to }) => to !== '.' && startsPath(usages, to))
        : startsPath([...parsedCase.turns, usages].join('\n'), source);
    if (isPinned || movedInputs.length === 0) continue;
    return inputs.map((input) =>
      movedInputs.includes(input)
        ? { ...input, to: posix.join(destination, posix.relative(source, input.to), '.') }
        : input,
    );
  }
  return inputs;
}

/**
 * Moves `movableInputs` to where the prompts say that they are: under `input/`, or without their leading directories.
 * If a prompt names an input by a path under `/workspace/`, the returned case has relative paths instead.
 */
export function relocateInputs(
  tree: FileTree,
  parsedCase: ParsedCase,
  inputs: InputFile[],
  movableInputs: InputFile[],
) {
  const mentions = inputs.length > 0 ? findPathMentions(parsedCase.turns.join('\n')).map(({ path }) => path) : [];
  const paths = mentions.map(toRelativePath).filter((path) => !/^\.?\.?\//.test(path));
  const movedInputs = moveInputs(tree, parsedCase, inputs, movableInputs, paths);
  const usesMount = mentions.some(
    (path) => path !== toRelativePath(path) && isInWorkspace(tree, movedInputs, toRelativePath(path)),
  );
  return { inputs: movedInputs, parsedCase: usesMount ? convertCase(parsedCase) : parsedCase };
}
