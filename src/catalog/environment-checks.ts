import { posix } from 'node:path';
import which from 'which';
import { memoize } from '../core/memoize.ts';
import { createDiagnostic, removeIgnoredWarnings } from '../core/rules.ts';
import { formatSuggestion } from '../core/suggest.ts';
import type { Diagnostic } from '../record/schema.ts';
import type { Settings } from '../settings/schema.ts';
import { getRunnableCases } from './evals/case.ts';
import { readPluginServers } from './plugin.ts';
import {
  isProgramName,
  isProvidedProgram,
  listAllowedPrograms,
  listCasePrograms,
  listInlinePrograms,
} from './programs.ts';
import type { Skill, SkillRepository } from './skill.ts';

/** The characters that Claude Code's skill listing has left beside its bundled skills, with a 1M-token context window. */
const LISTING_BUDGET = 23_500;
/** The characters of `- NAME: DESCRIPTION\n` other than the two values. */
const LISTING_ENTRY_OVERHEAD = 5;

const SKILL_NAME = String.raw`((?:[a-z][a-z\d-]{0,63}:)?[a-z][a-z\d-]{1,63})`;
const VERB = String.raw`\b(?:[Ll]oad|[Ii]nvoke|[Aa]ctivate|[Uu]se|[Rr]un|[Cc]all|[Ff]ollow)`;
/** Instructions to load a skill. A name without quotes counts only after a verb that means nothing else. */
const LOAD_INSTRUCTIONS = [
  `${VERB} (?:the )?[\`"*]+/?${SKILL_NAME}[\`"*]+ skill\\b`,
  `${VERB} (?:the )?skill [\`"*]+/?${SKILL_NAME}[\`"*]`,
  String.raw`\b(?:[Ll]oad|[Ii]nvoke) the (?=[a-z\d]+[-:])${SKILL_NAME} skill\b`,
].map((source) => new RegExp(source, 'g'));

const getSkillFile = ({ path }: Skill) => posix.join(path, 'SKILL.md');

/** The names of the Markdown files that an agent loads like skills: commands and subagents. */
const listCommandNames = memoize(
  ({ tree }: SkillRepository) =>
    new Set(tree.files.flatMap((file) => /(?:^|\/)(?:commands|agents)\/(?:.*\/)?([^/]+)\.md$/.exec(file)?.[1] ?? [])),
);

function findUnknownSiblings(skill: Skill): Diagnostic[] {
  const repository = skill.getRepository();
  const file = getSkillFile(skill);
  const lineNumbers = new Map<string, number>();
  let isInFence = false;
  for (const [index, line] of repository.readText(file).split('\n').entries()) {
    if (/^\s*(```|~~~)/.test(line)) isInFence = !isInFence;
    if (isInFence || !line.includes('skill')) continue;
    for (const [, name = ''] of LOAD_INSTRUCTIONS.flatMap((pattern) => [...line.matchAll(pattern)]))
      if (!lineNumbers.has(name)) lineNumbers.set(name, index + 1);
  }
  return [...lineNumbers].flatMap(([reference, line]) => {
    const name = reference.replace(/.*:/, '');
    if (repository.findSkill(name, skill) || listCommandNames(repository).has(name)) return [];
    const names = [...repository.skills.values()]
      .map((candidate) => candidate.name)
      .filter((other) => other !== skill.name);
    // A command such as /git:commit is often the skill git-commit.
    const hyphenatedName = names.find((other) => other === reference.replace(':', '-')) ?? name;
    const message = `It tells the agent to use the skill "${reference}", which is not in this repository, so no trial has it.${formatSuggestion(hyphenatedName, names)} Correct the name, or add the skill.`;
    return createDiagnostic('unknown-sibling', { file, line }, message);
  });
}

function findMissingPrograms(skill: Skill, isInstalled: (name: string) => boolean): Diagnostic[] {
  const repository = skill.getRepository();
  const plugin = repository.findPlugin(skill);
  const servers = Object.entries(plugin ? readPluginServers(repository.tree, plugin) : {});
  const location = { file: getSkillFile(skill) };
  const problems = new Map<string, Diagnostic>();
  for (const evalCase of getRunnableCases(skill).filter(({ kind }) => kind !== 'trigger')) {
    const usages = [
      ...listCasePrograms(skill, evalCase).map(({ name, usage }) => ({
        name,
        location: evalCase.source,
        user: `The ${usage} of "${evalCase.id}" needs`,
      })),
      ...listInlinePrograms(skill).map((name) => ({ name, location, user: 'A !`command` in the skill needs' })),
      // Claude Code's shell has its own ripgrep.
      ...listAllowedPrograms(skill)
        .filter((name) => name !== 'rg')
        .map((name) => ({ name, location, user: 'Its allowed-tools lists' })),
      ...servers.flatMap(([serverName, server]) =>
        'command' in server && isProgramName(server.command) && !evalCase.mcpMocks?.[serverName]
          ? { name: server.command, location, user: `Its plugin's MCP server "${serverName}" needs` }
          : [],
      ),
    ];
    for (const { name, location, user } of usages) {
      if (problems.has(name) || isInstalled(name) || isProvidedProgram(skill, evalCase, name)) continue;
      const message = `${user} the program ${name}, which is not on PATH. Install it before skillgate runs.`;
      problems.set(name, createDiagnostic('missing-program', location, message));
    }
  }
  return [...problems.values()];
}

const getListedLength = ({ description, frontmatter }: Skill) =>
  description.length + String(frontmatter.when_to_use ?? '').length;

/** The length to which Claude Code cuts every longer description of `skills`, so that their listing fits the budget. */
function computeDescriptionLimit(skills: Skill[], prefixLength: number): number {
  let remaining = skills.reduce(
    (sum, { name }) => sum - name.length - prefixLength - LISTING_ENTRY_OVERHEAD,
    LISTING_BUDGET,
  );
  const lengths = skills.map(getListedLength).sort((a, b) => a - b);
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(remaining / (lengths.length - index));
    if (length > share) return Math.max(0, share);
    remaining -= length;
  }
  return Number.POSITIVE_INFINITY;
}

/** For each skill that the model can load: the number of skills that are installed with it, and their description limit. */
const computeListings = memoize((repository: SkillRepository) => {
  const listedSkills = repository.skills.values().filter(({ frontmatter }) => !frontmatter['disable-model-invocation']);
  const groups = Map.groupBy(listedSkills, (skill) => repository.findPlugin(skill)?.name);
  return new Map(
    [...groups].flatMap(([pluginName, skills]) => {
      const uniqueSkills = [...new Map(skills.map((skill) => [skill.name, skill])).values()];
      const limit = computeDescriptionLimit(uniqueSkills, pluginName === undefined ? 0 : pluginName.length + 1);
      return skills.map(({ path }) => [path, { limit, skillCount: uniqueSkills.length, pluginName }] as const);
    }),
  );
});

function findTruncatedDescription(skill: Skill): Diagnostic[] {
  const listing = computeListings(skill.getRepository()).get(skill.path);
  const length = getListedLength(skill);
  if (!listing || length <= listing.limit) return [];
  const owner = listing.pluginName === undefined ? 'this repository' : `the plugin "${listing.pluginName}"`;
  const message = `For a user who installs all ${listing.skillCount} skills of ${owner}, Claude Code shows the model at most about ${listing.limit} of this description's ${length} characters. Shorten the descriptions, or split the skills into plugins.`;
  return [createDiagnostic('truncated-description', { file: getSkillFile(skill) }, message)];
}

/**
 * Adds to each of `skills` the warnings about what its trials or its users would lack. They read more than a skill's
 * own files, so they are computed only for the selected skills. Without `searchPath`, programs are not checked.
 */
export function addEnvironmentWarnings(skills: Skill[], settings: Settings, searchPath?: string): void {
  const results = new Map<string, boolean>();
  function isInstalled(name: string): boolean {
    if (!results.has(name)) results.set(name, which.sync(name, { path: searchPath, nothrow: true }) !== null);
    return results.get(name) === true;
  }
  for (const skill of skills.filter(({ changedSiblings }) => !changedSiblings)) {
    const warnings = [
      ...findUnknownSiblings(skill),
      ...(searchPath ? findMissingPrograms(skill, isInstalled) : []),
      ...findTruncatedDescription(skill),
    ];
    skill.problems = [...skill.problems, ...removeIgnoredWarnings(warnings, settings['ignore-rules'])];
  }
}
