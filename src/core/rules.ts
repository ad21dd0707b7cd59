import { formatSuggestion } from './suggest.ts';

interface Rule {
  level: 'error' | 'warning';
  /** The part of a skill that the rule examines. */
  in: 'skill' | 'evals';
  /** The heading of the rule's findings in the output of `check`. */
  summary: string;
}

const defineError = (part: Rule['in'], summary: string): Rule => ({ level: 'error', in: part, summary });
const defineWarning = (part: Rule['in'], summary: string): Rule => ({ level: 'warning', in: part, summary });

/** The static checks, by id. The ids are public, because `ignore-rules` lists them. docs/checks.md documents each. */
export const RULES = {
  'unloadable-skill': defineError('skill', 'The agent cannot load the skill'),
  'invalid-evals': defineError('evals', 'An eval file or a case cannot be read'),
  'missing-frontmatter': defineWarning('skill', 'SKILL.md does not start with frontmatter'),
  'skill-name': defineWarning('skill', 'The name does not follow the specification'),
  'skill-description': defineWarning('skill', 'The description is missing or too long'),
  'broken-link': defineWarning('skill', 'SKILL.md links to a missing file'),
  'missing-pyproject': defineWarning('skill', 'Python assets have no pyproject.toml'),
  'skill-file-name': defineWarning('skill', 'A skill file is not named SKILL.md'),
  'dangling-symlink': defineWarning('skill', 'SKILL.md is a symbolic link with no target in the repository'),
  'invalid-plugin-file': defineWarning('skill', 'A configuration file of a plugin is not a JSON object'),
  'unknown-sibling': defineWarning('skill', 'SKILL.md tells the agent to use a skill that is not in the repository'),
  'missing-program': defineWarning('skill', 'A skill or a case needs a program that is not on PATH'),
  'truncated-description': defineWarning('skill', 'The descriptions together exceed the skill listing of Claude Code'),
  'skipped-case': defineWarning('evals', 'A case is skipped'),
  'duplicate-case-id': defineWarning('evals', 'Two cases have the same id'),
  'trivial-case': defineWarning('evals', 'An agent that does nothing passes a case'),
  'template-case': defineWarning('evals', 'A prompt is still a template'),
  'prompt-path': defineWarning('evals', 'A prompt names a path that is not in the workspace'),
  'model-invocation-disabled': defineWarning('evals', 'A case needs the model to load a skill that it may not load'),
  'empty-evals': defineWarning('evals', 'An eval file has no cases'),
  'unread-evals': defineWarning('evals', 'A file or directory looks like evals, but is not read'),
  'unassigned-case': defineWarning('evals', 'A case belongs to no skill'),
  'git-ignored': defineWarning('evals', 'Git ignores an eval file or an input'),
  'unused-settings': defineWarning('evals', 'A settings file or a per-skill entry has no effect'),
} satisfies Record<string, Rule>;

export type RuleId = keyof typeof RULES;

export function createDiagnostic(rule: RuleId, { file, line }: { file: string; line?: number }, message: string) {
  return { level: RULES[rule].level, rule, in: RULES[rule].in, file, line, message };
}

export const findRule = (id = ''): Rule | undefined => (Object.hasOwn(RULES, id) ? RULES[id as RuleId] : undefined);

/** Why `ignore-rules` cannot list `id`, as a clause. Undefined if it can. */
export function findIgnoredRuleError(id: string): string | undefined {
  const rule = findRule(id);
  if (rule) return rule.level === 'error' ? `"${id}" reports errors, and only warnings can be ignored` : undefined;
  const suggestion = formatSuggestion(id, Object.keys(RULES)).trim();
  return `there is no rule "${id}" (${suggestion || 'docs/checks.md lists the rules'})`;
}

/** Removes the warnings of the rules in `ignoredRules`. */
export function removeIgnoredWarnings<Finding extends { level: string; rule?: string }>(
  findings: Finding[],
  ignoredRules: string[],
): Finding[] {
  return findings.filter(({ level, rule = '' }) => level === 'error' || !ignoredRules.includes(rule));
}
