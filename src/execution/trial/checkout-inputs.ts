import { posix } from 'node:path';
import { PathPattern } from '../../catalog/assertions/path-pattern.ts';
import { type Case, getAssertionPaths, isJudged } from '../../catalog/evals/case.ts';
import type { Turn } from '../../record/trial.ts';
import type { WorkspaceEntry } from '../sandbox/workspace/walk.ts';

const MAX_MENTIONED_FILES = 20;

/** The words of `texts`, normalized as paths. */
function findPathCandidates(texts: string[]): Set<string> {
  const words = texts.flatMap((text) => text.match(/[\p{L}\p{N}_@+/.-]+/gu) ?? []);
  return new Set(words.map((word) => posix.normalize(word.replace(/\.$/, ''))));
}

function getJudgeTexts(evalCase: Case): string[] {
  if (evalCase.kind === 'trigger') return [];
  return [...evalCase.assertions.filter(isJudged).map(({ text }) => text), evalCase.judgeNotes ?? ''];
}

/**
 * The `paths` of a checkout that the judge's instructions mention. They are part of a trial's cache key, because a
 * cached trial has no copy of a file that only a later assertion mentions.
 */
export function findJudgedPaths(evalCase: Case, paths: string[]): string[] {
  const candidates = findPathCandidates(getJudgeTexts(evalCase));
  return paths.filter((path) => candidates.has(path));
}

/**
 * Returns a predicate for the unchanged files of a checkout that are evidence: those that an assertion can apply to or
 * mentions, and the first few whose path the prompts, the test command or the agent's replies mention.
 */
export function createInputSelector(evalCase: Case, turns: Turn[]): (entry: WorkspaceEntry) => boolean {
  if (evalCase.kind === 'trigger') return () => false;
  const patterns = getAssertionPaths(evalCase).map((path) => new PathPattern(path));
  const judgedPaths = findPathCandidates(getJudgeTexts(evalCase));
  const mentionedPaths = findPathCandidates([
    ...evalCase.turns,
    evalCase.kind === 'build' ? evalCase.test.command : '',
    ...turns.map(({ reply }) => reply),
  ]);
  let mentionedCount = 0;
  return ({ path, kind }) =>
    patterns.some((pattern) => pattern.matchesAncestor(path) || (kind !== 'file' && pattern.canMatchThrough(path))) ||
    judgedPaths.has(path) ||
    (mentionedPaths.has(path) && ++mentionedCount <= MAX_MENTIONED_FILES);
}
