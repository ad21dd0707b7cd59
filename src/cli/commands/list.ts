import { findSkills } from '../../catalog/changes/select.ts';
import { type Case, getRunnableCases } from '../../catalog/evals/case.ts';
import { planInstallation } from '../../catalog/installation.ts';
import { getInstallDirectoryName, type Skill } from '../../catalog/skill.ts';
import { formatCount, formatList } from '../../core/text.ts';
import { formatDiagnostic } from '../../record/queries.ts';
import type { Diagnostic } from '../../record/schema.ts';
import { formatDiagnosticLine } from '../../report/escape.ts';
import { formatFindingCounts } from '../../report/findings.ts';
import type { Invocation } from '../invocation.ts';
import { printJson, printLines } from '../output.ts';

/** With more cases and findings than this, several skills are printed as one line each. */
const MAX_DETAIL_LINES = 150;
const MAX_LISTED_NAMES = 10;

/** The plugins and sibling skills that the skill's answer and build cases install. */
function getCompanions(root: string, skill: Skill): { plugins: string[]; siblings: string[] } {
  const revision = { root, skill };
  const options = { directory: getInstallDirectoryName(skill), omitsSkill: false, triggerSiblings: [] };
  const installations = getRunnableCases(skill)
    .filter(({ kind }) => kind !== 'trigger')
    .map((evalCase) => planInstallation(revision, evalCase, options));
  const ownPlugin = skill.getRepository().findPlugin(skill);
  const plugins = [ownPlugin ?? [], installations.flatMap(({ plugins }) => plugins.map(({ plugin }) => plugin))].flat();
  const siblings = [...new Set(installations)].flatMap(({ siblings }) => siblings);
  return {
    plugins: [...new Set(plugins.map(({ name }) => name))],
    siblings: [...new Set(siblings.map((sibling) => sibling.skill.name))],
  };
}

function convertCaseToJson(evalCase: Case) {
  const { id, kind, source, skipped, draft } = evalCase;
  const grading =
    evalCase.kind === 'trigger'
      ? { shouldTrigger: evalCase.shouldTrigger }
      : { assertions: evalCase.assertions.length };
  return { id, kind, file: source.file, ...grading, skipped, draft };
}

function convertSkillToJson(root: string, skill: Skill) {
  const { name, path, evalFiles, cases, problems } = skill;
  return {
    name,
    path,
    evalFiles,
    ...getCompanions(root, skill),
    cases: cases.map(convertCaseToJson),
    problems: problems.map(formatDiagnostic),
  };
}

function formatSkillDetails(root: string, skill: Skill): string[] {
  const { name, path, evalFiles, cases, problems } = skill;
  const companionLines = Object.entries(getCompanions(root, skill))
    .filter(([, names]) => names.length > 0)
    .map(([label, names]) => `  runs with ${label}: ${formatList(names, MAX_LISTED_NAMES)}`);
  return [
    `${name} (${path})`,
    ...companionLines,
    `  ${evalFiles.join(', ') || 'no evals'}`,
    ...cases.map(
      ({ id, kind, skipped, draft }) =>
        `    ${kind.padEnd(7)}  ${id}${draft ? ' (draft)' : ''}${skipped ? ' (skipped)' : ''}`,
    ),
    ...problems.map((problem) => `  ${formatDiagnosticLine(problem)}`),
  ];
}

/** Such as "4 answer, 20 trigger, 1 skipped". */
function formatCaseCounts(cases: Case[]): string {
  const groups = Map.groupBy(cases, ({ kind, skipped }) => (skipped === undefined ? kind : 'skipped'));
  return [...groups.keys()]
    .sort()
    .map((label) => `${groups.get(label)?.length} ${label}`)
    .join(', ');
}

function formatSkillSummary(skill: Skill): string {
  const { name, path, evalFiles, cases, problems } = skill;
  const plugin = skill.getRepository().findPlugin(skill);
  const parts = [
    formatCaseCounts(cases) || (evalFiles.length > 0 ? 'no cases' : 'no evals'),
    plugin && `plugin ${plugin.name}`,
    ...Map.groupBy(problems, ({ level }) => level)
      .entries()
      .map(([level, group]) => formatCount(group.length, level)),
  ];
  return `${name} (${path}): ${parts.filter(Boolean).join('; ')}`;
}

/** One line per skill, then the errors and the totals. Warnings are only counted. */
function formatSummary(skills: Skill[], findings: Diagnostic[]): string[] {
  const caseCount = skills.reduce((sum, { cases }) => sum + cases.length, 0);
  return [
    ...skills.map(formatSkillSummary),
    '',
    ...findings.filter(({ level }) => level === 'error').map(formatDiagnosticLine),
    `${formatCount(skills.length, 'skill')}, ${formatCount(caseCount, 'case')}, ${formatFindingCounts(findings)}.`,
    'Name a skill or pass --all to list the cases. "skillgate check" lists the warnings.',
  ];
}

export async function runListCommand({ root, cwd, settings, args, flags }: Invocation): Promise<number> {
  const base = flags.base as string | undefined;
  const { skills, problems, notes } = await findSkills({ root, cwd, settings, names: args, base });
  if (flags.json) {
    printJson({
      skills: skills.map((skill) => convertSkillToJson(root, skill)),
      problems: problems.map(formatDiagnostic),
    });
    return 0;
  }
  const findings = [...skills.flatMap((skill) => skill.problems), ...problems];
  const lineCount = skills.reduce((sum, { cases }) => sum + cases.length + 2, findings.length);
  const lines =
    !flags.all && skills.length > 1 && lineCount > MAX_DETAIL_LINES
      ? formatSummary(skills, findings)
      : [...skills.flatMap((skill) => formatSkillDetails(root, skill)), ...problems.map(formatDiagnosticLine)];
  const emptyMessage = base
    ? `No change since ${base} affects a skill.`
    : 'No skill was found: no directory has a SKILL.md.';
  printLines([...lines, ...notes, ...(skills.length > 0 ? [] : [emptyMessage])]);
  return 0;
}
