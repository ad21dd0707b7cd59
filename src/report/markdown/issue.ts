import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatList, formatScore, truncateText } from '../../core/text.ts';
import { getSkillThreshold } from '../../record/blocking.ts';
import type { RunRecord, SkillResult } from '../../record/schema.ts';
import { describeFailures, formatRerunCommand } from '../content/failures.ts';
import { formatRunFacts } from '../content/headline.ts';
import { getSkillNotices } from '../content/notices.ts';
import {
  createDisplayNames,
  explainStatus,
  getDiagnosisEvidence,
  groupBy,
  groupResultsBySkill,
  sortBySeverity,
} from '../content/results.ts';
import { createCaseTable, createScoreTable } from '../content/tables.ts';
import { collapseWhitespace, renderCodeBlock, renderHtmlCode } from '../escape.ts';
import { formatRunDate, SCRIPTED } from '../format.ts';
import * as md from './blocks.ts';

const CHANGE_LABELS = { skill: 'the skill', agent: "the agent's version", model: 'the model' };

/** When a skill last passed, and what has changed since. */
export function describeLastPass({ trend }: SkillResult): string {
  if (!trend) return 'No earlier result is recorded, so it is not known when it last passed.';
  const scores = trend.scores.slice(-8).map((value) => formatScore(value));
  const earlierScoresText = scores.length ? ` Earlier scores, oldest first: ${scores.join(', ')}.` : '';
  if (!trend.lastPassed) return `It has not passed in the recorded history.${earlierScoresText}`;
  const { changed } = trend.lastPassed;
  const changesText = changed.length
    ? `Changed since: ${changed.map((change) => CHANGE_LABELS[change]).join(', ')}.`
    : "The skill, the agent's version and the model are the same as then.";
  return `It last passed on ${formatRunDate(trend.lastPassed)}. ${changesText}${earlierScoresText}`;
}

interface Issue {
  title: string;
  body: string;
}

type IssueOptions = md.Links & { limit?: number };

/** GitHub's limit of 65,536 characters, minus a reserve for the hidden marker. */
const MAX_BODY_LENGTH = 64_000;

function describeFinding(skill: SkillResult, threshold: number): string {
  if (skill.status !== 'passed') return explainStatus(skill);
  return `The score dropped beyond noise to ${formatScore(skill.score, threshold)}, and more trials confirmed it. It still meets the threshold of ${threshold}.`;
}

/** The issue for one skill that regressed. `results` are its results, one for each agent. */
export function renderIssue(record: RunRecord, results: SkillResult[], options: IssueOptions = {}): Issue {
  const names = createDisplayNames(record.skills);
  const sortedResults = sortBySeverity(results);
  const regressedResults = sortedResults.filter(
    (skill, index) => index === 0 || skill.status === 'failed' || skill.trend?.dropped,
  );
  const skillRecord = { ...record, skills: results };
  const [name] = regressedResults.map(names.skill);
  const predicate = regressedResults[0]?.status === 'passed' ? 'has dropped in its evals' : 'fails its evals';

  const renderSection = (skill: SkillResult, limits: md.SizeLimits) => {
    const failures = describeFailures(record, skill);
    const shownFailures = failures.slice(0, limits.failures);
    return [
      regressedResults.length > 1 && `### ${md.renderSentence(formatCode(names.result(skill)), limits)}`,
      md.renderSentence(describeLastPass(skill), limits),
      md.renderList(
        getSkillNotices(skill, record).flatMap(({ level, text }) => (level === 'aside' ? [] : text)),
        limits,
      ),
      ...shownFailures.map((failure) =>
        md.renderDetails(
          `${renderHtmlCode(truncateText(failure.id, 100))}: ${failure.summary}`,
          md.renderEvidence(failure, limits),
        ),
      ),
      md.renderOmissionNote(failures.length - shownFailures.length, 'more failed cases are'),
      limits.cases && md.renderDetails('Scores by case', [md.renderTable(createCaseTable(record, [skill]))]),
    ];
  };
  const body = md.shrinkToFit(options.limit ?? MAX_BODY_LENGTH, (limits) => [
    ...regressedResults.flatMap((skill) => [
      md.renderSentence(
        `${formatCode(names.result(skill))}: ${describeFinding(skill, getSkillThreshold(skill, record))}`,
        limits,
      ),
      md.renderList(getDiagnosisEvidence(skill), limits),
    ]),
    record.scripted && md.renderAlert('NOTE', SCRIPTED),
    md.renderTable(createScoreTable(skillRecord)),
    sortedResults[0] &&
      `To reproduce it:\n${renderCodeBlock(`${formatRerunCommand(record, sortedResults[0])} --no-cache`, 'sh')}`,
    ...regressedResults.flatMap((skill) => renderSection(skill, limits)),
    'Each scheduled run updates this issue, and closes it once the skill has recovered.',
    md.renderFooter(formatRunFacts(record), options),
  ]);
  return {
    title: `Skill ${collapseWhitespace(name ?? '')} ${predicate}${record.scripted ? ' (scripted model)' : ''}`,
    body,
  };
}

/** The one issue for a run that could not measure some or all of its skills. */
export function renderRunIssue(record: RunRecord, options: IssueOptions = {}): Issue {
  const names = createDisplayNames(record.skills);
  const unmeasuredSkills = record.skills.filter(({ status }) => status === 'not-measured');
  const faultText = record.fault && describeFault(record.fault);
  const causes = [...groupBy(unmeasuredSkills, ({ reason }) => reason)].map(([reason, skills]) => {
    const skillNames = skills.map((skill) => formatCode(names.result(skill)));
    return `${formatList(skillNames, 10)}: ${reason === faultText ? 'not measured for that reason.' : reason}`;
  });
  const firstCause = faultText ?? causes.shift();
  const subject =
    unmeasuredSkills.length > 0
      ? `${groupResultsBySkill(unmeasuredSkills).length} of ${formatCount(groupResultsBySkill(record.skills).length, 'skill')}`
      : 'The run';
  const body = md.shrinkToFit(options.limit ?? MAX_BODY_LENGTH, (limits) => [
    firstCause && md.renderSentence(firstCause, limits),
    record.scripted && md.renderAlert('NOTE', SCRIPTED),
    md.renderList(causes, limits),
    `${subject} got no verdict. That is not a regression, but one could go unseen until this is fixed. The next scheduled run that measures every skill closes this issue.`,
    md.renderFooter(formatRunFacts(record), options),
  ]);
  return { title: `Skill evals could not be measured${record.scripted ? ' (scripted model)' : ''}`, body };
}
