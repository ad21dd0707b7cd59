import { type Selection, selectSkills } from '../catalog/changes/select.ts';
import { ensureCommit, ensureMergeBase } from '../catalog/git/fetch.ts';
import { findCommit, getParentCommits, runGit } from '../catalog/git/git.ts';
import { UsageError } from '../core/errors.ts';
import { resolveGateSettings, resolveReviewSettings } from '../pipelines/gate/weakening.ts';
import type { Schedule } from '../pipelines/shards/plan.ts';
import type { History } from '../record/history.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import type { ActionContext } from './context.ts';
import type { Event } from './event.ts';
import { getWarnings } from './outputs.ts';
import { readBaseInputs } from './workflow-inputs.ts';

/** The files, skills and settings that an event selects for evaluation. */
export interface Scope {
  /** The files to evaluate. */
  root: string;
  settings: Settings;
  names: string[];
  /** Only skills that changed since this commit count. */
  base?: string;
  /** False for a push: the commits that a force push drops are part of its change. */
  useMergeBase?: boolean;
  weakened: string[];
  /** The part of `weakened` that blocks the merge. */
  blockingWeakened?: string[];
  notes: string[];
}

/** Returns the checkout. For a review, it returns a separate worktree of the reviewed commit, so that no later step runs its files. */
export async function getRepositoryRoot({
  event,
  checkout,
  github,
  createTemporaryDirectory,
}: ActionContext): Promise<string> {
  if (event.kind !== 'review') return checkout;
  if (!(await ensureCommit(checkout, event.head, github))) {
    throw new UsageError(`Commit ${event.head} could not be fetched. Check that the token can read the repository.`);
  }
  const root = createTemporaryDirectory();
  // A relative hooksPath, such as Husky sets, would name the pull request's own scripts.
  await runGit(checkout, ['-c', 'core.hooksPath=/dev/null', 'worktree', 'add', '--detach', root, event.head]);
  return root;
}

async function resolveReviewScope(context: ActionContext, event: Extract<Event, { kind: 'review' }>): Promise<Scope> {
  const { readPullRequest } = await import('../github/client.ts');
  const pull = await readPullRequest(await context.getClient(), event.pull);
  if (!pull.ok) throw new UsageError(`${pull.cause} Check its number. ${pull.remedy}`);
  if (pull.value.head !== event.head) {
    throw new UsageError(
      `The head of pull request #${event.pull} is ${pull.value.head}, not ${event.head}. Review that commit, and dispatch again with it.`,
    );
  }
  const root = await getRepositoryRoot(context);
  const base = await ensureMergeBase(root, pull.value.base, context.github);
  const settings = await loadSettings(context.checkout, context.given);
  return {
    root,
    names: context.names,
    base,
    ...(base
      ? await resolveReviewSettings({ root, base, given: context.given }, settings)
      : { settings, weakened: [] }),
    notes: [`A maintainer had commit ${event.head.slice(0, 7)} evaluated, with the default branch's settings.`],
  };
}

/** A checkout of another branch would show none of the pull request's changes, so the gate would pass. */
async function assertCheckoutContainsHead({ checkout, github, env }: ActionContext, head: string): Promise<void> {
  if ((await findCommit(checkout, 'HEAD')) === env.GITHUB_SHA) return;
  const mergeBase = await ensureMergeBase(checkout, head, github);
  if (!mergeBase || mergeBase === head) return;
  throw new UsageError(`The checkout lacks the pull request's commit ${head}. Leave "ref" out of actions/checkout.`);
}

async function resolveBaseCommit(context: ActionContext): Promise<string | undefined> {
  const { event, checkout, github } = context;
  if (!('base' in event)) return undefined;
  let { base } = event;
  if (event.kind === 'pull') {
    // GitHub's test merge may be on a newer base than the event names. A checkout of the head has no such merge.
    const [first, second] = await getParentCommits(checkout, 'HEAD');
    if (!first || second !== event.head) {
      await assertCheckoutContainsHead(context, event.head);
      return ensureMergeBase(checkout, base, github);
    }
    base = first;
  }
  return (await ensureCommit(checkout, base, github)) ? base : undefined;
}

export async function resolveScope(context: ActionContext): Promise<Scope> {
  const { event, checkout: root, given, names, env } = context;
  if (event.kind === 'review') return resolveReviewScope(context, event);
  const base = await resolveBaseCommit(context);
  const isBaseUnavailable = 'base' in event && !base;
  const notes = isBaseUnavailable
    ? ['The commit before this change cannot be fetched, so every skill counts as touched.']
    : [];
  if (!base || event.kind === 'push') {
    return { root, settings: await loadSettings(root, given), names, base, useMergeBase: false, weakened: [], notes };
  }
  const baseInputs = await readBaseInputs({ root, base, workflowRef: env.GITHUB_WORKFLOW_REF, given });
  return { root, names, base, notes, ...(await resolveGateSettings({ root, base, given, givenAtBase: baseInputs })) };
}

export interface ResolvedScope extends Scope {
  selection: Selection;
  history?: History;
  /** Why the read of the history failed, with the remedy. No score of this run is then compared with its baseline. */
  historyError?: string;
  /** The paths of all the repository's skills, if this run has selected all of them. */
  existing?: string[];
  /** For a scheduled run. `selection` then has only the skills that fit the budget. */
  schedule?: Schedule;
}

/** Selects the skills that the event affects, and reads their history. */
async function resolveAffectedSkills(context: ActionContext): Promise<ResolvedScope> {
  const scope = await resolveScope(context);
  const selection = await selectSkills(scope);
  const hasAllSkills = !scope.base && scope.names.length === 0 && scope.settings.case.length === 0;
  const resolvedScope = {
    ...scope,
    selection,
    existing: hasAllSkills ? selection.skills.map(({ path }) => path) : undefined,
  };
  if (selection.skills.length === 0) return resolvedScope;

  const { readHistory } = await import('../github/history.ts');
  const history = await readHistory(await context.getClient());
  if (history.ok) return { ...resolvedScope, history: history.value };
  const historyError = getWarnings(history).join(' ');
  return { ...resolvedScope, historyError, notes: [...scope.notes, historyError] };
}

/** The skills that the event affects, with their history. A scheduled run takes only those that fit its budget. */
export async function resolveSelection(context: ActionContext): Promise<ResolvedScope> {
  const scope = await resolveAffectedSkills(context);
  if (context.event.kind !== 'weekly') return scope;
  const { planSchedule } = await import('../pipelines/schedule/plan.ts');
  const { root, settings, selection, history } = scope;
  const { skills, schedule } = planSchedule(
    { root, settings, env: context.env, secrets: {}, signal: context.signal },
    { skills: selection.skills, history, nowMs: Date.now() },
  );
  return { ...scope, selection: { ...selection, skills }, schedule };
}
