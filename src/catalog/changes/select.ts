import { posix, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { formatSuggestion } from '../../core/suggest.ts';
import type { Diagnostic } from '../../record/schema.ts';
import type { Settings } from '../../settings/schema.ts';
import type { FileTree } from '../git/file-tree.ts';
import { type Change, listChangedFiles } from '../git/git.ts';
import { indexSiblings, type SiblingChange } from '../siblings.ts';
import type { Skill } from '../skill.ts';
import { type AffectedSkill, findAffectedSkills } from './affected.ts';
import { type CaseFilter, filterSkillCases, hasUnreadableEvals } from './case-filter.ts';
import { loadHead } from './head.ts';
import { createSiblingChangeFinder, describeTriggerSelection, selectTriggerCases } from './sibling-triggers.ts';

export interface Selection {
  skills: Skill[];
  /** The skills that are installed beside this one in a trigger trial. */
  siblings(skill: Skill): Promise<Skill[]>;
  /** The diagnostics that belong to no skill. */
  problems: Diagnostic[];
  /** The commit that the working tree was compared with. */
  base?: string;
  change?: Change;
  /** How the change alters the listing that this skill's trigger trials see. */
  findSiblingChanges?(skill: Skill): Promise<SiblingChange[]>;
  /** The filters of `--kind` and `--failed`. They also apply to the base's cases. */
  caseFilters?: CaseFilter[];
  tree: FileTree;
  notes: string[];
}

interface Request {
  root: string;
  settings: Settings;
  /** Names or paths. None means every skill. */
  names: string[];
  base?: string;
  /** False compares with `base` itself, and not with its merge base. */
  useMergeBase?: boolean;
  /** The directory that relative `readable` paths are resolved against. The default is `root`. */
  cwd?: string;
}

export function filterSkillsByName(allSkills: Skill[], names: string[]): Skill[] {
  const selectedSkills = names.flatMap((argument) => {
    const name = posix.normalize(argument).replace(/\/(SKILL\.md)?$/, '');
    const exactMatches = allSkills.filter((skill) => skill.name === name || skill.path === name);
    const skills =
      exactMatches.length > 0 ? exactMatches : allSkills.filter(({ path }) => posix.basename(path) === name);
    if (skills.length > 0) return skills;
    const suggestion = formatSuggestion(
      name,
      allSkills.map((skill) => skill.name),
    );
    throw new UsageError(
      `There is no skill "${argument}".${suggestion} "skillgate list" shows the skills that were found.`,
    );
  });
  return names.length === 0 ? allSkills : allSkills.filter((skill) => selectedSkills.includes(skill));
}

/** Keeps the cases that `--case` names, and the skills that have one or whose cases cannot be read. */
export function filterCasesById(skills: Skill[], candidates: Skill[], ids: string[]): Skill[] {
  if (ids.length === 0) return skills;
  const knownIds = candidates.flatMap(({ cases }) => cases).flatMap(({ id, name }) => [id, name ?? id]);
  const unknownId = ids.find((id) => !knownIds.includes(id));
  if (unknownId !== undefined && !skills.some(hasUnreadableEvals)) {
    const suggestion = formatSuggestion(unknownId, knownIds);
    throw new UsageError(`There is no case "${unknownId}".${suggestion} "skillgate list" shows the ids.`);
  }
  return skills
    .map((skill) => filterSkillCases(skill, ({ id, name }) => ids.includes(id) || ids.includes(name ?? id)))
    .filter((skill) => skill.cases.length > 0 || (unknownId !== undefined && hasUnreadableEvals(skill)));
}

function addProblems({ skill, problems }: AffectedSkill): Skill {
  if (problems.length === 0) return skill;
  const evalFiles = [...new Set([...skill.evalFiles, ...problems.map(({ file }) => file)])];
  return { ...skill, evalFiles, problems: [...skill.problems, ...problems] };
}

function describeMissingFiles(tree: FileTree, { files }: Change): string[] {
  return files.flatMap((file) => {
    if (posix.basename(file) === 'SKILL.md' && !tree.has(file)) {
      return `${file} was deleted or moved, so there is nothing to evaluate there.`;
    }
    const isEmptySubmodule =
      tree.isDirectory(file) && tree.listFilesUnder(file).length === 0 && tree.has('.gitmodules');
    return isEmptySubmodule
      ? `The submodule ${file} changed but is not checked out, so no skill in it is evaluated. Set "submodules: true" on actions/checkout.`
      : [];
  });
}

/** The skills that match `names` and are affected by the change since `base`. The result may be empty. */
export async function findSkills({
  root,
  settings,
  names,
  base,
  useMergeBase,
  cwd = root,
}: Request): Promise<Selection> {
  const [change, head] = await Promise.all([
    base ? listChangedFiles(root, base, { useMergeBase }) : undefined,
    loadHead(root, settings),
  ]);
  const { scan } = head;
  // Names and case ids are checked against all skills, whatever the change affects.
  const catalog = await head.getCatalog(names.length + settings.case.length > 0 ? undefined : change);
  const candidates = filterSkillsByName(catalog.skills, names);
  const findSiblings = indexSiblings(catalog.skills);
  const common = { tree: scan.tree, siblings: async (skill: Skill) => findSiblings(skill) };
  if (!change) {
    return {
      ...common,
      skills: filterCasesById(candidates, candidates, settings.case),
      problems: catalog.problems,
      notes: [],
    };
  }

  const readable = settings.readable.map((path) => resolve(cwd, path));
  const affected = await findAffectedSkills(
    { ...scan, settings: { ...settings, readable } },
    { ...catalog, skills: candidates },
    change,
  );
  const affectedSkills = new Set(affected.map(({ skill }) => skill));
  const unaffected = candidates.filter((skill) => !affectedSkills.has(skill));
  const findSiblingChanges = createSiblingChangeFinder(scan, catalog, change);
  const triggerOnly = await selectTriggerCases(unaffected, settings, findSiblingChanges);
  const skills = filterCasesById([...affected.map(addProblems), ...triggerOnly], candidates, settings.case);
  const changedFiles = new Set(change.files);
  return {
    ...common,
    skills,
    problems: catalog.problems.filter(({ file }) => changedFiles.has(file)),
    base: change.base,
    change,
    findSiblingChanges,
    notes: [...describeMissingFiles(scan.tree, change), ...describeTriggerSelection(skills)],
  };
}

/** The skills to run. Only a change may leave none: otherwise, asking to run and finding nothing is an error. */
export async function selectSkills(request: Request): Promise<Selection> {
  const selection = await findSkills(request);
  if (selection.skills.length > 0 || request.base) return selection;
  throw new UsageError(
    'No skill was found. A skill is a directory with a SKILL.md that neither git ignores nor "exclude" names. Run this in a repository that has one, or start one with "skillgate init".',
  );
}
