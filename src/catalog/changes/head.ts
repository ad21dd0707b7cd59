import type { Settings } from '../../settings/schema.ts';
import type { Change } from '../git/git.ts';
import { type Catalog, readCatalog } from '../load.ts';
import { type RepositoryScan, scanRepository } from '../scan.ts';
import { mayAffectSkills } from './prefilter.ts';

/** The working tree, as it is compared with a base commit. */
class Head {
  readonly scan: RepositoryScan;
  readonly #prefilterResults = new Map<string, Promise<boolean>>();
  #catalog?: Catalog;

  constructor(scan: RepositoryScan) {
    this.scan = scan;
  }

  /** With a `change` that affects no skill, the catalog may have no skills. */
  async getCatalog(change?: Change): Promise<Catalog> {
    if (change && !this.#catalog) {
      const mayAffect = this.#prefilterResults.get(change.base) ?? mayAffectSkills(this.scan, change);
      this.#prefilterResults.set(change.base, mayAffect);
      if (!(await mayAffect)) return { skills: [], problems: [] };
    }
    this.#catalog ??= readCatalog(this.scan);
    return this.#catalog;
  }
}

const headsBySettings = new WeakMap<Settings, Head>();

/** Reads the working tree once per `settings` object, so that the gate check and the selection share one parse. */
export async function loadHead(root: string, settings: Settings): Promise<Head> {
  const cached = headsBySettings.get(settings);
  if (cached?.scan.root === root) return cached;
  const head = new Head(await scanRepository(root, settings));
  headsBySettings.set(settings, head);
  return head;
}
