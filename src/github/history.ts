import { parseJson } from '../core/json.ts';
import { type History, historySchema } from '../record/history.ts';
import type { RunRecord } from '../record/schema.ts';
import { BADGE_FILE, renderBadge, renderResults } from '../report/markdown/history.ts';
import { appendRun, pruneHistory } from '../scoring/verdict/history/append.ts';
import { type BranchHead, editBranch, getBranchHead, readFile } from './branch.ts';
import type { GitHub } from './client.ts';
import { GitHubOperationError, type Result, tryGitHubOperation } from './errors.ts';

const BRANCH = 'skillgate-results';
const FILE = 'history.json';

/** Throws for an invalid file. If it were treated as an empty history, the run would overwrite it. */
async function readHistoryAtHead(github: GitHub, head: BranchHead | undefined): Promise<History | undefined> {
  const text = head && (await readFile(github, head, FILE));
  if (text === undefined) return undefined;
  const rawHistory = parseJson(text) as { schemaVersion?: unknown } | undefined;
  const { data } = historySchema.safeParse(rawHistory);
  if (data) return data;
  const file = `${FILE} on the branch ${BRANCH}`;
  if (Number(rawHistory?.schemaVersion) > historySchema.shape.schemaVersion.value) {
    throw new GitHubOperationError(
      `${file} was written by a newer skillgate`,
      'Use that version in this workflow too.',
    );
  }
  throw new GitHubOperationError(
    `${file} is damaged`,
    'Restore an earlier version of the file, or delete it to start a new history.',
  );
}

export function readHistory(github: GitHub): Promise<Result<History | undefined>> {
  const requirements = {
    failureSummary: 'Earlier results could not be read, so there are no trends',
    permission: 'contents: read',
  };
  return tryGitHubOperation(github, requirements, async () =>
    readHistoryAtHead(github, await getBranchHead(github, BRANCH)),
  );
}

/** Only a run of the newest commit removes skills, because an older commit lacks those that were added since. */
async function removeDeletedSkills(
  github: GitHub,
  history: History,
  existingPaths: string[],
  commit?: string,
): Promise<History> {
  const prunedHistory = pruneHistory(history, existingPaths);
  if (prunedHistory.skills.length === history.skills.length) return history;
  const [newest] = (await github.rest.repos.listCommits({ ...github.repo, per_page: 1 })).data;
  return newest?.sha === commit ? prunedHistory : history;
}

/** Adds a run of the default branch. `existing` are the paths of all skills in the repository. */
export function appendHistory(
  github: GitHub,
  { record, existing: existingPaths }: { record: RunRecord; existing?: string[] },
): Promise<Result<void>> {
  const createChange = async (head: BranchHead | undefined) => {
    const storedHistory = await readHistoryAtHead(github, head);
    const prunedHistory =
      storedHistory && existingPaths
        ? await removeDeletedSkills(github, storedHistory, existingPaths, record.commit)
        : storedHistory;
    if (prunedHistory === storedHistory && record.skills.length === 0 && !record.deferred) return undefined;
    const history = appendRun(prunedHistory, record);
    return {
      // Other CI services build every branch unless told not to.
      message: `Record the results of ${record.commit ?? 'a run'} [skip ci]`,
      files: {
        [FILE]: `${JSON.stringify(history)}\n`,
        'RESULTS.md': renderResults(history),
        [BADGE_FILE]: renderBadge(history),
      },
    };
  };
  const requirements = { failureSummary: 'This run keeps no history', permission: 'contents: write' };
  return tryGitHubOperation(github, requirements, () => editBranch(github, BRANCH, createChange));
}
