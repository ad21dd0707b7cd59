import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isInside } from '../../core/paths.ts';
import { formatCode, formatList } from '../../core/text.ts';
import { SETTINGS_FILES } from '../../settings/load.ts';
import type { Settings } from '../../settings/schema.ts';
import { getListing } from '../dependency-set.ts';
import type { Case } from '../evals/case.ts';
import type { Change } from '../git/git.ts';
import type { Catalog } from '../load.ts';
import type { RepositoryScan } from '../scan.ts';
import { indexSiblings, type SiblingChange } from '../siblings.ts';
import { findFirstError, type Skill } from '../skill.ts';
import { loadBaseSkills } from './affected.ts';
import { ChangedPaths } from './dependency-changes.ts';

type SiblingChangeFinder = (skill: Skill) => Promise<SiblingChange[]>;

const getSkillFile = ({ path }: Skill) => posix.join(path, 'SKILL.md');
const isRunnableTrigger = ({ kind, skipped }: Case) => kind === 'trigger' && skipped === undefined;

async function compareListings({ root, tree }: RepositoryScan, { skills }: Catalog, change: Change) {
  const changed = new ChangedPaths(tree, change.files);
  const isEdited = (skill: Skill) => changed.includesPath(getSkillFile(skill));
  const mayAlterCatalog = (file: string) => file.endsWith('SKILL.md') || SETTINGS_FILES.includes(file);
  if (!change.files.some(mayAlterCatalog) && !skills.some(isEdited)) return () => [];

  const baseSkills = await loadBaseSkills(root, change);
  const changes = new Map<Skill, SiblingChange>();
  const addChange = (kind: SiblingChange['kind'], skill: Skill) =>
    changes.set(skill, { kind, name: skill.name, file: getSkillFile(skill) });
  for (const skill of skills) {
    const baseSkill = baseSkills.get(skill.path);
    // The checkout of the base has no submodules, so any skill in a bumped one counts as edited.
    if (tree.nestedRepositories.some((directory) => isInside(skill.path, directory))) {
      if (isEdited(skill)) addChange('edited', skill);
    } else if (!baseSkill) addChange('added', skill);
    else if (!isDeepStrictEqual(getListing(baseSkill), getListing(skill))) addChange('edited', skill);
  }
  const loadablePaths = new Set(skills.filter((skill) => !findFirstError(skill, 'skill')).map(({ path }) => path));
  for (const [path, baseSkill] of baseSkills) if (!loadablePaths.has(path)) addChange('removed', baseSkill);

  const finders = [indexSiblings(skills), indexSiblings([...baseSkills.values()])];
  return (skill: Skill) => finders.flatMap((find) => find(skill)).flatMap((sibling) => changes.get(sibling) ?? []);
}

/** Returns a function that lists how `change` alters a skill's siblings. The base is read on the first call. */
export function createSiblingChangeFinder(scan: RepositoryScan, catalog: Catalog, change: Change): SiblingChangeFinder {
  let comparison: ReturnType<typeof compareListings> | undefined;
  return async (skill) => {
    comparison ??= compareListings(scan, catalog, change);
    return (await comparison)(skill);
  };
}

/** Those of the unaffected `skills` whose siblings changed, each reduced to its trigger cases. */
export async function selectTriggerCases(
  skills: Skill[],
  settings: Settings,
  findSiblingChanges: SiblingChangeFinder,
): Promise<Skill[]> {
  // An agent command cannot report which skills it loads, so it runs no trigger case.
  if (settings['agent-command'] && settings.agent.every((name) => name === 'command')) return [];
  const selected: Skill[] = [];
  // A skill that was broken before the change, or that the model cannot invoke, has no trigger result to lose.
  for (const skill of skills.filter(
    (candidate) => !findFirstError(candidate) && !candidate.frontmatter['disable-model-invocation'],
  )) {
    const cases = skill.cases.filter(isRunnableTrigger);
    const changes = cases.length > 0 ? await findSiblingChanges(skill) : [];
    const changedSiblings = [...new Set(changes.map(({ name }) => name))];
    if (changes.length > 0) selected.push({ ...skill, cases, problems: [], changedSiblings });
  }
  return selected;
}

/** A note on the skills of which only the trigger cases are selected, if there are any. */
export function describeTriggerSelection(skills: Skill[]): string[] {
  const triggerOnlySkills = skills.filter(({ changedSiblings }) => changedSiblings);
  if (triggerOnlySkills.length === 0) return [];
  const names = formatList(triggerOnlySkills.map(({ name }) => formatCode(name)));
  const causes = formatList(
    [...new Set(triggerOnlySkills.flatMap(({ changedSiblings = [] }) => changedSiblings))].map(formatCode),
  );
  return [
    `Only the trigger cases of ${names} are selected, because the change adds, removes or redescribes ${causes}.`,
  ];
}
