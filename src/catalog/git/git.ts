import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { createTemporaryDirectory } from '../../core/temporary-directory.ts';

/** The root of the repository that contains `directory`, or else `directory` itself. */
export function findRepositoryRoot(directory: string): string {
  for (let candidate = directory; candidate !== dirname(candidate); candidate = dirname(candidate)) {
    if (existsSync(join(candidate, '.git'))) return candidate;
  }
  return directory;
}

interface GitOptions {
  env?: Record<string, string>;
  timeout?: number;
}

/** Git exited with an error. `stderr` is its error output. */
export class GitError extends UsageError {
  readonly stderr: string;

  constructor(stderr: string) {
    super(`git failed: ${stderr}`);

    this.stderr = stderr;
  }
}

/** Runs git in `root` and returns its stdout. */
export function runGit(root: string, args: string[], { env, timeout }: GitOptions = {}): Promise<string> {
  const options = { cwd: root, env: { ...process.env, ...env }, timeout, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    execFile('git', args, { ...options, encoding: 'buffer' }, (error, stdout, stderr) => {
      if (!error) resolve(new TextDecoder().decode(stdout));
      else if (error.code === 'ENOENT') reject(new UsageError('git is not installed. Install it and put it on PATH.'));
      else reject(new GitError(error.killed ? 'it timed out' : stderr.toString().trim()));
    });
  });
}

/** Returns the trimmed stdout, or undefined if git fails with an empty stderr, which means that it found no result. */
async function queryGit(root: string, args: string[]): Promise<string | undefined> {
  try {
    return (await runGit(root, args)).trim();
  } catch (error) {
    if (error instanceof GitError && !error.stderr) return undefined;
    throw error;
  }
}

/** The commit that a ref names, if the checkout has it. */
export async function findCommit(root: string, ref: string): Promise<string | undefined> {
  // Two steps, because a suffix would become part of a ref such as `:/message`.
  const object = await queryGit(root, ['rev-parse', '--quiet', '--verify', '--end-of-options', ref]);
  return object?.match(/^[\da-f]+$/)
    ? queryGit(root, ['rev-parse', '--quiet', '--verify', `${object}^{commit}`])
    : undefined;
}

async function resolveCommit(root: string, ref: string): Promise<string> {
  const commit = await findCommit(root, ref).catch((error) => {
    if (!(error instanceof GitError)) throw error;
    throw new UsageError(`Cannot look up "${ref}": ${error.stderr}\nRun this in a git checkout that has that ref.`);
  });
  if (commit) return commit;
  throw new UsageError(`This checkout has no commit, branch or tag "${ref}". Check the spelling, or fetch it first.`);
}

/** Undefined outside a repository, before its first commit, and without git. */
export function getHeadCommit(root: string): Promise<string | undefined> {
  return runGit(root, ['rev-parse', '--quiet', '--verify', 'HEAD']).then(
    (commit) => commit.trim(),
    () => undefined,
  );
}

/** Reads the commit object, because other git commands report no parents at the boundary of a shallow checkout. */
export async function getParentCommits(root: string, commit: string): Promise<string[]> {
  const [headers = ''] = (await runGit(root, ['cat-file', 'commit', commit])).split('\n\n');
  return headers.match(/(?<=^parent )[\da-f]+$/gm) ?? [];
}

export function findMergeBase(root: string, ref: string): Promise<string | undefined> {
  return queryGit(root, ['merge-base', '--end-of-options', ref, 'HEAD']);
}

export interface Change {
  /** The commit that the working tree is compared with. */
  base: string;
  /** The paths that differ. A submodule is one path. */
  files: string[];
}

/**
 * The files under `root` that differ between the merge base with `ref` and the working tree. A rename counts as both
 * of its paths. Where a shallow checkout hides the merge base, `ref` itself is used, which can only add files.
 * A push sets `useMergeBase` to false, because the commits that a force push drops are part of its change.
 */
export async function listChangedFiles(root: string, ref: string, { useMergeBase = true } = {}): Promise<Change> {
  // If git fails here, resolveCommit throws the more specific error.
  const mergeBase = useMergeBase ? await findMergeBase(root, ref).catch(() => undefined) : undefined;
  const base = mergeBase ?? (await resolveCommit(root, ref));
  const outputs = await Promise.all([
    runGit(root, ['diff', '--name-only', '--no-renames', '--ignore-submodules=none', '--relative', '-z', base, '--']),
    runGit(root, ['ls-files', '--others', '--exclude-standard', '-z']),
  ]);
  // A repository nested in this one is listed as a directory, with a trailing slash.
  return { base, files: [...new Set(outputs.join('').split(/\/?\0/))].filter(Boolean).sort() };
}

/** A file's text at a commit. `path` is relative to `root`. */
export async function readFileAtCommit(root: string, commit: string, path: string): Promise<string | undefined> {
  const entry = await runGit(root, ['--literal-pathspecs', 'ls-tree', '-z', commit, '--', path]);
  const blob = /^\d+ blob ([\da-f]+)/.exec(entry)?.[1];
  return blob && runGit(root, ['cat-file', 'blob', blob]);
}

/** Exports `root` at `ref` to a temporary directory, without changing the checkout or its index. */
export async function exportCommit(root: string, ref: string): Promise<{ dir: string; remove(): Promise<void> }> {
  const commit = await resolveCommit(root, ref);
  const temporaryDirectory = createTemporaryDirectory();
  const remove = () => rm(temporaryDirectory, { recursive: true, force: true });
  try {
    // A separate index is used, because `git archive` omits export-ignore paths, which often include evals.
    const env = { GIT_INDEX_FILE: join(temporaryDirectory, 'index') };
    const fullCheckoutArguments = ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false'];
    await runGit(root, [...fullCheckoutArguments, 'read-tree', commit], { env });
    await runGit(root, [...fullCheckoutArguments, 'checkout-index', '--all', `--prefix=${temporaryDirectory}/tree/`], {
      env,
    });
    const dir = resolve(
      temporaryDirectory,
      'tree',
      (await runGit(root, ['rev-parse', '--show-prefix'])).replace(/\n$/, ''),
    );
    await mkdir(dir, { recursive: true });
    return { dir, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}
