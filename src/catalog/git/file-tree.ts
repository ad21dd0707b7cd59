import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { posix, relative, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { isOutsideRepository } from '../../core/paths.ts';
import { GitError, runGit } from './git.ts';

const EXCLUDED_NAMES = new Set(['.git', 'node_modules', '__pycache__', '.venv', '.skillgate', '.DS_Store']);

/** What a run writes to its output directory. `trials` holds the agents' files, which may include skills. */
const OUTPUT_NAMES = new Set(['run.json', 'run.previous.json', 'junit.xml', 'report.html', 'report.md', 'trials']);
const RECORD_PREFIX = /^\{\s*"schemaVersion":/;

/** The decoder substitutes it for bytes that are not valid UTF-8. */
const REPLACEMENT_CHARACTER = '\uFFFD';

/** The repository's files, listed once. Paths are relative to its root, with forward slashes. */
export class FileTree {
  /** Includes symbolic links, which are never followed. */
  readonly files: string[] = [];
  readonly links = new Set<string>();
  /** The directories below the root that have a `.git` of their own, such as submodules. */
  readonly nestedRepositories: string[] = [];
  /** An absolute path without links. */
  readonly root: string;
  private readonly directories = new Map<string, [start: number, end: number]>();
  private fileSet?: Set<string>;

  constructor(root: string, ignoredPaths: Set<string>) {
    this.root = realpathSync(root);
    this.walkDirectory('.', this.root, ignoredPaths);
  }

  /** `hostPath` is a Buffer where the directory's path is not UTF-8. Its files are listed, but cannot be read. */
  private walkDirectory(directory: string, hostPath: string | Buffer, ignoredPaths: Set<string>): void {
    // A worktree repeats the whole repository.
    if (directory.endsWith('.claude/worktrees')) return;
    const entries = readEntries(hostPath);
    const isOutput = entries.some(({ name, entry }) => name === 'run.json' && entry.isFile()) && hasRunRecord(hostPath);
    const start = this.files.length;
    for (const { name, entry } of entries) {
      const path = directory === '.' ? name : `${directory}/${name}`;
      if (name === '.git' && directory !== '.' && typeof hostPath === 'string') this.nestedRepositories.push(directory);
      if (EXCLUDED_NAMES.has(name) || ignoredPaths.has(path) || (isOutput && OUTPUT_NAMES.has(name))) continue;
      const isUtf8 = typeof hostPath === 'string' && !name.includes(REPLACEMENT_CHARACTER);
      if (entry.isDirectory())
        this.walkDirectory(path, isUtf8 ? `${hostPath}/${name}` : joinBytes(hostPath, entry.name), ignoredPaths);
      if (entry.isSymbolicLink() && isUtf8) this.links.add(path);
      if (entry.isFile() || entry.isSymbolicLink()) this.files.push(path);
    }
    this.directories.set(directory, [start, this.files.length]);
  }

  /** Whether the listing holds this file or directory. */
  has(path: string): boolean {
    this.fileSet ??= new Set(this.files);
    return this.fileSet.has(path) || this.isDirectory(path);
  }

  isDirectory(path: string): boolean {
    return this.directories.has(path);
  }

  /** The files in a directory, at any depth. */
  listFilesUnder(directory: string): string[] {
    return this.files.slice(...(this.directories.get(directory) ?? [0, 0]));
  }

  /** The names of the files and non-empty directories in `directory`. */
  listEntryNames(directory: string): string[] {
    const start = directory === '.' ? 0 : directory.length + 1;
    return [...new Set(this.listFilesUnder(directory).map((file) => file.slice(start).split('/', 1)[0] ?? ''))];
  }

  exists(path: string): boolean {
    return existsSync(`${this.root}/${path}`);
  }

  /** Resolves the symbolic links in `path`. Undefined if the target does not exist or is outside the repository. */
  resolvePath(path: string): string | undefined {
    if (!this.exists(path)) return undefined;
    const realPath = relative(this.root, realpathSync.native(`${this.root}/${path}`)) || '.';
    return isOutsideRepository(realPath) ? undefined : realPath;
  }

  /** The target of `link`, relative to the root. It need not exist. */
  readLinkTarget(link: string): string {
    return relative(this.root, resolve(this.root, link, '..', readlinkSync(`${this.root}/${link}`))) || '.';
  }

  /** The file's text with LF line endings, or the reason why it cannot be read. `megabytes` is the size limit. */
  read(path: string, megabytes: number, { strict = false } = {}): string | { refusal: string } {
    if ((this.links.has(path) || !this.has(path)) && !this.resolvePath(path)) {
      return { refusal: 'It is a link that leads to no file of the repository. Commit the file itself in its place.' };
    }
    try {
      if (statSync(`${this.root}/${path}`).size > megabytes * 1e6) {
        return { refusal: `It is larger than the limit of ${megabytes} MB. Split it into smaller files.` };
      }
      return (strict ? strictDecoder : decoder).decode(readFileSync(`${this.root}/${path}`)).replace(/\r\n?/g, '\n');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return { refusal: 'It is not UTF-8 text. Save it as UTF-8.' };
      if (code === 'ENOENT' && path.includes(REPLACEMENT_CHARACTER)) {
        return { refusal: 'Its path is not valid UTF-8. Rename the file or directory.' };
      }
      return { refusal: `It cannot be read (${code}). Make it a file that you may read.` };
    }
  }
}

const decoder = new TextDecoder();
const strictDecoder = new TextDecoder('utf-8', { fatal: true });

const joinBytes = (directory: string | Buffer, name: string | Buffer) =>
  Buffer.concat([directory, '/', name].map((part) => Buffer.from(part)));

function readEntries(directory: string | Buffer) {
  try {
    const decodedEntries = readdirSync(directory, { withFileTypes: true });
    const isLossy = decodedEntries.some(({ name }) => name.includes(REPLACEMENT_CHARACTER));
    const entries = isLossy ? readdirSync(directory, { withFileTypes: true, encoding: 'buffer' }) : decodedEntries;
    return entries.map((entry) => ({ name: String(entry.name), entry })).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    // Git also skips an unreadable directory, such as a database volume.
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return [];
    throw error;
  }
}

/** Whether the run.json in `directory` starts as a run record does. A record can be too large to parse here. */
function hasRunRecord(directory: string | Buffer): boolean {
  const prefix = Buffer.alloc(64);
  try {
    const descriptor = openSync(joinBytes(directory, 'run.json'), 'r');
    readSync(descriptor, prefix);
    closeSync(descriptor);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EACCES') throw error;
  }
  return RECORD_PREFIX.test(prefix.toString());
}

/** The paths that the repository at `directory` ignores, relative to `root`. */
async function listIgnoredPaths(root: string, directory: string): Promise<string[]> {
  const args = ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z'];
  const output = await runGit(resolve(root, directory), args).catch((error) => {
    if (!(error instanceof GitError)) throw error;
    throw new UsageError(
      `Cannot list the files that git ignores in ${resolve(root, directory)}: ${error.stderr}\nRepair the checkout, so that "git ls-files" works there.`,
    );
  });
  return output.split(/\/?\0/).flatMap((path) => (path ? posix.join(directory, path) : []));
}

/** Omits git-ignored paths, so that a local run finds the same skills as CI, and no trial gets a local .env. */
export async function readTree(root: string): Promise<FileTree> {
  const ignoredPaths = existsSync(`${root}/.git`) ? await listIgnoredPaths(root, '.') : [];
  const tree = new FileTree(root, new Set(ignoredPaths));
  // `git ls-files` does not apply the ignore rules of a submodule.
  const nestedIgnoredPaths = await Promise.all(
    tree.nestedRepositories.map((directory) => listIgnoredPaths(root, directory)),
  );
  return nestedIgnoredPaths.flat().length > 0
    ? new FileTree(root, new Set([...ignoredPaths, ...nestedIgnoredPaths.flat()]))
    : tree;
}
