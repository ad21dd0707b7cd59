import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type CaseFilter, filterSkillCases, hasUnreadableEvals } from '../../catalog/changes/case-filter.ts';
import type { Selection } from '../../catalog/changes/select.ts';
import type { Skill } from '../../catalog/skill.ts';
import { FaultError, UsageError } from '../../core/errors.ts';
import { formatCode, formatCount, formatList } from '../../core/text.ts';
import { listFailedCases } from '../../record/failed-cases.ts';
import { RECORD_FILE, readRecord } from '../../record/read.ts';
import type { FailedCase } from '../../record/schema.ts';

/** The failures of the run in `outputDirectory`. Throws a UsageError if it has no readable record. */
export async function readLastFailures(outputDirectory: string): Promise<FailedCase[]> {
  const remedy = 'Run without --failed first, or set --out to the output directory of an earlier run.';
  const recordPath = join(outputDirectory, RECORD_FILE);
  if (!existsSync(recordPath))
    throw new UsageError(`--failed needs the record of the last run, but ${recordPath} does not exist. ${remedy}`);
  try {
    return listFailedCases(await readRecord(recordPath));
  } catch (error) {
    throw error instanceof FaultError ? new UsageError(`${error.fault.cause} ${remedy}`) : error;
  }
}

/** Applies `isSelected`. A skill that is left without cases is dropped, unless `isKeptWithoutCases` accepts it. */
function filterSelection(
  selection: Selection,
  isSelected: CaseFilter,
  isKeptWithoutCases: (skill: Skill) => boolean,
): Selection {
  const skills = selection.skills
    .map((skill) => filterSkillCases(skill, isSelected))
    .filter((skill) => skill.cases.length > 0 || isKeptWithoutCases(skill));
  return { ...selection, skills, caseFilters: [...(selection.caseFilters ?? []), isSelected] };
}

/** Keeps the cases whose kind is in `kinds`. Unless a change selected the skills, finding none is a UsageError. */
export function selectCasesByKind(selection: Selection, kinds: string[]): Selection {
  const filtered = filterSelection(selection, ({ kind }) => kinds.includes(kind), hasUnreadableEvals);
  const kindList = kinds.join(' or ');
  if (filtered.skills.length === 0 && !selection.base)
    throw new UsageError(`No selected case has the kind ${kindList}. "skillgate list" shows the kind of each case.`);
  return { ...filtered, notes: [...filtered.notes, `--kind selected only ${kindList} cases.`] };
}

const formatFailures = (failures: FailedCase[]) =>
  formatList(failures.map(({ path, id }) => formatCode(id === undefined ? path : `${path} › ${id}`)));

/** Keeps the cases in `failures`. The last of the result's `notes` says what was selected, or why nothing was. */
export function selectFailedCases(selection: Selection, failures: FailedCase[]): Selection {
  const idsByPath = new Map(
    [...Map.groupBy(failures, ({ path }) => path)].map(([path, group]) => [path, new Set(group.map(({ id }) => id))]),
  );
  const isFailure = ({ path }: Skill, id?: string) => idsByPath.get(path)?.has(id) === true;
  const filtered = filterSelection(
    selection,
    ({ id }, skill) => isFailure(skill) || isFailure(skill, id),
    (skill) => isFailure(skill) || (idsByPath.has(skill.path) && hasUnreadableEvals(skill)),
  );
  const caseCount = filtered.skills.reduce((sum, { cases }) => sum + cases.length, 0);
  let note = `--failed selected ${formatCount(caseCount, 'case')} that failed or had no score in the last run.`;
  if (failures.length === 0) note = 'No case failed in the last run, so there is nothing to run again.';
  else if (filtered.skills.length === 0)
    note = `There is nothing to run again. What failed in the last run no longer exists, or the other arguments exclude it: ${formatFailures(failures)}.`;
  return { ...filtered, notes: [...filtered.notes, note] };
}
