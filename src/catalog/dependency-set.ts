import { posix, resolve } from 'node:path';
import { hashJson } from '../core/hash.ts';
import { memoize } from '../core/memoize.ts';
import { createGlobMatcher, isInside } from '../core/paths.ts';
import { getSkillSettings, type Settings } from '../settings/schema.ts';
import { hashFiles } from './digest.ts';
import type { Case } from './evals/case.ts';
import type { FileTree } from './git/file-tree.ts';
import { describePlugin, type Plugin } from './plugin.ts';
import { getPluginFiles, isPluginFile } from './plugin-files.ts';
import type { Skill, SkillRevision } from './skill.ts';
import { findUsedSkills, usesSkillDirectory } from './skill-references.ts';
import { findLinkedPaths } from './skills/links.ts';

/**
 * All that a skill's trials read. Change detection tests the changed files against it, and the cache key hashes it, so
 * a new kind of dependency is added here and nowhere else. Paths are files or directories, and need not exist.
 */
export interface DependencySet {
  /** The skill's directory and the paths that it links to. `Skill.files` is the part that is installed. */
  readonly skillPaths: string[];
  /** Whether `path` is a file of another skill that it uses, other than an eval file. */
  usesSiblingFile(path: string): boolean;
  /** Whether `path` is a file that it can use in its own plugin, or in that of a skill that it uses. */
  usesPluginFile(path: string): boolean;
  /** Whether it names the skill in `directory`, which may have been deleted or renamed. */
  usesSkillDirectory(directory: string): boolean;
  /** The eval files and the inputs of their cases. */
  evalPaths: string[];
  /** The `shared` globs of all skills and of this one. Change detection needs them to match deleted files. */
  sharedGlobs: string[];
  /** The existing files that match `sharedGlobs`. */
  readonly sharedFiles: string[];
  /** Absolute paths that a trial reads in place: `readable`, and the scripts that its commands name. */
  hostPaths: string[];
}

/** The frontmatter keys that decide whether and how an agent lists a skill for the model. */
const LISTING_KEYS = ['when_to_use', 'disable-model-invocation', 'paths'];

/** What the model sees of a skill before it loads one. The trigger cases of the skill's siblings depend on it. */
export function getListing({ name, description, frontmatter }: Skill): unknown[] {
  return [name, description, ...LISTING_KEYS.map((key) => frontmatter[key] ?? null)];
}

/** Splits a shell command into words, without their quotes. */
export function splitWords(command: string): string[] {
  return [...command.matchAll(/"([^"]+)"|'([^']+)'|([^\s"';&|<>]+)/g)].map((match) => match.findLast(Boolean) ?? '');
}

const isScriptPath = (word: string) => word.startsWith('/') && /\.([cm]?[jt]s|py|rb|sh)$/.test(word);

function listCommandWords(evalCase: Case): string[] {
  const checks = evalCase.kind === 'trigger' ? [] : evalCase.assertions;
  const commands = [
    evalCase.setup ?? '',
    evalCase.kind === 'build' ? evalCase.test.command : '',
    ...checks.flatMap((check) => (check.type === 'command_succeeds' ? check.value : [])),
  ];
  const servers = Object.values(evalCase.mcpServers).flatMap((server) =>
    'command' in server ? [server.command, ...server.args] : [],
  );
  return [...commands.flatMap(splitWords), ...servers];
}

const filesByGlob = new WeakMap<FileTree, Map<string, string[]>>();

function findMatchingFiles(tree: FileTree, glob: string): string[] {
  const cache = filesByGlob.get(tree) ?? new Map<string, string[]>();
  const files = cache.get(glob) ?? tree.files.filter(createGlobMatcher([glob]));
  filesByGlob.set(tree, cache.set(glob, files));
  return files;
}

const getSkillPaths = memoize(({ path }: Skill, tree: FileTree) => [path, ...findLinkedPaths(tree, path)]);

const listPlugins = (skills: Skill[]): Plugin[] => [
  ...new Set(skills.flatMap((skill) => skill.getRepository().findPlugin(skill) ?? [])),
];

/** Identifies a version of a skill by its own files, the skills that it uses, and their plugins. */
export function hashRevision({ root, skill }: SkillRevision): string {
  const digest = hashFiles(root, skill.files);
  const usedSkills = findUsedSkills(skill, []);
  const parts = [
    ...usedSkills.map(({ files }) => hashFiles(root, files)),
    ...listPlugins([skill, ...usedSkills]).map((plugin) => [
      describePlugin(plugin),
      hashFiles(root, getPluginFiles(plugin, skill.getRepository())),
    ]),
  ];
  return parts.length > 0 ? hashJson([digest, parts]) : digest;
}

/** The dependencies of `cases`, by default all of the skill's. The properties that read files are computed on access. */
export function getDependencies(tree: FileTree, settings: Settings, skill: Skill, cases = skill.cases): DependencySet {
  const sharedGlobs = [...settings.shared, ...(getSkillSettings(settings, skill).shared ?? [])];
  const words = [...splitWords(settings['agent-command'] ?? ''), ...cases.flatMap(listCommandWords)];
  const hostPaths = [...settings.readable, ...words.filter(isScriptPath)].map((path) => resolve(tree.root, path));
  let usedSkills: Skill[] | undefined;
  let plugins: Plugin[] | undefined;
  const getUsedSkills = () => (usedSkills ??= findUsedSkills(skill, cases));
  return {
    get skillPaths() {
      return getSkillPaths(skill, tree);
    },
    usesSiblingFile: (path) =>
      getUsedSkills().some(
        (sibling) =>
          getSkillPaths(sibling, tree).some((skillPath) => isInside(path, skillPath) || isInside(skillPath, path)) &&
          !skill.getRepository().isGradingPath(path, sibling.path),
      ),
    usesPluginFile(path) {
      plugins ??= listPlugins([skill, ...getUsedSkills()]);
      return plugins.some((plugin) => isPluginFile(skill.getRepository(), plugin, path));
    },
    usesSkillDirectory: (directory) => usesSkillDirectory(skill, cases, directory),
    evalPaths: skill.evalPaths.map((path) => posix.normalize(path)),
    sharedGlobs,
    get sharedFiles() {
      return sharedGlobs.flatMap((glob) => findMatchingFiles(tree, glob));
    },
    hostPaths: [...new Set(hostPaths)],
  };
}
