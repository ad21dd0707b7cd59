import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { readFrontmatter } from '../../../catalog/skills/frontmatter.ts';
import type { AgentTask } from '../agent.ts';
import { writeHomeFile } from '../tools.ts';

// A case loads the skill under test with its slash command, because only then does Claude Code apply the skill's
// variables, inline commands, hooks and model.

/** The frontmatter keys that can remove a skill's slash command, in a block mapping and in a flow mapping. */
const BLOCK_KEY = /^(["']?)(?=(?:user-invocable|paths)\1\s*:)/gm;
const FLOW_KEY = /([{,]\s*["']?)(?=(?:user-invocable|paths)["']?\s*:)/g;

/** Whether the skill has text such as `cp $1 $2` that is not a placeholder, but that Claude Code would replace. */
export function hasLiteralPlaceholder(text: string, frontmatter: Record<string, unknown>): boolean {
  const declaresArguments = frontmatter.arguments || frontmatter['argument-hint'] || text.includes('$ARGUMENTS');
  return /\$\d/.test(text) && !declaresArguments;
}

/** The slash command of the skill under test that `prompt` starts with, without its slash. */
export function findTypedCommand({ skill, installation }: AgentTask, prompt: string): string | undefined {
  if (!skill || !installation?.skill) return undefined;
  const { commandName } = installation.skill;
  const prefix = commandName.replace(/[^:]*$/, '');
  const aliases = [commandName, skill.directory, skill.name, prefix + skill.name, prefix + skill.directory];
  return aliases.find((name) => prompt.split(/\s/, 1)[0] === `/${name}`);
}

/** Edits the installed SKILL.md, if the task loads a skill that its slash command would not load as written. */
export async function prepareSkillCommand(task: AgentTask): Promise<void> {
  const { skill, installation, sandbox, loadSkill, prompts } = task;
  const isTyped = prompts.some((prompt) => findTypedCommand(task, prompt));
  if (!skill || !installation?.skill || !(loadSkill || isTyped)) return;
  const { frontmatter } = skill;
  const isHidden = String(frontmatter['user-invocable']) === 'false' || Boolean(frontmatter.paths);
  // A forked skill gets the prompt only as its arguments, whose words would replace `$1` and `$2`.
  const needsEscapes =
    frontmatter.context === 'fork' && !isTyped && hasLiteralPlaceholder(installation.skill.text, frontmatter);
  if (!isHidden && !needsEscapes) return;

  const path = posix.join(posix.relative(sandbox.inside.home, installation.skill.path), 'SKILL.md');
  // The installed text differs from the repository's when coverage has removed a section.
  const text = (await readFile(join(sandbox.host.home, path), 'utf8')).replaceAll('\r\n', '\n');
  const { body } = readFrontmatter(text);
  const header = text.slice(0, text.length - body.length);
  const editedHeader = header.replace(/^\s*---\s*\{/.test(header) ? FLOW_KEY : BLOCK_KEY, '$1x-');
  await writeHomeFile(task, {
    [path]: editedHeader + (needsEscapes ? body.replace(/(?<!\\)\$(?=\d)/g, '\\$&') : body),
  });
}
