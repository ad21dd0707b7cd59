import { findCommit, findMergeBase, GitError, runGit } from './git.ts';

/** The token goes only to `serverUrl`, such as https://github.com. It may be empty. */
export interface GitAuth {
  token: string;
  serverUrl: string;
}

const FETCH_TIMEOUT_MS = 300_000;
const DEEPEN_FLAGS = ['--deepen=50', '--deepen=1000', '--unshallow'];

/** The token is passed in the environment, because arguments are visible to every process and git config persists. */
async function fetchFromOrigin(root: string, args: string[], { token, serverUrl }: GitAuth): Promise<boolean> {
  const header = `http.${new URL(serverUrl).origin}/.extraheader`;
  // The empty value drops a header that the checkout left behind; GitHub refuses a request with two.
  const configArguments = token ? ['-c', `${header}=`, `--config-env=${header}=SKILLGATE_GIT_HEADER`] : [];
  const env = {
    SKILLGATE_GIT_HEADER: `Authorization: basic ${btoa(`x-access-token:${token}`)}`,
    GIT_TERMINAL_PROMPT: '0',
  };
  const fetchArguments = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc', 'origin'];
  try {
    await runGit(root, [...configArguments, ...fetchArguments, ...args], { env, timeout: FETCH_TIMEOUT_MS });
    return true;
  } catch (error) {
    if (error instanceof GitError) return false;
    throw error;
  }
}

async function isShallow(root: string): Promise<boolean> {
  return (await runGit(root, ['rev-parse', '--is-shallow-repository'])).trim() === 'true';
}

/** Fetches a commit unless the checkout has it. Returns false if it is unavailable, as after a force push. */
export async function ensureCommit(root: string, sha: string, auth: GitAuth): Promise<boolean> {
  if (!/^[\da-f]{40,64}$/.test(sha) || /^0+$/.test(sha)) return false;
  if (await findCommit(root, sha)) return true;
  // --depth would make a full clone shallow.
  return fetchFromOrigin(root, [...((await isShallow(root)) ? ['--depth=1'] : []), sha], auth);
}

/** Deepens a shallow checkout until HEAD and `sha` have a merge base, and returns it. */
export async function ensureMergeBase(root: string, sha: string, auth: GitAuth): Promise<string | undefined> {
  const head = await findCommit(root, 'HEAD');
  if (!head || !(await ensureCommit(root, sha, auth))) return undefined;
  for (const depth of DEEPEN_FLAGS) {
    if ((await findMergeBase(root, sha)) || !(await isShallow(root))) break;
    if (!(await fetchFromOrigin(root, [depth, sha, head], auth))) break;
  }
  return findMergeBase(root, sha);
}
