import { posix } from 'node:path';
import { memoize } from '../core/memoize.ts';
import type { Case } from './evals/case.ts';
import type { Skill } from './skill.ts';
import { readFrontmatter } from './skills/frontmatter.ts';
import { isHumanDocument } from './skills/links.ts';

/** A word that can be the name of a skill, with an optional plugin prefix. */
const NAME = /(?<![\p{L}\d_-])(?:[\p{L}\d][\p{L}\d_-]{0,63}:)?[\p{L}\d][\p{L}\d_-]{0,63}(?![\p{L}\d_-])/gu;
/** The same for ASCII text, on which it is much faster. */
const ASCII_NAME = new RegExp(NAME.source.replaceAll('\\p{L}', 'A-Za-z'), 'g');
/** The contexts that make a single word a name. Without one, a skill called `review` would match any prose. */
const NAME_PREFIX = /(?:(?:^|[\s`"'(*])[/$]|\bskills?(?::? (?:named |called )?|\(|\/)[`"'*]*|\.\.\/)$/i;
const NAME_SUFFIX = /^(?:[`"'*]* skill\b|\/SKILL\.md)/i;
const CONTEXT_LENGTH = 20;
/** A pointer to further reading, as opposed to an instruction. */
const POINTER_HEADING = /^#+ .*\b(related|see also|further reading|cross-references?|not to use)\b/i;
const POINTER_LINE = /\b(see|related|instead)\b|\b(not|don't) use\b|^\s*\|/i;
const LOAD_INSTRUCTION = /\b(load|invoke|activate|call|follow|delegate|required?)\b/i;

/** Every context of a name contains one of these, so most lines of prose need no further search. */
const NAME_CONTEXT = /[-_:`*/$]|skill/i;

function findNames(line: string): string[] {
  if (!NAME_CONTEXT.test(line)) return [];
  const mentionsSkill = /skill/i.test(line);
  const pattern = /[^\0-\x7f]/.test(line) ? NAME : ASCII_NAME;
  const names: string[] = [];
  // This loop runs for every word of every skill, and `matchAll` takes several times as long.
  for (let result = pattern.exec(line); result; result = pattern.exec(line)) {
    const { 0: match, index } = result;
    if (/[-_:]/.test(match)) names.push(match);
    else if (mentionsSkill || '`*/$'.includes(line[index - 1] ?? ' ')) {
      const before = line.slice(Math.max(0, index - CONTEXT_LENGTH), index);
      const after = line.slice(index + match.length, index + match.length + CONTEXT_LENGTH);
      const isQuoted = /(`|\*\*)$/.test(before) && /^(`|\*\*)/.test(after);
      if (isQuoted || NAME_PREFIX.test(before) || NAME_SUFFIX.test(after)) names.push(match);
    }
  }
  return names;
}

/** The Markdown files of `skill` that an agent may read, with their text. */
export const readInstructions = memoize((skill: Skill) =>
  skill.files
    .filter(({ from, to }) => to.endsWith('.md') && !isHumanDocument(from))
    .map(({ from }) => ({ file: from, text: skill.getRepository().readText(from) })),
);

/**
 * The possible skill names in the text of `skill`.
 * `usedNames` omits those that it only points the reader to, and `loadedNames` has those that it says to load.
 */
const findReferences = memoize((skill: Skill) => {
  const names = new Set<string>();
  const usedNames = new Set<string>();
  const loadedNames = new Set<string>();
  for (const { text } of readInstructions(skill)) {
    let isPointerSection = false;
    for (const line of readFrontmatter(text).body.split('\n')) {
      if (line.startsWith('#')) isPointerSection = POINTER_HEADING.test(line);
      const isLoaded = !isPointerSection && LOAD_INSTRUCTION.test(line);
      const isUsed = isLoaded || !(isPointerSection || POINTER_LINE.test(line));
      for (const name of findNames(line)) {
        names.add(name);
        if (isUsed) usedNames.add(name);
        if (isLoaded) loadedNames.add(name);
      }
    }
  }
  const declaredNames = [skill.frontmatter.skills ?? [], findNames(String(skill.frontmatter['allowed-tools'] ?? ''))];
  for (const name of declaredNames.flat().map(String)) usedNames.add(name);
  return { names: new Set([...usedNames, ...names, ...findNames(skill.description)]), usedNames, loadedNames };
});

const findPromptNames = memoize((turns: string[]) => turns.flatMap((prompt) => findNames(prompt)));

const getCaseReferences = ({ siblingNames = [], turns }: Case) => [...siblingNames, ...findPromptNames(turns)];

const resolveUsedNames = memoize((skill: Skill) => resolveNames(skill, findReferences(skill).usedNames));

const resolveLoadedNames = memoize((skill: Skill) => resolveNames(skill, findReferences(skill).loadedNames));

function resolveNames(skill: Skill, names: Iterable<string>): Skill[] {
  const { findSkill } = skill.getRepository();
  return [...new Set([...names].flatMap((name) => findSkill(name, skill) ?? []))];
}

/**
 * The skills that `skill` or `cases` use, and those that these say to load. A change to one of them affects `skill`.
 * Following every reference instead would connect most skills of a repository.
 */
export function findUsedSkills(skill: Skill, cases: Case[]): Skill[] {
  const usedSkills = new Set([...resolveUsedNames(skill), ...resolveNames(skill, cases.flatMap(getCaseReferences))]);
  for (const sibling of usedSkills) for (const usedSkill of resolveLoadedNames(sibling)) usedSkills.add(usedSkill);
  return [...usedSkills].filter(({ name }) => name !== skill.name);
}

const resolveAllNames = memoize((skill: Skill) => resolveNames(skill, findReferences(skill).names));

/** `findUsedSkills`, the skills that those use, and the skills that `skill` only points to. */
export function findNamedSkills(skill: Skill, evalCase: Case): Skill[] {
  const usedSkills = findUsedSkills(skill, [evalCase]);
  const skills = new Set([
    ...usedSkills,
    ...resolveAllNames(skill),
    ...usedSkills.flatMap((used) => resolveUsedNames(used)),
  ]);
  return [...skills].filter(({ name }) => name !== skill.name);
}

/** Whether `skill` or `cases` use the name of `directory`, which need not hold a skill any more. */
export function usesSkillDirectory(skill: Skill, cases: Case[], directory: string): boolean {
  const name = posix.basename(directory);
  return [...findReferences(skill).usedNames, ...cases.flatMap(getCaseReferences)].some(
    (reference) => reference === name || reference === directory || reference.endsWith(`:${name}`),
  );
}

/** The entries of a frontmatter value such as `allowed-tools: Read, Bash(git add *)`. */
export const parseToolList = (value: unknown): string[] =>
  [value ?? []].flat().flatMap((entry) => String(entry).match(/[\w*-]+(?:\([^)]{0,500}\))?/g) ?? []);
