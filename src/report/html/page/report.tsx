import { useEffect, useMemo } from 'preact/hooks';
import type { RunRecord, SkillResult } from '../../../record/schema.ts';
import { isRegressed } from '../../content/regression.ts';
import { createDisplayNames, getAgentLabels, sortBySeverity } from '../../content/results.ts';
import { formatAgentLabel } from '../../format.ts';
import { usePagination } from './controls.tsx';
import { Filters } from './filters.tsx';
import { Header } from './header.tsx';
import { NavigationContext, type Selection, useNavigationState } from './navigation.tsx';
import { Overview } from './overview.tsx';
import {
  compileQuery,
  containsTruncatedText,
  SearchContext,
  type SearchResult,
  scrollToMatch,
  searchSkill,
} from './search.ts';
import { SkillSection } from './skill.tsx';

const SKILLS_PER_PAGE = 100;
/** The maximum number of skills that start expanded. Each shows the whole evidence of a case. */
const MAX_EXPANDED_SKILLS = 5;

/** Returns a function that identifies a result in a link: by name, or by path if several skills have that name. */
function createSkillSelector(skills: SkillResult[]): (skill: SkillResult) => Selection {
  const skillsByName = Map.groupBy(skills, ({ name }) => name);
  const hasSeveralAgents = getAgentLabels(skills).length > 1;
  return ({ name, path, agent }) => ({
    skill: skillsByName.get(name)?.some((other) => other.path !== path) ? path : name,
    agent: hasSeveralAgents ? formatAgentLabel(agent) : undefined,
  });
}

function findTargetSkill(skills: SkillResult[], target: Selection): SkillResult | undefined {
  const candidates = skills.filter(({ agent }) => !target.agent || formatAgentLabel(agent) === target.agent);
  return candidates.find(({ path }) => path === target.skill) ?? candidates.find(({ name }) => name === target.skill);
}

/** Whether the link names a skill or a case that the record does not have. */
function isTargetMissing(target: Selection, skill: SkillResult | undefined): boolean {
  if (target.case !== undefined) return !skill?.cases.some(({ id }) => id === target.case);
  if (target.baseCase !== undefined) return !skill?.baseCases?.cases.some(({ id }) => id === target.baseCase);
  return target.skill !== undefined && !skill;
}

function scrollToTarget(): void {
  // A skill precedes its case, so the last element is the innermost.
  const summary = [...document.querySelectorAll<HTMLElement>('[data-target] > summary')].at(-1);
  summary?.focus({ preventScroll: true });
  summary?.scrollIntoView();
}

const needsAttention = (skill: SkillResult) =>
  ['failed', 'not-measured'].includes(skill.status) || Boolean(skill.trend?.dropped) || isRegressed(skill);

export function Report({ record }: { record: RunRecord }) {
  const navigation = useNavigationState();
  const { filter, target } = navigation;
  const skills = useMemo(() => sortBySeverity(record.skills), [record]);
  const names = useMemo(() => createDisplayNames(skills), [skills]);
  const selectSkill = useMemo(() => createSkillSelector(skills), [skills]);
  const pattern = useMemo(() => compileQuery(filter.query), [filter.query]);
  const isSearching = pattern !== undefined;
  const hasTruncatedText = useMemo(() => isSearching && containsTruncatedText(skills), [skills, isSearching]);
  const searchResults = useMemo(() => skills.flatMap((skill) => searchSkill(skill, pattern) ?? []), [skills, pattern]);

  const agentResults = searchResults.filter(
    ({ skill }) => !filter.agent || formatAgentLabel(skill.agent) === filter.agent,
  );
  const results = agentResults.filter(({ skill }) => !filter.status || skill.status === filter.status);
  const targetSkill = findTargetSkill(skills, target);
  const targetIndex = results.findIndex(({ skill }) => skill === targetSkill);
  const [visibleResults, showMoreButton] = usePagination(results, SKILLS_PER_PAGE, 'skill result', targetIndex);
  const isMissing = isTargetMissing(target, targetSkill);
  const startsExpanded = ({ skill, isContentMatch }: SearchResult, index: number) =>
    index < MAX_EXPANDED_SKILLS && (isContentMatch || results.length === 1 || needsAttention(skill));

  useEffect(() => scrollToMatch(0), [pattern]);
  useEffect(() => (isMissing ? scrollTo(0, 0) : scrollToTarget()), [target]);

  return (
    <NavigationContext.Provider value={navigation}>
      <Header record={record} />
      {skills.length > 0 && (
        <main>
          {isMissing && <p class="callout not-measured">This report does not have the skill or case in the link.</p>}
          <Filters record={record} countedSkills={agentResults.map(({ skill }) => skill)} />
          <p role="status" class={results.length ? 'visually-hidden' : 'empty-state'}>
            {results.length ? `${results.length} of ${skills.length} results` : 'Nothing matches.'}
          </p>
          {hasTruncatedText && (
            <p class="callout aside search-note">
              Some long texts are truncated in this report, and the search does not cover the omitted parts. The
              directory of each trial has the full text.
            </p>
          )}
          <SearchContext.Provider value={pattern}>
            {results.length > 0 && (
              <Overview record={record} rows={visibleResults} formatName={names.skill} selectSkill={selectSkill} />
            )}
            {showMoreButton}
            {visibleResults.map((result, index) => (
              <SkillSection
                key={`${result.skill.path}\n${formatAgentLabel(result.skill.agent)}`}
                {...result}
                record={record}
                name={names.result(result.skill)}
                selection={selectSkill(result.skill)}
                target={result.skill === targetSkill ? target : undefined}
                startsExpanded={startsExpanded(result, index)}
              />
            ))}
            {showMoreButton}
          </SearchContext.Provider>
        </main>
      )}
    </NavigationContext.Provider>
  );
}
