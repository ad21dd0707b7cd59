import { type RunRecord, SCHEMA_VERSION, type SkillResult } from '../../record/schema.ts';
import { NO_USAGE } from '../../record/trial.ts';
import { getRunStatus } from '../../scoring/verdict/decide.ts';
import { type SettingName, type Settings, settingsSchema } from '../../settings/schema.ts';
import type { RunRequest } from './request.ts';

/** The settings that a rerun must repeat. */
const RERUN_SETTING_NAMES: SettingName[] = [
  'threshold',
  'agent',
  'agent-command',
  'model',
  'judge-model',
  'trials',
  'timeout',
  'max-trial-cost',
  'env-file',
  'readable',
  'allow-host',
  'no-sandbox',
];

/** The flags that repeat a run. They can contain a secret, so the caller must redact them. */
export function getRerunFlags({ settings, secrets }: Pick<RunRequest, 'settings' | 'secrets'>): string[] {
  const flags = RERUN_SETTING_NAMES.flatMap((name) => {
    const value = settings[name];
    if (value === settingsSchema.shape[name].parse(undefined)) return [];
    return value === true ? [`--${name}`] : [value].flat().flatMap((item) => [`--${name}`, String(item)]);
  });
  const secretNames = settings['env-file'].length > 0 ? settings.secret : Object.keys(secrets);
  return [...flags, ...secretNames.flatMap((name) => ['--secret', name])];
}

/** The fields of a run record that say what blocks. They cover skills that the record has no result for. */
export function getFailOnFields(settings: Settings): Pick<RunRecord, 'failOn' | 'failOnBySkill'> {
  const failOn = settings['fail-on'];
  const entries = Object.entries(settings['per-skill']);
  if (entries.every(([, entry]) => !entry['fail-on'])) return { failOn };
  return {
    failOn,
    failOnBySkill: Object.fromEntries(entries.map(([key, entry]) => [key, entry['fail-on'] ?? failOn])),
  };
}

/** The record of a run that began at `startedAt` and ends now. */
export function createRunRecord(
  request: RunRequest,
  startedAt: Date,
  parts: Partial<RunRecord> & { skills: SkillResult[] },
): RunRecord {
  const { settings, selection, compare } = request;
  const record = {
    schemaVersion: SCHEMA_VERSION,
    status: 'passed',
    startedAt: startedAt.toISOString(),
    durationMs: Date.now() - startedAt.getTime(),
    threshold: settings.threshold,
    requireEvals: settings['require-evals'],
    ...getFailOnFields(settings),
    ...(request.blockingWeakened?.length ? { blockingWeakened: request.blockingWeakened } : {}),
    judgeModel: settings['judge-model'] ?? '',
    scripted: false,
    rerunFlags: [],
    labels: compare?.labels,
    compared: compare?.given,
    weakened: [],
    problems: selection.problems,
    spent: NO_USAGE,
    ...parts,
    planned: parts.skills.length,
    notes: [...selection.notes, ...(parts.notes ?? [])],
  } satisfies RunRecord;
  return { ...record, status: getRunStatus(record) };
}
