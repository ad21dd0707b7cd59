import { chmodSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from 'node:fs';
import { join, relative } from 'node:path';
import { memoize } from '../../../core/memoize.ts';
import { removeTree } from '../../../core/temporary-directory.ts';
import { createSandboxDirectory, rethrowDiskFault } from '../disk.ts';
import type { Sandbox } from '../sandbox.ts';
import { createGitDirectory } from './git-directory.ts';
import { createMirrorPlan, Mirror, type MirroredFile, type MirrorPlan } from './mirror.ts';

// A checkout is a plain directory, which later trials reuse. An overlay mount would avoid the first copy, but in a user
// namespace it cannot rename a directory, which breaks `git mv`, and it exists neither on macOS nor without the sandbox.

/** A git checkout in a sandbox's workspace. Disposing of it takes it out of the workspace. */
export interface Checkout extends Disposable {
  /** A directory that has the original of each file at the same path. */
  originalsDirectory: string;
  /** Whether `path` is a file of the checkout that nothing has modified. Its parents must not be symbolic links. */
  isUnchanged(path: string): boolean;
}

/** The checkouts of one run. They are copied from one snapshot of the working tree, which no sandbox can access. */
export class CheckoutPool implements AsyncDisposable {
  readonly #files: Map<string, MirroredFile>;
  readonly #searchPath: string | undefined;
  readonly #directory = createSandboxDirectory();
  readonly #snapshotDirectory = join(this.#directory, 'snapshot');
  readonly #idleCheckouts: { directory: string; mirror: Mirror }[] = [];
  /** Git detects an edit by its modification time in whole seconds, so that of the unedited files is in the past. */
  readonly #mtime = Math.floor(Date.now() / 1000) - 60;
  #snapshot?: Promise<void>;

  /** `files` has every file that a checkout may contain. git is found on `searchPath`. */
  constructor(files: Map<string, MirroredFile>, searchPath: string | undefined) {
    this.#files = files;
    this.#searchPath = searchPath;
  }

  async #createSnapshot(): Promise<void> {
    mkdirSync(this.#snapshotDirectory, { recursive: true });
    const files = new Map([...this.#files].map(([path, file]) => [path, { ...file, mtime: this.#mtime }]));
    await new Mirror().restore(this.#snapshotDirectory, createMirrorPlan(files));
  }

  readonly #getPlan = memoize(async (paths: string[]): Promise<MirrorPlan> => {
    this.#snapshot ??= this.#createSnapshot();
    await this.#snapshot;
    const workTree = this.#snapshotDirectory;
    const parent = mkdtempSync(join(this.#directory, 'git-'));
    const gitDirectory = join(parent, '.git');
    await createGitDirectory({ gitDirectory, workTree, paths, searchPath: this.#searchPath });

    const files = new Map<string, MirroredFile>();
    for (const path of paths) {
      const isLink = this.#files.get(path)?.isLink === true;
      files.set(path, { source: `${workTree}/${path}`, isLink, mtime: this.#mtime });
    }
    const directories: string[] = [];
    for (const entry of readdirSync(gitDirectory, { recursive: true, withFileTypes: true })) {
      const source = join(entry.parentPath, entry.name);
      if (entry.isDirectory()) directories.push(relative(parent, source));
      else files.set(relative(parent, source), { source, isLink: false });
    }
    return createMirrorPlan(files, directories);
  });

  /** Replaces the empty workspace of `sandbox` with a checkout of `paths`. The same array gives the same commit. */
  async attach(sandbox: Sandbox, paths: string[]): Promise<Checkout> {
    const { workspace } = sandbox.host;
    const plan = await this.#getPlan(paths).catch(rethrowDiskFault);
    const { directory, mirror } = this.#idleCheckouts.pop() ?? {
      directory: mkdtempSync(join(this.#directory, 'checkout-')),
      mirror: new Mirror(),
    };
    await mirror.restore(directory, plan).catch(rethrowDiskFault);
    chmodSync(directory, lstatSync(workspace).mode);
    renameSync(directory, workspace);
    return {
      originalsDirectory: this.#snapshotDirectory,
      isUnchanged: (path) => mirror.isUnchanged(workspace, path),
      [Symbol.dispose]: () => {
        // Without the sandbox, an agent can remove or replace its workspace.
        if (!lstatSync(workspace, { throwIfNoEntry: false })?.isDirectory()) return;
        chmodSync(workspace, 0o700);
        renameSync(workspace, directory);
        this.#idleCheckouts.push({ directory, mirror });
      },
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return removeTree(this.#directory);
  }
}
