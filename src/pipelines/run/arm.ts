import type { Skill } from '../../catalog/skill.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { hashJson } from '../../core/hash.ts';
import { createTrialId } from '../../execution/trial/cache.ts';
import { recheckSavedFiles } from '../../execution/trial/collect-evidence.ts';
import { redactEvidence } from '../../execution/trial/precheck.ts';
import { runTrial } from '../../execution/trial/run-trial.ts';
import type { TrialExecution, TrialSpec } from '../../execution/trial/trial.ts';
import { getTrialDirectory, loadTrial, saveTrial } from '../../record/artifacts.ts';
import { type FileReader, readSavedFile } from '../../record/saved-files.ts';
import type { ArmName } from '../../record/schema.ts';
import { addUsage, type Evidence, evidenceSchema, NO_USAGE, type Trial } from '../../record/trial.ts';
import { truncateEvidence } from '../../record/truncate-evidence.ts';
import { type Grade, gradeTrial } from '../../scoring/grade/grade-trial.ts';
import { JUDGE_VERSION } from '../../scoring/grade/judge/version.ts';
import type { RunContext } from './context.ts';

/** An agent that has not called its model by then is waiting for something other than the processor. */
const MAX_START_MS = 1000;

/** A trial in the output directory. `evidenceSize` is in bytes. */
interface SavedTrial {
  id: string;
  dir: string;
  evidenceSize: number;
}

const createRemovedFault = (trialDirectory: string): Fault => ({
  kind: 'disk',
  cause: `${trialDirectory} was removed from the output directory before its trial was graded.`,
  remedy: 'Run again, and leave the output directory unchanged until the run ends.',
});

/** Runs a trial when the queue has capacity. Returns no evidence if `isNeeded` is false by then, or the run is aborted. */
function enqueueTrial(
  run: RunContext,
  spec: TrialSpec,
  priority: number,
  isNeeded: () => boolean,
): Promise<TrialExecution | { fault?: Fault }> {
  const { runtime } = run;
  const { agents, builds, starts } = runtime.queues;
  const findAbortFault = () => [...spec.faultControllers, runtime.overspent].find(({ fault }) => fault)?.fault;

  /** Resolves when this agent may start, to the function that releases its slot. */
  const acquireStartSlot = () =>
    new Promise<() => void>((resolve) => {
      const holdSlot = (releaseSlot: () => void) => {
        resolve(releaseSlot);
        setTimeout(releaseSlot, MAX_START_MS).unref();
      };
      starts.add(() => new Promise<void>(holdSlot), { priority });
    });

  async function startTrial(): Promise<TrialExecution | { fault?: Fault }> {
    const releaseSlot = spec.target.agent.program ? await acquireStartSlot() : () => {};
    try {
      if (!isNeeded()) return {};
      const fault = findAbortFault();
      if (fault) return { fault };
      run.reportProgress({ running: 1 });
      const execution = await runTrial(runtime, spec, releaseSlot).finally(() => run.reportProgress({ running: -1 }));
      if (execution.fault?.kind === 'disk') runtime.faultController.abort(execution.fault);
      return execution;
    } finally {
      releaseSlot();
    }
  }

  run.reportProgress({ total: 1 });
  if (spec.case.kind !== 'build') return agents.add(startTrial, { priority });
  // Builds take longest, so they never wait behind other trials.
  return builds.add(() => agents.add(startTrial, { priority: Number.MAX_SAFE_INTEGER }), { priority });
}

/** One case in one arm, and its trials: those in the cache, and those that this run adds. */
export class ArmRunner {
  readonly trials: Trial[] = [];
  /** The ids of its cached trials. */
  readonly stored: string[];
  /** All of those were graded just this way before, so running them again is a re-run and not a re-grading. */
  isRerun = false;
  /** The agent's error message, if it could not load the skill. */
  skillLoadError?: string;
  #cacheLoad?: Promise<void>;

  private readonly run: RunContext;
  readonly skill: Skill;
  readonly name: ArmName;
  readonly spec: TrialSpec;
  readonly key: string;

  constructor(run: RunContext, skill: Skill, name: ArmName, spec: TrialSpec, key: string) {
    this.run = run;
    this.skill = skill;
    this.name = name;
    this.spec = spec;
    this.key = key;
    this.stored = run.cache.listTrials(key);
  }

  /** Grades the cached trials, once. */
  loadCachedTrials(): Promise<void> {
    const { cache, runtime } = this.run;
    const loadCachedTrial = async (id: string) => {
      const trial = await runtime.queues.addSavedTrial(cache.getEvidenceSize(this.key, id), () =>
        this.#gradeCached(id),
      );
      this.run.reportProgress(trial ? { done: 1 } : { total: -1 });
      return trial ?? [];
    };
    this.#cacheLoad ??= (async () => {
      this.isRerun = this.stored.length > 0 && this.stored.every((id) => cache.read(this.key, id, this.#gradedAs));
      this.run.reportProgress({ total: this.stored.length });
      // Oldest first, and not as their grades come: the stopping rule asks what the first trials said.
      const cachedTrials = await Promise.all(this.stored.map(loadCachedTrial));
      this.trials.push(...cachedTrials.flat());
    })();
    return this.#cacheLoad;
  }

  /** Runs one more trial, if `isNeeded` still holds when its turn comes. A higher `priority` goes first. */
  async addTrial(priority: number, isNeeded = () => true): Promise<void> {
    const saved = await this.#runAndSaveTrial(priority, isNeeded);
    if (!saved) return;
    // No further trial depends on this arm's grades, so they yield the processor to the agents that are starting.
    if (this.name === 'no-skill') await this.run.runtime.queues.waitForIdleStartQueue();
    // Only the location of the evidence waits in the queue, so memory does not grow while the judge is behind.
    const { out } = this.run.request;
    const { id, dir, evidenceSize } = saved;
    await this.run.runtime.queues.addSavedTrial(evidenceSize, async () => {
      const evidence = loadTrial(out, dir);
      if (!evidence)
        return this.#recordTrial({ outcome: 'fault', fault: createRemovedFault(dir), cached: false, spent: NO_USAGE });
      const grade = await this.#grade(id, evidence, (file) => readSavedFile(out, dir, file));
      this.#recordTrial(this.#createTrial(id, evidence, grade, { cached: false, dir }));
    });
  }

  /** Returns the location of a trial that remains to be graded. It records every other outcome itself. */
  async #runAndSaveTrial(priority: number, isNeeded: () => boolean): Promise<SavedTrial | undefined> {
    const execution = await enqueueTrial(this.run, this.spec, priority, isNeeded);
    if (!('evidence' in execution)) {
      this.run.reportProgress({ total: -1 });
      const { fault } = execution;
      const isFirstFault = fault && !this.trials.some(({ outcome }) => outcome === 'fault');
      if (isFirstFault) this.trials.push({ outcome: 'fault', fault, cached: false, spent: NO_USAGE });
      return undefined;
    }
    const { evidence, fault, skillLoadError, stagedFiles } = execution;
    const id = createTrialId();
    this.skillLoadError ??= skillLoadError;
    try {
      // Cached before it is graded, so that an outage of the judge does not lose the agent's work.
      if (!fault) this.run.cache.writeTrial(this.key, id, evidence, stagedFiles.read);
      const saved = this.#saveTrial(id, evidence, { isComplete: !fault, readFile: stagedFiles.read });
      if (saved && !fault) return saved;
      const grade: Grade = fault
        ? { outcome: 'fault', fault, spent: NO_USAGE }
        : await this.#grade(id, evidence, stagedFiles.read);
      this.#recordTrial(this.#createTrial(id, evidence, grade, { cached: false, dir: saved?.dir }));
      return undefined;
    } finally {
      await stagedFiles.remove();
    }
  }

  /** Runs trials until it has `count`, or has met a fault. */
  async ensureTrialCount(count: number, priority: number): Promise<void> {
    await this.loadCachedTrials();
    const missingCount = this.trials.some(({ outcome }) => outcome === 'fault') ? 0 : count - this.trials.length;
    await Promise.all(Array.from({ length: missingCount }, () => this.addTrial(priority)));
  }

  get #gradedAs(): string {
    const { source, ...evalCase } = this.spec.case;
    return `graded-${hashJson([evalCase, this.run.judge.backend.model, JUDGE_VERSION])}`;
  }

  #grade(id: string, evidence: Evidence, readFile: FileReader): Promise<Grade> {
    const { cache, judge } = this.run;
    return gradeTrial(this.spec.case, evidence, {
      judge,
      readFile,
      memory: {
        read: (part) => cache.read(this.key, id, part),
        write: (part, value) => cache.write(this.key, id, part, value),
      },
      threshold: this.spec.settings.threshold,
      skill: this.spec.installed?.skill.name ?? this.skill.name,
      arm: this.name,
      revision: this.spec.installed,
    });
  }

  /** Undefined if the cached trial is damaged or cannot decide the case as it is now, so that a new trial replaces it. */
  async #gradeCached(id: string): Promise<Trial | undefined> {
    const { cache, runtime } = this.run;
    const readFile = cache.getFileReader(this.key, id);
    const stored = evidenceSchema.safeParse(cache.read(this.key, id, 'evidence')).data;
    const files = stored && (await recheckSavedFiles(runtime, this.spec, stored.files, readFile));
    if (files) {
      const evidence = redactEvidence({ ...stored, files }, this.spec.case, {
        redact: runtime.redact,
        isUnredacted: false,
      });
      const grade = await this.#grade(id, evidence, readFile);
      if (!grade.needsNewTrial) {
        const dir = this.#saveTrial(id, evidence, { isComplete: true, readFile })?.dir;
        return this.#createTrial(id, evidence, grade, { cached: true, dir });
      }
    }
    cache.write(this.key, id, this.#gradedAs, true);
    return undefined;
  }

  /** Writes a trial to the output directory. If that fails, it aborts the run and returns undefined. */
  #saveTrial(id: string, evidence: Evidence, options: Parameters<typeof saveTrial>[3]): SavedTrial | undefined {
    const dir = getTrialDirectory(this.skill.name, this.spec.case.id, this.name, id);
    try {
      return { id, dir, evidenceSize: saveTrial(this.run.request.out, dir, evidence, options) };
    } catch (error) {
      if (!(error instanceof FaultError)) throw error;
      this.run.runtime.faultController.abort(error.fault);
      return undefined;
    }
  }

  #createTrial(
    id: string,
    evidence: Evidence,
    { needsNewTrial, ...grade }: Grade,
    { cached, dir }: { cached: boolean; dir?: string },
  ): Trial {
    const { cache } = this.run;
    if (evidence.scripted) this.run.hasScriptedTrial = true;
    if (grade.outcome === 'graded' && !(cached && this.isRerun)) cache.write(this.key, id, this.#gradedAs, true);
    const paid = cached ? [] : [evidence.usage, evidence.userUsage ?? NO_USAGE].filter(({ calls }) => calls > 0);
    return { ...grade, cached, dir, spent: addUsage([...paid, grade.spent]), evidence: truncateEvidence(evidence) };
  }

  #recordTrial(trial: Trial): void {
    this.trials.push(trial);
    const arm = { skill: '', 'no-skill': ' (without the skill)', base: ' (base)' }[this.name];
    const outcome = trial.outcome === 'fault' ? 'not measured' : trial.score.toFixed(2);
    this.run.reportProgress({ done: 1, event: `${this.skill.name} / ${this.spec.case.id}${arm}: ${outcome}` });
  }
}
