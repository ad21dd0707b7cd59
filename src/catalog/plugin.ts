import { posix } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../core/json.ts';
import { isInside, isOutsideRepository } from '../core/paths.ts';
import type { McpServer } from './evals/case.ts';
import type { FileTree } from './git/file-tree.ts';
import { SKILL_FILE_MEGABYTES } from './skills/links.ts';

export const MANIFEST_PATH = '.claude-plugin/plugin.json';
const MARKETPLACE_PATH = '.claude-plugin/marketplace.json';
/** The manifests of other agents, from which only `name`, `skills` and `mcpServers` are portable. */
const FOREIGN_MANIFEST_PATHS = ['.codex-plugin/plugin.json', '.github/plugin/plugin.json'];

/** The manifest keys that declare components, other than skills. */
export const COMPONENT_KEYS = ['commands', 'agents', 'hooks', 'mcpServers', 'lspServers', 'outputStyles', 'userConfig'];

type JsonObject = Record<string, unknown>;

export interface Plugin {
  name: string;
  /** The plugin's root directory, relative to the repository root. */
  path: string;
  /** Its manifest, merged with its marketplace entry. */
  manifest: JsonObject;
  /** Maps the directory of each of its skills to the path at which the plugin has it, which may be a symbolic link. */
  skillPaths: Map<string, string>;
  /** The manifest file, if it is not a JSON object. An agent then loads nothing of the plugin. */
  invalidFile?: string;
}

const objectSchema = z.record(z.string(), z.unknown());
const marketplaceSchema = z.object({ plugins: z.array(z.unknown()) });
const entrySchema = z.looseObject({ name: z.string(), source: z.string() });
const stringsSchema = z.record(z.string(), z.coerce.string()).default({});
// Loose, because Claude Code also reads keys such as `type` and `cwd`.
const serverSchema = z.union([
  z.looseObject({ url: z.string(), headers: stringsSchema }),
  z.looseObject({ command: z.string(), args: z.array(z.coerce.string()).default([]), env: stringsSchema }),
]);

export const isManifestFile = (path: string) => /(^|\/)(plugin|marketplace)\.json$/.test(path);

/** The strings in a manifest value that is a path or a list of paths. */
export const getManifestPaths = (value: unknown) => [value].flat().filter((path) => typeof path === 'string');

function readJsonObject(tree: FileTree, path: string): JsonObject | undefined {
  const text = tree.read(path, SKILL_FILE_MEGABYTES);
  return typeof text === 'string' ? objectSchema.safeParse(parseJson(text)).data : undefined;
}

const joinDirectory = (...parts: string[]) => posix.join(...parts).replace(/\/$/, '');
const pickKeys = (object: JsonObject = {}, keys: string[]) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));

/** The directories that contain the file `relativePath`. */
const findDirectoriesWith = (manifestFiles: string[], relativePath: string) =>
  manifestFiles
    .filter((file) => `/${file}`.endsWith(`/${relativePath}`))
    .map((file) => joinDirectory(file.slice(0, -relativePath.length), '.'));

function listMarketplaceEntries(tree: FileTree, manifestFiles: string[]) {
  return findDirectoriesWith(manifestFiles, MARKETPLACE_PATH).flatMap((directory) => {
    const marketplace = marketplaceSchema.safeParse(readJsonObject(tree, posix.join(directory, MARKETPLACE_PATH))).data;
    return (marketplace?.plugins ?? []).flatMap((rawEntry) => {
      const entry = entrySchema.safeParse(rawEntry).data;
      const path = entry && joinDirectory(directory, entry.source);
      if (!path || !tree.isDirectory(path)) return [];
      return { path, entry: pickKeys(entry, ['name', 'skills', ...COMPONENT_KEYS]) };
    });
  });
}

/** Finds the skills in `directories`: each is a skill, or has skills as its children. */
function findSkillPaths(tree: FileTree, pluginPath: string, directories: string[]): Plugin['skillPaths'] {
  const skillPaths: Plugin['skillPaths'] = new Map();
  const addSkill = (path: string) => {
    const isLinked = !tree.has(`${path}/SKILL.md`) || tree.links.has(`${path}/SKILL.md`);
    const target = isLinked ? tree.resolvePath(posix.join(path, 'SKILL.md')) : `${path}/SKILL.md`;
    if (target) skillPaths.set(posix.basename(target) === 'SKILL.md' ? posix.dirname(target) : path, path);
    return target !== undefined;
  };
  for (const directory of directories.map((path) => joinDirectory(pluginPath, path))) {
    if (isOutsideRepository(directory) || !isInside(directory, pluginPath) || addSkill(directory)) continue;
    for (const name of tree.listEntryNames(tree.resolvePath(directory) ?? directory))
      addSkill(posix.join(directory, name));
  }
  return skillPaths;
}

/** The plugin in the directory `path`. `entry` is its marketplace entry. */
export function readPlugin(tree: FileTree, path: string, entry: JsonObject = {}): Plugin {
  const file = posix.join(path, MANIFEST_PATH);
  const foreignFile = [...FOREIGN_MANIFEST_PATHS, 'plugin.json']
    .map((name) => posix.join(path, name))
    .find((candidate) => tree.has(candidate));
  const ownManifest = tree.has(file)
    ? readJsonObject(tree, file)
    : pickKeys(foreignFile ? readJsonObject(tree, foreignFile) : {}, ['name', 'skills', 'mcpServers']);
  const manifest = { ...entry, ...ownManifest };
  const declaredPaths = [entry.skills, ownManifest?.skills].flatMap(getManifestPaths);
  // Marketplace entries that share one directory each list their own skills.
  const defaultPaths =
    entry.skills && !tree.has(file) ? [] : [tree.exists(posix.join(path, 'skills')) ? 'skills' : '.'];
  const skillPaths = findSkillPaths(tree, path, [...defaultPaths, ...declaredPaths]);
  const isImplicitChild = (skillPath: string) => defaultPaths[0] === '.' && !declaredPaths.length && skillPath !== path;
  return {
    name: typeof manifest.name === 'string' ? manifest.name : path === '.' ? 'plugin' : posix.basename(path),
    path,
    manifest,
    skillPaths: new Map([...skillPaths].filter(([, skillPath]) => !isImplicitChild(skillPath))),
    invalidFile: ownManifest ? undefined : file,
  };
}

/** Maps the directory of each skill that is in a plugin to that plugin. One that contains it precedes one that links to it. */
export function indexPlugins(tree: FileTree): Map<string, Plugin> {
  const manifestFiles = tree.files.filter(isManifestFile);
  const entries = listMarketplaceEntries(tree, manifestFiles);
  const listedPaths = new Set(entries.map(({ path }) => path));
  const unlistedPaths = [MANIFEST_PATH, ...FOREIGN_MANIFEST_PATHS]
    .flatMap((manifestPath) => findDirectoriesWith(manifestFiles, manifestPath))
    .filter((path) => !listedPaths.has(path));
  const plugins = [
    ...entries.map(({ path, entry }) => readPlugin(tree, path, entry)),
    ...[...new Set(unlistedPaths)].map((path) => readPlugin(tree, path)),
  ];
  const getRank = (plugin: Plugin, directory: string) => (isInside(directory, plugin.path) ? plugin.path.length : 0);
  const index = new Map<string, Plugin>();
  for (const plugin of plugins) {
    for (const directory of plugin.skillPaths.keys()) {
      const previous = index.get(directory);
      if (!previous || getRank(plugin, directory) > getRank(previous, directory)) index.set(directory, plugin);
    }
  }
  return index;
}

/** The MCP servers in the plugin's `.mcp.json` and manifest. As in Claude Code, an invalid entry is ignored. */
export function readPluginServers(tree: FileTree, { path, manifest }: Plugin): Record<string, McpServer> {
  const entries = ['.mcp.json', manifest.mcpServers].flat().flatMap((source) => {
    const config = typeof source === 'string' ? readJsonObject(tree, posix.join(path, source)) : source;
    const servers = objectSchema.safeParse(config).data ?? {};
    return Object.entries(objectSchema.safeParse(servers.mcpServers).data ?? servers);
  });
  return Object.fromEntries(
    entries.flatMap(([name, rawServer]) => {
      const server = serverSchema.safeParse(rawServer).data;
      return server ? [[name, server]] : [];
    }),
  );
}

/** The manifests, MCP configurations and hook files of plugins that are not JSON objects. An agent ignores or rejects them. */
export function listInvalidPluginFiles(tree: FileTree): string[] {
  const manifestFiles = tree.files.filter(isManifestFile);
  const candidates = [MANIFEST_PATH, MARKETPLACE_PATH].flatMap((manifestPath) =>
    findDirectoriesWith(manifestFiles, manifestPath).flatMap((directory) =>
      [manifestPath, ...(manifestPath === MANIFEST_PATH ? ['.mcp.json', 'hooks/hooks.json'] : [])].map((path) =>
        posix.join(directory, path),
      ),
    ),
  );
  return candidates.filter((file) => tree.has(file) && !readJsonObject(tree, file));
}

/** The part of a manifest that affects a trial. A new version number or a further skill does not change it. */
export const describePlugin = (plugin?: Plugin) =>
  plugin && [plugin.name, plugin.invalidFile, pickKeys(plugin.manifest, [...COMPONENT_KEYS, 'settings'])];
