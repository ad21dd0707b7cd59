import { posix } from 'node:path';
import type { InputFile, McpServer } from '../../catalog/evals/case.ts';
import {
  getCommandName,
  type Installation,
  type PluginInstallation,
  type SkillInstallation,
} from '../../catalog/installation.ts';
import { MANIFEST_PATH } from '../../catalog/plugin.ts';
import { isOutsideRepository } from '../../core/paths.ts';
import type { Agent } from '../agents/agent.ts';
import type { AgentInstallation } from '../agents/installation.ts';
import { copyFilesToHome } from '../agents/tools.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** The directory in the home directory that mirrors the repository, so that `../` paths in a plugin still resolve. */
const PLUGINS_DIRECTORY = '.plugins';

const moveFiles = (files: InputFile[], directory: string) =>
  files.map((file) => ({ ...file, to: posix.join(directory, file.to) }));

/** The directories of a skill in the home directory. The agent loads it from the first. */
function getSkillDirectories({ directory, membership }: SkillInstallation, agent: Agent): string[] {
  const standalonePath = posix.join(agent.skillsDir, directory);
  if (!membership) return [standalonePath];
  const pluginPath = posix.join(PLUGINS_DIRECTORY, membership.path);
  return agent.loadsPlugins ? [pluginPath] : [standalonePath, pluginPath];
}

function createManifest({ plugin }: PluginInstallation, skills: SkillInstallation[]): InputFile {
  // With an unsatisfied dependency, Claude Code disables the plugin. The skills that are used from it are installed.
  const { dependencies, ...manifest } = plugin.manifest;
  const skillPaths = skills
    .flatMap(({ membership }) => (membership?.plugin === plugin ? posix.relative(plugin.path, membership.path) : []))
    .map((path) => `./${path}`);
  // In Copilot CLI a `skills` key replaces the default directory, so the key lists either every skill or none.
  const hasCustomPath = skillPaths.some((path) => !/^\.\/skills\/[^/]+$/.test(path));
  const content = { ...manifest, name: plugin.name, skills: hasCustomPath ? skillPaths : undefined };
  return { to: posix.join(plugin.path, MANIFEST_PATH), content: JSON.stringify(content, null, 2) };
}

/** Substitutes the variables that Claude Code defines for a plugin's MCP servers. */
function resolveServers({ plugin, mcpServers }: PluginInstallation, root: string, { inside }: Sandbox) {
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: inside.home, CLAUDE_PROJECT_DIR: inside.workspace };
  const options = Object.entries(plugin.manifest.userConfig ?? {}).map(
    ([name, option]) => [`user_config.${name}`, String(option?.default ?? '')] as const,
  );
  const values = new Map([...Object.entries(variables), ...options]);
  const substitute = (_key: string, value: unknown) =>
    typeof value === 'string'
      ? value.replace(/\$\{([\w.]+)(?::-[^}]*)?\}/g, (match, name) => values.get(name) ?? match)
      : value;
  const servers: Record<string, McpServer> = JSON.parse(JSON.stringify(mcpServers), substitute);
  for (const server of Object.values(servers)) if ('command' in server) server.env = { ...variables, ...server.env };
  return servers;
}

/** Copies `installation` into the home directory, where neither the agent's searches nor the case's checks find it. */
export async function installSkills(
  sandbox: Sandbox,
  agent: Agent,
  { subject, target, siblings, plugins, tools }: Installation,
): Promise<AgentInstallation> {
  // The skill under test is last, so that no sibling's link replaces one of its files.
  const skills = [...siblings, ...(target ? [target] : [])];
  const repository = subject.getRepository();
  const pluginFiles = plugins.flatMap((plugin) => [...plugin.files, createManifest(plugin, skills)]);
  const copies = [
    { root: repository.tree.root, files: moveFiles(pluginFiles, PLUGINS_DIRECTORY) },
    ...skills.map((installed) => ({
      root: installed.skill.getRepository().tree.root,
      files: getSkillDirectories(installed, agent).flatMap((directory) => moveFiles(installed.files, directory)),
    })),
  ];
  // A trigger trial of the base has the base's plugin, and the working tree's other siblings.
  for (const [root, group] of Map.groupBy(copies, (copy) => copy.root)) {
    const files = group.flatMap((copy) => copy.files).filter(({ to }) => !isOutsideRepository(to));
    await copyFilesToHome(sandbox, files, root);
  }

  const { home } = sandbox.inside;
  // `skillgate coverage` installs an edited SKILL.md in place of the repository's.
  const [editedText] = (target?.files ?? []).flatMap((file) =>
    file.to === 'SKILL.md' && 'content' in file ? file.content : [],
  );
  return {
    skill: target && {
      path: posix.join(home, getSkillDirectories(target, agent)[0] ?? ''),
      commandName: getCommandName(target),
      text: editedText ?? repository.readText(posix.join(subject.path, 'SKILL.md')),
    },
    plugins: plugins.map((installation) => {
      const path = posix.join(home, PLUGINS_DIRECTORY, installation.plugin.path);
      return { name: installation.plugin.name, path, mcpServers: resolveServers(installation, path, sandbox) };
    }),
    optionalTools: tools,
    unavailableServers: new Set(),
  };
}

/** Maps the directory name of each installed skill to its path in the sandbox. */
export function getSkillPaths(sandbox: Sandbox, agent: Agent, { target, siblings }: Installation): Map<string, string> {
  return new Map(
    [...siblings, ...(target ? [target] : [])].map((installed) => [
      installed.directory,
      posix.join(sandbox.inside.home, getSkillDirectories(installed, agent)[0] ?? ''),
    ]),
  );
}
