import { posix } from 'node:path';
import { createDiagnostic } from '../core/rules.ts';
import type { Diagnostic } from '../record/schema.ts';
import { getSkillSettings } from '../settings/schema.ts';
import type { ParsedCase } from './evals/formats/format.ts';
import { EvalParseError } from './evals/parser/node.ts';
import { type CaseContext, resolveCase } from './evals/resolve-case.ts';
import type { Suite } from './evals/suites.ts';
import { createSkillResolver } from './resolve-owner.ts';
import type { RepositoryScan } from './scan.ts';
import type { Skill } from './skill.ts';

/** The skills that a piece of text names, for a file or a line that cannot be parsed. */
function findSkillNames(text: string): string[] {
  const names = [...text.matchAll(/\b(?:skill_name|skill|id)"?\s*:\s*"?([\w-]{1,100})/g)].map(([, name = '']) => name);
  return names.flatMap((name) => [name, name.replace(/-[^-]*$/, '')]);
}

type Item = ParsedCase | EvalParseError;

const MAX_CASES = 10_000;

const isTemplate = (item: Item) => !(item instanceof EvalParseError) && /^\s*TODO:/.test(item.turns[0] ?? '');

type SkillContext = CaseContext & { skill: Skill };

/** Adds `items`, which are the skill's part of a suite, to `context.skill`. */
function addCasesToSkill(context: SkillContext, { file, parts }: Suite, items: Item[]): void {
  const { skill } = context;
  skill.evalPaths.push(file, ...parts);
  const template = items.find(isTemplate) as ParsedCase | undefined;
  if (template)
    skill.problems.push(
      createDiagnostic(
        'template-case',
        template.at,
        'A prompt that starts with "TODO:" is a template, and is not run. Fill it in.',
      ),
    );
  if (template && items.every(isTemplate)) return;
  skill.evalFiles.push(file);
  if (items.length === 0)
    skill.problems.push(createDiagnostic('empty-evals', { file, line: 1 }, 'It has no cases. Add one.'));
  if (skill.cases.length + items.length > MAX_CASES) {
    skill.problems.push(
      new EvalParseError({ file }, `With it, the skill passes the limit of ${MAX_CASES} cases. Keep fewer.`).problem,
    );
    return;
  }
  const earlierIds = new Set(skill.cases.map(({ id }) => id));
  const usedIds = new Set(earlierIds);
  const reportedErrors = new Set<string>();
  const repeatCounts = new Map<string, number>();
  for (const item of items.filter((candidate) => !isTemplate(candidate))) {
    try {
      if (item instanceof EvalParseError) throw item;
      let { id } = item;
      while (usedIds.has(id)) {
        repeatCounts.set(item.id, (repeatCounts.get(item.id) ?? 1) + 1);
        id = `${item.id}-${repeatCounts.get(item.id)}`;
      }
      usedIds.add(id);
      if (id !== item.id && !earlierIds.has(item.id)) {
        skill.problems.push(
          createDiagnostic(
            'duplicate-case-id',
            item.at,
            `The id "${item.id}" is taken, so this case is called "${id}". Give it its own.`,
          ),
        );
      }
      const { evalCase, problems, paths } = resolveCase(context, item, id);
      skill.cases.push(evalCase);
      skill.problems.push(...problems);
      skill.evalPaths.push(...paths);
    } catch (error) {
      if (!(error instanceof EvalParseError)) throw error;
      // An error in a part that the cases share, such as a default or a mock, is thrown once for each case.
      const errorKey = JSON.stringify(error.problem);
      if (!reportedErrors.has(errorKey)) skill.problems.push(error.problem);
      reportedErrors.add(errorKey);
    }
  }
}

/** Adds the cases and errors of `suite` to their skills. Returns the diagnostics that belong to no skill. */
function assignSuiteToSkills(
  suite: Suite,
  createContext: (skill: Skill) => SkillContext,
  findOwners: (hints: string[]) => Skill[],
): Diagnostic[] {
  const { file, items, warning } = suite;
  if (warning) {
    const problem = createDiagnostic('unread-evals', { file, line: 1 }, warning);
    const owners = findOwners(suite.skills);
    for (const skill of owners) skill.problems.push(problem);
    return owners.length > 0 ? [] : [problem];
  }
  const itemsBySkill = new Map<Skill, Item[]>(
    items.length === 0 ? findOwners(suite.skills).map((skill) => [skill, []]) : [],
  );
  const assignItem = (skill: Skill, item: Item) =>
    itemsBySkill.get(skill)?.push(item) ?? itemsBySkill.set(skill, [item]);
  const unassignedItems = items.filter((item) => {
    const owners =
      item instanceof EvalParseError
        ? findErrorOwners([...suite.skills, ...findSkillNames(item.near)], findOwners)
        : findOwners(item.skills);
    for (const skill of owners) assignItem(skill, item);
    return owners.length === 0;
  });
  // An error that names no skill can hide a case of any skill in the file, so each of them gets it.
  const errors = unassignedItems.filter((item) => item instanceof EvalParseError);
  for (const [skill, skillItems] of itemsBySkill)
    addCasesToSkill(createContext(skill), suite, [...skillItems, ...errors]);

  const [firstUnassigned, ...others] = unassignedItems.filter(
    (item): item is ParsedCase => !(item instanceof EvalParseError),
  );
  const problems = itemsBySkill.size === 0 ? errors.map(({ problem }) => problem) : [];
  if (!firstUnassigned) return problems;
  const cases = others.length > 0 ? `${others.length + 1} cases belong` : `Case "${firstUnassigned.id}" belongs`;
  const hint = firstUnassigned.skills[0] ? ` ("${firstUnassigned.skills[0]}" names none, or several)` : '';
  const remedy = 'In skillgate.yaml, list the file under per-skill.<skill>.evals, or under "exclude".';
  return [
    ...problems,
    createDiagnostic('unassigned-case', firstUnassigned.at, `${cases} to no clear skill${hint}. ${remedy}`),
  ];
}

function findErrorOwners(hints: string[], findOwners: (hints: string[]) => Skill[]): Skill[] {
  const namedOwners = findOwners(hints);
  return namedOwners.length > 0 ? namedOwners : findOwners([]);
}

/** Adds the cases and diagnostics of `suites` to `skills`. Returns the diagnostics that belong to no skill. */
export function assignSuites(scan: RepositoryScan, skills: Skill[], suites: Suite[]): Diagnostic[] {
  const { findOwner, findByReference } = createSkillResolver(skills, scan.layout);
  return suites.flatMap((suite) => {
    const keys = scan.getDeclaredPaths(suite.file);
    const declared =
      keys.length === 0 ? [] : skills.filter(({ name, path }) => keys.includes(name) || keys.includes(path));
    const createContext = (skill: Skill): SkillContext => ({
      tree: scan.tree,
      skill,
      findSkill(reference) {
        const sibling = findByReference(reference, suite.file);
        return sibling && !scan.isExcluded(posix.join(sibling.path, 'SKILL.md')) ? sibling : undefined;
      },
      defaultWorkspace: getSkillSettings(scan.settings, skill).workspace,
      skillTools: getSkillSettings(scan.settings, skill).tools,
    });
    return assignSuiteToSkills(suite, createContext, (hints) => {
      const skill = findOwner(suite.file, hints);
      return skill && (declared.length === 0 || (hints.length > 0 && declared.includes(skill))) ? [skill] : declared;
    });
  });
}
