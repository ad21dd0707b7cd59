import type { AgentTask } from '../agent.ts';
import { escapeSlashCommand } from '../session.ts';
import { findTypedCommand, hasLiteralPlaceholder } from './skill-command.ts';

interface PromptInput {
  /** The text for stdin. */
  input: string;
  /** The arguments that select the format of `input`. */
  args: string[];
  /** Whether it invokes the skill under test as a slash command. */
  isCommand: boolean;
}

/** A slash command loads the skill with no model call and no event. */
export function formatPrompt(task: AgentTask, prompt: string, isFirst: boolean): PromptInput {
  const { skill, installation, loadSkill, onSkillLoaded } = task;
  const plainPrompt = { input: escapeSlashCommand(prompt), args: [], isCommand: false };
  if (!skill || !installation?.skill) return plainPrompt;
  const { commandName, text } = installation.skill;
  const typedName = findTypedCommand(task, prompt);
  if (!typedName && !(loadSkill && isFirst)) return plainPrompt;
  onSkillLoaded(skill.directory);

  const command = `/${commandName}`;
  if (typedName) return { input: command + prompt.slice(typedName.length + 1), args: [], isCommand: true };
  if (skill.frontmatter.context === 'fork' || !hasLiteralPlaceholder(text, skill.frontmatter))
    return { input: `${command} ${prompt}`, args: [], isCommand: true };
  // Only the last block of a message is read as a command, so the prompt does not become its arguments.
  const content = [prompt, command].map((blockText) => ({ type: 'text', text: blockText }));
  const input = `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
  return { input, args: ['--input-format', 'stream-json'], isCommand: true };
}
