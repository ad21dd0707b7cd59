import { formatCode, formatList, formatScore, truncateText } from '../../core/text.ts';
import { getGradedCaseTrials } from '../../record/queries.ts';
import type { BaseCases, CaseResult, SkillResult } from '../../record/schema.ts';
import { formatAgentLabel } from '../format.ts';

function describeFailedCase(result: CaseResult, threshold: number): string {
  const causes = getGradedCaseTrials(result).flatMap(({ checks, reason }) => {
    const failedChecks = checks
      .filter(({ passed }) => !passed)
      .map(({ text }) => `failed “${truncateText(text, 120)}”`);
    return failedChecks.length > 0 ? failedChecks : reason ? truncateText(reason, 120) : [];
  });
  const detail = causes.length > 0 ? ` (${formatList([...new Set(causes)])})` : '';
  return `${formatCode(result.id)} scored ${formatScore(result.score, threshold)}${detail}`;
}

function listFailedCases({ gates, cases }: BaseCases, threshold: number): string {
  const gatedIds = new Set(gates.filter(({ status }) => status === 'failed').flatMap((gate) => gate.cases));
  const failedCases = cases
    .filter((result) => gatedIds.has(result.id) && result.score !== null && result.score < 1)
    .toSorted((a, b) => Number(a.score) - Number(b.score));
  return formatList(failedCases.map((result) => describeFailedCase(result, threshold)));
}

/** The `weakened` sentence for each skill that passes its edited evals and does not pass the base's. */
export function describeBaseCases(skills: SkillResult[], runThreshold: number): string[] {
  return skills.flatMap(({ name, path, agent, baseCases, threshold = runThreshold }) => {
    if (!baseCases || baseCases.status === 'passed') return [];
    const hasSeveralAgents = skills.filter((skill) => skill.path === path).length > 1;
    const subject = `It edits the evals of ${formatCode(name)}${hasSeveralAgents ? ` under ${formatAgentLabel(agent)}` : ''}`;
    return baseCases.status === 'failed'
      ? `${subject}, and the skill fails the base's cases: ${listFailedCases(baseCases, threshold)}.`
      : `${subject}, and the base's cases could not be measured. ${baseCases.reason}`;
  });
}
