import type { SearchResult } from './search.ts';

export type SectionStatus<Section> =
  | { status: 'covered' | 'uncovered'; cases: string[] }
  /** `cases` got worse without both the section and `partner`, if there is one, and otherwise left it undecided. */
  | { status: 'inconclusive'; cases: string[]; partner?: Section };

/** Combines the searches of a skill's cases, by case id. A case that fails with the intact skill can guard nothing. */
export function classifySection<Section>(
  section: Section,
  results: Map<string, SearchResult<Section>>,
): SectionStatus<Section> {
  const findings = [...results].map(([caseId, { outcome, findings }]) => ({
    caseId,
    outcome,
    finding: findings.get(section),
  }));
  const getCaseIds = (kind?: string) =>
    findings.filter(({ finding }) => finding?.kind === kind).map(({ caseId }) => caseId);
  if (getCaseIds('needed').length > 0) return { status: 'covered', cases: getCaseIds('needed') };
  const [partner] = findings.flatMap(({ finding }) => (finding?.kind === 'duplicate' ? [finding.partner] : []));
  if (partner !== undefined) return { status: 'inconclusive', cases: getCaseIds('duplicate'), partner };
  const usableFindings = findings.filter(({ outcome }) => outcome !== 'failing');
  const undecided = (usableFindings.length > 0 ? usableFindings : findings).filter(({ finding }) => !finding);
  return { status: undecided.length > 0 ? 'inconclusive' : 'uncovered', cases: undecided.map(({ caseId }) => caseId) };
}
