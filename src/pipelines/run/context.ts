import { loadBaseRevisions } from '../../catalog/changes/base-revision.ts';
import { loadSkillPairs, type SkillPairs } from '../../catalog/changes/skill-pairs.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import { TrialCache } from '../../execution/trial/cache.ts';
import type { Progress } from '../../report/terminal/progress.ts';
import { Judge } from '../../scoring/grade/judge/judge.ts';
import { CostModel } from './cost-model.ts';
import type { RunRequest } from './request.ts';

/** What the skills of one evaluation share. */
export class RunContext {
  readonly judge: Judge;
  readonly cache: TrialCache;
  readonly costModel: CostModel;
  readonly bases: ReturnType<typeof loadBaseRevisions>;
  readonly #counts = { done: 0, running: 0, total: 0 };
  #skillPairs?: Promise<SkillPairs>;
  /** A scripted model answered in a trial of this run. */
  hasScriptedTrial = false;

  readonly request: RunRequest;
  readonly runtime: Runtime;

  constructor(request: RunRequest, runtime: Runtime) {
    this.request = request;
    this.runtime = runtime;
    this.judge = new Judge(runtime);
    this.costModel = new CostModel(runtime, request.history);
    this.cache = new TrialCache(request.cacheDir, {
      writeOnly: request.weekly,
      onTrouble: (note) => runtime.notes.add(note),
    });
    this.bases = loadBaseRevisions(request.root, request.selection.base);
  }

  get isScripted(): boolean {
    return this.hasScriptedTrial || this.judge.scripted;
  }

  /** The base's skills, matched with the working tree's. Undefined where the run has no base. */
  async loadSkillPairs(): Promise<SkillPairs | undefined> {
    const { root, selection, settings } = this.request;
    if (!selection.base) return undefined;
    this.#skillPairs ??= loadSkillPairs(root, selection.base, settings);
    const skillPairs = await this.#skillPairs;
    const { error } = skillPairs.base;
    if (error) this.runtime.notes.add(`The base's skills could not be read, so no evals were compared: ${error}`);
    return skillPairs;
  }

  /** Adds to the counts of trials, and reports them. */
  reportProgress({ done = 0, running = 0, total = 0, event }: Partial<Omit<Progress, 'usd'>>): void {
    this.#counts.done += done;
    this.#counts.running += running;
    this.#counts.total += total;
    this.request.onProgress({ ...this.#counts, usd: this.runtime.spent.usd, event: this.runtime.redact(event) });
  }

  async close(): Promise<void> {
    this.cache.prune();
    await this.runtime.close();
  }
}
