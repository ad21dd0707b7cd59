import { join } from 'node:path';
import { resolveRealPath } from '../../core/paths.ts';
import { parseSettingsFile, resolveSettings, SETTINGS_FILES, type SettingOverrides } from '../../settings/load.ts';
import { exportCommit, readFileAtCommit } from '../git/git.ts';
import type { Catalog } from '../load.ts';
import type { Skill, SkillRevision } from '../skill.ts';

/** A checkout of the base commit. Its files stay until the process ends. */
export interface Base {
  /** The directory that the catalog's paths are relative to. */
  root: string;
  catalog: Catalog;
  /** Why the commit's skills could not be read. The catalog is then empty. */
  error?: string;
}

/** What a settings file spells out. Undefined if it cannot be parsed, for any reason. */
export async function parseRawSettings(source?: string): Promise<Record<string, unknown> | undefined> {
  return source ? parseSettingsFile('', source).catch(() => undefined) : {};
}

const rawSettingsCache = new Map<string, ReturnType<typeof parseRawSettings>>();
const checkouts = new Map<string, Promise<string>>();
const removers = new Set<() => Promise<void>>();
const catalogs = new Map<string, Promise<Catalog>>();

function getOrCompute<T>(cache: Map<string, T>, keyParts: unknown[], compute: () => T): T {
  const key = JSON.stringify(keyParts);
  const value = cache.get(key) ?? compute();
  cache.set(key, value);
  return value;
}

export function loadRawSettingsAt(root: string, commit: string) {
  return getOrCompute(rawSettingsCache, [root, commit], async () =>
    parseRawSettings(
      (await Promise.all(SETTINGS_FILES.map((file) => readFileAtCommit(root, commit, file)))).find(Boolean),
    ),
  );
}

async function checkOutCommit(root: string, commit: string): Promise<string> {
  const { dir, remove } = await exportCommit(root, commit);
  if (removers.size === 0) process.once('beforeExit', removeBaseCheckouts);
  removers.add(remove);
  return dir;
}

/** Runs by itself when the event loop drains. An entry point that calls `process.exit` must call it first. */
export async function removeBaseCheckouts(): Promise<void> {
  await Promise.allSettled([...removers].map((remove) => remove()));
}

/**
 * The skills and cases at `commit` (an object id), under that commit's settings file and the `given` exclude.
 * All callers share one checkout and one catalog, so none may mutate the result.
 */
export async function loadBase(root: string, commit: string, { exclude }: SettingOverrides = {}): Promise<Base> {
  const settings = resolveSettings((await loadRawSettingsAt(root, commit)) ?? {}, exclude ? { exclude } : {});
  const directory = await getOrCompute(checkouts, [root, commit], () => checkOutCommit(root, commit));
  const { loadCatalog } = await import('../load.ts');
  try {
    const catalog = await getOrCompute(catalogs, [directory, settings.exclude], () => loadCatalog(directory, settings));
    return { root: directory, catalog };
  } catch (error) {
    // The change that repairs an unreadable base must still be evaluated.
    return { root: directory, catalog: { skills: [], problems: [] }, error: String(error) };
  }
}

/** The skills as they were at the base commit, which is checked out only if one is asked for. */
export function loadBaseRevisions(root: string, base: string | undefined) {
  return {
    async of({ name, path, cases }: Skill): Promise<SkillRevision | undefined> {
      if (!base) return undefined;
      const checkout = await loadBase(root, base);
      const { skills } = checkout.catalog;
      const findMovedSkill = (isMatch: (candidate: Skill) => boolean) => {
        const matches = skills.filter(
          (candidate) => isMatch(candidate) && !resolveRealPath(join(root, candidate.path)),
        );
        return matches.length === 1 ? matches[0] : undefined;
      };
      const prompts = new Set(cases.map(({ turns }) => turns[0]));
      const skill =
        skills.find((candidate) => candidate.path === path) ??
        findMovedSkill((candidate) => candidate.name === name) ??
        findMovedSkill((candidate) => candidate.cases.some(({ turns }) => prompts.has(turns[0])));
      return skill && { root: checkout.root, skill };
    },
  };
}
