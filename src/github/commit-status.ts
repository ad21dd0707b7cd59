import type { Status } from '../record/schema.ts';
import { type GitHub, NO_RETRY, retryOperation } from './client.ts';
import { type Result, tryGitHubOperation } from './errors.ts';

/** The commit of a pull request that a maintainer has reviewed and had evaluated. */
type ReviewedCommit = { pull: number; commit: string };

const STATES = { passed: 'success', failed: 'failure', 'not-measured': 'error' } as const;

// The same commit affects other skills against another base, so the context includes the pull request number.
const getStatusContext = (pull: number) => `skillgate / reviewed commit of #${pull}`;

/** Writes a verdict as a commit status. `status` is whether the run blocks, so `no-evals` counts as a pass. */
export function writeVerdictStatus(
  github: GitHub,
  { pull, commit, status, runUrl }: ReviewedCommit & { status: Status; runUrl?: string },
): Promise<Result<void>> {
  const requirements = { failureSummary: 'The verdict was not left on the commit', permission: 'statuses: write' };
  return tryGitHubOperation(github, requirements, async () => {
    await github.rest.repos.createCommitStatus({
      ...github.repo,
      sha: commit,
      context: getStatusContext(pull),
      state: STATES[status === 'no-evals' ? 'passed' : status],
      description: `A maintainer's run: ${status}`,
      target_url: runUrl,
    });
  });
}

/** Returns the latest verdict on `commit`. Any app or collaborator can post a status, so only this token's statuses count. */
export function findVerdictStatus(
  github: GitHub,
  { pull, commit }: ReviewedCommit,
): Promise<Result<{ status: Status; url?: string } | undefined>> {
  const requirements = {
    failureSummary: "A maintainer's verdict could not be looked up",
    permission: 'statuses: read',
  };
  return tryGitHubOperation(github, requirements, async () => {
    const query = { ...github.repo, ref: commit, per_page: 100 };
    const newestFirst = await github.paginate(github.rest.repos.listCommitStatusesForRef, query);
    const verdicts = newestFirst.filter(({ context }) => context === getStatusContext(pull));
    if (verdicts.length === 0) return undefined;
    const login = await github.getLogin();
    const ownVerdict = verdicts.find(({ creator }) => creator?.login === login);
    const status = (Object.keys(STATES) as (keyof typeof STATES)[]).find(
      (candidate) => STATES[candidate] === ownVerdict?.state,
    );
    return status && { status, url: ownVerdict?.target_url ?? undefined };
  });
}

/** Runs the pull request's failed gate again, so that it finds the verdict. Resolves to false if there is no failed run. */
export function rerunGate(
  github: GitHub,
  { workflow, commit }: { workflow: string; commit: string },
): Promise<Result<boolean>> {
  const requirements = { failureSummary: "The pull request's check was not run again", permission: 'actions: write' };
  const rerunFailedJobs = async () => {
    const query = { ...github.repo, workflow_id: workflow, event: 'pull_request', head_sha: commit, per_page: 1 };
    const [latest] = (await github.rest.actions.listWorkflowRuns(query)).data.workflow_runs;
    if (latest?.status !== 'completed' || latest.conclusion === 'success') return false;
    await github.rest.actions.reRunWorkflowFailedJobs({ ...github.repo, run_id: latest.id, ...NO_RETRY });
    return true;
  };
  return tryGitHubOperation(github, requirements, () => retryOperation(rerunFailedJobs));
}
