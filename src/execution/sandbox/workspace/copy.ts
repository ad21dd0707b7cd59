import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { InputFile } from '../../../catalog/evals/case.ts';
import { FaultError } from '../../../core/errors.ts';
import { isWithin, resolveRealPath } from '../../../core/paths.ts';
import { removeTree } from '../../../core/temporary-directory.ts';
import { createEventLoopYielder, rethrowDiskFault } from '../disk.ts';
import type { Sandbox } from '../sandbox.ts';
import { createExclusionFault } from './input-filter.ts';

const LIMITS = { files: 20_000, megabytes: 500 };

type CopyStep = { to: string } & (
  | { content: string }
  | { file: string; mode: number }
  | { link: string }
  | { directory: true }
);

const createInputError = (cause: string, remedy: string) => new FaultError({ kind: 'evals', cause, remedy });

/** What to do with an entry of `files` that `sandbox.inputFilter` excludes. Inside a directory it is always omitted. */
type OnExcluded = 'fault' | 'omit';

/**
 * Copies files into the workspace, and is the only function that does. An existing entry at a destination is
 * replaced, and a symbolic link there is never followed.
 */
export async function copyFilesToWorkspace(
  sandbox: Sandbox,
  root: string,
  files: InputFile[],
  onExcluded: OnExcluded = 'fault',
): Promise<void> {
  const steps = await planCopy(sandbox, realpathSync(root), files, onExcluded);
  await executeCopySteps(sandbox.host.workspace, steps).catch(rethrowDiskFault);
}

/** Inspects every source before anything is copied, so that inputs above `LIMITS` are refused immediately. */
async function planCopy(
  sandbox: Sandbox,
  root: string,
  files: InputFile[],
  onExcluded: OnExcluded,
): Promise<CopyStep[]> {
  const { workspace } = sandbox.host;
  const steps: CopyStep[] = [];
  let totalBytes = 0;

  async function addSteps(from: string, to: string, ancestors: string[]): Promise<void> {
    const name = relative(root, from);
    const realPath = resolveRealPath(from);
    if (!realPath && ancestors.length > 0) return; // A dangling link.
    if (!realPath) throw createInputError(`The input ${name} does not exist.`, 'Add it, or correct its path.');
    const exclusion = await sandbox.inputFilter.findExclusion(root, from);
    if (exclusion && (ancestors.length > 0 || onExcluded === 'omit')) return;
    if (exclusion) throw await createExclusionFault(root, from, exclusion);
    // The repository may be untrusted: its links must not expose host files or git's credentials to a trial.
    if (!isWithin(realPath, root) || relative(root, realPath).split('/').includes('.git')) {
      throw createInputError(
        `The input ${name} leads out of the repository's files.`,
        'Commit the file itself in its place.',
      );
    }
    const link = ancestors[0] && realPath !== from && isWithin(realPath, ancestors[0]) && readlinkSync(from);
    if (link && !isAbsolute(link) && isWithin(resolve(dirname(from), link), ancestors[0] ?? realPath))
      return void steps.push({ to, link });
    if (ancestors.some((directory) => isWithin(directory, realPath))) return; // A link to an ancestor would recurse forever.

    const stats = statSync(realPath);
    if (stats.isFile()) steps.push({ to, file: realPath, mode: stats.mode });
    if (stats.isDirectory()) steps.push({ to, directory: true });
    totalBytes += stats.isFile() ? stats.size : 0;
    if (steps.length > LIMITS.files || totalBytes > LIMITS.megabytes * 2 ** 20) {
      throw createInputError(
        `With ${name}, the inputs pass the limit of ${LIMITS.files} files or ${LIMITS.megabytes} MB.`,
        'Bring fewer, and let a set-up command fetch or install the rest.',
      );
    }
    if (!stats.isDirectory()) return;
    for (const child of readdirSync(realPath))
      if (child !== '.git') await addSteps(join(realPath, child), join(to, child), [...ancestors, realPath]);
  }

  for (const file of files) {
    const to = resolve(workspace, file.to);
    if (!isWithin(to, workspace))
      throw createInputError(
        `The input ${file.to} would lie outside the workspace.`,
        'Give it a relative path without "..".',
      );
    if ('content' in file) steps.push({ to, content: file.content });
    else await addSteps(resolve(root, file.from), to, []);
  }
  if (steps.some((step) => step.to === workspace && !('directory' in step))) {
    throw createInputError(
      'An input file is to be placed at ".", which is the workspace itself.',
      'Give it a file name.',
    );
  }
  return steps;
}

async function executeCopySteps(workspace: string, steps: CopyStep[]): Promise<void> {
  const existingDirectories = new Set([dirname(workspace)]);

  function ensureDirectory(path: string): void {
    if (existingDirectories.has(path)) return;
    ensureDirectory(dirname(path));
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) chmodSync(path, stats.mode | 0o700);
    else {
      if (stats) unlinkSync(path);
      mkdirSync(path);
    }
    existingDirectories.add(path);
  }

  const yieldToEventLoop = createEventLoopYielder();
  for (const step of steps) {
    await yieldToEventLoop();
    ensureDirectory('directory' in step ? step.to : dirname(step.to));
    if ('directory' in step) continue;
    if (lstatSync(step.to, { throwIfNoEntry: false })) await removeTree(step.to);
    if (existingDirectories.has(step.to))
      for (const path of existingDirectories) if (isWithin(path, step.to)) existingDirectories.delete(path);
    if ('link' in step) symlinkSync(step.link, step.to);
    else if ('file' in step) {
      copyFileSync(step.file, step.to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      // Git does not store the write bit, so a trial must not depend on it.
      if (!(step.mode & constants.S_IWUSR)) chmodSync(step.to, step.mode | constants.S_IWUSR);
    } else writeFileSync(step.to, step.content, { flag: 'wx' });
  }
}
