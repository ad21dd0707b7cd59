import { createContext } from 'preact';
import { OMISSION_MARKER } from '../../../core/text.ts';
import type { CaseResult, SkillResult } from '../../../record/schema.ts';

/** The pattern of the search query, if there is one. Its only group is the whole match. */
export const SearchContext = createContext<RegExp | undefined>(undefined);

export function compileQuery(query: string): RegExp | undefined {
  const literal = query.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return literal ? new RegExp(`(${literal})`, 'i') : undefined;
}

/** Fields that hold enum values, which every trial has, or that the page does not show. */
const UNSEARCHED_FIELDS = new Set(['arm', 'by', 'dir', 'outcome', 'result', 'sha256', 'mediaType']);

/** Whether any string in `value`, which is a part of the record, matches `pattern`. */
export function containsMatch(value: unknown, pattern: RegExp | undefined): boolean {
  if (!pattern || !value) return false;
  if (typeof value === 'string') return pattern.test(value);
  if (typeof value !== 'object') return false;
  return Object.entries(value).some(([key, child]) => !UNSEARCHED_FIELDS.has(key) && containsMatch(child, pattern));
}

/** Whether the record holds only a part of some text in `value`, or omits some files. */
export function containsTruncatedText(value: unknown): boolean {
  if (typeof value === 'string') return value.includes(OMISSION_MARKER);
  if (!value || typeof value !== 'object') return false;
  return Object.entries(value).some(([key, child]) =>
    key === 'cut' || key === 'omittedFileCount' ? Boolean(child) : containsTruncatedText(child),
  );
}

export interface SearchResult {
  skill: SkillResult;
  cases: CaseResult[];
  baseCases: CaseResult[];
  /** The query matched the skill's content, and not its name, so only the matching cases are listed. */
  isContentMatch: boolean;
}

/** A skill that matches by name keeps all its cases; any other keeps those that match. */
export function searchSkill(skill: SkillResult, pattern: RegExp | undefined): SearchResult | undefined {
  const { name, path, agent, reason, diagnosis, problems } = skill;
  const isContentMatch = pattern !== undefined && !containsMatch([name, path, agent], pattern);
  const filterCases = (results: CaseResult[] = []) =>
    isContentMatch ? results.filter((result) => containsMatch(result, pattern)) : results;
  const cases = filterCases(skill.cases);
  const baseCases = filterCases(skill.baseCases?.cases);
  const verdictTexts = [reason, diagnosis?.summary, diagnosis?.evidence, problems.map(({ message }) => message)];
  const isMatch = !isContentMatch || cases.length + baseCases.length > 0 || containsMatch(verdictTexts, pattern);
  return isMatch ? { skill, cases, baseCases, isContentMatch } : undefined;
}

/** Scrolls to the highlighted match that is `step` after the current one, or to the first if there is none. */
export function scrollToMatch(step: -1 | 0 | 1): void {
  const marks = [...document.querySelectorAll('mark')];
  const currentIndex = marks.findIndex((mark) => mark.classList.contains('current'));
  marks[currentIndex]?.classList.remove('current');
  const mark = marks.at(step === 0 || currentIndex < 0 ? 0 : (currentIndex + step) % marks.length);
  mark?.classList.add('current');
  mark?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
}
