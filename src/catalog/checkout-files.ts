import { execFileSync } from 'node:child_process';
import { posix } from 'node:path';
import { FaultError } from '../core/errors.ts';
import { getAncestorDirectories } from '../core/paths.ts';
import type { FileTree } from './git/file-tree.ts';
import { createCopyMatcher } from './installation.ts';
import type { Skill, SkillRepository } from './skill.ts';
import { findEnclosingSkill } from './skills/discover.ts';

/** The project files that set an agent's permissions, hooks, MCP servers, plugins, variables or model endpoint. */
const AGENT_CONFIGURATION_PATHS = [
  ...['.mcp.json', '.claude/settings.json', '.claude/settings.local.json'],
  ...['.codex/config.toml', '.codex/hooks.json', '.codex/rules', '.codex/.env'],
  ...['.gemini/settings.json', '.gemini/.env', '.gemini/policies'],
  ...['.github/hooks', '.github/mcp.json', '.github/lsp.json'],
  ...['.github/copilot/settings.json', '.github/copilot/settings.local.json'],
];

/** A skill at the repository root shares its directory with the project. */
const ROOT_SKILL_FILE = /^(SKILL\.md$|(assets|references|scripts)\/)/;

function listIndexedPaths(root: string, env: NodeJS.ProcessEnv): string[] {
  const args = ['-c', 'core.fsmonitor=false', 'ls-files', '--cached', '--recurse-submodules', '-z'];
  try {
    const listing = execFileSync('git', args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });
    // A file with a merge conflict has several index entries.
    return [...new Set(listing.split('\0'))].filter(Boolean);
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new FaultError({
      kind: 'setup',
      cause: `"workspace: repository" needs the tracked files of ${root}, and git cannot list them (${stderr?.trim() || message}).`,
      remedy: 'Run skillgate in a git checkout, or list the files of the case under "files".',
    });
  }
}

/** `tree` omits every node_modules directory, but a project may track one. */
function isVendoredFile(tree: FileTree, path: string): boolean {
  const directory = posix.dirname(path);
  return /(^|\/)node_modules\//.test(path) && tree.resolvePath(directory) === directory;
}

function isEvalPath({ layout, isGradingPath }: SkillRepository, path: string): boolean {
  // A project's test directory may hold an eval file, and the other tests in it remain part of the project.
  const testDirectory = getAncestorDirectories(path).findLast((directory) => /(^|\/)tests?$/.test(directory));
  const skillDirectory = findEnclosingSkill(path, layout) ?? '.';
  return isGradingPath(path, skillDirectory === '.' ? (testDirectory ?? '.') : skillDirectory);
}

/** The tracked files and symbolic links in the working tree, without evals and agent configuration. */
export function listProjectFiles(repository: SkillRepository, env: NodeJS.ProcessEnv): string[] {
  const { tree } = repository;
  const configurationPaths = new Set(
    AGENT_CONFIGURATION_PATHS.flatMap((path) => [path, tree.resolvePath(path) ?? path]).filter((path) => path !== '.'),
  );
  const isConfiguration = (path: string) =>
    [path, ...getAncestorDirectories(path)].some((candidate) => configurationPaths.has(candidate));
  return listIndexedPaths(tree.root, env)
    .filter((path) => (tree.has(path) ? !tree.isDirectory(path) : isVendoredFile(tree, path)))
    .filter((path) => !isConfiguration(path) && !isEvalPath(repository, path));
}

/** Returns a predicate for the paths that belong to `skill` or to a copy of it, or that are symbolic links to either. */
export function createSkillPathMatcher(skill: Skill): (path: string) => boolean {
  const { tree, layout } = skill.getRepository();
  const isCopy = createCopyMatcher(skill);
  const isSkillFile = (path: string) =>
    skill.path === '.' && findEnclosingSkill(path, layout) === '.'
      ? ROOT_SKILL_FILE.test(path) || path === tree.resolvePath('SKILL.md')
      : isCopy({ from: path, to: path }) === true;
  return (path) => {
    const target = tree.links.has(path) && tree.resolvePath(path);
    if (!target) return isSkillFile(path);
    return isSkillFile(path) || isSkillFile(tree.isDirectory(target) ? posix.join(target, 'SKILL.md') : target);
  };
}
