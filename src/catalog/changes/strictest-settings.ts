import { posix } from 'node:path';
import { createGlobMatcher } from '../../core/paths.ts';
import { formatCode, formatList } from '../../core/text.ts';
import type { Settings } from '../../settings/schema.ts';

const subtractItems = (items: string[] = [], others: string[] = []) => items.filter((item) => !others.includes(item));
const formatItems = (items: string[]) => formatList(items.map(formatCode));

/** Whether one of the globs is sure to match all that `inner` does. */
function coversGlob(globs: string[], inner: string): boolean {
  // A glob reaches nothing outside the directory that it names before its first wildcard.
  const directory = inner.replace(/(^|\/)[^/]*[*?[{(\\].*$/, '');
  const outer = directory === inner ? globs : globs.map((glob) => glob.replace(/\/\*\*$/, ''));
  return globs.includes(inner) || (directory !== '' && createGlobMatcher(outer)(posix.join('.', directory)));
}

export type GateSettings = { settings: Settings; weakened: string[] };

/** The head's settings, except where the base's are stricter, and a sentence for each way the head's are weaker. */
export function mergeStrictestSettings(base: Settings, head: Settings): GateSettings {
  const settings = { ...head, 'per-skill': { ...head['per-skill'] } };
  const weakened: string[] = [];
  const keepStricter = (label: string, strictestSettings: Partial<Settings>) => {
    weakened.push(`It ${label}. The base's setting holds until this is merged.`);
    Object.assign(settings, strictestSettings);
  };

  if (head.threshold < base.threshold) {
    keepStricter(`lowers the threshold from ${base.threshold} to ${head.threshold}`, { threshold: base.threshold });
  }
  if (base['require-evals'] && !head['require-evals'])
    keepStricter('no longer requires evals', { 'require-evals': true });
  // Adaptive trials can stop early too, but never at one where the score is in doubt.
  if (head.trials !== undefined && head.trials < (base.trials ?? 2)) {
    keepStricter(`lowers the number of trials per case to ${head.trials}`, { trials: base.trials });
  }

  const excluded = head.exclude.filter((glob) => !coversGlob(base.exclude, glob));
  if (excluded.length > 0) {
    const byBoth = [
      ...subtractItems(head.exclude, excluded),
      ...base.exclude.filter((glob) => coversGlob(excluded, glob)),
    ];
    keepStricter(`excludes ${formatItems(excluded)}`, { exclude: byBoth });
  }

  const unshared = (before: string[] = [], after: string[] = []) => before.filter((glob) => !coversGlob(after, glob));
  const forAll = unshared(base.shared, head.shared);
  if (forAll.length > 0) keepStricter(`stops watching ${formatItems(forAll)}`, { shared: [...head.shared, ...forAll] });
  for (const [skill, before] of Object.entries(base['per-skill'])) {
    const { shared = [], ...rest } = head['per-skill'][skill] ?? {};
    const removedGlobs = unshared(before.shared, [...shared, ...head.shared]);
    if (removedGlobs.length === 0) continue;
    settings['per-skill'][skill] = { ...rest, shared: [...shared, ...removedGlobs] };
    keepStricter(`stops watching ${formatItems(removedGlobs)} for ${formatCode(skill)}`, {});
  }

  for (const name of ['agent-command', 'judge-model'] as const) {
    if (base[name] !== head[name])
      weakened.push(`It changes ${formatCode(name)}, so its scores are not earned as before.`);
  }
  return { settings, weakened };
}
