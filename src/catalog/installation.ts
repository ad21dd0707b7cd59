import { posix } from 'node:path';
import { memoize } from '../core/memoize.ts';
import { getAncestorDirectories, isInside } from '../core/paths.ts';
import type { Case, InputFile, McpServer } from './evals/case.ts';
import { type Plugin, readPluginServers } from './plugin.ts';
import { getPluginFiles } from './plugin-files.ts';
import { getInstallDirectoryName, type InstalledFile, type Skill, type SkillRevision } from './skill.ts';
import { findNamedSkills, findUsedSkills, parseToolList } from './skill-references.ts';
import { findEnclosingSkill } from './skills/discover.ts';
import { readFrontmatter } from './skills/frontmatter.ts';

export interface SkillInstallation {
  skill: Skill;
  /** The name of its directory in an agent's skills directory. */
  directory: string;
  /** Set if it is installed as part of a plugin. `path` is its directory there, relative to the repository root. */
  membership?: { plugin: Plugin; path: string };
  /** `to` is relative to its directory. */
  files: InputFile[];
}

export interface PluginInstallation {
  plugin: Plugin;
  /** `to` is relative to the repository root. */
  files: InstalledFile[];
  mcpServers: Record<string, McpServer>;
}

/** All that one arm of a case installs. Source paths are relative to the root of each skill's repository. */
export interface Installation {
  /** The skill under test, which the no-skill arm omits but takes its environment from. */
  subject: Skill;
  /** The installation of `subject`. */
  target?: SkillInstallation;
  siblings: SkillInstallation[];
  /** The plugin of `subject` is first. */
  plugins: PluginInstallation[];
  /** The tools that the installed skills and subagents declare. An agent offers those that it has. */
  tools: string[];
}

interface InstallationOptions {
  /** The name to install the skill under test as. */
  directory: string;
  /** True in the no-skill arm. */
  omitsSkill: boolean;
  /** The skills that compete for a trigger case's prompt. */
  triggerSiblings: Skill[];
  /** The size at which the agent starts to truncate descriptions. A trigger trial omits the siblings beyond it. */
  maxListingBytes?: number;
}

/** A listing has each skill's name, description and path. */
const estimateListingBytes = ({ name, description }: Skill) => Buffer.byteLength(name + name + description) + 70;

/** A shorter body can occur inside an unrelated file by chance. */
const MIN_EMBEDDED_LENGTH = 200;

const isSkillFile = ({ to }: InstalledFile) => /^skill\.md$/i.test(to);

/** Returns a predicate for the files that are part of `skill` or of a duplicate, or that repeat its instructions. */
export const createCopyMatcher = memoize((skill: Skill) => {
  const { layout, skills, readText, findPlugin } = skill.getRepository();
  const source = skill.files.find(isSkillFile)?.from;
  const readBody = (path: string) => readFrontmatter(readText(path)).body.trim();
  const body = source ? readBody(source) : '';
  const names = [skill.name, posix.basename(skill.path)];
  const pluginPath = findPlugin(skill)?.path;
  const results = new Map<string, boolean>();

  const repeatsBody = (path: string) =>
    body !== '' && readText(path).includes(body) && (body.length >= MIN_EMBEDDED_LENGTH || readBody(path) === body);

  function isCopy(path: string): boolean {
    const directory = findEnclosingSkill(path, layout);
    // A skill at the root of its plugin shares its directory with the components and scripts.
    if (directory === skill.path && directory === pluginPath)
      return path.endsWith('.md') && !/^(agents|commands|hooks)\//.test(posix.relative(directory, path));
    return (
      path === source ||
      (directory !== undefined && skills.get(directory)?.name === skill.name) ||
      names.some((name) => [`${name}.skill`, `${name}.zip`].includes(posix.basename(path))) ||
      getAncestorDirectories(path).some((decoy) => layout.decoys.has(decoy) && names.includes(posix.basename(decoy))) ||
      (/\.(mdc?|txt)$/.test(path) && !path.endsWith('/SKILL.md') && repeatsBody(path))
    );
  }
  return ({ from }: InstalledFile) => results.get(from) ?? results.set(from, isCopy(from)).get(from);
});

/** The tools that the subagents among `files` declare. */
function findSubagentTools(skill: Skill, { plugin, files }: PluginInstallation): string[] {
  return files
    .filter(({ to }) => isInside(to, posix.join(plugin.path, 'agents')) && to.endsWith('.md'))
    .flatMap(({ from }) => parseToolList(readFrontmatter(skill.getRepository().readText(from)).data?.tools));
}

function createInstallation(
  { skill }: SkillRevision,
  evalCase: Case,
  namedSkills: Skill[],
  { directory, omitsSkill, triggerSiblings, maxListingBytes = Number.POSITIVE_INFINITY }: InstallationOptions,
): Installation {
  const repository = skill.getRepository();
  const isTrigger = evalCase.kind === 'trigger';
  const usedSkills = isTrigger ? [] : findUsedSkills(skill, [evalCase]);
  const ownPlugin = repository.findPlugin(skill);
  // By path, because two marketplace entries that share a directory cannot both be installed there.
  const pluginsByPath = new Map<string, Plugin>();
  for (const plugin of [ownPlugin, ...usedSkills.map(repository.findPlugin)])
    if (plugin && !plugin.invalidFile && !pluginsByPath.has(plugin.path)) pluginsByPath.set(plugin.path, plugin);
  const plugins = [...pluginsByPath.values()];

  const omitCopies = (files: InstalledFile[]) =>
    omitsSkill ? files.filter((file) => !createCopyMatcher(skill)(file)) : files;
  function planSkill(installedSkill: Skill, directoryName: string): SkillInstallation {
    const plugin = plugins.find(({ skillPaths }) => skillPaths.has(installedSkill.path));
    const path = plugin?.skillPaths.get(installedSkill.path);
    // A trigger trial ends when a skill is loaded, so it needs only SKILL.md.
    const files = isTrigger ? installedSkill.files.filter(isSkillFile) : omitCopies(installedSkill.files);
    return {
      skill: installedSkill,
      directory: directoryName,
      membership: plugin && path ? { plugin, path } : undefined,
      files,
    };
  }

  const members = [...(ownPlugin?.skillPaths.keys() ?? [])].flatMap((path) => repository.skills.get(path) ?? []);
  // The sibling that a trigger case expects is first, so that it fits into the listing.
  const candidates = isTrigger ? [...namedSkills, ...members, ...triggerSiblings] : [...members, ...namedSkills];
  const siblings = new Map<string, SkillInstallation>();
  let listingBytes = estimateListingBytes(skill);
  for (const sibling of candidates) {
    const name = getInstallDirectoryName(sibling);
    if (sibling.name === skill.name || name === directory || siblings.has(name)) continue;
    listingBytes += estimateListingBytes(sibling);
    if (isTrigger && listingBytes > maxListingBytes) break;
    siblings.set(name, planSkill(sibling, name));
  }
  const pluginInstallations = plugins.map((plugin) => ({
    plugin,
    files: omitCopies(getPluginFiles(plugin, repository)),
    mcpServers: readPluginServers(repository.tree, plugin),
  }));
  const tools = [
    ...[skill, ...usedSkills].flatMap(({ frontmatter }) => parseToolList(frontmatter['allowed-tools'])),
    ...pluginInstallations.flatMap((installation) => findSubagentTools(skill, installation)),
    ...(ownPlugin ? ['Agent'] : []),
  ];
  return {
    subject: skill,
    target: omitsSkill ? undefined : planSkill(skill, directory),
    siblings: [...siblings.values()],
    plugins: pluginInstallations,
    tools: [...new Set(tools)],
  };
}

const getInstallationCache = memoize((_revision: SkillRevision) => new Map<string, Installation>());

/** What a trial of `evalCase` installs for `revision`. Cases with the same result share one object. */
export function planInstallation(revision: SkillRevision, evalCase: Case, options: InstallationOptions): Installation {
  const isTrigger = evalCase.kind === 'trigger';
  const { findSkill } = revision.skill.getRepository();
  const namedSkills = isTrigger
    ? (evalCase.siblingNames ?? []).flatMap((name) => findSkill(name, revision.skill) ?? [])
    : findNamedSkills(revision.skill, evalCase);
  const usedCount = isTrigger ? options.triggerSiblings.length : findUsedSkills(revision.skill, [evalCase]).length;
  const key = JSON.stringify([
    isTrigger,
    options.omitsSkill,
    options.maxListingBytes,
    usedCount,
    namedSkills.map(({ path }) => path),
  ]);
  const cache = getInstallationCache(revision);
  const installation = cache.get(key) ?? createInstallation(revision, evalCase, namedSkills, options);
  cache.set(key, installation);
  return installation;
}

/** The name that invokes an installed skill in Claude Code. */
export function getCommandName({ skill, directory, membership }: SkillInstallation): string {
  if (!membership) return directory;
  const { plugin, path } = membership;
  const prefix = `${plugin.name}:`;
  // Outside `skills/`, the manifest lists the skill's own directory, and Claude Code then uses the frontmatter's name.
  const name = posix.dirname(path) === posix.join(plugin.path, 'skills') ? posix.basename(path) : skill.name;
  return prefix + (name.startsWith(prefix) ? name.slice(prefix.length) : name).replace(/[^\w-]/g, '-');
}

/** The installed skill that an agent calls `name`: by its directory or its name, with or without its plugin's prefix. */
export function findInstalledSkill({ target, siblings }: Installation, name: string): SkillInstallation | undefined {
  const skills = [...(target ? [target] : []), ...siblings];
  return (
    skills.find((installed) => installed.directory === name || getCommandName(installed) === name) ??
    skills.find(({ skill, membership }) =>
      [skill.name, `${membership?.plugin.name}:${skill.name}`, posix.basename(membership?.path ?? '')].includes(name),
    )
  );
}
