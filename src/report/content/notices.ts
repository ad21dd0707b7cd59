import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatList, formatScore, truncateText } from '../../core/text.ts';
import { formatDiagnostic, getGradedCaseTrials, isBlocking, isMisrouted } from '../../record/queries.ts';
import type { CaseResult, Diagnostic, Lift, RunRecord, SkillResult } from '../../record/schema.ts';
import type { GradedTrial } from '../../record/trial.ts';
import { formatRange, formatSigned, formatSignedRange } from '../format.ts';
import { describeSkillGating, isFailing } from './blocking.ts';
import { describeDeferredSkills } from './deferred.ts';
import { describePartialRun } from './partial-run.ts';
import { describeBaseComparison, isRegressed } from './regression.ts';
import { createDisplayNames, explainStatus, groupBy, sortBySeverity } from './results.ts';

/** Agents name a skill by its frontmatter or by its directory. */
const isSkillName = (loaded: string, skill: SkillResult) =>
  loaded === skill.name || loaded === skill.path.split('/').at(-1);

/** The sibling skills that the agent loaded for a prompt that should have loaded this one. */
function findCompetingSkills(result: CaseResult, skill: SkillResult): string[] {
  const missedTrials = result.shouldTrigger ? getGradedCaseTrials(result).filter(({ passed }) => !passed) : [];
  const loaded = new Set(missedTrials.flatMap(({ evidence }) => evidence.skillsLoaded ?? []));
  return [...loaded].filter((name) => !isSkillName(name, skill));
}

/** The qualifications of a score. `label` is shown beside the score, and `explanation` in a notice. */
const CAVEATS: {
  label: string;
  explanation: string;
  /** The cause, where it differs between trials. */
  getCause?(trial: GradedTrial): string | undefined;
  appliesTo(trial: GradedTrial, result: CaseResult, skill: SkillResult): boolean;
}[] = [
  {
    label: 'not judged',
    explanation: 'the tests passed, but the judge gave no verdict, so how much they prove is unknown',
    getCause: (trial) => trial.quality?.reasoning,
    appliesTo: (trial) => trial.quality?.judged === false,
  },
  {
    label: 'capped',
    explanation: 'the tests also pass with wrong keys, so they never depended on the service and score at most 0.84',
    appliesTo: (trial) => trial.passed && trial.evidence.wrongKeyTests?.result === 'passed',
  },
  {
    label: 'proves nothing',
    explanation: "the tests also pass without the agent's work, so they prove nothing about it",
    appliesTo: ({ passed, evidence }) => passed && evidence.testsPassWithoutAgent === true,
  },
  {
    label: 'not loaded',
    explanation: 'the agent was left to load the skill and did not, so the score is that of the bare model',
    appliesTo: ({ evidence }, { load }, skill) =>
      load === 'auto' && evidence.skillsLoaded?.every((name) => !isSkillName(name, skill)) === true,
  },
  {
    label: 'loading unknown',
    explanation: 'the agent was left to load the skill and cannot report whether it did',
    appliesTo: ({ evidence }, { load }) => load === 'auto' && evidence.skillsLoaded === null,
  },
];

export function getCaveats(skill: SkillResult, cases = skill.cases) {
  return CAVEATS.map(({ label, explanation, appliesTo, getCause }) => {
    const getMatchingTrials = (result: CaseResult) =>
      getGradedCaseTrials(result).filter((trial) => appliesTo(trial, result, skill));
    const causes = getCause ? cases.flatMap(getMatchingTrials).flatMap((trial) => getCause(trial) || []) : [];
    const causeList = formatList([...new Set(causes)].map((cause) => truncateText(cause.replace(/\.$/, ''), 200)));
    return {
      label,
      explanation: causeList ? `${explanation}. ${causeList}` : explanation,
      cases: cases.filter((result) => getMatchingTrials(result).length > 0),
    };
  }).filter((caveat) => caveat.cases.length > 0);
}

/** A message that accompanies the scores. An `aside` does not affect their reliability, and may be collapsed. */
export interface Notice {
  level: 'error' | 'warning' | 'aside';
  text: string;
}

const formatCaseIds = (cases: { id: string }[]) => formatList(cases.map(({ id }) => formatCode(id)));
const createWarning = (text: string): Notice => ({ level: 'warning', text });
const createDiagnosticNotice = (problem: Diagnostic): Notice => ({
  level: problem.level === 'error' ? 'error' : 'aside',
  text: formatDiagnostic(problem),
});

function getTriggerNotices(skill: SkillResult): Notice[] {
  return [true, false].flatMap((shouldTrigger) => {
    const cases = skill.cases.filter(
      (result) => result.shouldTrigger === shouldTrigger && result.trials > 0 && !isMisrouted(result),
    );
    const failedCaseTexts = cases
      .filter((result) => getGradedCaseTrials(result).some(({ passed }) => !passed))
      .map((result) => {
        const competingSkills = findCompetingSkills(result, skill).map(formatCode);
        return `${formatCode(result.id)}${competingSkills.length ? ` (taken by ${formatList(competingSkills)})` : ''}`;
      });
    if (failedCaseTexts.length === 0) return [];
    const promptRatio = `${failedCaseTexts.length} of ${formatCount(cases.length, 'prompt')} that should`;
    return createWarning(
      `${shouldTrigger ? `Missed ${promptRatio}` : `Falsely triggered by ${promptRatio} not`} load it: ${formatList(failedCaseTexts)}.`,
    );
  });
}

function getUnstableNotices({ gates, unstable }: SkillResult): Notice[] {
  const unstableGateTexts = gates
    .filter((gate) => gate.unstable)
    .map(({ kind, cases, trials, interval }) => {
      const gateLabel =
        kind === 'build' ? `the pass share of ${formatList(cases.map(formatCode))}` : `the ${kind} cases`;
      return `${gateLabel} (${formatCount(trials, 'trial')}${interval ? `, interval ${formatRange(interval)}` : ''})`;
    });
  const text = `Unstable, still too close to the threshold to call: ${formatList(unstableGateTexts)}.`;
  // An unstable gate does not affect the verdict if another gate clearly failed.
  return unstableGateTexts.length ? [{ level: unstable ? 'warning' : 'aside', text }] : [];
}

export function getSkillNotices(skill: SkillResult, record: RunRecord): Notice[] {
  const { labels, skills } = record;
  // A diagnosis, or the headline of a comparison, has already said how the two versions differ.
  const isComparisonReported =
    skill.diagnosis !== undefined || isRegressed(skill) || (labels !== undefined && skills.length === 1);
  const lifts = skill.lifts.filter(({ against }) => against !== 'base' || !isComparisonReported);
  const skippedByReason = groupBy(
    skill.cases.filter((result) => result.skipped !== undefined),
    (result) => result.skipped ?? '',
  );
  return [
    // The reason of a skill that cannot be loaded or read already quotes its first error.
    ...skill.problems.filter(({ message }) => !skill.reason.includes(message)).map(createDiagnosticNotice),
    ...describeSkillGating(skill, record).map(createWarning),
    ...describeBaseComparison(skill, record).map(createWarning),
    ...getUnstableNotices(skill),
    ...getCaveats(skill).map(({ label, explanation, cases }) =>
      createWarning(`${formatCaseIds(cases)} ${cases.length > 1 ? 'are' : 'is'} marked “${label}”: ${explanation}.`),
    ),
    ...getTriggerNotices(skill),
    ...lifts.flatMap((lift) => getLiftNotices(lift, labels)),
    ...[...skippedByReason].map(([skipReason, cases]) =>
      createWarning(`Skipped ${formatCaseIds(cases)}, left out of the score: ${skipReason}`),
    ),
  ];
}

/** The notices that belong to no skill. A fault that equals `headlineReason` is omitted. */
export function getRunNotices(record: RunRecord, headlineReason: string): Notice[] {
  const fault = record.fault && describeFault(record.fault);
  return [
    ...(fault && fault !== headlineReason
      ? [{ level: 'error' as const, text: `The run stopped early. ${fault}` }]
      : []),
    ...describeDeferredSkills(record).map(createWarning),
    ...describePartialRun(record).map(createWarning),
    ...record.problems.map((problem) => createWarning(formatDiagnostic(problem))),
  ];
}

/** All notices, the most severe first. A notice that several skills share appears once. */
export function getAllNotices(record: RunRecord, headline: { reason: string; about?: SkillResult }): Notice[] {
  const names = createDisplayNames(record.skills);
  const skillNotices = sortBySeverity(record.skills).flatMap((skill) => {
    const isExplained = skill === headline.about || (record.fault && explainStatus(skill).includes(record.fault.cause));
    const reasonNotices: Notice[] =
      isFailing(skill, record) && !isExplained
        ? [{ level: isBlocking(skill, record) ? 'error' : 'warning', text: explainStatus(skill) }]
        : [];
    return [...reasonNotices, ...getSkillNotices(skill, record)].map((notice) => ({
      ...notice,
      name: formatCode(names.result(skill)),
    }));
  });
  const mergedNotices = [...groupBy(skillNotices, ({ text }) => text)].map(([text, group]) => ({
    level: group[0].level,
    text: `${formatList([...new Set(group.map(({ name }) => name))])}: ${text}`,
  }));
  const allNotices = [...getRunNotices(record, headline.reason), ...mergedNotices];
  return (['error', 'warning', 'aside'] as const).flatMap((level) =>
    allNotices.filter((notice) => notice.level === level),
  );
}

/** A difference of this size is reported even if it is not statistically significant. */
const MIN_NOTABLE_LIFT = 0.1;

/** How the skill's arm compares, to be followed by the other arm's name. */
export function describeRelation({ effect, lift }: Lift): string {
  if (effect !== 'unclear') return `is ${effect} than`;
  return lift === 0 ? 'scores the same as' : `scores ${lift < 0 ? 'lower' : 'higher'} than`;
}

export function formatLiftFigures({ skill, other, lift, interval, effect, cases }: Lift): string {
  const intervalText = interval ? `, interval ${formatSignedRange(interval)}` : '';
  const noiseText = effect === 'unclear' && lift !== 0 ? ', which may be noise' : '';
  return `${formatScore(skill)} against ${formatScore(other)} (${formatSigned(lift)} over ${formatCount(cases.length, 'case')}${intervalText})${noiseText}`;
}

/** Names the cases on which two versions differ, which a mean can hide. The result starts with a space. */
export function describeChangedCases({ cases }: Lift): string {
  const describeDirection = (word: string, sign: number) => {
    const changedCases = cases
      .filter(({ lift }) => lift * sign >= MIN_NOTABLE_LIFT)
      .sort((a, b) => (b.lift - a.lift) * sign);
    return changedCases.length > 0 && cases.length > 1 ? ` ${word} on ${formatCaseIds(changedCases)}.` : '';
  };
  return describeDirection('Lower', -1) + describeDirection('Higher', 1);
}

function getIdleAssertionNotices({ cases }: Lift): Notice[] {
  const allAssertions = cases.flatMap(({ id, assertions }) => assertions.map((assertion) => ({ id, ...assertion })));
  const idleEntries = allAssertions.filter(({ other }) => other === 1);
  if (idleEntries.length === 0) return [];
  const assertionTexts = [...groupBy(idleEntries, ({ text }) => text)].map(
    ([text, group]) => `“${truncateText(text, 80)}” (${formatList(group.map(({ id }) => formatCode(id)))})`,
  );
  const predicate =
    idleEntries.length === 1 ? 'holds without the skill, so it proves' : 'hold without the skill, so they prove';
  const text = `${idleEntries.length} of ${formatCount(allAssertions.length, 'assertion')} ${predicate} nothing about it: ${formatList(assertionTexts)}.`;
  return [{ level: idleEntries.length === allAssertions.length ? 'warning' : 'aside', text }];
}

function getLiftNotices(lift: Lift, labels: RunRecord['labels']): Notice[] {
  const isWorse = lift.effect === 'worse' || lift.lift <= -MIN_NOTABLE_LIFT;
  const level = isWorse ? 'warning' : 'aside';
  if (lift.against === 'base') {
    const other = labels ? formatCode(labels.base) : 'the base version';
    return [
      {
        level,
        text: `It ${describeRelation(lift)} ${other}: ${formatLiftFigures(lift)}.${describeChangedCases(lift)}`,
      },
    ];
  }
  const worseText = `The skill ${lift.effect === 'worse' ? 'makes' : 'may make'} things worse than without it`;
  const text = `${isWorse ? worseText : `The agent with the skill ${describeRelation(lift)} without it`}: ${formatLiftFigures(lift)}.`;
  return [{ level, text }, ...getIdleAssertionNotices(lift)];
}
