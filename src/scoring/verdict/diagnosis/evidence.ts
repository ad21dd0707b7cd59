import type { SiblingChange } from '../../../catalog/siblings.ts';
import { formatCode, formatCount, formatList, formatScore } from '../../../core/text.ts';
import type { HistoryEntry } from '../../../record/history.ts';
import { getGradedCaseTrials } from '../../../record/queries.ts';
import type { Gate, SkillResult, Verification } from '../../../record/schema.ts';

/** What is known about a failed skill so far. */
export interface DiagnosisInputs {
  result: SkillResult;
  previousResults: HistoryEntry[];
  /** The base branch's version of the skill, where the run is of a change. */
  base?: {
    has: 'none' | 'unloadable' | 'loadable';
    sameFiles: boolean;
    /** The ids of the cases that the change adds or edits. */
    editedCases: string[];
    /** The change alters something else that the trials depend on, and both versions ran with that. */
    sharedChanged: boolean;
  };
  /** The siblings that the change adds, removes or describes differently. */
  siblingChanges?: SiblingChange[];
  threshold: number;
  /** The result of a stronger judge on the gate that judged assertions alone failed. Null if there is no such judge. */
  strongerJudge?: { model: string; passes: boolean; evidence: string[] } | null;
  hasReferenceTests?: boolean;
  reference?: Verification;
  baseReference?: Verification;
  /** The base's version on this version's failed cases. */
  baseTrials?: SkillResult;
}

const MAX_LISTED_PACKAGES = 20;

export const getTrialsOfCases = (result: SkillResult, ids: string[]) =>
  result.cases.filter(({ id }) => ids.includes(id)).flatMap(getGradedCaseTrials);

/** Empty unless the gate failed for want of the skill: it was left unloaded in most of the trials that failed. */
export function describeMissedLoads({ result }: DiagnosisInputs, gate: Gate): string[] {
  const cases = result.cases.filter(({ id }) => gate.cases.includes(id));
  const misses = cases
    .filter((caseResult) => caseResult.shouldTrigger === true || caseResult.load === 'auto')
    .map(({ id, trials: total, shouldTrigger }) => {
      const failed = getTrialsOfCases(result, [id]).filter(({ passed }) => !passed);
      const missed = failed.filter(
        ({ evidence }) => shouldTrigger || evidence.skillsLoaded?.includes(result.name) === false,
      );
      return {
        id,
        total,
        missed: missed.length,
        others: missed.flatMap(({ evidence }) => evidence.skillsLoaded ?? []),
      };
    })
    .filter(({ missed }) => missed > 0);
  const failures = getTrialsOfCases(result, gate.cases).filter(({ passed }) => !passed).length;
  if (misses.reduce((sum, { missed }) => sum + missed, 0) * 2 <= failures) return [];
  return misses.map(({ id, total, missed, others }) => {
    const alternativeNote = others.length > 0 ? `, and loaded ${formatList([...new Set(others)].map(formatCode))}` : '';
    return `In ${formatCode(id)} the agent did not load it in ${missed} of ${formatCount(total, 'trial')}${alternativeNote}.`;
  });
}

/** The changed siblings that the agent loaded in the failed trials of a should-trigger gate. */
export function findCompetingSiblings({ result, siblingChanges = [] }: DiagnosisInputs, gate: Gate): SiblingChange[] {
  if (gate.kind !== 'should-trigger') return [];
  const failedTrials = getTrialsOfCases(result, gate.cases).filter(({ passed }) => !passed);
  const loadedNames = new Set(failedTrials.flatMap(({ evidence }) => evidence.skillsLoaded ?? []));
  return siblingChanges.filter(
    ({ name, file }) => loadedNames.has(name) || loadedNames.has(file.split('/').at(-2) ?? ''),
  );
}

const SIBLING_VERBS = { added: 'adds', removed: 'removes', edited: 'edits the description of' };

export function describeSiblingChanges(changes: SiblingChange[]): string {
  return formatList(
    changes.map(({ kind, name, file }) => `${SIBLING_VERBS[kind]} ${formatCode(name)} (${formatCode(file)})`),
  );
}

/** Empty unless the gate turns on cases whose trials disagree: cases that always fail would not sink it alone. */
export function describeSplitTrials({ result }: DiagnosisInputs, gate: Gate): string[] {
  const cases = result.cases.filter(({ id }) => gate.cases.includes(id));
  const split = cases.filter(({ passRate }) => passRate !== null && passRate > 0 && passRate < 1);
  if (!gate.unstable && split.length <= cases.filter(({ passRate }) => passRate === 0).length) return [];
  return split.map(
    ({ id, trials, passRate }) =>
      `${formatCode(id)} passed ${Math.round(Number(passRate) * trials)} of ${formatCount(trials, 'trial')}.`,
  );
}

export function describeReferenceTests({ reference, hasReferenceTests }: DiagnosisInputs): string[] {
  if (!reference) return [];
  if (hasReferenceTests === false) return ['The skill has no reference tests, so an upstream change is not ruled out.'];
  if (reference.status === 'passed') return [`${reference.reason} So the assets and upstream work.`];
  return [reference.status === 'failed' ? reference.reason : `Upstream is not ruled out. ${reference.reason}`];
}

export function describeBaseResult(
  { base, baseTrials, siblingChanges = [] }: DiagnosisInputs,
  failing: string[],
): string[] {
  if (!base) return ['This run has no base version to compare with. To compare with one, pass `--base REF`.'];
  if (base.has === 'none') return ['The skill is new in this change, so there is no base version to compare with.'];
  const edited = base.editedCases.filter((id) => failing.includes(id));
  const gates = (baseTrials?.gates ?? []).map(({ cases, status, score: value, trials, unstable }) => {
    const names = formatList(cases.map(formatCode));
    if (status === 'not-measured')
      return `The base branch's version was not measured on ${names}. ${baseTrials?.fault?.cause ?? ''}`.trim();
    const instabilityNote = unstable ? ', which is too close to call' : '';
    return `The base branch's version ${status} ${names}: ${formatScore(value)} over ${formatCount(trials, 'trial')}${instabilityNote}.`;
  });
  return [
    ...gates,
    ...(base.has === 'unloadable' ? ["The base branch's version cannot be loaded."] : []),
    ...(base.sameFiles ? ['For these cases, the skill is the same on the base branch.'] : []),
    ...(edited.length > 0 ? [`This change adds or edits ${formatList(edited.map(formatCode))}.`] : []),
    ...(siblingChanges.length > 0
      ? [`This change ${describeSiblingChanges(siblingChanges)}, which may be the cause.`]
      : []),
    ...(base.sharedChanged
      ? ['This change also alters a shared path or the settings file, which may be the cause.']
      : []),
  ];
}

/** What differs from the last run that passed. `packages` names the first few versions that do. */
export function describeChangesSinceLastPass({ result, previousResults, reference }: DiagnosisInputs): {
  packages?: string;
  lines: string[];
} {
  const lastPassed = result.trend?.lastPassed;
  if (!lastPassed)
    return {
      lines:
        reference?.status === 'failed' ? ['No earlier pass is on record to compare dependency versions with.'] : [],
    };
  const changeSummary =
    lastPassed.changed.length > 0
      ? `the ${lastPassed.changed.join(' and the ')} changed`
      : 'neither the skill, the agent nor the model changed';
  const lines = [`It last passed on ${lastPassed.at.slice(0, 10)}; since then ${changeSummary}.`];

  const previousVersions = previousResults.find(({ at }) => at === lastPassed.at)?.dependencies ?? {};
  const installed = getTrialsOfCases(
    result,
    result.cases.map(({ id }) => id),
  ).map(({ evidence }) => evidence.dependencies);
  const currentVersions: Record<string, string> = Object.assign({}, reference?.dependencies, ...installed);
  const common = Object.keys(currentVersions).filter((name) => Object.hasOwn(previousVersions, name));
  const versionChanges = common
    .filter((name) => previousVersions[name] !== currentVersions[name])
    .map((name) => `${formatCode(name)} ${previousVersions[name]} → ${currentVersions[name]}`);
  if (versionChanges.length === 0)
    return { lines: common.length > 0 ? [...lines, 'No dependency has changed its version.'] : lines };
  return {
    packages: formatList(versionChanges),
    lines: [...lines, `Dependencies that changed: ${formatList(versionChanges, MAX_LISTED_PACKAGES)}.`],
  };
}
