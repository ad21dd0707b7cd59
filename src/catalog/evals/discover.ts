import { posix } from 'node:path';
import { getAncestorDirectories } from '../../core/paths.ts';
import { findEnclosingSkill, type SkillDirectories } from '../skills/discover.ts';

export const EVAL_FILE_MEGABYTES = 5;

const DATA_FILE = /\.(jsonl?|jsonc|ya?ml)$|(^|\/)prompt\.md$/i;
const EVAL_DIRECTORY = /^[._]?(evals?|evaluations?)$|[-_](evals|workspace)$/i;
/** Such as `evals/`, `evals-routing/` and `app-evals/`, but not `evals-results/`. */
const SUITE_DIRECTORY =
  /^[._]?(evals?|evaluations?)$|[-_]evals$|^evals[-_.](?!(results?|outputs?|reports?|runs?|logs?|cache|workspace)$)|^eval[-_](cases|sets?|suites?)$/i;
const EVAL_NAME =
  /(^|[-_.])(evals?|evaluations?|trigger(s|ing)?|promptfooconfig|test[-_](prompts|cases))[-_.]|^(prompts|cases)\.jsonl$/i;
/** A file with such a name is an error if it is in no known format. */
const EVAL_FILE_NAME = /^(evals|trigger[-_]evals?)\.(jsonl?|jsonc|ya?ml)$/i;
const RESULT_FILE = /(^|[-_.])(results?|metadata|schema|benchmark|grading)\.(jsonl?|md)$/i;
const OTHER_FILE = /^(package(-lock)?|[tj]sconfig|timing|metrics|history|feedback|pnpm-lock|(docker-)?compose)\./;
const AUXILIARY_DIRECTORY =
  /^(_*fixtures?_*|test[-_]?data|references|files|inputs|mocks|schemas?|results?|runs|outputs?|iteration-.+|with(out)?_skill)$/;
const RESOURCE_DIRECTORY = /^(assets|references?|resources|templates?|examples|scripts)\//;

export const isEvalDirectory = (directory: string) => EVAL_DIRECTORY.test(posix.basename(directory));
export const isEvalSuiteDirectory = (directory: string) => SUITE_DIRECTORY.test(posix.basename(directory));
export const isEvalFileName = (file: string) => EVAL_FILE_NAME.test(posix.basename(file));
export const isNamedLikeEvals = (file: string) =>
  /(^|\.)evals?\.\w+$|[-_]evals\.\w+$|^(promptfooconfig|case\.|prompts\.jsonl|trigger(ing\.|[-_](eval|test|case)))/i.test(
    posix.basename(file),
  );

/** Whether the name of `path` marks it as another tool's results, which would reveal the grading to the agent. */
export function isGradingFile(path: string): boolean {
  return /(^|\/)(eval_metadata\.json|grading\.json|benchmark\.json|evals?[-_]results?\.\w+)$/i.test(path);
}

/** Returns a predicate on paths that selects the files to parse. Their content decides whether they are evals. */
export function mayHoldEvals(layout: SkillDirectories): (file: string) => boolean {
  const skillNames = new Set([...layout.skills].map((directory) => posix.basename(directory)));
  return (file) => {
    if (!DATA_FILE.test(file) || file.startsWith('.github/workflows/')) return false;
    const name = posix.basename(file);
    const isSkillName = (segment: string) => skillNames.has(segment.replace(/\.\w+$/, ''));
    if ((RESULT_FILE.test(name) || OTHER_FILE.test(name)) && !isSkillName(name)) return false;
    const skill = findEnclosingSkill(file, layout) ?? '.';
    const directories = getAncestorDirectories(file).filter(
      (directory) => directory.length > (skill === '.' ? 0 : skill.length) && directory !== '.',
    );
    const isAuxiliary = (segment: string) => AUXILIARY_DIRECTORY.test(segment) && !isSkillName(segment);
    if (directories.some((directory) => layout.decoys.has(directory) || isAuxiliary(posix.basename(directory))))
      return false;
    const inSkill = layout.skills.has(skill) ? file.slice(skill === '.' ? 0 : skill.length + 1) : '';
    if (RESOURCE_DIRECTORY.test(inSkill)) return false;
    const isMirrored = /(^|\/)(tests?|testing)\//.test(file) && skillNames.has(posix.basename(posix.dirname(file)));
    const isInEvalDirectory = directories.some(
      (directory) => isEvalDirectory(directory) || isEvalSuiteDirectory(directory),
    );
    return EVAL_NAME.test(name) || isMirrored || /^tests?\/[^/]+$/.test(inSkill) || isInEvalDirectory;
  };
}
