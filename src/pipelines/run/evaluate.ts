import { addEnvironmentWarnings } from '../../catalog/environment-checks.ts';
import { getHeadCommit } from '../../catalog/git/git.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { RuleId } from '../../core/rules.ts';
import type { RunRecord } from '../../record/schema.ts';
import { describeBaseCases } from '../../report/content/base-cases.ts';
import { formatDiagnosticLine } from '../../report/escape.ts';
import { getShardAssignment } from '../shards/plan.ts';
import type { RunRequest } from './request.ts';
import { createRunRecord } from './run-record.ts';

/** These warnings mean that trials will not measure what their author intended. */
const PREFLIGHT_RULES: RuleId[] = ['prompt-path', 'model-invocation-disabled', 'unknown-sibling', 'missing-program'];
const MAX_PREFLIGHT_WARNINGS = 10;

/** Reports those warnings before any trial is paid for. The run's report has all of them. */
function reportPreflightWarnings({ onProgress }: RunRequest, skills: Skill[]): void {
  const warnings = skills
    .flatMap(({ problems }) => problems)
    .filter(({ rule }) => PREFLIGHT_RULES.includes(rule as RuleId));
  const lines = warnings.slice(0, MAX_PREFLIGHT_WARNINGS).map(formatDiagnosticLine);
  if (warnings.length > lines.length)
    lines.push(`"skillgate check" lists ${warnings.length - lines.length} more such warnings.`);
  for (const event of lines) onProgress({ done: 0, running: 0, total: 0, usd: 0, event });
}

/** Runs the selected skills' evals. Faults and interruptions end in a valid record, never in an exception. */
export async function evaluateSkills(request: RunRequest): Promise<RunRecord> {
  const startedAt = new Date();
  const commit = getHeadCommit(request.root);
  const { skills, maxUsd, shard } = getShardAssignment(request);
  addEnvironmentWarnings(skills, request.settings, request.env.PATH);
  reportPreflightWarnings(request, skills);
  // Most changes affect no skill, and then the runtime's modules are not loaded.
  const recordFields =
    skills.length > 0 ? await (await import('./run-skills.ts')).runSkills(request, skills, maxUsd) : { skills: [] };
  const weakened = [...describeBaseCases(recordFields.skills, request.settings.threshold), ...(request.weakened ?? [])];
  return createRunRecord(request, startedAt, { ...recordFields, weakened, shard, commit: await commit });
}
