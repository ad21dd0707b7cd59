import { posix } from 'node:path';
import type { Diagnostic } from '../record/schema.ts';
import type { Case } from './evals/case.ts';
import type { FileTree } from './git/file-tree.ts';
import type { Plugin } from './plugin.ts';
import type { SkillDirectories } from './skills/discover.ts';
import type { SkillFile } from './skills/skill-file.ts';

/** `from` is relative to the repository root. */
export interface InstalledFile {
  from: string;
  to: string;
}

/** Lookups over the checkout that a skill was read from. */
export interface SkillRepository {
  tree: FileTree;
  layout: SkillDirectories;
  /** All skills by path, including those that the settings exclude. */
  skills: Map<string, Skill>;
  /** Empty for a file that is binary, too large or unreadable. */
  readText(path: string): string;
  findPlugin(skill: Skill): Plugin | undefined;
  /** `reference` is a name, `plugin:name` or a path. Of several matches, it returns the nearest to `referrer`. */
  findSkill(reference: string, referrer: Skill): Skill | undefined;
  /** Whether `path` shows how a skill is graded. The ancestors of `directory`, which is being installed, do not count. */
  isGradingPath(path: string, directory: string): boolean;
}

/** Paths are relative to the repository root, with forward slashes. */
export interface Skill extends SkillFile {
  /**
   * The files that a trial installs, without eval files and grading results.
   * `to` is relative to the installed directory, and starts with `../` for a file that the skill links to.
   */
  files: InstalledFile[];
  getRepository(): SkillRepository;
  evalFiles: string[];
  /** The files and directories that its cases are read from or take inputs from, present or not. */
  evalPaths: string[];
  cases: Case[];
  /** Set where it is selected only because the listing of these skills changed. `cases` are then its trigger cases. */
  changedSiblings?: string[];
  /** The number of its cases that `--case`, `--kind` or `--failed` removed from `cases`. */
  omittedCaseCount?: number;
}

/** The skill's first error, optionally only in `part`. */
export function findFirstError({ problems }: Pick<Skill, 'problems'>, part?: Diagnostic['in']): Diagnostic | undefined {
  return problems.find((problem) => problem.level === 'error' && (part ?? problem.in) === problem.in);
}

/** A skill as one checkout has it. Its paths are relative to `root`. */
export interface SkillRevision {
  root: string;
  skill: Skill;
}

/** The directory that a skill is installed in, which is also what an agent calls it. */
export function getInstallDirectoryName({ name, path }: Pick<Skill, 'name' | 'path'>): string {
  return (path === '.' ? name : posix.basename(path)).replace(/^\.|[\s/\\]+/g, '-');
}
