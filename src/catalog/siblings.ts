import { getAncestorDirectories } from '../core/paths.ts';
import { findFirstError, type Skill } from './skill.ts';

/** Agents shorten or drop descriptions when they have too many, so more would only blur the measurement. */
const MAX_SIBLINGS = 100;

/** A difference between the base and the head in the skills that are listed beside one skill. */
export interface SiblingChange {
  kind: 'added' | 'edited' | 'removed';
  name: string;
  /** The sibling's SKILL.md. */
  file: string;
}

const listAncestors = ({ path }: Skill) => (path === '.' ? ['.'] : getAncestorDirectories(path));

function indexByDirectory(skills: Skill[]): Map<string, Map<string, Skill>> {
  const index = new Map<string, Map<string, Skill>>();
  for (const skill of skills.filter((candidate) => !findFirstError(candidate, 'skill'))) {
    for (const directory of [skill.path, ...listAncestors(skill)]) {
      const byName = index.get(directory) ?? new Map<string, Skill>();
      if (!byName.has(skill.name)) index.set(directory, byName.set(skill.name, skill));
    }
  }
  return index;
}

/**
 * Returns a function that lists the other loadable `skills` for one skill: nearest first, one for each name.
 * The cost of a call depends on MAX_SIBLINGS, not on the number of skills.
 */
export function indexSiblings(skills: Skill[]): (skill: Skill) => Skill[] {
  let index: ReturnType<typeof indexByDirectory> | undefined;
  return (skill) => {
    index ??= indexByDirectory(skills);
    const siblings = new Map<string, Skill>();
    for (const directory of listAncestors(skill)) {
      for (const [name, sibling] of index.get(directory) ?? []) {
        if (siblings.size === MAX_SIBLINGS) break;
        if (name !== skill.name && !siblings.has(name)) siblings.set(name, sibling);
      }
    }
    return [...siblings.values()];
  };
}
