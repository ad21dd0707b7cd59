import { posix } from 'node:path';
import { getAncestorDirectories, isInside } from '../core/paths.ts';
import { isGradingFile } from './evals/discover.ts';
import { indexPlugins, type Plugin, readPlugin } from './plugin.ts';
import type { RepositoryScan } from './scan.ts';
import type { Skill, SkillRepository } from './skill.ts';
import { SKILL_FILE_MEGABYTES } from './skills/links.ts';

/** Creates the lookups over `skillList`. Each index is built on first use, so a run that selects no skill builds none. */
export function createSkillRepository(
  { tree, layout }: RepositoryScan,
  skillList: Skill[],
  findGradingPaths: () => Set<string>,
): SkillRepository {
  const skills = new Map(skillList.map((skill) => [skill.path, skill]));
  const implicitPlugins = new Map<string, Plugin>();
  /** The no-skill arm of every skill searches these files of its siblings. */
  const markdownTexts = new Map<string, string>();
  let gradingPaths: Set<string> | undefined;
  let plugins: Map<string, Plugin | undefined> | undefined;
  let skillsByName: Map<string, { skill: Skill }[]> | undefined;

  function readText(path: string): string {
    const cachedText = markdownTexts.get(path);
    if (cachedText !== undefined) return cachedText;
    const content = tree.read(path, SKILL_FILE_MEGABYTES);
    const text = typeof content === 'string' && !content.includes('\0') ? content : '';
    if (/\.(mdc?|txt)$/.test(path)) markdownTexts.set(path, text);
    return text;
  }

  function findPlugin({ path }: Skill): Plugin | undefined {
    plugins ??= indexPlugins(tree);
    if (plugins.has(path)) return plugins.get(path);
    // A manifest is optional, and then only the variable shows that the skill is part of a plugin.
    const pluginPath = /^(?:(.*)\/)?skills\/[^/]+$/.exec(path)?.map((group) => group ?? '.')[1];
    const isImplicit = pluginPath && readText(posix.join(path, 'SKILL.md')).includes('CLAUDE_PLUGIN_ROOT');
    const plugin = isImplicit ? (implicitPlugins.get(pluginPath) ?? readPlugin(tree, pluginPath)) : undefined;
    if (plugin) implicitPlugins.set(plugin.path, plugin);
    return plugins.set(path, plugin).get(path);
  }

  function findSkill(reference: string, referrer: Skill): Skill | undefined {
    if (reference.includes('/')) return skills.get(posix.normalize(reference).replace(/\/(SKILL\.md)?$/, ''));
    skillsByName ??= Map.groupBy(
      skillList.flatMap((skill) => [skill.name, posix.basename(skill.path)].map((name) => ({ name, skill }))),
      ({ name }) => name,
    );
    const [name = '', pluginName] = reference.split(':').reverse();
    const candidates = (skillsByName.get(name) ?? [])
      .map(({ skill }) => skill)
      .filter((skill) => pluginName === undefined || findPlugin(skill)?.name === pluginName);
    if (candidates.length === 0) return undefined;
    for (const directory of [referrer.path, ...getAncestorDirectories(referrer.path)]) {
      const nearestSkill = candidates.find(({ path }) => isInside(path, directory));
      if (nearestSkill) return nearestSkill;
    }
    return undefined;
  }

  function isGradingPath(path: string, directory: string): boolean {
    gradingPaths ??= findGradingPaths();
    return (
      gradingPaths.has(path) ||
      isGradingFile(path) ||
      getAncestorDirectories(path).some((ancestor) => gradingPaths?.has(ancestor) && !isInside(directory, ancestor))
    );
  }

  return { tree, layout, skills, readText, findPlugin, findSkill, isGradingPath };
}
