import { posix } from 'node:path';
import { createDiagnostic, type RuleId } from '../../core/rules.ts';
import type { Diagnostic } from '../../record/schema.ts';
import type { FileTree } from '../git/file-tree.ts';
import { readFrontmatter } from './frontmatter.ts';
import { findMarkdownLinks, SKILL_FILE_MEGABYTES } from './links.ts';

const MAX_LENGTHS = { name: 64, description: 1024 };

type Finding = [rule: RuleId, line: number | undefined, message: string];

const toText = (value: unknown) => (['string', 'number'].includes(typeof value) ? String(value).trim() : '');

/** Where the frontmatter departs from the Agent Skills specification. The agent loads such a skill all the same. */
function* checkSpecification(directory: string, text: string, data: Record<string, unknown>): Generator<Finding> {
  const findKeyLine = (key: string) => text.split('\n').findIndex((line) => line.startsWith(`${key}:`)) + 1 || 1;
  const name = toText(data.name);
  const { length } = [...toText(data.description)];
  if (!text.startsWith('---')) {
    yield [
      'missing-frontmatter',
      1,
      'The file does not open with frontmatter, so the agent sees no description. Make "---" its first line.',
    ];
    return;
  }
  if (!name)
    yield [
      'skill-name',
      findKeyLine('name'),
      "The frontmatter has no name. Add one, the same as the skill's directory.",
    ];
  else if (!/^[\p{Ll}\p{Lo}\p{M}\d]+(-[\p{Ll}\p{Lo}\p{M}\d]+)*$/u.test(name) || name.length > MAX_LENGTHS.name) {
    const rule = `Use at most ${MAX_LENGTHS.name} lower-case letters, digits and single hyphens.`;
    yield ['skill-name', findKeyLine('name'), `The name "${name}" is not one that the specification allows. ${rule}`];
  } else if (directory !== '.' && name.normalize() !== posix.basename(directory).normalize()) {
    yield [
      'skill-name',
      findKeyLine('name'),
      `The name "${name}" differs from the directory's, "${posix.basename(directory)}". Rename one.`,
    ];
  }
  if (length === 0) {
    yield [
      'skill-description',
      findKeyLine('description'),
      'There is no description, which is what the agent chooses a skill by. Add one.',
    ];
  } else if (length > MAX_LENGTHS.description) {
    yield [
      'skill-description',
      findKeyLine('description'),
      `The description has ${length} characters. Shorten it to ${MAX_LENGTHS.description}.`,
    ];
  }
}

function* findBrokenLinks(tree: FileTree, file: string, text: string): Generator<Finding> {
  for (const { written, path, line } of findMarkdownLinks(file, text)) {
    // A bare word, as in [title](url), stands for a link that the agent is to write.
    if (/\.\w+$|\//.test(written) && !written.startsWith('/') && !tree.exists(path)) {
      yield ['broken-link', line, `It links to ${written}, which does not exist. Add the file, or correct the link.`];
    }
  }
}

function checkAssets(tree: FileTree, directory: string): Diagnostic[] {
  const assets = tree.listFilesUnder(posix.join(directory, 'assets'));
  const file = assets.find((path) => path.endsWith('.py'));
  const hasProject = assets.some((path) => path.endsWith('/pyproject.toml'));
  if (!file || hasProject) return [];
  const message = 'The Python assets have no pyproject.toml, so their packages are unknown. Add one to assets/.';
  return [createDiagnostic('missing-pyproject', { file }, message)];
}

export interface SkillFile {
  name: string;
  /** The skill's directory, which identifies it: two skills may share a name. The repository root is `.`. */
  path: string;
  description: string;
  frontmatter: Record<string, unknown>;
  problems: Diagnostic[];
}

/** Reads a SKILL.md and checks it. `rootName` names a skill at the root that does not name itself. */
export function readSkillFile(tree: FileTree, directory: string, rootName: string): SkillFile {
  const file = posix.join(directory, 'SKILL.md');
  const defaults = {
    name: directory === '.' ? rootName : posix.basename(directory),
    path: directory,
    description: '',
    frontmatter: {},
  };
  const createLoadError = (line: number | undefined, message: string) => ({
    ...defaults,
    problems: [createDiagnostic('unloadable-skill', { file, line }, message)],
  });

  const text = tree.read(file, SKILL_FILE_MEGABYTES);
  if (typeof text !== 'string') return createLoadError(undefined, text.refusal);
  if (text.includes('\0'))
    return createLoadError(1, 'It is not UTF-8 text, so the agent cannot read it. Save it as UTF-8.');
  if (!text.trim()) return createLoadError(1, 'It is empty. Write its frontmatter and instructions.');
  const { data = {}, error } = readFrontmatter(text);
  if (error) {
    const remedy = 'Correct the YAML; quotes around the value usually do.';
    return createLoadError(error.line, `The agent cannot read the frontmatter: ${error.message}. ${remedy}`);
  }
  const findings = [...checkSpecification(directory, text, data), ...findBrokenLinks(tree, file, text)];
  return {
    name: toText(data.name) || defaults.name,
    path: directory,
    description: toText(data.description),
    frontmatter: data,
    problems: [
      ...findings.map(([rule, line, message]) => createDiagnostic(rule, { file, line }, message)),
      ...checkAssets(tree, directory),
    ],
  };
}
