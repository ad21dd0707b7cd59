import { posix } from 'node:path';
import type { Skill } from '../../catalog/skill.ts';
import { type MarkdownSection, splitMarkdown } from '../../catalog/skills/sections.ts';
import type { Evidence } from '../../record/trial.ts';

interface SkillText {
  /** Relative to the repository root. */
  file: string;
  /** Relative to the installed skill's directory. */
  installedPath: string;
  /** Empty for a binary or oversized file. */
  text: string;
}

/** A part of a skill that can be removed: a section of a Markdown file, or the whole of any other file. */
export interface Section extends MarkdownSection {
  source: SkillText;
}

const isMarkdown = ({ installedPath }: SkillText) => /\.(md|markdown)$/i.test(installedPath);
const isSkillFile = ({ installedPath }: SkillText) => /^skill\.md$/i.test(installedPath);

/** Whether `text` has the name of the file, or of its directory as a whole, as in `references/` or `references/*.md`. */
function mentionsFile(text: string, installedPath: string): boolean {
  const [fileName, directoryName] = [installedPath, posix.dirname(installedPath)].map((path) => posix.basename(path));
  const filePattern = `(?<![\\w.-])${RegExp.escape(fileName ?? '')}(?![\\w-])`;
  const directoryPattern = `(?<![\\w.-])${RegExp.escape(directoryName ?? '')}/(?![\\w.-])`;
  return new RegExp(/^\.+$/.test(directoryName ?? '') ? filePattern : `${filePattern}|${directoryPattern}`).test(text);
}

function splitFile(source: SkillText): Section[] {
  const fileName = posix.basename(source.file);
  const sections = isMarkdown(source)
    ? splitMarkdown(source.text)
    : [{ line: 1, endLine: source.text.trimEnd().split('\n').length, heading: '' }];
  return sections.map((section) => ({ ...section, heading: section.heading || fileName, source }));
}

/** The sections of `SKILL.md`, then those of the files that it references, directly or through other Markdown files. */
export function listSections(skill: Skill): Section[] {
  const { readText } = skill.getRepository();
  const readSource = ({ from, to }: Skill['files'][number]): SkillText => ({
    file: from,
    installedPath: to,
    text: readText(from),
  });
  const sources = skill.files.filter(({ to }) => /^skill\.md$/i.test(to)).map(readSource);
  const listedFiles = new Set(sources.map(({ file }) => file));
  for (const source of sources) {
    if (!isMarkdown(source)) continue;
    for (const file of skill.files) {
      if (listedFiles.has(file.from) || !mentionsFile(source.text, file.to)) continue;
      listedFiles.add(file.from);
      sources.push(readSource(file));
    }
  }
  return sources.flatMap(splitFile);
}

/** The text of each file that has one of `sections`, without those sections, by the file's path in the repository. */
export function removeSections(sections: Section[]): Map<string, string> {
  const entries = [...Map.groupBy(sections, ({ source }) => source)].map(([source, removedSections]) => {
    const isRemoved = (lineNumber: number) =>
      removedSections.some(({ line, endLine }) => line <= lineNumber && lineNumber <= endLine);
    const keptLines = source.text.split('\n').filter((_, index) => !isRemoved(index + 1));
    return [source.file, keptLines.join('\n')] as const;
  });
  return new Map(entries.toSorted(([left], [right]) => (left < right ? -1 : 1)));
}

/** Whether a trial with this `evidence` shows that the agent saw the section. Only `SKILL.md` needs no tool call. */
export function createUsageTest(evidence: Evidence[]): (section: Section) => boolean {
  const toolCalls = evidence.flatMap(({ turns }) => turns.flatMap((turn) => turn.toolCalls));
  const toolInputs = toolCalls.map(({ input }) => input).join('\n');
  return ({ source }) => isSkillFile(source) || mentionsFile(toolInputs, source.installedPath);
}
