import { readFileSync } from 'node:fs';
import { UsageError } from '../core/errors.ts';

/** The parts of GitHub's event payloads that the Action reads. */
interface Payload {
  action?: string;
  ref?: string;
  before?: string;
  inputs?: Record<string, unknown> | null;
  /** A push gives `pushed_at` in seconds. */
  repository?: { default_branch?: string; pushed_at?: unknown };
  merge_group?: { base_sha: string };
  pull_request?: {
    number: number;
    user?: { login: string };
    head: { sha: string; repo?: { full_name: string } | null };
    base: { sha: string };
  };
}

export type Event =
  /** `keyless`: GitHub withholds the repository's secrets from it. */
  | { kind: 'pull'; pull: number; head: string; base: string; keyless: boolean; justOpened: boolean }
  | { kind: 'queue'; base: string }
  | { kind: 'push'; base: string; toDefaultBranch: boolean; at?: string }
  | { kind: 'weekly' }
  /** `asked`: the values of the dispatch form, keyed by the names of the Action's inputs. */
  | { kind: 'dispatch'; asked: Record<string, string> }
  /** A maintainer's dispatch for one commit of a keyless pull request. */
  | { kind: 'review'; pull: number; head: string };

const DISPATCH_INPUTS = ['skills', 'trials', 'model', 'pull-request', 'commit'];

function parseDispatchEvent(payload: Payload, isDefaultBranch: boolean): Event {
  const formEntries = DISPATCH_INPUTS.map((name) => [name, String(payload.inputs?.[name] ?? '').trim()] as const);
  const { 'pull-request': pull, commit, ...asked } = Object.fromEntries(formEntries.filter(([, value]) => value));
  if (!pull && !commit) return { kind: 'dispatch', asked };

  // An abbreviated SHA is rejected, because the author could push another commit with the same prefix.
  if (!pull?.match(/^#?[1-9]\d*$/) || !commit?.match(/^([\da-f]{40}|[\da-f]{64})$/i)) {
    throw new UsageError('To evaluate a pull request, give both its number and the full SHA of the commit.');
  }
  const [overriddenInput] = Object.keys(asked);
  if (overriddenInput) {
    throw new UsageError(
      `A pull request is evaluated with the default branch's settings. Leave "${overriddenInput}" empty.`,
    );
  }
  if (!isDefaultBranch) {
    throw new UsageError("A pull request is evaluated by the default branch's workflow. Dispatch it on that branch.");
  }
  return { kind: 'review', pull: Number(pull.replace('#', '')), head: commit.toLowerCase() };
}

/** Parses the event that triggered this job. An unrecognized event is treated as a dispatch. */
export function readEvent(env: NodeJS.ProcessEnv, attempt: number): Event {
  const name = env.GITHUB_EVENT_NAME;
  if (name === 'pull_request_target') {
    throw new UsageError(
      "pull_request_target would expose your keys to a fork's unreviewed skills. Trigger on pull_request instead.",
    );
  }
  const payload: Payload = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) : {};
  const isDefaultBranch = (env.GITHUB_REF ?? payload.ref) === `refs/heads/${payload.repository?.default_branch}`;

  if (name === 'pull_request' && payload.pull_request) {
    const { number, head, base, user } = payload.pull_request;
    const isFromFork = head.repo !== undefined && head.repo?.full_name !== env.GITHUB_REPOSITORY;
    const keyless = isFromFork || user?.login === 'dependabot[bot]';
    const justOpened = payload.action === 'opened' && attempt === 1;
    return { kind: 'pull', pull: number, head: head.sha, base: base.sha, keyless, justOpened };
  }
  if (name === 'merge_group' && payload.merge_group) return { kind: 'queue', base: payload.merge_group.base_sha };
  if (name === 'push') {
    const pushedAtSeconds = payload.repository?.pushed_at;
    const pushedAt = typeof pushedAtSeconds === 'number' ? new Date(pushedAtSeconds * 1000).toISOString() : undefined;
    return { kind: 'push', base: payload.before ?? '', toDefaultBranch: isDefaultBranch, at: pushedAt };
  }
  if (name === 'schedule') return { kind: 'weekly' };
  return parseDispatchEvent(payload, isDefaultBranch);
}
