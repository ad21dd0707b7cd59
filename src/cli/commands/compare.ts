import { filterCasesById, filterSkillsByName, findSkills } from '../../catalog/changes/select.ts';
import { hashRevision } from '../../catalog/dependency-set.ts';
import { readTree } from '../../catalog/git/file-tree.ts';
import type { Skill } from '../../catalog/skill.ts';
import { UsageError } from '../../core/errors.ts';
import { formatCode, formatList } from '../../core/text.ts';
import { type ComparisonSide, openComparisonSide } from '../../pipelines/run/compare.ts';
import { evaluateSkills } from '../../pipelines/run/evaluate.ts';
import type { RevisionPair } from '../../pipelines/run/request.ts';
import type { Invocation } from '../invocation.ts';
import { createRunRequest, runAndPrintReport } from '../request.ts';

/** Pairs each skill of `headSide` with its version in `baseSide`. Of whole checkouts, it keeps those that differ or are in `names`. */
function pairSides(
  baseSide: ComparisonSide,
  headSide: ComparisonSide,
  names: string[],
): { found: Omit<RevisionPair, 'casesRoot'>[]; notes: string[] } {
  const findCounterpart = ({ name, path }: Skill) =>
    baseSide.isOneSkill && headSide.isOneSkill
      ? baseSide.skills[0]
      : (baseSide.skills.find((candidate) => candidate.path === path) ??
        baseSide.skills.find((candidate) => candidate.name === name));
  const requestedSkills = filterSkillsByName(headSide.skills, names);
  const addedNames = requestedSkills.filter((skill) => !findCounterpart(skill)).map(({ name }) => formatCode(name));
  const notes =
    addedNames.length > 0 ? [`Only in the second version, so not compared: ${formatList(addedNames)}.`] : [];
  const pairs = requestedSkills.flatMap((skill) => {
    const base = findCounterpart(skill);
    return base ? [{ skill: { root: headSide.root, skill }, base: { root: baseSide.root, skill: base } }] : [];
  });
  if (pairs.length === 0)
    throw new UsageError('The two versions have no skill in common. Give the path of a skill for each.');
  if (pairs.length === 1 || names.length > 0) return { found: pairs, notes };
  const changedPairs = pairs.filter(({ skill, base }) => hashRevision(skill) !== hashRevision(base));
  if (changedPairs.length > 0) return { found: changedPairs, notes };
  throw new UsageError(
    ['No skill differs between the two versions. Name a skill after them to run it anyway.', ...notes].join(' '),
  );
}

function getLabels({ flags }: Invocation, sides: string[]) {
  const [base, skill, ...extraLabels] =
    typeof flags.labels === 'string'
      ? flags.labels.split(',').map((label) => label.trim())
      : sides.map((side) => (side === '.' ? 'working tree' : side));
  if (!base || !skill || extraLabels.length > 0)
    throw new UsageError('--labels takes two names with a comma between, such as old,new.');
  return { base, skill };
}

export async function runCompareCommand(invocation: Invocation): Promise<number> {
  const { root, flags } = invocation;
  const [first = '', second = '.', ...names] = invocation.args;
  const request = createRunRequest(invocation);
  const settings = {
    ...request.settings,
    baseline: flags.baseline === 'no-skill' ? ('no-skill' as const) : ('base' as const),
  };
  const labels = getLabels(invocation, [first, second]);
  const cleanUps: (() => Promise<void>)[] = [];
  try {
    const { found, notes } = pairSides(
      await openComparisonSide(first, invocation, cleanUps),
      await openComparisonSide(second, invocation, cleanUps),
      names,
    );
    // Both versions run B's cases, or A's if B has no eval file.
    const getCaseSource = ({ skill, base }: (typeof found)[number]) =>
      skill.skill.evalFiles.length > 0 ? skill : base;
    const mergedSkills = found.map((pair) => {
      const { cases, evalFiles, problems } = getCaseSource(pair).skill;
      const ownSkill = pair.skill.skill;
      return {
        ...ownSkill,
        cases,
        evalFiles,
        problems: [...new Set([...ownSkill.problems, ...problems.filter((candidate) => candidate.in === 'evals')])],
      };
    });
    if (mergedSkills.every(({ evalFiles }) => evalFiles.length === 0)) {
      throw new UsageError(
        'Neither version has evals, so there is nothing to compare them on. "skillgate init" starts some.',
      );
    }
    const skills = filterCasesById(mergedSkills, mergedSkills, settings.case);
    const pairs = new Map(
      found.flatMap((pair) =>
        skills
          .filter(({ path }) => path === pair.skill.skill.path)
          .map((skill) => [skill, { ...pair, casesRoot: getCaseSource(pair).root }] as const),
      ),
    );
    const findSiblings = async (skill: Skill) => {
      const allSiblings = await (await findSkills({ root, settings: { ...settings, case: [] }, names: [] })).siblings(
        skill,
      );
      return allSiblings.filter(({ path }) => path !== pairs.get(skill)?.base.skill.path);
    };
    const selection = { skills, siblings: findSiblings, tree: await readTree(root), problems: [], notes };
    return await runAndPrintReport(invocation, request.out, (onProgress) =>
      evaluateSkills({
        ...request,
        settings,
        selection,
        compare: { pairs, labels, given: [first, second] },
        onProgress,
      }),
    );
  } finally {
    await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  }
}
