import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatScore, truncateText } from '../../core/text.ts';
import { getSkillThreshold, getWorstStatus } from '../../record/blocking.ts';
import { findLift, isBlocking } from '../../record/queries.ts';
import type { RunRecord, SkillResult, Status } from '../../record/schema.ts';
import { formatCost, formatDuration } from '../format.ts';
import { addBlockingToHeadline, isFailing } from './blocking.ts';
import { formatDeferredMark } from './deferred.ts';
import { describeChangedCases, describeRelation, formatLiftFigures } from './notices.ts';
import { isPartialRun } from './partial-run.ts';
import { addRegressionsToHeadline } from './regression.ts';
import { createDisplayNames, explainStatus, groupResultsBySkill, sortBySeverity } from './results.ts';

function formatStatusCounts(record: RunRecord): string {
  const skills = groupResultsBySkill(record.skills).map(([worst]) => worst);
  const countByStatus = (status: Status) => skills.filter((skill) => skill.status === status).length;
  const noEvalsCount: [number, string] = [countByStatus('no-evals'), 'without evals'];
  const statusCounts: [number, string][] = [
    [countByStatus('failed'), 'failed'],
    [countByStatus('not-measured'), 'not measured'],
    ...(record.requireEvals ? [noEvalsCount] : []),
  ];
  // A run that a fault stopped is not measured, even if all its finished skills passed.
  if (record.status === 'not-measured' && statusCounts.every(([count]) => count === 0)) return 'not measured';
  if (statusCounts.every(([count]) => count === 0))
    statusCounts.push([countByStatus('passed'), 'passed'], noEvalsCount);
  const [first, ...rest] = statusCounts.filter(([count]) => count > 0);
  if (!first) return 'no skill to evaluate';
  const countPrefix = first[0] === skills.length ? '' : `${first[0]} of `;
  return [
    `${countPrefix}${formatCount(skills.length, 'skill')} ${first[1]}`,
    ...rest.map((statusCount) => statusCount.join(' ')),
  ].join(', ');
}

function describeComparison(skill: SkillResult, { labels }: RunRecord): string | undefined {
  const lift = findLift(skill, 'base');
  return (
    labels &&
    lift &&
    `${formatCode(labels.skill)} ${describeRelation(lift)} ${formatCode(labels.base)}: ${formatLiftFigures(lift)}.${describeChangedCases(lift)}`
  );
}

/** The predicate of a sentence that says why the skill passed. */
function describePass({ score, unstable }: SkillResult, threshold: number): string {
  if (Number(score) < threshold) return 'passes on its tests, as the judge gave no verdict';
  return `meets the threshold of ${threshold}${unstable ? ', though too narrowly to be sure' : ''}`;
}

function describeOutcome(record: RunRecord): { reason: string; about?: SkillResult } {
  const skills = sortBySeverity(record.skills);
  const formatName = (skill: SkillResult) => formatCode(createDisplayNames(skills).result(skill));
  const comparisonText = skills.length === 1 && skills[0] && describeComparison(skills[0], record);
  if (comparisonText) return { reason: comparisonText };
  const failingSkills = skills.filter((skill) => isFailing(skill, record));
  const decisiveSkill = failingSkills.find((skill) => isBlocking(skill, record)) ?? failingSkills[0];
  if (record.fault && decisiveSkill?.status !== 'failed') return { reason: describeFault(record.fault) };
  if (decisiveSkill)
    return { reason: `${formatName(decisiveSkill)}: ${explainStatus(decisiveSkill)}`, about: decisiveSkill };

  const scoredSkills = skills.filter((skill) => skill.score !== null);
  const [lowestSkill] = scoredSkills.toSorted((a, b) => (a.score ?? 0) - (b.score ?? 0));
  if (!lowestSkill)
    return {
      reason: skills.length
        ? 'No case ran. To gate a skill, write its cases, or have `skillgate init` draft them.'
        : `No skill is ${record.weakened.length ? 'evaluated' : 'affected'}.`,
    };
  const droppedSkill = scoredSkills.find(
    ({ trend }) => trend?.dropped || (trend?.beyondNoise && (trend.change ?? 0) < 0),
  );
  const formatSkillScore = (skill: SkillResult) => formatScore(skill.score, getSkillThreshold(skill, record));
  if (droppedSkill) {
    const dropText = `${formatName(droppedSkill)} dropped to ${formatSkillScore(droppedSkill)}, beyond noise`;
    return { reason: `${dropText}, but ${describePass(droppedSkill, getSkillThreshold(droppedSkill, record))}.` };
  }
  const subject = scoredSkills.length === 1 ? formatName(lowestSkill) : `The lowest, ${formatName(lowestSkill)},`;
  return {
    reason: `${subject} scores ${formatSkillScore(lowestSkill)} and ${describePass(lowestSkill, getSkillThreshold(lowestSkill, record))}.`,
  };
}

function formatGateHeadline(record: RunRecord): { verdict: string; reason: string; about?: SkillResult } {
  const qualifier = (isPartialRun(record) ? ' in a partial run' : '') + (record.scripted ? ' (scripted model)' : '');
  const failsBaseCases = record.skills.find(({ baseCases }) => baseCases?.status === 'failed');
  if (!failsBaseCases) {
    const weakenedMark = record.weakened.length ? ', gate weakened' : '';
    return {
      verdict: formatStatusCounts(record) + formatDeferredMark(record) + weakenedMark + qualifier,
      ...describeOutcome(record),
    };
  }
  const baseScore = formatScore(failsBaseCases.baseCases?.score, getSkillThreshold(failsBaseCases, record));
  const evidence = `${formatCode(failsBaseCases.name)} passes its edited evals, but scores ${baseScore} on the base's cases.`;
  return {
    verdict: `gate weakened, ${formatStatusCounts(record)}${qualifier}`,
    ...(record.status === 'passed' ? { reason: evidence } : describeOutcome(record)),
  };
}

/** The two lines that every report starts with. `about` is the skill whose explanation the reason gives. */
export function formatHeadline(record: RunRecord) {
  // The first two steps describe the scores, which do not depend on `fail-on`.
  const scoredRecord = { ...record, status: getWorstStatus(record) };
  return addBlockingToHeadline(addRegressionsToHeadline(formatGateHeadline(scoredRecord), scoredRecord), record);
}

/** The run's settings, trial count, cost, duration and agents. */
export function formatRunFacts(record: RunRecord): string[] {
  const trials = record.skills.flatMap(({ cases }) => cases.flatMap(({ arms }) => arms.flatMap((arm) => arm.trials)));
  const trialNotes = [
    `${trials.filter(({ cached }) => cached).length} cached`,
    `${trials.filter(({ outcome }) => outcome === 'fault').length} not measured`,
  ].filter((part) => !part.startsWith('0'));
  const agents = record.skills.map(({ agent }) => [agent.name, agent.version, agent.model].filter(Boolean).join(' '));
  return [
    `threshold ${record.threshold}`,
    ...(record.failOn?.some((condition) => condition !== 'threshold') ? [`fail-on ${record.failOn.join(', ')}`] : []),
    `${formatCount(trials.length, 'trial')}${trialNotes.length ? ` (${trialNotes.join(', ')})` : ''}`,
    formatCount(record.spent.calls, 'model call'),
    record.spent.usd === null ? 'cost unknown' : formatCost(record.spent.usd),
    formatDuration(record.durationMs),
    ...[...new Set(trials.length ? agents : [])].slice(0, 8).map((agent) => truncateText(agent, 100)),
    ...(record.shard ? [`shard ${record.shard.index}/${record.shard.total}`] : []),
    ...(record.commit ? [`commit ${record.commit.slice(0, 7)}`] : []),
  ];
}
