import type { Skill } from '../../catalog/skill.ts';
import { formatCode } from '../../core/text.ts';
import { applySkillSettings, getSkillSettings, type Settings } from '../../settings/schema.ts';

type SkillIdentity = Pick<Skill, 'name' | 'path'>;
type SkillEntry = Settings['per-skill'][string];
type FailOn = Settings['fail-on'];

/** One skill on both sides of a change. The two can differ in name or path, and so match different `per-skill` keys. */
export interface SkillIdentityPair {
  base: SkillIdentity;
  head: SkillIdentity;
}

/** One way in which a change weakens the gate. */
export interface Weakening {
  text: string;
  /** The skill that it is limited to, as the base and the head name it. Absent if it can affect any skill. */
  skill?: SkillIdentityPair;
}

const HOLD_NOTE = "The base's setting holds until this is merged.";

/** The conditions of `base` that `head` lacks, and the value that has the conditions of both. */
function mergeFailOn(base: FailOn, head: FailOn): { removed: FailOn; merged: FailOn } {
  const removed = base.filter((condition) => condition !== 'none' && !head.includes(condition));
  return {
    removed,
    merged: removed.length > 0 ? [...head.filter((condition) => condition !== 'none'), ...removed] : head,
  };
}

const formatRemoval = (removed: FailOn) => `removes ${removed.map(formatCode).join(' and ')} from fail-on`;

/** `head`, with each run-wide `fail-on` condition of `base` that it removes. */
export function holdFailOn(base: Settings, head: Settings): { settings: Settings; weakened: string[] } {
  const { removed, merged } = mergeFailOn(base['fail-on'], head['fail-on']);
  if (removed.length === 0) return { settings: head, weakened: [] };
  return { settings: { ...head, 'fail-on': merged }, weakened: [`It ${formatRemoval(removed)}. ${HOLD_NOTE}`] };
}

/** The values of the base that replace the head's for one skill, and a description of each. */
function findHeldValues(base: Settings, head: Settings, pair: SkillIdentityPair) {
  const [baseValues, headValues] = [applySkillSettings(base, pair.base), applySkillSettings(head, pair.head)];
  const [baseEntry, headEntry] = [getSkillSettings(base, pair.base), getSkillSettings(head, pair.head)];
  // A value that both sides inherit is held, and reported, for the whole run.
  const isOwnValue = (key: keyof SkillEntry) => (baseEntry[key] ?? headEntry[key]) !== undefined;
  const values: SkillEntry = {};
  const descriptions: string[] = [];

  if (isOwnValue('threshold')) {
    values.threshold = Math.max(baseValues.threshold, headValues.threshold);
    if (headValues.threshold < baseValues.threshold)
      descriptions.push(`lowers the threshold from ${baseValues.threshold} to ${headValues.threshold}`);
  }
  if (isOwnValue('fail-on')) {
    const { removed, merged } = mergeFailOn(baseValues['fail-on'], headValues['fail-on']);
    values['fail-on'] = merged;
    if (removed.length > 0) descriptions.push(formatRemoval(removed));
  }
  for (const key of ['timeout', 'max-trial-cost'] as const) {
    // The run-wide limit can come from a flag or an input, which no change to the repository may exceed.
    const limit = Math.max(baseValues[key], head[key]);
    if (headValues[key] <= limit) continue;
    values[key] = limit;
    descriptions.push(`raises ${formatCode(key)} from ${limit} to ${headValues[key]}`);
  }
  return { values, descriptions };
}

/** `held`, with each skill's own threshold, `fail-on` and limits at least as strict as they are in `base` and `head`. */
export function holdSkillSettings(
  { base, head, held: enforcedSettings }: Record<'base' | 'head' | 'held', Settings>,
  pairs: SkillIdentityPair[],
): { settings: Settings; weakenings: Weakening[] } {
  const heldEntries: [string, SkillEntry][] = [];
  const weakenings: Weakening[] = [];
  for (const pair of pairs) {
    const { values, descriptions } = findHeldValues(base, head, pair);
    const currentValues = applySkillSettings(enforcedSettings, pair.head);
    const changedValues = Object.entries(values).filter(
      ([key, value]) => String(value) !== String(currentValues[key as keyof Settings]),
    );
    // An entry for the path replaces one for the name, so it takes over all the keys of that entry.
    if (changedValues.length > 0)
      heldEntries.push([
        pair.head.path,
        { ...getSkillSettings(enforcedSettings, pair.head), ...Object.fromEntries(changedValues) },
      ]);
    for (const description of descriptions)
      weakenings.push({ text: `It ${description} for ${formatCode(pair.head.name)}. ${HOLD_NOTE}`, skill: pair });
  }
  if (heldEntries.length === 0) return { settings: enforcedSettings, weakenings };
  return {
    settings: {
      ...enforcedSettings,
      'per-skill': { ...enforcedSettings['per-skill'], ...Object.fromEntries(heldEntries) },
    },
    weakenings,
  };
}

/** Whether `fail-on` includes `weakened-evals`, on either side of the change, for a skill that `weakening` can affect. */
export function isBlockingWeakening({ skill }: Weakening, base: Settings, head: Settings): boolean {
  const getRules = (settings: Settings, identity?: SkillIdentity) =>
    identity
      ? [applySkillSettings(settings, identity)['fail-on']]
      : [settings, ...Object.values(settings['per-skill'])].map((entry) => entry['fail-on'] ?? []);
  return [...getRules(base, skill?.base), ...getRules(head, skill?.head)].flat().includes('weakened-evals');
}
