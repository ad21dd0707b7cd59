import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  type Stats,
  symlinkSync,
} from 'node:fs';
import { getAncestorDirectories } from '../../../core/paths.ts';
import { removeTree } from '../../../core/temporary-directory.ts';
import { createEventLoopYielder } from '../disk.ts';

/** A file to copy from the absolute path `source`. Without `mtime`, the copy has the current time. */
export interface MirroredFile {
  source: string;
  isLink: boolean;
  /** The permissions, if they differ from those of `source`. */
  mode?: number;
  /** In seconds since the epoch. */
  mtime?: number;
}

/** The expected content of a directory, by relative path. */
export interface MirrorPlan {
  files: Map<string, MirroredFile>;
  /** Parents precede their children. */
  directories: Set<string>;
}

export function createMirrorPlan(files: Map<string, MirroredFile>, emptyDirectories: string[] = []): MirrorPlan {
  const directories = new Set<string>();
  for (const path of [...files.keys(), ...emptyDirectories.map((directory) => `${directory}/`)])
    for (const directory of getAncestorDirectories(path).reverse()) if (directory !== '.') directories.add(directory);
  return { files, directories };
}

/** The metadata that shows whether an entry has changed. */
type Stamp = Pick<Stats, 'mode' | 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>;

const createStamp = ({ mode, ino, size, mtimeMs, ctimeMs }: Stats): Stamp => ({ mode, ino, size, mtimeMs, ctimeMs });

/** No unprivileged process can write to a file and keep its change time. That of a directory changes with its entries. */
const matchesStamp = (stats: Stats, { mode, ino, size, mtimeMs, ctimeMs }: Stamp) =>
  stats.mode === mode &&
  (stats.isDirectory() ||
    (stats.ctimeMs === ctimeMs && stats.ino === ino && stats.size === size && stats.mtimeMs === mtimeMs));

/** A directory that can be restored to a plan by copying only the entries that have changed since the last time. */
export class Mirror {
  /** The stamp of each entry when it was copied. */
  #stamps = new Map<string, Stamp>();
  #plan?: MirrorPlan;

  /** Whether the entry at `path` in `root` is still as `restore` left it. Its parents must not be symbolic links. */
  isUnchanged(root: string, path: string): boolean {
    const stamp = this.#stamps.get(path);
    const stats = stamp && lstatSync(`${root}/${path}`, { throwIfNoEntry: false });
    return stamp && stats ? matchesStamp(stats, stamp) : false;
  }

  /** Makes `root`, which is the mirror's current location, match `plan`. It never follows a symbolic link. */
  async restore(root: string, plan: MirrorPlan): Promise<void> {
    const stamps = await this.#removeChangedEntries(root, plan);
    const recordStamp = (path: string) => stamps.set(path, createStamp(lstatSync(`${root}/${path}`)));
    const yieldToEventLoop = createEventLoopYielder();
    for (const path of plan.directories) {
      if (stamps.has(path)) continue;
      await yieldToEventLoop();
      mkdirSync(`${root}/${path}`);
      recordStamp(path);
    }
    // For small files, the synchronous calls take about half the CPU time of the asynchronous ones.
    for (const [path, { source, isLink, mode, mtime }] of plan.files) {
      if (stamps.has(path)) continue;
      await yieldToEventLoop();
      const target = `${root}/${path}`;
      if (isLink) symlinkSync(readlinkSync(source, 'buffer'), target);
      else copyFileSync(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      if (mode !== undefined) chmodSync(target, mode);
      if (mtime !== undefined) lutimesSync(target, mtime, mtime);
      recordStamp(path);
    }
    this.#stamps = stamps;
    this.#plan = plan;
  }

  /** Returns the stamps of the entries that remain. */
  async #removeChangedEntries(root: string, plan: MirrorPlan): Promise<Map<string, Stamp>> {
    const stamps = new Map<string, Stamp>();
    const prefixes = [''];
    const yieldToEventLoop = createEventLoopYielder();
    for (const prefix of prefixes) {
      await yieldToEventLoop();
      // As bytes, because an agent can create a name that is not UTF-8.
      for (const name of readdirSync(`${root}/${prefix}`, 'buffer')) {
        const path = prefix + name.toString();
        const isDirectory = plan.directories.has(path);
        const source = plan.files.get(path)?.source;
        const isPlanned = isDirectory || (source !== undefined && source === this.#plan?.files.get(path)?.source);
        if (!isPlanned || !this.isUnchanged(root, path)) await removeEntry(`${root}/${prefix}`, name);
        else {
          stamps.set(path, this.#stamps.get(path) as Stamp);
          if (isDirectory) prefixes.push(`${path}/`);
        }
      }
    }
    return stamps;
  }
}

/** `removeTree` takes only UTF-8 paths, so the entry `name` is first moved to one. `directory` ends with a slash. */
async function removeEntry(directory: string, name: Buffer): Promise<void> {
  const path = directory + randomUUID();
  renameSync(Buffer.concat([Buffer.from(directory), name]), path);
  await removeTree(path);
}
