import { formatCode, formatCount, formatList } from '../../core/text.ts';
import {
  type BlockingCause,
  findBlockingCause,
  getBlockingStatus,
  getMergeStatus,
  getSkillFailOn,
  getSkillThreshold,
} from '../../record/blocking.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';
import { createDisplayNames, sortBySeverity } from './results.ts';

// The sentences for a verdict on the merge that differs from what the statuses of the skills suggest.

/** A cause that is absent here needs no explanation, because the skill's status says it. */
const BLOCKING_REASONS: Partial<Record<BlockingCause, string>> = {
  'new-skill': 'it is below the threshold and has no base version',
  regression: 'it regressed from the base',
  'crossed-threshold': 'it is below the threshold and its base version is not',
  'history-drop': 'it dropped from its history',
  'base-cases': "it fails the base's cases",
  'unmeasured-gate': 'some of its cases were not measured',
  'unmeasured-regression': 'its comparison with the base was not measured',
  'unmeasured-base-cases': "the base's cases were not measured",
};

const formatFailOn = (conditions: string[]) => `fail-on is ${formatCode(conditions.join(', '))}`;

/** Whether the skill's status blocks under the default `fail-on`. */
export const isFailing = ({ status }: SkillResult, { requireEvals }: Pick<RunRecord, 'requireEvals'>) =>
  status === 'no-evals' ? requireEvals : status !== 'passed';

/** `blocking` for a skill that passes and blocks, and `not blocking` for one that fails and does not. */
export function getBlockingLabel(skill: SkillResult, record: RunRecord): string | undefined {
  const isBlocking = findBlockingCause(skill, record) !== undefined;
  if (isBlocking === isFailing(skill, record)) return undefined;
  return isBlocking ? 'blocking' : 'not blocking';
}

function explainNonBlocking(skill: SkillResult, record: RunRecord): string {
  const failOn = getSkillFailOn(skill, record);
  if (skill.draft) return 'all of its cases are drafts';
  if (!failOn.includes('regression')) return formatFailOn(failOn);
  const finding = skill.baseVersion ? 'no regression from the base was confirmed' : 'this run has no base';
  return `${formatFailOn(failOn)} and ${finding}`;
}

/** The predicate of a sentence about `skill`, or undefined if its status says all about whether it blocks. */
function describeBlocking(skill: SkillResult, record: RunRecord): string | undefined {
  const cause = findBlockingCause(skill, record);
  if (!cause) {
    if (!isFailing(skill, record)) return undefined;
    const state =
      skill.status === 'failed' ? 'fails' : skill.status === 'no-evals' ? 'has no evals' : 'was not measured';
    return `${state}, but does not block the merge, because ${explainNonBlocking(skill, record)}.`;
  }
  const reason = BLOCKING_REASONS[cause];
  const predicate = skill.status === 'passed' ? 'passes, but blocks' : 'blocks';
  return reason && `${predicate} the merge, because ${reason} and ${formatFailOn(getSkillFailOn(skill, record))}.`;
}

/** A sentence that names `skill`, or undefined if its status says all about whether it blocks. */
export function describeBlockingSkill(skill: SkillResult, record: RunRecord): string | undefined {
  const predicate = describeBlocking(skill, record);
  return predicate && `${formatCode(skill.name)} ${predicate}`;
}

const headlineSkills = new WeakMap<RunRecord, SkillResult | undefined>();

/** The skill that decides the verdict on the merge, or else the worst one that fails without blocking. */
function findHeadlineSkill(record: RunRecord): SkillResult | undefined {
  // Every skill's notices ask for it, so it is computed once.
  if (!headlineSkills.has(record)) {
    const mergeStatus = getMergeStatus(record);
    const isDecisive = (skill: SkillResult) =>
      mergeStatus === 'passed' ? isFailing(skill, record) : getBlockingStatus(skill, record) === mergeStatus;
    headlineSkills.set(record, sortBySeverity(record.skills).find(isDecisive));
  }
  return headlineSkills.get(record);
}

/** Says in the headline that a run blocks although its skills pass, or does not block although they fail. */
export function addBlockingToHeadline<Headline extends { verdict: string; reason: string }>(
  headline: Headline,
  record: RunRecord,
): Headline {
  const skill = findHeadlineSkill(record);
  const predicate = skill && describeBlocking(skill, record);
  const weakenedCount = record.blockingWeakened?.length ?? 0;
  const sentences = [
    weakenedCount > 0 &&
      `The merge is blocked, because the change weakens the gate and fail-on includes ${formatCode('weakened-evals')}.`,
    predicate && `${formatCode(createDisplayNames(record.skills).result(skill))} ${predicate}`,
  ].filter(Boolean);
  const isBlocked = getMergeStatus(record) !== 'passed';
  if (sentences.length === 0 && (isBlocked || !record.fault)) return headline;
  return {
    ...headline,
    verdict: isBlocked ? `merge blocked, ${headline.verdict}` : `${headline.verdict}, not blocking`,
    reason: [...sentences, headline.reason].join(' '),
  };
}

function describeDrafts({ cases, draft }: SkillResult): string | undefined {
  const draftIds = cases.flatMap((result) => (result.draft ? formatCode(result.id) : []));
  if (draftIds.length === 0) return undefined;
  const remedy = `To promote a draft, review it and remove ${formatCode('draft: true')}.`;
  if (draftIds.length < cases.length)
    return `Its score leaves out ${formatCount(draftIds.length, 'draft case')}: ${formatList(draftIds)}. ${remedy}`;
  return draft ? `All of its cases are drafts, so its score does not gate. ${remedy}` : undefined;
}

/** What a reader must know about how `skill` is gated, apart from what the headline says. */
export function describeSkillGating(skill: SkillResult, record: RunRecord): string[] {
  const predicate = skill !== findHeadlineSkill(record) && describeBlocking(skill, record);
  return [predicate && `It ${predicate}`, describeDrafts(skill)].flatMap((text) => text || []);
}

/** Names the skill's threshold if it differs from the run's. */
export function formatOwnThreshold(skill: SkillResult, record: Pick<RunRecord, 'threshold'>): string | undefined {
  const threshold = getSkillThreshold(skill, record);
  return threshold === record.threshold ? undefined : `threshold ${threshold}`;
}
