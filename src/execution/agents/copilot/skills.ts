import { readFrontmatter } from '../../../catalog/skills/frontmatter.ts';
import type { AgentTask } from '../agent.ts';

/**
 * Without a terminal, Copilot CLI has no command that loads a skill. So the prompt includes the skill's text, in the
 * element in which the `skill` tool delivers it.
 */
export function formatPrompt(task: AgentTask, prompt: string, isFirst: boolean): string {
  const { skill, installation, loadSkill } = task;
  if (!skill || !installation?.skill) return prompt;
  const { commandName, path, text } = installation.skill;
  const isTyped = [commandName, skill.directory, skill.name].some((name) => prompt.split(/\s/, 1)[0] === `/${name}`);
  if (!isTyped && !(loadSkill && isFirst)) return prompt;
  const { body } = readFrontmatter(text);
  task.onSkillLoaded(skill.directory);
  return [
    `The skill "${skill.name}" is already loaded below. Follow its instructions.`,
    `<skill-context name="${skill.name}">\nBase directory for this skill: ${path}\n\n${body.trim()}\n</skill-context>`,
    prompt,
  ].join('\n\n');
}

/** Returns Copilot CLI's reason for rejecting the skill under test, which only `copilot skill list` prints. */
export async function describeLoadError(task: AgentTask, env: Record<string, string>): Promise<string | undefined> {
  const { sandbox, signal, installation } = task;
  const pluginArguments = (installation?.plugins ?? []).map(({ path }) => `--plugin-dir=${path}`);
  const { stdout, stderr } = await sandbox.run({ argv: ['copilot', ...pluginArguments, 'skill', 'list'], env, signal });
  const directoryName = installation?.skill?.path.split('/').at(-1);
  const reason = `${stdout}\n${stderr}`.split(`/${directoryName}/SKILL.md: `)[1]?.split('\n')[0];
  return reason && `Copilot CLI rejects it (${reason})`;
}
