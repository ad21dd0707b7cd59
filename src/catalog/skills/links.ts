import { posix } from 'node:path';
import { isInside, isOutsideRepository } from '../../core/paths.ts';
import type { FileTree } from '../git/file-tree.ts';

export const SKILL_FILE_MEGABYTES = 1;

/** Longer text is no path. The limit keeps the cost of normalizing one match constant. */
const MAX_PATH_LENGTH = 500;

const INLINE_LINK = /\]\(\s*(?:<([^<>\n]{1,500})>|([^\s()]{1,500}))(?:\s+"[^"\n]{0,500}")?\s*\)/g;
const DEFINITION = /^ {0,3}\[[^^\]\n]{1,200}\]: +(\S+\.\w+)\s*$/g;
const PARENT_PATH = /(?<![\w./-])(?:\.\/)?\.\.\/[^\s`'"()<>[\]#*,;:|]+/g;

/** A README or a changelog is written for people, so what it refers to is not a dependency. */
export const isHumanDocument = (file: string) => /(^|\/)(README|CHANGELOG|CONTRIBUTING)[^/]*$/i.test(file);

function decodeTarget(target: string): string {
  try {
    return decodeURIComponent(target);
  } catch {
    return target;
  }
}

/** The Markdown links to files, outside code. `path` is relative to the repository root. */
export function findMarkdownLinks(file: string, text: string): { written: string; path: string; line: number }[] {
  if (!/\][(:]/.test(text)) return [];
  let fence: string | undefined;
  return text.split('\n').flatMap((line, index) => {
    const marker = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (marker && (!fence || marker.startsWith(fence))) fence = fence ? undefined : marker;
    if (fence || !line.includes(']')) return [];
    const prose = line.replace(/`[^`]*`/g, '');
    return [...prose.matchAll(INLINE_LINK), ...prose.matchAll(DEFINITION)].flatMap(([, first, second]) => {
      const written = decodeTarget((first ?? second ?? '').replace(/[#?].*/, ''));
      if (!written || written.length > MAX_PATH_LENGTH || /^([a-z][\w+.-]*:|\/\/|~)|[{}$*]/i.test(written)) return [];
      const path = posix.join(written.startsWith('/') ? '.' : posix.dirname(file), written).replace(/\/$/, '');
      return [{ written, path, line: index + 1 }];
    });
  });
}

/** The paths outside a skill's directory that it leads to: by Markdown links, by `../` paths and by symbolic links. */
export function findLinkedPaths(tree: FileTree, directory: string, isOmitted = (_file: string) => false): string[] {
  const linked = new Set<string>();
  const queue = new Set(tree.listFilesUnder(directory));
  const addLinkedPath = (path: string | undefined) => {
    // A link to a directory above the skill is a way to browse, not something that the skill is made of.
    if (!path || isOutsideRepository(path) || isInside(path, directory) || isInside(directory, path)) return;
    linked.add(path);
    queue.add(path);
  };
  for (const file of queue) {
    if (isOmitted(file)) continue;
    if (tree.links.has(file)) {
      const target = tree.readLinkTarget(file);
      addLinkedPath(target);
      if (linked.has(target)) for (const inner of tree.listFilesUnder(target)) queue.add(inner);
    }
    if (!file.endsWith('.md') || isHumanDocument(file)) continue;
    const text = tree.read(file, SKILL_FILE_MEGABYTES);
    if (typeof text !== 'string' || (isInside(file, directory) && !/\.\.\/|[(< ]\/\w/.test(text))) continue;
    for (const { path } of findMarkdownLinks(file, text)) addLinkedPath(path);
    for (const [path] of text.matchAll(PARENT_PATH)) {
      if (path.length <= MAX_PATH_LENGTH)
        addLinkedPath(posix.join(posix.dirname(file), path.replace(/(?<![./])[./]+$/, '')));
    }
  }
  return [...linked];
}
