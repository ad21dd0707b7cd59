import { posix } from 'node:path';
import { getAncestorDirectories } from '../core/paths.ts';
import { isEvalDirectory, isEvalSuiteDirectory } from './evals/discover.ts';
import { findEnclosingSkill, type SkillDirectories } from './skills/discover.ts';

type SkillIdentity = { name: string; path: string };

const NAME_AFFIX = /^(evals?|tests?)[-_]|([-_.](workspace|evals?|tests?|trigger(s|ing)?|cases|queries))+$/g;

const ARCHIVE_DIRECTORY = /(^|[-_.])(snapshots?|backups?|archived?|old|previous|versions|baselines?)$/i;

/** Whether the skill at `path` is stored as an earlier version would be: in an archive, or among eval files. */
function isArchived(path: string): boolean {
  const parents = getAncestorDirectories(path);
  const isAmongEvals = posix.basename(posix.dirname(path)) !== 'skills' && parents.some(isEvalDirectory);
  return isAmongEvals || parents.some((parent) => ARCHIVE_DIRECTORY.test(posix.basename(parent)));
}

/** Indexes `skills` for the lookups that eval files need. A lookup is undefined where its result is ambiguous. */
export function createSkillResolver<Skill extends SkillIdentity>(skills: Skill[], layout: SkillDirectories) {
  const byPath = new Map(skills.map((skill) => [skill.path, skill]));
  const byName = new Map<string, Skill[]>();
  const skillsByAncestor = new Map<string, Skill[]>();
  const addToIndex = (map: Map<string, Skill[]>, key: string, skill: Skill) =>
    map.get(key)?.push(skill) ?? map.set(key, [skill]);
  for (const skill of skills) {
    for (const name of new Set([skill.name, posix.basename(skill.path)])) addToIndex(byName, name, skill);
    for (const directory of [skill.path, ...getAncestorDirectories(skill.path)])
      addToIndex(skillsByAncestor, directory, skill);
  }

  /** The candidate that shares the most segments with `path`. Dot directories rank lower, and archived copies last. */
  function findNearest(candidates: Skill[] = [], path: string): Skill | undefined {
    const segments = new Set(path.split('/'));
    const computeProximity = ({ path }: Skill) =>
      path.split('/').filter((segment) => segments.has(segment)).length - (path.startsWith('.') ? 0.5 : 0);
    const live = candidates.filter((skill) => !isArchived(skill.path));
    const [first, second] = (live.length > 0 ? live : candidates).toSorted(
      (a, b) => computeProximity(b) - computeProximity(a),
    );
    return first && second && computeProximity(first) === computeProximity(second) ? undefined : first;
  }

  /** `hint` is a skill's name, or its path relative to the file `path` or to the repository root. */
  function findByReference(hint: string, path: string): Skill | undefined {
    const directory = hint.replace(/^file:\/\/|\/?(SKILL\.md)?$/g, '');
    const exact =
      hint.includes('/') && (byPath.get(posix.join(posix.dirname(path), directory)) ?? byPath.get(directory));
    return exact || findNearest(byName.get(directory.replace(/.*[/:]/, '')), path);
  }

  /** By a directory or a file that is named for the skill, as in tests/<skill>/ or <skill>-workspace/. */
  function findByPathSegment(path: string): Skill | undefined {
    const segments = path
      .replace(/\.\w+$/, '')
      .split('/')
      .reverse();
    const names = segments.flatMap((segment) => [segment, segment.replace(NAME_AFFIX, '')]);
    const name = names.find((candidate) => byName.has(candidate) && !isEvalDirectory(candidate));
    return findNearest(byName.get(name ?? ''), path);
  }

  /** The only skill of the plugin or repository whose own evals these are. */
  function findOnlySkill(path: string): Skill | undefined {
    const scope = getAncestorDirectories(path).find((directory) => skillsByAncestor.has(directory)) ?? '.';
    const [top = '', deeper] = posix.relative(scope, path).split('/');
    const [only, second] = skillsByAncestor.get(scope) ?? [];
    const isOwn = !deeper || isEvalDirectory(top) || isEvalSuiteDirectory(top) || /^(tests?|testing)$/.test(top);
    return isOwn && !second ? only : undefined;
  }

  /** The skill that a case in the file `path` belongs to. `hints` are the skill references in the case and its file. */
  function findOwner(path: string, hints: string[]): Skill | undefined {
    const enclosingPath = findEnclosingSkill(path, layout);
    if (enclosingPath && enclosingPath !== '.') return byPath.get(enclosingPath);
    for (const hint of hints) {
      const skill = findByReference(hint, path);
      if (skill) return skill;
    }
    return (
      findByPathSegment(path) ??
      byPath.get(enclosingPath ?? '') ??
      (hints.length === 0 ? findOnlySkill(path) : undefined)
    );
  }

  return { findByReference, findOwner };
}
