import { existsSync, globSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { getAncestorDirectories } from '../core/paths.ts';
import { createDiagnostic } from '../core/rules.ts';
import type { Diagnostic } from '../record/schema.ts';
import type { Settings } from '../settings/schema.ts';
import { getTestFiles } from './evals/case.ts';
import { isEvalSuiteDirectory, isNamedLikeEvals } from './evals/discover.ts';
import type { FileTree } from './git/file-tree.ts';
import { GitError, runGit } from './git/git.ts';
import { type RepositoryScan, scanRepository } from './scan.ts';
import type { Skill } from './skill.ts';

/** Keeps a command line below the system's limit. */
const PATHS_PER_COMMAND = 500;
const REMEDY = 'Change the rule, or commit the file with "git add --force".';

/** A warning that applies if git ignores one of `paths`. `path` is the first that it ignores. */
interface Candidate {
  paths: string[];
  createProblem(rule: string, path: string): Diagnostic;
}

/** Maps each of `paths` that an ignore rule matches to that rule's pattern, file and line. They need not exist. */
async function findIgnoreRules(root: string, tree: FileTree, paths: string[]): Promise<Map<string, string>> {
  // `git check-ignore` refuses a path that goes through a symbolic link.
  const direct = [...new Set(paths)].filter(
    (path) => !getAncestorDirectories(path).some((parent) => tree.links.has(parent)),
  );
  const rules = new Map<string, string>();
  for (let start = 0; start < direct.length; start += PATHS_PER_COMMAND) {
    const batch = direct.slice(start, start + PATHS_PER_COMMAND);
    const args = ['-c', 'core.quotePath=false', 'check-ignore', '--no-index', '--verbose', '--non-matching', '--'];
    const output = await runGit(root, [...args, ...batch.map((path) => `./${path}`)]).catch((error) => {
      // It exits with 1, and prints no error, when no path is ignored.
      if (error instanceof GitError && !error.stderr) return '';
      throw error;
    });
    const lines = output.split('\n');
    for (const [index, path] of batch.entries()) {
      const [, file, line, pattern] = /^(.+?):(\d+):(.+)\t/.exec(lines[index] ?? '') ?? [];
      if (pattern && !pattern.startsWith('!')) rules.set(path, `the rule "${pattern}" at ${file}:${line}`);
    }
  }
  return rules;
}

/** The entries of `directory` that are on disk, but not in `tree`. */
function listOmittedEntries({ root, tree }: RepositoryScan, directory: string) {
  if (!tree.isDirectory(directory)) return [];
  return readdirSync(join(root, directory), { withFileTypes: true })
    .map((entry) => ({ entry, path: posix.join(directory, entry.name) }))
    .filter(({ path }) => !tree.has(path));
}

/** Eval files on disk that are not read and, for a skill with no evals, the paths where they would be. */
function listEvalCandidates(found: RepositoryScan, skills: Skill[]): Candidate[] {
  const directories = new Set(
    skills.flatMap(({ path, evalFiles }) => [`${path}/evals/*`, ...evalFiles].flatMap(getAncestorDirectories)),
  );
  const groups = [...directories]
    .flatMap((directory) => listOmittedEntries(found, directory))
    .map(({ entry, path }) => {
      if (!entry.isDirectory() || !isEvalSuiteDirectory(path)) return isNamedLikeEvals(path) ? [path] : [];
      const files = globSync(['*', '*/*', '*/*/*'], { cwd: join(found.root, path) });
      return files.map((file) => posix.join(path, file)).sort();
    })
    .map((paths) => paths.filter((path) => found.mayHoldEvals(path) && !found.isExcluded(path)))
    .filter((paths) => paths.length > 0);
  const covered = new Set(groups.flat().flatMap(getAncestorDirectories));
  const withoutEvals = skills.filter(({ path, evalFiles }) => evalFiles.length === 0 && !covered.has(path));
  return [
    ...groups.map(
      (paths): Candidate => ({
        paths,
        createProblem: (rule, file) =>
          createDiagnostic(
            'git-ignored',
            { file },
            `git ignores this eval file through ${rule}, so its cases do not run. ${REMEDY}`,
          ),
      }),
    ),
    ...withoutEvals.map(
      ({ path }): Candidate => ({
        paths: ['json', 'yaml']
          .map((extension) => posix.join(path, `evals/evals.${extension}`))
          .filter((file) => !found.tree.has(file) && !found.isExcluded(file)),
        createProblem: (rule, file) =>
          createDiagnostic(
            'git-ignored',
            { file: posix.join(path, 'SKILL.md') },
            `This skill has no evals, and git would ignore ${file} through ${rule}. ${REMEDY}`,
          ),
      }),
    ),
  ];
}

/** The inputs of each case that are not in the tree. A fresh checkout lacks an ignored input altogether. */
function listInputCandidates(found: RepositoryScan, skills: Skill[]): Candidate[] {
  const { root, tree } = found;
  const listOmittedFiles = (input: string) => {
    if (tree.isDirectory(input)) {
      const directories = new Set([input, ...tree.listFilesUnder(input).map((file) => posix.dirname(file))]);
      // Ignored directories and dotfiles in an input directory are dependencies, build output and local settings.
      return [...directories]
        .flatMap((directory) => listOmittedEntries(found, directory))
        .flatMap(({ entry, path }) => (entry.isFile() && !entry.name.startsWith('.') ? path : []));
    }
    if (tree.has(input)) return [];
    // A rule such as `data/*` matches the files of a directory, but not the directory.
    return [input, ...globSync('*', { cwd: join(root, input) }).map((name) => posix.join(input, name))];
  };
  return skills
    .flatMap(({ cases }) => cases)
    .map((evalCase) => {
      const inputs = [...evalCase.files, ...getTestFiles(evalCase)];
      const sources = inputs.flatMap((input) => ('from' in input ? (tree.resolvePath(input.from) ?? input.from) : []));
      return {
        paths: [...sources.flatMap(listOmittedFiles), ...(evalCase.missingInputPaths ?? [])],
        createProblem: (rule, path) =>
          createDiagnostic(
            'git-ignored',
            evalCase.source,
            `git ignores ${path}, an input of case "${evalCase.id}", through ${rule}, so no trial gets it. ${REMEDY}`,
          ),
      };
    });
}

/** Warnings that name the ignore rule for each eval file and case input of `skills` that git ignores. */
export async function findIgnoredEvals(root: string, settings: Settings, skills: Skill[]): Promise<Diagnostic[]> {
  if (skills.length === 0 || settings['ignore-rules'].includes('git-ignored') || !existsSync(join(root, '.git')))
    return [];
  const found = await scanRepository(root, settings);
  const candidates = [...listEvalCandidates(found, skills), ...listInputCandidates(found, skills)];
  const rules = await findIgnoreRules(
    root,
    found.tree,
    candidates.flatMap(({ paths }) => paths),
  );
  return candidates.flatMap(({ paths, createProblem }) => {
    const path = paths.find((candidate) => rules.has(candidate));
    return path ? createProblem(rules.get(path) as string, path) : [];
  });
}
