import type { Fault } from '../core/errors.ts';
import { getMergeStatus } from '../record/blocking.ts';
import type { RunRecord, Status } from '../record/schema.ts';
import { renderCodeBlock } from '../report/escape.ts';
import { createUnmeasuredVerdict } from '../scoring/verdict/decide.ts';
import type { ActionContext } from './context.ts';
import { getWarnings, logInfo } from './outputs.ts';

const getWorkflowFileName = ({ env }: ActionContext) =>
  /workflows\/([\w.-]+)@/.exec(env.GITHUB_WORKFLOW_REF ?? '')?.[1];

const isWithheld = (fault?: Fault) => fault?.kind === 'key' || fault?.kind === 'secret';

const WITHHELD_KEYS_FAULT: Fault = {
  kind: 'key',
  cause: 'GitHub gives no keys to a pull request from a fork or from Dependabot.',
  remedy: 'A maintainer can have it evaluated.',
};

/** Replaces the usual remedy, which is to set the key, because the author of a fork cannot do that. */
export function explainWithheldSecrets({ event }: ActionContext, record: RunRecord): RunRecord {
  if (event.kind !== 'pull' || !event.keyless) return record;
  return {
    ...record,
    fault: isWithheld(record.fault) ? WITHHELD_KEYS_FAULT : record.fault,
    skills: record.skills.map((skill) =>
      isWithheld(skill.fault)
        ? { ...skill, ...createUnmeasuredVerdict(WITHHELD_KEYS_FAULT), diagnosis: undefined }
        : skill,
    ),
  };
}

/** Whether every fault of `record` is a key or a secret that GitHub withholds. */
function lacksOnlyKeys(record: RunRecord): boolean {
  const { fault, skills } = record;
  const faults = [...(fault ? [fault] : []), ...skills.flatMap((skill) => skill.fault ?? [])];
  return getMergeStatus(record) === 'not-measured' && faults.length > 0 && faults.every(isWithheld);
}

export type Review =
  | { kind: 'done'; status: Status; url?: string }
  /** `instructions` are Markdown. */
  | { kind: 'awaited'; instructions: string; command: string; warnings: string[] };

/** For a pull request that was not measured because it has no keys: a maintainer's verdict, or the instructions for one. */
export async function findReview(context: ActionContext, record: RunRecord): Promise<Review | undefined> {
  const { event, github } = context;
  if (event.kind !== 'pull' || !event.keyless || !lacksOnlyKeys(record)) return undefined;
  const { findVerdictStatus } = await import('../github/commit-status.ts');
  const verdictResult = await findVerdictStatus(await context.getClient(), { pull: event.pull, commit: event.head });
  if (verdictResult.ok && verdictResult.value && verdictResult.value.status !== 'not-measured')
    return { kind: 'done', ...verdictResult.value };

  const command = `gh workflow run ${getWorkflowFileName(context) ?? 'WORKFLOW'} -R ${github.repository} -f pull-request=${event.pull} -f commit=${event.head}`;
  const instructions = [
    'The static checks have run. Maintainers: once you have reviewed this commit, run this, and this check takes its verdict.',
    renderCodeBlock(command, 'sh'),
    'A later push needs that again.',
  ].join('\n\n');
  return { kind: 'awaited', instructions, command, warnings: getWarnings(verdictResult) };
}

/** Writes a maintainer's verdict as a commit status, and re-runs the pull request's check so that it reads the status. */
export async function publishReviewVerdict(
  context: ActionContext,
  pull: number,
  commit: string,
  status: Status,
): Promise<string[]> {
  const { writeVerdictStatus, rerunGate } = await import('../github/commit-status.ts');
  const github = await context.getClient();
  const writeResult = await writeVerdictStatus(github, { pull, commit, status, runUrl: context.run.url });
  const workflow = getWorkflowFileName(context);
  if (!writeResult.ok || status === 'not-measured') return getWarnings(writeResult);
  const rerunResult = workflow ? await rerunGate(github, { workflow, commit }) : undefined;
  const manualRerunMessage = "Re-run the pull request's failed check, and it takes this verdict.";
  if (rerunResult && !rerunResult.ok) return [`${getWarnings(rerunResult)} ${manualRerunMessage}`];
  logInfo(rerunResult?.value ? "The pull request's check is running again, to take this verdict." : manualRerunMessage);
  return [];
}
