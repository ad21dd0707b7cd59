import { setTimeout as sleep } from 'node:timers/promises';
import type { GitHub } from './client.ts';
import { GitHubOperationError, ignoreHttpStatus, isRequestError } from './errors.ts';

/** Of several concurrent writers, one succeeds in each attempt, so this is also the maximum number of writers. */
const MAX_ATTEMPTS = 12;

const REGULAR_FILE = { type: 'blob', mode: '100644' } as const;

/** The SHAs of a branch's latest commit and of its tree. */
export interface BranchHead {
  commit: string;
  tree: string;
}

export async function getBranchHead({ rest: { git }, repo }: GitHub, branch: string): Promise<BranchHead | undefined> {
  const ref = await git.getRef({ ...repo, ref: `heads/${branch}` }).catch(ignoreHttpStatus(404));
  if (!ref) return undefined;
  const { data } = await git.getCommit({ ...repo, commit_sha: ref.data.object.sha });
  return { commit: data.sha, tree: data.tree.sha };
}

/** Uses the tree API, because the contents API returns 404 both for a missing file and for a commit that has not replicated. */
export async function readFile(
  { rest: { git }, repo }: GitHub,
  head: BranchHead,
  name: string,
): Promise<string | undefined> {
  const { data } = await git.getTree({ ...repo, tree_sha: head.tree });
  const sha = data.tree.find(({ path }) => path === name)?.sha;
  if (!sha) return undefined;
  return new TextDecoder().decode(Buffer.from((await git.getBlob({ ...repo, file_sha: sha })).data.content, 'base64'));
}

type Change = { message: string; files: Record<string, string> };

/** Returns the SHA of a new child commit of `head`, or undefined if `change` modifies no file. */
async function createCommit({ rest: { git }, repo }: GitHub, head: BranchHead | undefined, change: Change) {
  const entries = Object.entries(change.files).map(([path, content]) => ({ path, content, ...REGULAR_FILE }));
  const { data: tree } = await git.createTree({ ...repo, base_tree: head?.tree, tree: entries });
  if (tree.sha === head?.tree) return undefined;
  const parents = head ? [head.commit] : [];
  return (await git.createCommit({ ...repo, message: change.message, tree: tree.sha, parents })).data.sha;
}

/** Whether a repository rule, and not a concurrent write, caused the rejection of an update from `head`. */
async function isBlockedByRule(github: GitHub, branch: string, head: BranchHead | undefined, error: Error) {
  if (/protected|rule|restricted/i.test(error.message)) return true;
  if (!isRequestError(error, 422) || /already exists|fast.forward|does not exist/i.test(error.message)) return false;
  // A ruleset can answer with only "Reference update failed". A concurrent write would have moved the branch.
  return (await getBranchHead(github, branch))?.commit === head?.commit;
}

/** Commits the change that `createChange` derives from the branch's head. It retries if a concurrent write moves the head. */
export async function editBranch(
  github: GitHub,
  branch: string,
  createChange: (head: BranchHead | undefined) => Promise<Change | undefined>,
): Promise<void> {
  const { rest, repo } = github;
  for (let attemptCount = 1; ; attemptCount++) {
    const head = await getBranchHead(github, branch);
    const change = await createChange(head);
    const sha = change && (await createCommit(github, head, change));
    if (!sha) return;
    try {
      if (head) await rest.git.updateRef({ ...repo, ref: `heads/${branch}`, sha, force: false });
      else await rest.git.createRef({ ...repo, ref: `refs/heads/${branch}`, sha });
      return;
    } catch (error) {
      if (!isRequestError(error, 409, 422)) throw error;
      if (await isBlockedByRule(github, branch, head, error)) {
        throw new GitHubOperationError(
          `a ruleset or a branch protection rule blocks the ${head ? 'update' : 'creation'} of the branch ${branch}`,
          `Exclude ${branch} from the rule's target branches, under Settings > Rules or Settings > Branches.`,
        );
      }
      if (attemptCount === MAX_ATTEMPTS) throw error;
    }
    await sleep(Math.random() * 250 * attemptCount);
  }
}
