import { posix } from 'node:path';
import { Minimatch } from 'minimatch';
import { isWithin } from '../../core/paths.ts';
import type { WorkspaceFile } from '../../record/trial.ts';

const compileGlob = (pattern: string) => new Minimatch(pattern, { dot: true, nonegate: true, nocomment: true });

/** The `path` of a file assertion: a literal path or a glob, relative to the workspace. */
export class PathPattern {
  readonly #path: string;
  readonly #glob: Minimatch;

  constructor(path: string) {
    this.#path = posix.normalize(path).replace(/\/$/, '');
    this.#glob = compileGlob(this.#path);
  }

  isExactly(path: string): boolean {
    return path === this.#path;
  }

  matches(path: string): boolean {
    return isWithin(path, this.#path) || this.#glob.match(path);
  }

  /** Whether `path` or one of its parent directories matches. */
  matchesAncestor(path: string): boolean {
    const parent = posix.dirname(path);
    return this.matches(path) || (parent !== '.' && parent !== path && this.matchesAncestor(parent));
  }

  /** The matching files. A name such as app/[id].tsx is a literal path before it is a glob. */
  selectFiles(files: WorkspaceFile[]): WorkspaceFile[] {
    const literalMatches = files.filter((file) => isWithin(file.path, this.#path));
    return literalMatches.length > 0 ? literalMatches : files.filter((file) => this.#glob.match(file.path));
  }

  /** Whether `directory`, or a path under it, can match. */
  canMatchUnder(directory: string): boolean {
    return isWithin(this.#path, directory) || this.matchesAncestor(directory) || this.#glob.match(directory, true);
  }

  /** Whether a path under the symbolic link `link` can match. As in a shell, `**` does not follow links. */
  canMatchThrough(link: string): boolean {
    const depth = link.split('/').length;
    if (this.#path.startsWith(`${link}/`)) return true;
    return this.#glob.globParts.some((segments) => {
      const prefix = segments.slice(0, depth);
      return segments.length > depth && !prefix.includes('**') && compileGlob(prefix.join('/')).match(link);
    });
  }

  /** Whether a segment other than `*` and `**` matches the last segment of `directory`. */
  namesDirectory(directory: string): boolean {
    const name = posix.basename(directory);
    return this.#glob.globParts.flat().some((segment) => !/^\*+$/.test(segment) && compileGlob(segment).match(name));
  }
}
