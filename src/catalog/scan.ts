import { createGlobMatcher } from '../core/paths.ts';
import type { Settings } from '../settings/schema.ts';
import { mayHoldEvals } from './evals/discover.ts';
import { type FileTree, readTree } from './git/file-tree.ts';
import { findSkillDirectories, type SkillDirectories } from './skills/discover.ts';

/** What the paths of a repository tell, before any file is parsed. */
export interface RepositoryScan {
  root: string;
  settings: Settings;
  tree: FileTree;
  layout: SkillDirectories;
  isExcluded(path: string): boolean;
  /** The keys of the `per-skill` settings that list this file as evals. */
  getDeclaredPaths(file: string): string[];
  mayHoldEvals(file: string): boolean;
}

export async function scanRepository(root: string, settings: Settings): Promise<RepositoryScan> {
  const tree = await readTree(root);
  const perSkill = Object.entries(settings['per-skill']);
  const layout = findSkillDirectories(
    tree,
    perSkill.map(([key]) => key),
  );
  const declared = perSkill
    .filter(([, { evals }]) => evals)
    .map(([key, { evals }]) => ({ key, matches: createGlobMatcher(evals) }));
  const declaredBy = (file: string) =>
    /\.(jsonl?|jsonc|ya?ml)$|\/prompt\.md$/.test(file)
      ? declared.filter(({ matches }) => matches(file)).map(({ key }) => key)
      : [];
  const byPath = mayHoldEvals(layout);
  return {
    root,
    settings,
    tree,
    layout,
    isExcluded: createGlobMatcher(settings.exclude),
    getDeclaredPaths: declaredBy,
    mayHoldEvals: (file) => byPath(file) || declaredBy(file).length > 0,
  };
}
