import { error, setOutput } from '@actions/core';
import { UsageError } from '../core/errors.ts';
import { mergeRecords } from '../pipelines/shards/merge.ts';
import { getMergeStatus } from '../record/blocking.ts';
import type { RunRecord } from '../record/schema.ts';
import { formatHeadline } from '../report/content/headline.ts';
import { escapeLogText, escapeMarkdown } from '../report/escape.ts';
import type { Links } from '../report/markdown/blocks.ts';
import { MARKDOWN_BYTES } from '../report/markdown/format.ts';
import { renderMarkdown } from '../report/markdown/summary.ts';
import { renderTerminal } from '../report/terminal/summary.ts';
import { getExitCode, getRunExitCode } from '../scoring/verdict/decide.ts';
import type { ActionContext } from './context.ts';
import { findReview, publishReviewVerdict } from './fork.ts';
import { appendJobSummary, getWarnings, logInfo, logWarning } from './outputs.ts';

interface PublishInput {
  record: RunRecord;
  /** The paths of all the repository's skills, if they are known. */
  existing?: string[];
  /** Why the history was not read. The scores of `record` were then not compared with it, so a pass may hide a drop. */
  historyError?: string;
  links: Links;
  instructions?: string;
}

async function publishComment(
  context: ActionContext,
  { record, links, instructions }: PublishInput,
): Promise<string[]> {
  const { event } = context;
  if (!('pull' in event)) return [];
  const onlyUpdate = record.skills.length === 0 && record.weakened.length === 0 && !record.fault;
  // A pull request that has just been opened has no comment to update.
  if (onlyUpdate && event.kind === 'pull' && event.justOpened) return [];

  const { COMMENT_LIMIT, upsertComment } = await import('../github/comment.ts');
  const body = renderMarkdown(record, { ...links, limit: COMMENT_LIMIT, instructions });
  const { pull, head } = event;
  const result = await upsertComment(await context.getClient(), {
    pull,
    head,
    runId: context.run.id,
    body,
    onlyUpdate,
  });
  if (result.ok || event.kind === 'review' || !event.keyless) return getWarnings(result);
  logInfo("GitHub lets no fork's token comment, so the report is in the job summary only.");
  return [];
}

async function publishIssues(
  context: ActionContext,
  { record, existing, historyError, links }: PublishInput,
): Promise<string[]> {
  if (context.event.kind !== 'weekly') return [];
  const { syncIssues } = await import('../github/issues.ts');
  const isHistoryUnread = historyError !== undefined;
  const result = await syncIssues(await context.getClient(), { record, existing, isHistoryUnread, links });
  for (const [operation, numbers] of result.ok ? Object.entries(result.value) : []) {
    if (numbers.length > 0) logInfo(`Issues ${operation}: #${numbers.join(', #')}`);
  }
  return getWarnings(result);
}

async function publishHistory(
  context: ActionContext,
  { record, existing, historyError }: PublishInput,
): Promise<string[]> {
  const { event } = context;
  const isRecordedEvent = event.kind === 'weekly' || (event.kind === 'push' && event.toDefaultBranch);
  // The score of some of a skill's cases is not the skill's score.
  if (!isRecordedEvent || context.given.case || (record.skills.length === 0 && !existing)) return [];
  // An unchecked drop would be stored as healthy, and become the baseline.
  if (historyError) return [`This run keeps no history. ${historyError}`];
  const { appendHistory } = await import('../github/history.ts');
  // Stored with the time of the push, so that a late or repeated run is neither duplicated nor sorted as the newest.
  const startedAt = (event.kind === 'push' && event.at) || record.startedAt;
  return getWarnings(await appendHistory(await context.getClient(), { record: { ...record, startedAt }, existing }));
}

async function publishCommitStatus(context: ActionContext, { record }: PublishInput): Promise<string[]> {
  const { event } = context;
  return event.kind === 'review' ? publishReviewVerdict(context, event.pull, event.head, getMergeStatus(record)) : [];
}

/** Publishes what the event requires, and returns the warnings. A failed step does not stop the next one. */
async function publishResult(context: ActionContext, result: PublishInput): Promise<string[]> {
  // A refused review may name the wrong pull request, and must not replace an earlier verdict.
  if (context.event.kind === 'review' && result.record.fault && result.record.skills.length === 0) return [];
  const warnings: string[] = [];
  for (const step of [publishComment, publishCommitStatus, publishIssues, publishHistory])
    warnings.push(...(await step(context, result)));
  return warnings;
}

/** Writes the verdict to the outputs, the log and the job summary, and then to GitHub. Resolves to the exit code. */
export async function publishVerdict(
  context: ActionContext,
  record: RunRecord,
  existing?: string[],
  historyError?: string,
): Promise<number> {
  const review = await findReview(context, record);
  if (review?.kind === 'done') {
    const message = `A maintainer had this commit evaluated, and it ${review.status}.`;
    setOutput('status', review.status);
    (review.status === 'passed' ? logInfo : error)(escapeLogText(`${message} ${review.url ?? ''}`));
    appendJobSummary(
      context,
      `### skillgate: ${review.status}\n${message}${review.url ? ` [See that run](${review.url}).` : ''}`,
    );
    return getExitCode(review);
  }

  const links = { runUrl: context.run.url, reportUrl: context.getInput('report-url') };
  const instructions = review?.instructions;
  setOutput('status', record.status);
  process.stdout.write(renderTerminal(record, { columns: Infinity, color: false }));
  appendJobSummary(context, renderMarkdown(record, { ...links, limit: MARKDOWN_BYTES, instructions }));
  if (getRunExitCode(record) !== 0) {
    const { verdict, reason } = formatHeadline(record);
    const nextStep = review && `\nAfter reviewing this commit, run: ${review.command}`;
    error(escapeLogText(reason + (nextStep ?? '')), { title: `skillgate: ${verdict}` });
  }

  // A cancelled job is killed within seconds, and has usually been replaced by a newer one.
  const warnings = context.signal.aborted
    ? []
    : await publishResult(context, { record, existing, historyError, links, instructions });
  for (const warning of [...(review?.warnings ?? []), ...warnings]) {
    logWarning(warning);
    appendJobSummary(context, `> [!WARNING]\n> ${escapeMarkdown(warning)}`);
  }
  return getRunExitCode(record);
}

/**
 * Converts a `UsageError` to a record that can be published, and rethrows any other error. Without that record, an
 * earlier passing comment would remain, and a misconfigured weekly run would open no issue.
 */
export function createUsageErrorRecord(error: unknown): RunRecord {
  if (!(error instanceof UsageError)) throw error;
  const record = mergeRecords([], { faults: [{ kind: 'setup', cause: error.message, remedy: '' }] });
  return { ...record, startedAt: new Date().toISOString() };
}
