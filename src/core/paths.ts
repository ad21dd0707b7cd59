import { accessSync, constants, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { Minimatch } from 'minimatch';

export const isInside = (path: string, directory: string) =>
  directory === '.' || path === directory || path.startsWith(`${directory}/`);

/** The directories that contain `path`, from the nearest to `.`. */
export function getAncestorDirectories(path: string): string[] {
  const directories: string[] = [];
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1))
    directories.push(path.slice(0, end));
  return path === '.' ? [] : [...directories, '.'];
}

export function isOutsideRepository(path: string): boolean {
  return posix.isAbsolute(path) || /^\.\.(\/|$)|(^|\/)\.git(\/|$)/.test(path);
}

/** Tests a path against the settings' globs. A glob that matches a directory also matches its contents. */
export function createGlobMatcher(globs: string[] = []): (path: string) => boolean {
  const normalizedGlobs = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, ''));
  const patterns = normalizedGlobs.map((glob) => new Minimatch(glob, { dot: true, nonegate: true, nocomment: true }));
  return (path) =>
    patterns.length > 0 &&
    [path, ...getAncestorDirectories(path)].some(
      (candidate) => normalizedGlobs.includes(candidate) || patterns.some((pattern) => pattern.match(candidate)),
    );
}

/** The environment of programs that run outside a sandbox. The last directory is for NixOS. */
export const SYSTEM_ENV = { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' };

/** Whether `path` is `directory` or is inside it. Both must be absolute and normalized. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}

/** Undefined if `path` does not exist or is not accessible. */
export function resolveRealPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** Empty if `directory` does not exist or is not readable. */
export function listDirectory(directory: string) {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The symbolic links that are followed to resolve the existing `path`, each with its target. */
export function findTraversedLinks(path: string): [link: string, target: string][] {
  if (resolveRealPath(path) === path) return [];
  const parent = resolveRealPath(dirname(path)) ?? '/';
  const entryPath = join(parent, path.slice(path.lastIndexOf('/')));
  const parentLinks = findTraversedLinks(dirname(path));
  if (!lstatSync(entryPath, { throwIfNoEntry: false })?.isSymbolicLink()) return parentLinks;
  const target = readlinkSync(entryPath);
  return [...parentLinks, [entryPath, target], ...findTraversedLinks(resolve(parent, target))];
}

/** Orders by code unit, so that the order does not depend on the locale. */
export const compareByPath = (a: { path: string }, b: { path: string }) =>
  Number(a.path > b.path) - Number(a.path < b.path);
