import { type GitHub, NO_RETRY, readPullRequest, retryOperation } from './client.ts';
import { ignoreHttpStatus, type Result, tryGitHubOperation } from './errors.ts';

/** In bytes: GitHub's 65,536 characters, minus an allowance for the marker. */
export const COMMENT_LIMIT = 65_000;

const MARKER = /^<!-- skillgate:comment run=(\d+) -->/;

interface CommentRequest {
  pull: number;
  /** The pull request's head commit when this run started. */
  head: string;
  /** Increases with each run, and is unchanged by a re-run. */
  runId: number;
  body: string;
  /** Update an existing comment, but do not create one. */
  onlyUpdate?: boolean;
}

/** Lists the comments that start with `MARKER` and that this token wrote, with the latest run first. */
async function listOwnComments(github: GitHub, pull: number) {
  const query = { ...github.repo, issue_number: pull, per_page: 100 };
  const markedComments = (await github.paginate(github.rest.issues.listComments, query)).flatMap(
    ({ id, body = '', user }) => {
      const run = MARKER.exec(body)?.[1];
      return run ? [{ id, body, author: user?.login, runId: Number(run) }] : [];
    },
  );
  if (markedComments.length === 0) return [];
  const login = await github.getLogin();
  return markedComments.filter(({ author }) => author === login).sort((a, b) => b.runId - a.runId || a.id - b.id);
}

/** Concurrent runs can each create a comment. This deletes all but the latest one, and returns it. */
async function deduplicateComments(github: GitHub, pull: number) {
  const [latest, ...duplicates] = await listOwnComments(github, pull);
  for (const { id } of duplicates) {
    await github.rest.issues.deleteComment({ ...github.repo, comment_id: id }).catch(ignoreHttpStatus(404));
  }
  return latest;
}

/** Creates or updates the pull request's single comment. */
export function upsertComment(
  github: GitHub,
  { pull, head, runId, body: report, onlyUpdate }: CommentRequest,
): Promise<Result<'created' | 'updated' | 'superseded' | 'none'>> {
  const body = `<!-- skillgate:comment run=${runId} -->\n${report}`;
  const writeComment = async () => {
    // A newer run may have written no comment, so the pull request's head is checked too.
    const [pullRequest, existing] = await Promise.all([
      readPullRequest(github, pull),
      deduplicateComments(github, pull),
    ]);
    if (!existing && onlyUpdate) return 'none';
    if ((pullRequest.ok && pullRequest.value.head !== head) || (existing && existing.runId > runId))
      return 'superseded';
    if (existing) {
      if (existing.body === body) return 'updated';
      // Not retried, because a newer run may have updated the comment in the meantime.
      const parameters = { ...github.repo, comment_id: existing.id, body, ...NO_RETRY };
      if (await github.rest.issues.updateComment(parameters).catch(ignoreHttpStatus(404))) return 'updated';
    }
    await github.rest.issues.createComment({ ...github.repo, issue_number: pull, body, ...NO_RETRY });
    // An error is ignored, because the comment exists and the next run deletes duplicates too.
    await deduplicateComments(github, pull).catch(ignoreHttpStatus());
    return 'created';
  };
  const requirements = { failureSummary: 'The comment was not posted', permission: 'pull-requests: write' };
  return tryGitHubOperation(github, requirements, () => retryOperation(writeComment));
}
