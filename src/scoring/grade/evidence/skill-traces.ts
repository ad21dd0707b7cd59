import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { getInstallDirectoryName, type SkillRevision } from '../../../catalog/skill.ts';
import { parseJson } from '../../../core/json.ts';
import type { Evidence, ToolCall } from '../../../record/trial.ts';
import { isInspectionCommand } from './inspection-command.ts';

const PATH_TOKEN = /[\p{L}\p{N}_~${}./@+*-]+/gu;
const AGENT_DIRECTORY = /^\.(?:claude|agents|gemini|codex)$/;
const SKILL_VARIABLE = /^\$\{?(?:SKILLGATE_SKILL_DIR|CLAUDE_SKILL_DIR|CLAUDE_PLUGIN_ROOT)\}?$/;
const RESOURCE_DIRECTORY = /^(?:scripts|references|assets|templates|bin|hooks)$/;
const LOAD_TOOL = /^(?:skill|activate_skill)$/i;
const INSPECTION_TOOL = /^(?:Read|Glob|Grep)$/;
const NEUTRAL_COMMAND = /^\s*(?:(?:cd|echo|printf|pwd|true)\b[^>]*)?$/;
const SHELL_WRAPPER = /^\S*\b(?:ba|z)?sh -l?c (['"])(.*)\1$/s;
/** An entry for an agent's directory in the output of `ls` or `git status`. */
const DIRECTORY_ENTRY = /(?:^|\s|\.\/)\.(?:claude|agents|gemini|codex|plugins)(?:\/skills)?\/?$/;

export interface SkillIdentity {
  name: string;
  /** The installed revision, whose text is removed from tool results. Absent in the no-skill arm. */
  revision?: SkillRevision;
}

const commandSchema = z.object({ command: z.string() });

/** The shell command of a Bash call. */
function getCommand({ name, input }: Pick<ToolCall, 'name' | 'input'>): string | undefined {
  const command = name === 'Bash' ? commandSchema.safeParse(parseJson(input)).data?.command : undefined;
  return command && (SHELL_WRAPPER.exec(command)?.[2] ?? command);
}

/** Finds and removes what would tell the judge whether a skill was installed: its loads, its paths and its text. */
export class SkillTraces {
  readonly #skill: SkillIdentity;
  readonly #skillNames: string[];
  /** The prompts and assertions, which are the same in every arm. */
  readonly #caseText: string;
  /** Skill directories that are an input or the agent's own work, such as `.claude/skills/new`, and their parents. */
  readonly #workspaceDirectories: Set<string>;
  readonly #hasSkillFile: boolean;
  #skillLines?: Set<string>;

  constructor(skill: SkillIdentity, { files, skillsLoaded }: Evidence, caseText: string) {
    this.#skill = skill;
    this.#caseText = caseText;
    const directoryNames = skill.revision ? [getInstallDirectoryName(skill.revision.skill)] : [];
    this.#skillNames = [skill.name, ...directoryNames, ...(skillsLoaded ?? [])].filter(Boolean);
    this.#hasSkillFile = files.some(({ path }) => path.endsWith('SKILL.md'));
    this.#workspaceDirectories = new Set(
      files.flatMap(({ path }) => /(\.\w+\/skills\/)[^/]+/.exec(path)?.slice(0, 2) ?? []),
    );
  }

  /** If `path` is in an installed skill or plugin, returns it relative to that. */
  #getRelativePath(path: string, knownSkillsOnly: boolean): string | undefined {
    const segments = path.split('/');
    const joinFrom = (index: number) => segments.slice(index).join('/') || '.';
    if (SKILL_VARIABLE.test(segments[0] ?? '')) return knownSkillsOnly ? undefined : joinFrom(1);
    const pluginsIndex = segments.indexOf('.plugins');
    if (pluginsIndex > 0) {
      const skillsIndex = segments.lastIndexOf('skills');
      if (skillsIndex > pluginsIndex) return joinFrom(skillsIndex + 2);
      const resourceIndex = segments.findIndex((name, index) => index > pluginsIndex && RESOURCE_DIRECTORY.test(name));
      return joinFrom(resourceIndex < 0 ? -1 : resourceIndex);
    }
    const index = segments.findIndex((name, index) => AGENT_DIRECTORY.test(name) && segments[index + 1] === 'skills');
    if (index < 0) return undefined;
    const skillName = segments[index + 2] ?? '';
    const directory = `${segments[index]}/skills/${skillName}`;
    if (this.#workspaceDirectories.has(directory) || this.#caseText.includes(directory.replace(/\/$/, '')))
      return undefined;
    return knownSkillsOnly && !this.#skillNames.includes(skillName) ? undefined : joinFrom(index + 3);
  }

  #findRelativePaths(text: string): string[] {
    return (text.match(PATH_TOKEN) ?? []).flatMap((token) => this.#getRelativePath(token, false) ?? []);
  }

  /** Shortens the paths in installed skills. With `knownSkillsOnly`, the path of any other skill is content, and stays. */
  stripPaths(text: string, knownSkillsOnly = true): string {
    if (!/\/skills|\.plugins\/|\$\{?(?:SKILLGATE|CLAUDE)_/.test(text)) return text;
    return text.replace(PATH_TOKEN, (token) => this.#getRelativePath(token, knownSkillsOnly) ?? token);
  }

  /** Strips the paths in `text`, and replaces each match of the pattern `reference` unless the case is about skills. */
  #replaceReferences(text: string, reference: string, replacement: string): string {
    const strippedText = this.stripPaths(text);
    if (/\bskills?\b/i.test(this.#caseText)) return strippedText;
    return strippedText.replace(new RegExp(reference, 'gi'), replacement);
  }

  /** The pattern of "pdf skill", with any Markdown around the name. */
  get #namedSkillPattern(): string {
    return `[\`*"$]{0,2}(?:${this.#skillNames.map((name) => RegExp.escape(name)).join('|')})[\`*"]{0,2} skill\\b`;
  }

  /** Also replaces announcements such as "the pdf skill". */
  stripMessage(text: string): string {
    const reference = `(?:\\bthe )?(?:${this.#namedSkillPattern}|\`?SKILL\\.md\`?)|\\bthe skill\\b`;
    return this.#replaceReferences(text, reference, 'the task');
  }

  /** The reply is what is graded, so only a reference that can mean nothing but an installed skill is replaced. */
  stripReply(text: string): string {
    const article = '\\b(?:the|my|its) ';
    const fileReference = this.#hasSkillFile ? '' : `|(?:${article})?(?<![\\w/])\`?SKILL\\.md\`?`;
    return this.#replaceReferences(text, article + this.#namedSkillPattern + fileReference, 'my instructions');
  }

  /** Whether `call` only loads, reads or lists an installed skill. */
  isSkillAccess(call: ToolCall): boolean {
    if (LOAD_TOOL.test(call.name)) return true;
    if (INSPECTION_TOOL.test(call.name)) return this.#findRelativePaths(call.input).length > 0;
    const { otherCommands, readsSkill } = this.#splitCommand(getCommand(call) ?? '');
    return readsSkill && otherCommands.every((command) => NEUTRAL_COMMAND.test(command.replace(/^(?:&&|\|\||;)/, '')));
  }

  /** Whether `call` loads a skill or prints a SKILL.md of an installed one. */
  isSkillLoad(call: ToolCall): boolean {
    if (call.failed) return false;
    return (
      LOAD_TOOL.test(call.name) ||
      this.#findRelativePaths(call.input).includes('SKILL.md') ||
      this.#hasFrontmatter(call.output)
    );
  }

  /** Separates the commands that read an installed skill from the others, which keep their leading separators. */
  #splitCommand(commandLine: string) {
    let isInSkillDirectory = false;
    const commands = commandLine.split(/(?=&&|\|\||;|\n)/);
    const otherCommands = commands.filter((commandWithSeparator) => {
      const command = commandWithSeparator.replace(/^(?:&&|\|\||;)/, '');
      const namesSkill = this.#findRelativePaths(command).length > 0;
      if (/^\s*cd\s/.test(command)) isInSkillDirectory = namesSkill;
      return !((namesSkill || isInSkillDirectory) && isInspectionCommand(command));
    });
    return { otherCommands, readsSkill: otherCommands.length < commands.length };
  }

  #hasFrontmatter(output: string): boolean {
    if (this.#workspaceDirectories.size > 0 || !output.includes('description')) return false;
    return new RegExp(`\\bname: *["']?${RegExp.escape(this.#skill.name)}["']?\\r?$`, 'm').test(output);
  }

  #readSkillLines({ root, skill }: SkillRevision): Set<string> {
    const markdownFiles = skill.files.filter(({ to }) => /\.md$/i.test(to));
    const lines = markdownFiles.flatMap(({ from }) => readFileSync(join(root, from), 'utf8').split('\n'));
    return new Set(lines.map((line) => line.trim()));
  }

  #stripOutput(output: string, includesSkillText: boolean): string {
    const { revision } = this.#skill;
    if (includesSkillText && !revision) return OUTPUT_NOT_SHOWN;
    if (includesSkillText && revision) this.#skillLines ??= this.#readSkillLines(revision);
    const isSkillText = (line: string) =>
      includesSkillText &&
      [line, line.replace(/^\s*\d+[\t:→-]/, '')].some((text) => this.#skillLines?.has(text.trim()));
    const isListingEntry = (line: string) =>
      this.#findRelativePaths(/^[^\s:]*(?=$|:\d+:\D|:\S)/.exec(line)?.[0] ?? '').length > 0 ||
      (this.#workspaceDirectories.size === 0 && DIRECTORY_ENTRY.test(line));
    const lines = output.split('\n').filter((line) => !isSkillText(line) && !isListingEntry(line));
    return this.stripPaths(lines.join('\n'), false);
  }

  /** The call as the judge may see it, with a Bash call's command as its input. Undefined if the call is hidden. */
  stripCall(call: ToolCall): ToolCall | undefined {
    const command = getCommand(call);
    if (this.isSkillAccess(call)) {
      // An assertion can ask whether the agent read one of the skill's reference files.
      const isNamed = (path: string) =>
        /\.\w+$/.test(path) && path !== 'SKILL.md' && this.#caseText.includes(path.slice(path.lastIndexOf('/') + 1));
      const paths = LOAD_TOOL.test(call.name) ? [] : this.#findRelativePaths(call.input).filter(isNamed);
      return paths.length > 0 ? { ...call, name: 'Read', input: paths.join(' '), output: OUTPUT_NOT_SHOWN } : undefined;
    }
    const { otherCommands, readsSkill } = this.#splitCommand(command ?? '');
    const input = command === undefined ? call.input : otherCommands.join('').replace(/^(?:&&|\|\||;)\s*/, '');
    // Where the skill is not installed, text that resembles its frontmatter is an ordinary result.
    const printsSkill = this.#skill.revision !== undefined && this.#hasFrontmatter(call.output);
    const output = this.#stripOutput(call.output, readsSkill || printsSkill);
    return { ...call, input: this.stripPaths(input, !/^(?:Bash|Agent)$/.test(call.name)), output };
  }
}

const OUTPUT_NOT_SHOWN = '(We left out this result.)';
