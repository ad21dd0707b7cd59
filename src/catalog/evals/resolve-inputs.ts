import { posix } from 'node:path';
import { createGlobMatcher, getAncestorDirectories, isInside, isOutsideRepository } from '../../core/paths.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { InputFile } from './case.ts';
import type { ParsedCase, ParsedInput } from './formats/format.ts';
import type { DocumentNode } from './parser/node.ts';

interface FoundInputs {
  files: InputFile[];
  /** Those `files` for which the case gives no destination. */
  movableFiles: InputFile[];
  /** Where inputs are or were looked for: a change there changes the case. */
  paths: string[];
  missing: { at: DocumentNode; reason: string; paths?: string[] }[];
}

/** Matches a path below the directory in which a suite keeps its inputs. */
export const EVAL_FIXTURE_PATH = /(^|\/)(evals?|evaluations)\/(files|fixtures|inputs?)\//;

const stripParentSegments = (declared: string) => posix.normalize(declared).replace(/^(\.\.\/)+|\/$/g, '');

/** Whether `prompt` names `path`, or a directory of the suite's inputs that contains it. */
function isMentioned(path: string, prompt: string): boolean {
  const inputDirectories = getAncestorDirectories(path).filter((directory) => EVAL_FIXTURE_PATH.test(directory));
  return [path, ...inputDirectories].some((candidate) => prompt.includes(candidate));
}

/** The path that `prompt` uses for the input, or else its path without the leading storage directories. */
function chooseDestination(declared: string, from: string, prompt: string): string {
  const normalizedPath = stripParentSegments(declared);
  const mentionedPath = [from, normalizedPath].find((path) => path.includes('/') && isMentioned(path, prompt));
  return (
    mentionedPath ??
    (normalizedPath.replace(/^(.*\/)?(evals?|evaluations)\//, '').replace(/^(files|fixtures|inputs)(\/|$)/, '') || '.')
  );
}

/** The repository paths that `declared` can refer to, in order of priority. */
export function listCandidatePaths(
  declared: string,
  skill: string,
  { at: node, inputDirectory = '' }: ParsedCase,
): string[] {
  if (posix.isAbsolute(declared)) return [];
  const directory = posix.dirname(node.file);
  // A bare name is not looked up at the root, where a package.json or a README belongs to the repository.
  const parentDirectories = declared.includes('/') ? [posix.dirname(directory), '.'] : [];
  // As for evals/cases/a.json, whose inputs are in evals/fixtures/.
  const [suiteRoot] = /^(?:.*\/)?(?:evals?|evaluations)(?=\/)/.exec(directory) ?? [];
  const baseDirectories = [
    posix.join(directory, inputDirectory),
    directory,
    skill,
    `${directory}/files`,
    `${directory}/fixtures`,
    ...parentDirectories,
    ...(suiteRoot ? [`${suiteRoot}/files`, `${suiteRoot}/fixtures`] : []),
  ];
  // Written from a directory above the repository, as in my-skill/evals/files/a.txt.
  const [, tail] = /^[^./][^/]*\/evals\/(.+)/.exec(declared) ?? [];
  return [
    ...baseDirectories.map((baseDirectory) => posix.join(baseDirectory, declared).replace(/\/$/, '')),
    ...(tail ? [posix.join(directory, tail)] : []),
  ];
}

/** Expands a glob to the files that it matches. A file added to `directories` can change the result. */
function expandGlob(tree: FileTree, skill: string, parsedCase: ParsedCase, input: ParsedInput) {
  const [, stem = '', glob] = ('from' in input && /^((?:[^*]*\/)?)([^/]*\*.*)$/.exec(input.from)) || [];
  for (const directory of glob ? listCandidatePaths(stem || '.', skill, parsedCase) : []) {
    const names = tree
      .listFilesUnder(directory)
      .filter((file) => file !== parsedCase.at.file)
      .map((file) => posix.relative(directory, file));
    const inputs = names
      .filter(createGlobMatcher([glob ?? '']))
      .map((name) => ({ at: input.at, from: stem + name, to: input.to && posix.join(input.to, name) }));
    if (inputs.length > 0) return { inputs, directories: [directory] };
  }
  return { inputs: [input], directories: [] };
}

/** Finds the inputs of a case in the repository. Throws an EvalParseError for one that leads out of it. */
export function findInputs(
  tree: FileTree,
  skill: string,
  parsedCase: ParsedCase,
  declared: ParsedInput[],
): FoundInputs {
  const globs = declared.map((input) => expandGlob(tree, skill, parsedCase, input));
  const inputs = globs.flatMap((expansion): ParsedInput[] => expansion.inputs);
  const found: FoundInputs = {
    files: [],
    movableFiles: [],
    paths: globs.flatMap(({ directories }) => directories),
    missing: [],
  };
  const prompt = parsedCase.turns.join('\n');
  for (const input of inputs) {
    const { at: node } = input;
    if (input.to !== undefined && isOutsideRepository(posix.normalize(input.to))) {
      const reason = `Its input is to be placed at ${input.to}, outside the workspace. Give it a relative path.`;
      found.missing.push({ at: node, reason });
      continue;
    }
    if ('content' in input) {
      found.files.push({ to: input.to, content: input.content });
      continue;
    }
    const candidatePaths = listCandidatePaths(input.from, skill, parsedCase);
    const repositoryPaths = candidatePaths.filter((candidatePath) => !isOutsideRepository(candidatePath));
    const from = repositoryPaths.find((candidatePath) => tree.exists(candidatePath));
    const realPath = from && tree.resolvePath(from);
    if (from ? !realPath : isOutsideRepository(candidatePaths[1] ?? '')) {
      throw node.createError(
        `The input ${input.from} leads out of the repository's files. Commit the file, and name it by a relative path.`,
      );
    }
    found.paths.push(
      ...(from && realPath
        ? [...repositoryPaths.slice(0, repositoryPaths.indexOf(from) + 1), realPath]
        : repositoryPaths),
    );
    if (!from || !realPath) {
      found.missing.push({
        at: node,
        reason: `Its input ${input.from} does not exist. Add it, or correct the path.`,
        paths: repositoryPaths,
      });
      continue;
    }
    const isDirectory = tree.isDirectory(realPath);
    const isProject =
      declared === parsedCase.inputs && inputs.length === 1 && isDirectory && !prompt.includes(posix.basename(from));
    const explicitDestination = input.to?.endsWith('/') && !isDirectory ? input.to + posix.basename(from) : input.to;
    const defaultDestination = isProject ? '.' : chooseDestination(input.from, from, prompt);
    // One input must not overwrite another of the same name.
    const isTaken = !isDirectory && found.files.some((other) => other.to === defaultDestination);
    const to = explicitDestination ?? (isTaken ? stripParentSegments(input.from) : defaultDestination);
    // The eval file is omitted from a directory that contains it.
    const otherFiles =
      isInside(parsedCase.at.file, realPath) &&
      tree.listFilesUnder(realPath).filter((file) => file !== parsedCase.at.file);
    const files = otherFiles
      ? otherFiles.map((file) => ({ from: file, to: posix.join(to, posix.relative(realPath, file)) }))
      : [{ from, to }];
    found.files.push(...files);
    if (input.to === undefined) found.movableFiles.push(...files);
  }
  return found;
}
