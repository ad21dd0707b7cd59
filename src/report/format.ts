import { formatScore } from '../core/text.ts';
import type { AgentInfo, ArmName, Interval, RunRecord, Status } from '../record/schema.ts';

export const SCRIPTED = 'A scripted model answered, so these scores say nothing about the skills.';

export const STATUS_LABELS: Record<Status, string> = {
  failed: 'failed',
  'not-measured': 'not measured',
  'no-evals': 'no evals',
  passed: 'passed',
};

export function formatSigned(value: number): string {
  const magnitude = Math.abs(value).toFixed(2);
  return magnitude === '0.00' ? '±0.00' : `${value < 0 ? '-' : '+'}${magnitude}`;
}

export const formatRange = ([low, high]: Interval) => `${formatScore(low)}–${formatScore(high)}`;
export const formatSignedRange = ([low, high]: Interval) => `${formatSigned(low)} to ${formatSigned(high)}`;

export function formatCost(usd: number | null): string {
  if (usd === null) return 'unknown';
  return usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`;
}

export function formatDuration(durationMs: number): string {
  if (durationMs < 9950) return `${(durationMs / 1000).toFixed(1)}s`;
  const seconds = Math.round(durationMs / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** The date and the commit of a run. */
export const formatRunDate = ({ at, commit }: { at: string; commit?: string }) =>
  `${at.slice(0, 10)}${commit ? ` at commit ${commit.slice(0, 7)}` : ''}`;

export const formatAgentLabel = ({ name, model }: Pick<AgentInfo, 'name' | 'model'>) =>
  model ? `${name} (${model})` : name;

export function formatArmLabel(arm: ArmName, labels: RunRecord['labels']): string {
  if (arm === 'no-skill') return 'Without the skill';
  return labels?.[arm] ?? (arm === 'skill' ? 'With the skill' : 'Base version');
}
