import { posix } from 'node:path';
import { getAncestorDirectories, isInside } from '../../core/paths.ts';
import type { Diagnostic } from '../../record/schema.ts';
import type { FileTree } from '../git/file-tree.ts';
import { isEvalFileName, isNamedLikeEvals } from './discover.ts';
import type { ParsedCase } from './formats/format.ts';
import { FORMATS } from './formats/index.ts';
import { openDocument } from './parser/document.ts';
import { EvalParseError } from './parser/node.ts';

/** The cases and errors of one eval file. */
export interface Suite {
  file: string;
  items: (ParsedCase | EvalParseError)[];
  /** Why nothing was read from a file that only looks like evals. */
  warning?: string;
  /** The skills that the file as a whole names. */
  skills: string[];
  /** Further files and directories that it is made of. */
  parts: string[];
}

const EVAL_KEY = /\b(evals|prompts?|query|assertions|expectations|should_trigger|graders)"?\s*:/;
const CASE_KEY = /\b(prompt|query|assertions|expectations|should_trigger|graders)"?\s*:/;
/** What other tools call the scores that they store beside their cases. */
const BASELINE_NAME = /baseline|(^|[-_.])(scores?|scorecard|snapshot|lock)\.\w+$/i;
const EXCLUDE = 'add it to "exclude" in skillgate.yaml';
export const UNKNOWN_FORMAT = `It looks like evals, but is in no format that skillgate reads. Convert it, or ${EXCLUDE}.`;

/** Returns undefined if `file` is not an eval file. */
function readSuite(tree: FileTree, file: string, declared: boolean): Suite | undefined {
  const suite: Suite = { file, items: [], skills: [], parts: [] };
  let isKnownEvalFile = declared || isEvalFileName(file);
  const resemblesEvals = (text = '') =>
    isKnownEvalFile || isNamedLikeEvals(file) || suite.skills.length > 0 || EVAL_KEY.test(text);
  // Other tools keep prompts in a prompt.md too.
  if (file.endsWith('prompt.md') && !tree.isDirectory(file.replace(/prompt\.md$/, 'graders'))) return undefined;
  try {
    const root = openDocument(tree, file);
    suite.skills = root.get('skill_name', 'skill').texts;
    const format = FORMATS.find((candidate) => candidate.matches(root));
    isKnownEvalFile ||= format !== undefined;
    if (format) return { ...suite, items: format.read(root, { tree, claim: (path) => suite.parts.push(path) }) };
    const broken = root.items.find(({ value }) => value instanceof EvalParseError);
    if (broken) throw broken.value;
    if (isKnownEvalFile)
      throw root.createError(
        `It holds no cases in a format that skillgate reads. Write an "evals" list, or ${EXCLUDE}.`,
      );
    if (BASELINE_NAME.test(posix.basename(file))) return { ...suite, warning: UNKNOWN_FORMAT };
    const isRecord = root.get('results', 'runs').present;
    return !isRecord && resemblesEvals(JSON.stringify(root.value)) ? { ...suite, warning: UNKNOWN_FORMAT } : undefined;
  } catch (error) {
    if (!(error instanceof EvalParseError)) throw error;
    if (resemblesEvals(error.near)) return { ...suite, items: [error] };
    return error.near ? undefined : { ...suite, warning: `${error.message} If it holds no evals, ${EXCLUDE}.` };
  }
}

/** The errors of a known eval file from which no case can be read. Empty if at least one can. */
export function getFileErrors(tree: FileTree, file: string): Diagnostic[] {
  const items = readSuite(tree, file, true)?.items ?? [];
  return items.every((item) => item instanceof EvalParseError) ? items.map(({ problem }) => problem) : [];
}

const isReadable = ({ items }: Suite) => items.some((item) => !(item instanceof EvalParseError));

/**
 * Turns the errors of another tool's file into one warning, where a readable suite is in its directory or above it.
 * A file that has the keys of a case keeps its errors, unless it is named as a baseline: its cases would be lost.
 */
function downgradeForeignFiles(suites: Suite[], declared: Set<string>): Suite[] {
  const suiteDirectories = new Set(suites.filter(isReadable).map(({ file }) => posix.dirname(file)));
  return suites.map((suite) => {
    const { file, items } = suite;
    const errors = items.filter((item) => item instanceof EvalParseError);
    if (!errors[0] || isReadable(suite) || declared.has(file) || isEvalFileName(file)) return suite;
    const mayHoldCases = isNamedLikeEvals(file) || errors.some(({ near }) => !near || CASE_KEY.test(near));
    const isForeign = BASELINE_NAME.test(posix.basename(file)) || !mayHoldCases;
    if (!isForeign || !getAncestorDirectories(file).some((directory) => suiteDirectories.has(directory))) return suite;
    const warning = `No case was read from it. ${errors[0].message} If it belongs to another tool, ${EXCLUDE}.`;
    return { ...suite, items: [], parts: [], warning };
  });
}

/** Reads the files that may hold evals. `declared` are those that the settings name. */
export function readSuites(tree: FileTree, files: string[], declared: Set<string>): Suite[] {
  const suites = files.flatMap((file) => readSuite(tree, file, declared.has(file)) ?? []);
  const claims = new Map<string, Suite>();
  for (const suite of suites) for (const part of suite.parts) if (!claims.has(part)) claims.set(part, suite);
  const isPart = (suite: Suite) =>
    [suite.file, ...getAncestorDirectories(suite.file)].some((path) => {
      const claimant = claims.get(path);
      // Two files that name each other must not both vanish.
      return (
        claimant &&
        claimant !== suite &&
        (path !== suite.file || !suite.parts.some((part) => isInside(claimant.file, part)))
      );
    });
  return downgradeForeignFiles(
    suites.filter((suite) => !isPart(suite)),
    declared,
  );
}

/** An input of a case may look like evals, or be broken on purpose. */
export function excludeInputFiles(suites: Suite[]): Suite[] {
  const inputs = new Set<string>();
  for (const { file, items } of suites) {
    const declaredInputs = items.flatMap((item) => (item instanceof EvalParseError ? [] : (item.inputs ?? [])));
    const candidatePaths = declaredInputs.flatMap((input) =>
      'from' in input ? ['..', '../..'].map((base) => posix.join(file, base, input.from, '.')) : [],
    );
    for (const candidatePath of candidatePaths) if (!isInside(file, candidatePath)) inputs.add(candidatePath);
  }
  const isInput = (suite: Suite) =>
    getAncestorDirectories(suite.file).some((directory) => inputs.has(directory)) ||
    (inputs.has(suite.file) && !isReadable(suite));
  return suites.filter((suite) => !isInput(suite));
}
