import { truncateText } from '../../core/text.ts';
import type { CaseResult, SkillResult, Status } from '../../record/schema.ts';
import { formatAgentLabel } from '../format.ts';

const SEVERITY_RANKS: Record<Status, number> = { failed: 0, 'not-measured': 1, passed: 2, 'no-evals': 3 };

type Ranked = Pick<SkillResult, 'status' | 'score' | 'regression'> & {
  dropped?: boolean;
  trend?: { dropped: boolean };
};

const getSeverityRank = ({ status, dropped, trend, regression }: Ranked) =>
  SEVERITY_RANKS[status] - (dropped || trend?.dropped || regression?.status === 'regressed' ? 0.5 : 0);

export const compareBySeverity = (a: Ranked, b: Ranked) =>
  getSeverityRank(a) - getSeverityRank(b) || (a.score ?? 0) - (b.score ?? 0);

export const sortBySeverity = (skills: SkillResult[]) => skills.toSorted(compareBySeverity);

export function groupBy<T>(items: T[], getKey: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Each skill's results, one for each agent. The worst comes first, both among skills and within one. */
export const groupResultsBySkill = (skills: SkillResult[]) => [
  ...groupBy(sortBySeverity(skills), ({ path }) => path).values(),
];

export const getAgentLabels = (skills: SkillResult[]) => [
  ...new Set(skills.map(({ agent }) => formatAgentLabel(agent))),
];

/** The shortest unique names of a run's results: `skill` names the skill, and `result` adds the agent. */
export function createDisplayNames(skills: SkillResult[]) {
  const skillsByName = groupBy(skills, ({ name }) => name);
  const hasSeveralAgents = getAgentLabels(skills).length > 1;
  const skill = ({ name, path }: SkillResult) =>
    truncateText(skillsByName.get(name)?.some((other) => other.path !== path) ? path : name, 100);
  const result = (skillResult: SkillResult) =>
    hasSeveralAgents
      ? `${skill(skillResult)} on ${truncateText(formatAgentLabel(skillResult.agent), 60)}`
      : skill(skillResult);
  return { skill, result };
}

export function formatPassCount(result: CaseResult): string {
  return `${Math.round((result.passRate ?? 0) * result.trials)}/${result.trials}`;
}

/** One line that explains the skill's status: the summary of its diagnosis if it has one. */
export const explainStatus = (skill: SkillResult) => skill.diagnosis?.summary ?? skill.reason;

/** The evidence for the skill's diagnosis, without the lines that its summary contains. */
export const getDiagnosisEvidence = ({ diagnosis, reason }: SkillResult) =>
  diagnosis ? [reason, ...diagnosis.evidence].filter((line) => !diagnosis.summary.includes(line)) : [];
