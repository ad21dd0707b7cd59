import type { SkillPairs } from '../../catalog/changes/skill-pairs.ts';
import { pairCases } from '../../catalog/changes/weakened-evals.ts';
import { hashFiles } from '../../catalog/digest.ts';
import { type Case, getGatingCases } from '../../catalog/evals/case.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { hashJson } from '../../core/hash.ts';
import { formatList } from '../../core/text.ts';

/** The `skipped` value of a case that its author disabled. That is reported as a removal, and is no fault. */
const DISABLED_REASON = 'It is switched off.';

/** How a change edits the cases of one skill. */
export interface EvalsChange {
  /** The directory that holds the input files of `baseCases`. */
  baseRoot: string;
  /** The cases that ran on the base. `headId` names the head's case with identical content, if there is one. */
  baseCases: { case: Case; headId?: string }[];
  /** Set where a case that ran on the base still exists, but cannot run. */
  fault?: Fault;
}

/** A hash of all that runs and grades a case, without its id, its name or the paths that its files are read from. */
export function hashCaseContent(root: string, evalCase: Case): string {
  const test =
    evalCase.kind === 'build' ? { ...evalCase.test, files: hashFiles(root, evalCase.test.files) } : undefined;
  const files = hashFiles(root, evalCase.files);
  const gradingFiles =
    evalCase.kind === 'answer' && evalCase.gradingFiles ? hashFiles(root, evalCase.gradingFiles) : undefined;
  const omittedFields = { id: undefined, name: undefined, source: undefined, draft: undefined };
  return hashJson({ ...evalCase, ...omittedFields, files, test, gradingFiles });
}

function findUnrunnableCases(baseCases: Case[], headCases: Case[]): Fault | undefined {
  const unrunnable = [...pairCases(baseCases, headCases).values()].filter(
    ({ skipped }) => skipped !== undefined && skipped !== DISABLED_REASON,
  );
  const [first] = unrunnable;
  if (!first) return undefined;
  const ids = formatList(unrunnable.map(({ id }) => `"${id}"`));
  return {
    kind: 'evals',
    cause: `The ${unrunnable.length > 1 ? 'cases' : 'case'} ${ids} ran on the base and now cannot. ${first.skipped}`,
    remedy: `Restore what the case needs, or delete it from ${first.source.file}.`,
  };
}

/** Undefined where the skill at `path` is new, or has the same cases as on the base. `root` is the working tree. */
export function findEvalsChange(
  { base, pairs }: SkillPairs,
  root: string,
  path: Skill['path'],
): EvalsChange | undefined {
  const [baseSkill, headSkill] = pairs.entries().find(([, skill]) => skill.path === path) ?? [];
  if (!baseSkill || !headSkill) return undefined;

  const headCases = getGatingCases(headSkill);
  const headCasesByHash = Map.groupBy(headCases, (evalCase) => hashCaseContent(root, evalCase));
  const baseCases = getGatingCases(baseSkill).map((evalCase) => ({
    case: evalCase,
    headId: headCasesByHash.get(hashCaseContent(base.root, evalCase))?.shift()?.id,
  }));
  const isUnchanged = baseCases.length === headCases.length && baseCases.every(({ headId }) => headId !== undefined);
  if (isUnchanged || baseCases.length === 0) return undefined;
  return { baseRoot: base.root, baseCases, fault: findUnrunnableCases(getGatingCases(baseSkill), headSkill.cases) };
}
