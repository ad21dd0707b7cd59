import { createHash } from 'node:crypto';
import { formatScore } from '../core/text.ts';
import type { RunRecord, SkillResult } from '../record/schema.ts';
import { groupBy, groupResultsBySkill } from '../report/content/results.ts';
import { type Links, renderFooter } from '../report/markdown/blocks.ts';
import { renderIssue, renderRunIssue } from '../report/markdown/issue.ts';
import { hasRegressed } from '../scoring/verdict/decide.ts';

export interface WeeklyRun {
  record: RunRecord;
  /** The paths of all skills in the repository. Without them, none counts as deleted. */
  existing?: string[];
  /** The scores were not compared with the history, so a pass is no evidence of recovery. */
  isHistoryUnread?: boolean;
  links: Links;
}

type IssueText = { title: string; body: string };
type IssueClosing = { reason: 'completed' | 'not_planned'; comment: string };

export type OpenIssue = { number: number; subject: string; body: string; scripted: boolean };

export type IssueOperation =
  | { kind: 'opened'; text: IssueText }
  | { kind: 'updated'; number: number; text: IssueText }
  | ({ kind: 'closed'; number: number } & IssueClosing);

/** The subject of the issue about the run as a whole. */
const RUN_SUBJECT = 'run';

/** The path is hashed, because it could otherwise terminate the HTML comment of the marker. */
const getSkillSubject = (path: string) => `skill=${createHash('sha256').update(path).digest('hex').slice(0, 16)}`;

export const getIssueSubject = (body: string) => /^<!-- skillgate:issue (\S+) (?:scripted )?-->/.exec(body)?.[1];

/** Whether a scripted run opened the issue. An older marker has no such flag, so the title is checked too. */
export const isScriptedIssue = (title: string, body: string) =>
  /^<!-- skillgate:issue \S+ scripted -->/.test(body) || title.endsWith('(scripted model)');

const closeAsCompleted = (comment: string): IssueClosing => ({ reason: 'completed', comment });
const closeAsNotPlanned = (comment: string): IssueClosing => ({ reason: 'not_planned', comment });

/** Returns undefined, which leaves the issue unchanged, unless every agent measured the skill. */
function getSkillClosing(results: SkillResult[], { record, isHistoryUnread }: WeeklyRun): IssueClosing | undefined {
  if (results.every(({ status }) => status === 'no-evals')) return closeAsNotPlanned('The skill no longer has evals.');
  if (record.deferred?.some(({ path }) => path === results[0]?.path)) return undefined;
  if (isHistoryUnread || results.some(({ status }) => status !== 'passed')) return undefined;
  // A pass of only some cases is no evidence of recovery.
  if (results.some(({ trend, omittedCaseCount }) => trend?.unresolvedDrop || omittedCaseCount)) return undefined;
  return closeAsCompleted(
    `The skill has recovered: it scores ${formatScore(results[0]?.score, results[0]?.threshold ?? record.threshold)}.`,
  );
}

/** The run's issue stays open while a skill that it may name is deferred. */
function getRunClosing({ record: { deferred }, isHistoryUnread }: WeeklyRun): IssueClosing | undefined {
  if (!deferred) return closeAsCompleted('Every skill was measured.');
  if (isHistoryUnread || deferred.some(({ wasUnmeasured }) => wasUnmeasured)) return undefined;
  return closeAsCompleted('Every skill that was not measured now has a verdict.');
}

/** For each subject, worst first: the text of its issue, or the reason to close it. */
function collectFindings(run: WeeklyRun): Map<string, IssueText | IssueClosing | undefined> {
  const { record, links } = run;
  const isIncomplete = record.fault || record.skills.some(({ status }) => status === 'not-measured');
  const findingsBySubject = new Map<string, IssueText | IssueClosing | undefined>();
  findingsBySubject.set(RUN_SUBJECT, isIncomplete ? renderRunIssue(record, links) : getRunClosing(run));
  for (const results of groupResultsBySkill(record.skills)) {
    const finding = results.some(hasRegressed) ? renderIssue(record, results, links) : getSkillClosing(results, run);
    findingsBySubject.set(getSkillSubject(results[0].path), finding);
  }
  return findingsBySubject;
}

/** The operations that update the open issues to match `run`. New issues come first, in case a rate limit stops the rest. */
export function planIssues(openIssues: OpenIssue[], run: WeeklyRun): IssueOperation[] {
  const findingsBySubject = collectFindings(run);
  const existingSubjects = run.existing && new Set(run.existing.map(getSkillSubject));
  // Scripted and real runs each keep their own issues.
  const { scripted } = run.record;
  const oldestFirst = openIssues.filter((issue) => issue.scripted === scripted).toSorted((a, b) => a.number - b.number);
  const issuesBySubject = groupBy(oldestFirst, ({ subject }) => subject);
  const addMarker = (subject: string, { title, body }: IssueText) => ({
    title,
    body: `<!-- skillgate:issue ${subject} ${scripted ? 'scripted ' : ''}-->\n${body}`,
  });

  const operations = [...findingsBySubject].flatMap(([subject, finding]): IssueOperation[] =>
    finding && 'title' in finding && !issuesBySubject.has(subject)
      ? [{ kind: 'opened', text: addMarker(subject, finding) }]
      : [],
  );
  const addClosing = ({ number }: OpenIssue, { reason, comment }: IssueClosing) =>
    operations.push({ kind: 'closed', number, reason, comment: `${comment}\n\n${renderFooter([], run.links)}` });

  for (const [subject, [issue, ...duplicates]] of issuesBySubject) {
    // Two concurrent runs can each open one.
    for (const duplicate of duplicates) addClosing(duplicate, closeAsNotPlanned(`Duplicate of #${issue.number}`));
    const isDeleted = !findingsBySubject.has(subject) && existingSubjects?.has(subject) === false;
    const finding = isDeleted
      ? closeAsNotPlanned('The skill has been deleted, moved or excluded.')
      : findingsBySubject.get(subject);
    if (finding && 'reason' in finding) addClosing(issue, finding);
    else if (finding) {
      const text = addMarker(subject, finding);
      if (text.body !== issue.body) operations.push({ kind: 'updated', number: issue.number, text });
    }
  }
  return operations;
}
