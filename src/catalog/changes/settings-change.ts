import { isDeepStrictEqual } from 'node:util';
import { SETTINGS_FILES } from '../../settings/load.ts';
import type { FileTree } from '../git/file-tree.ts';
import type { Change } from '../git/git.ts';
import type { Skill } from '../skill.ts';
import { loadRawSettingsAt, parseRawSettings } from './base-revision.ts';

type RawSettings = Record<string, unknown>;

/** What a change to the settings file can alter for a skill. */
export interface SettingsChange {
  /** Whether the skill's trials run or are graded differently. */
  affectsTrials(skill: Skill): boolean;
  /** Whether the skill must be evaluated again. */
  affectsStatus(skill: Skill): boolean;
}

/**
 * These cannot change a skill's status. If `fail-on` selected skills, the base's value would block the change that
 * relaxes it on account of the skills that already fail.
 */
const NON_STATUS_KEYS = ['concurrency', 'max-cost', 'shared', 'exclude', 'per-skill', 'fail-on', 'ignore-rules'];
const NON_TRIAL_KEYS = [...NON_STATUS_KEYS, 'threshold', 'require-evals', 'trials', 'baseline'];
const NON_TRIAL_SKILL_KEYS = ['fail-on', 'threshold', 'evals', 'shared', 'verify'];

const hasChangedKey = (before: RawSettings, after: RawSettings, ignoredKeys: string[]) =>
  Object.keys({ ...before, ...after }).some(
    (key) => !ignoredKeys.includes(key) && !isDeepStrictEqual(before[key], after[key]),
  );

function getSkillEntry(rawSettings: RawSettings, { name, path }: Skill): RawSettings {
  const entries = rawSettings['per-skill'] as Record<string, RawSettings> | undefined;
  return entries?.[path] ?? entries?.[name] ?? {};
}

const createUniformChange = (isAffected: boolean): SettingsChange => ({
  affectsTrials: () => isAffected,
  affectsStatus: () => isAffected,
});

/** Compares the settings file of `tree` with the base's. `runThreshold` applies to a skill without its own. */
export async function loadSettingsChange(
  tree: FileTree,
  change: Change,
  runThreshold: number,
): Promise<SettingsChange> {
  if (!change.files.some((file) => SETTINGS_FILES.includes(file))) return createUniformChange(false);
  const [source] = SETTINGS_FILES.filter((file) => tree.has(file)).map((file) => tree.read(file, 1));
  const [before, after] = await Promise.all([
    loadRawSettingsAt(tree.root, change.base),
    parseRawSettings(typeof source === 'string' ? source : ''),
  ]);
  if (!before || !after) return createUniformChange(true);

  const affectsAllTrials = hasChangedKey(before, after, NON_TRIAL_KEYS);
  const affectsAllStatuses = hasChangedKey(before, after, NON_STATUS_KEYS);
  const hasChangedSkillKey = (skill: Skill, ignoredKeys: string[]) =>
    hasChangedKey(getSkillEntry(before, skill), getSkillEntry(after, skill), ignoredKeys);
  const getThreshold = (rawSettings: RawSettings, skill: Skill) =>
    Number(getSkillEntry(rawSettings, skill).threshold ?? runThreshold);
  return {
    affectsTrials: (skill) => affectsAllTrials || hasChangedSkillKey(skill, NON_TRIAL_SKILL_KEYS),
    // A lower threshold of a skill applies only after the merge, so evaluating the skill would show nothing new.
    affectsStatus: (skill) =>
      affectsAllStatuses ||
      hasChangedSkillKey(skill, ['fail-on', 'threshold']) ||
      getThreshold(after, skill) > getThreshold(before, skill),
  };
}
