import { execFile } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { FaultError } from '../../../core/errors.ts';
import { createDiskFullError } from '../disk.ts';

// Each copy of a file has its own inode and change time. Git must ignore both, or it would read every file again.
const CONFIG = `[core]
	checkStat = minimal
	trustctime = false
[user]
	name = Developer
	email = developer@example.invalid
[gc]
	auto = 0
[maintenance]
	auto = false
`;

/** The files are committed as they are in the working tree, where conversions such as Git LFS have been applied. */
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';

/** A constant date makes the commit id depend on the files alone. */
const COMMIT_DATE = '2026-01-01T00:00:00Z';

interface GitDirectoryOptions {
  gitDirectory: string;
  workTree: string;
  /** The files to commit, relative to `workTree`. */
  paths: string[];
  /** The PATH on which git is found. No other variable, and no configuration file of the user, applies. */
  searchPath: string | undefined;
}

/** Creates a repository whose branch `main` has one commit. It shares nothing with the user's repository. */
export async function createGitDirectory({ gitDirectory, workTree, paths, searchPath }: GitDirectoryOptions) {
  const env = {
    PATH: searchPath,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_DATE: COMMIT_DATE,
    GIT_COMMITTER_DATE: COMMIT_DATE,
    GIT_DIR: gitDirectory,
  };
  async function runGit(args: string[], input = ''): Promise<string> {
    const execution = promisify(execFile)('git', args, { cwd: workTree, env });
    // If git exits early, its exit code reports the error.
    execution.child.stdin?.on('error', () => {}).end(input);
    const { stdout } = await execution.catch(({ message }: Error) => {
      if (/No space|quota/.test(message)) throw createDiskFullError();
      throw new FaultError({
        kind: 'setup',
        cause: `The checkout for "workspace: repository" could not be committed (${message.trim().slice(-600)}).`,
        remedy: 'Correct what git reports, or list the files of the case under "files".',
      });
    });
    return stdout.trim();
  }

  await runGit(['init', '--quiet', '--template=', '--initial-branch=main']);
  await runGit(['config', 'core.bare', 'false']);
  appendFileSync(join(gitDirectory, 'config'), CONFIG);
  mkdirSync(join(gitDirectory, 'info'));
  writeFileSync(join(gitDirectory, 'info/attributes'), ATTRIBUTES);
  // With this threshold, git writes all blobs into one pack file instead of one file each.
  const packOptions = ['-c', 'core.bigFileThreshold=1', '-c', 'core.compression=1'];
  await runGit([...packOptions, 'update-index', '--add', '-z', '--stdin'], paths.map((path) => `${path}\0`).join(''));
  const commit = await runGit(['commit-tree', '-m', 'Initial commit', await runGit(['write-tree'])]);
  await runGit(['update-ref', 'HEAD', commit]);
  await runGit(['repack', '-d', '-n', '-q', '--window=0']);
}
