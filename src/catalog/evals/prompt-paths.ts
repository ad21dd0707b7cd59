import { posix } from 'node:path';
import { getAncestorDirectories, isInside, isOutsideRepository, isWithin } from '../../core/paths.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { InputFile } from './case.ts';
import type { ParsedCase } from './formats/format.ts';
import { EVAL_FIXTURE_PATH, listCandidatePaths } from './resolve-inputs.ts';

const MAX_PATH_LENGTH = 300;
const MAX_PATHS_PER_CASE = 100;

const PATH_TOKEN = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d_.~@+$:/-]+/gu;
const CODE_FENCE = /^ *(```|~~~)/m;
const FILE_EXTENSION = /\.[a-z]\w{0,7}$/i;
/** The directories in which eval suites keep their inputs. */
const FIXTURE_PATH = /^(files|fixtures|inputs?)(\/|$)/;
/** Where other tools' containers mount the workspace or the inputs. */
const CONTAINER_PATH = /^\/(workspace|inputs?|mnt\/(user-data|data|inputs?))\//;
const OUTPUT_PATH = /(^|\/)(out|outputs?|results?)\//;
/** Just before a path, these words say that the agent is to create it. */
const OUTPUT_PHRASE =
  /\b(create|write|save|generate|produce|output|export|add|put|place|store|scaffold|rename|move|copy|new)\b(?:(?!\b(from|of|on|using)\b|[.!?;]\s).)*$/is;

/** Just before a path, these words ask for a file that may be new or may exist, as in "add a function to". */
const EDIT_PHRASE = /\badd\b(?:(?![.!?;]\s).)*\b(to|in|into)\s+[`'"]?$/is;

interface PathMention {
  path: string;
  isOutput: boolean;
  mayBeEdit: boolean;
}

/** The distinct paths in `prompt` that have a directory part, outside its code blocks. URLs and variables are not paths. */
export function findPathMentions(prompt: string): PathMention[] {
  const prose = prompt
    .split(CODE_FENCE)
    .filter((_, index) => index % 4 === 0)
    .join('\n');
  const mentions = new Map<string, PathMention>();
  for (const { 0: token, index } of prose.matchAll(PATH_TOKEN)) {
    if (token.length > MAX_PATH_LENGTH || !token.includes('/')) continue;
    const path = token.replace(/^(@|\.\/)+|(:\d+)*[.:]*$/g, '').replace(/\/$/, '');
    if (/^~|[$:]|^\/\//.test(path) || prose[index - 1] === '}' || !path.includes('/') || mentions.has(path)) continue;
    const precedingText = prose.slice(Math.max(0, index - 80), index);
    const isOutput = OUTPUT_PATH.test(path) || OUTPUT_PHRASE.test(precedingText);
    mentions.set(path, { path, isOutput, mayBeEdit: !OUTPUT_PATH.test(path) && EDIT_PHRASE.test(precedingText) });
    if (mentions.size === MAX_PATHS_PER_CASE) break;
  }
  return [...mentions.values()];
}

/** Whether `inputs` put a file or a directory at `path`. */
export function isInWorkspace(tree: FileTree, inputs: InputFile[], path: string): boolean {
  return inputs.some((input) => {
    const destination = posix.normalize(input.to).replace(/\/$/, '');
    if (isWithin(destination, path)) return true;
    const relativePath = posix.relative(destination, path);
    return 'from' in input && !isOutsideRepository(relativePath) && tree.exists(posix.join(input.from, relativePath));
  });
}

interface PromptContext {
  tree: FileTree;
  skillPath: string;
  parsedCase: ParsedCase;
  inputs: InputFile[];
  /** The inputs for which the case gives no destination. */
  movableInputs: InputFile[];
  /** These must stay hidden from the agent, even if the prompt names them. */
  testFiles: InputFile[];
  startsInRepository: boolean;
}

/** The file or directory of the suite's inputs that the relative `path` names, if it exists. */
function findFixture({ tree, skillPath, parsedCase, testFiles }: PromptContext, path: string): string | undefined {
  const suiteDirectory = posix.dirname(parsedCase.at.file);
  return listCandidatePaths(path, skillPath, parsedCase).find((candidate) => {
    if (isOutsideRepository(candidate) || !tree.exists(candidate) || tree.resolvePath(candidate) !== candidate)
      return false;
    // Beside SKILL.md, a `files` directory is a part of the skill.
    const isBesideSuite = suiteDirectory !== skillPath && FIXTURE_PATH.test(posix.relative(suiteDirectory, candidate));
    const isTestFile = testFiles.some(
      (file) => 'from' in file && (isWithin(file.from, candidate) || isWithin(candidate, file.from)),
    );
    return (
      (isBesideSuite || EVAL_FIXTURE_PATH.test(candidate)) && !isTestFile && !isWithin(parsedCase.at.file, candidate)
    );
  });
}

/** The workspace paths of the files in `inputs`. */
export const listDestinations = (tree: FileTree, inputs: InputFile[]) =>
  inputs.flatMap((input) =>
    'from' in input && tree.isDirectory(input.from)
      ? tree.listFilesUnder(input.from).map((file) => posix.join(input.to, file.slice(input.from.length)))
      : input.to,
  );

/** The remedy for a `path` that the workspace lacks. Undefined unless there is evidence that it is meant as an input. */
function findRemedy(context: PromptContext, path: string, prompt: string): string | undefined {
  const { tree, skillPath, startsInRepository } = context;
  const isAbsolute = posix.isAbsolute(path);
  const destinations = listDestinations(tree, context.inputs);
  // The path is relative to a project in a subdirectory of the workspace.
  if (destinations.some((destination) => destination.endsWith(`/${path}`))) return undefined;
  // An author who chose an input's destination knows it, so a relative path means another file of that name.
  const namesake = (isAbsolute ? destinations : listDestinations(tree, context.movableInputs)).find(
    (destination) => posix.basename(destination) === posix.basename(path),
  );
  // A prompt that also gives the input's real path means another file by this one.
  if (namesake && !prompt.replaceAll(path, '').includes(namesake)) {
    const alternative = isAbsolute ? '' : `, or give the input "to: ${path}"`;
    return `The input of that name is at ${namesake}. Write that path in the prompt${alternative}.`;
  }
  if (isAbsolute) {
    if (!CONTAINER_PATH.test(path)) return undefined;
    return posix.basename(path) === 'SKILL.md'
      ? 'Each agent installs skills in a directory of its own. Refer to the skill by its name.'
      : 'The workspace is at a different absolute path in each trial. List the file under "files", and write a relative path.';
  }
  const isSkillFile = tree.exists(posix.join(skillPath, path)) && !EVAL_FIXTURE_PATH.test(path);
  if (isSkillFile) return undefined;
  if (EVAL_FIXTURE_PATH.test(path)) return 'Add the file and list it under "files", or correct the path.';
  // A prompt with a code block usually quotes the file that it names. Any project has a path such as `.github/x.yml`.
  const isRepositoryFile =
    !CODE_FENCE.test(prompt) &&
    !path.startsWith('.') &&
    tree.has(path) &&
    !getAncestorDirectories(path).includes(skillPath);
  return isRepositoryFile && !startsInRepository ? 'List it under "files", or set "workspace: repository".' : undefined;
}

/**
 * Compares the paths that a case's prompts name with its workspace. `inputs` are the suite's input files that the case
 * names but does not list, and `missingPaths` are the other paths that the agent would look for and not find.
 */
export function resolvePromptPaths(context: PromptContext) {
  const { tree, parsedCase } = context;
  const prompt = parsedCase.turns.join('\n');
  const inputs: { from: string; to: string }[] = [];
  const missingPaths: { path: string; remedy: string }[] = [];
  for (const { path, isOutput, mayBeEdit } of findPathMentions(prompt)) {
    const isRelative = !isOutsideRepository(posix.normalize(path));
    if (isRelative && isInWorkspace(tree, [...context.inputs, ...inputs], path)) continue;
    // An existing file that the agent is asked to write is a reference solution, unless the prompt gives its suite path.
    const fixture = isRelative && (!isOutput || EVAL_FIXTURE_PATH.test(path)) && findFixture(context, path);
    if (fixture) {
      // If the case lists only a part of a directory, the rest can be a reference solution.
      const isPartlyListed = context.inputs.some((input) => 'from' in input && isInside(input.from, fixture));
      if (!isPartlyListed) inputs.push({ from: fixture, to: posix.normalize(path) });
      continue;
    }
    // A setup command can create any path in the workspace.
    const mayBeCreated = isRelative ? parsedCase.setup : parsedCase.setup?.includes(posix.dirname(path));
    const isInput = !isOutput || (mayBeEdit && tree.has(path));
    const remedy = isInput && !mayBeCreated && FILE_EXTENSION.test(path) && findRemedy(context, path, prompt);
    if (remedy) missingPaths.push({ path, remedy });
  }
  return { inputs, missingPaths };
}
