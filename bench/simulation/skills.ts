import { getPreviousResults, type History, type HistoryEntry } from '../../src/record/history.ts';
import type { RunRecord } from '../../src/record/schema.ts';
import { type GradedTrial, NO_USAGE } from '../../src/record/trial.ts';
import { decideSkill } from '../../src/scoring/verdict/decide.ts';
import { appendRun } from '../../src/scoring/verdict/history/append.ts';
import type { CaseTrials } from '../../src/scoring/verdict/scores.ts';
import { planNextTrials, planRerunTrials, type StoppingOptions } from '../../src/scoring/verdict/stopping-rule.ts';

export type Random = () => number;

/** A 32-bit Weyl sequence through an integer hash. */
export function createSeededRandom(seed: number): Random {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const first = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
    return ((second ^ (second >>> 16)) >>> 0) / 2 ** 32;
  };
}

export const sampleUniform = (random: Random, low: number, high: number) => low + (high - low) * random();
export const sampleCaseCount = (random: Random) => 1 + Math.floor(12 * random());

/** A synthetic skill: for each case, a function that samples the score of one trial. */
export interface SimulatedSkill {
  kind: CaseTrials['case']['kind'];
  cases: (() => number)[];
  /** For each answer case, the number of its assertions. The default is 4. */
  assertionCounts?: number[];
}

export const createBinarySkill = (random: Random, probability: number) => () => Number(random() < probability);

/** Four assertions that each pass with `probability`. In the fraction `correlation` of trials, they share one outcome. */
export function createAnswerSkill(random: Random, probability: number, correlation = 0.5) {
  const drawAssertion = createBinarySkill(random, probability);
  return () =>
    random() < correlation
      ? drawAssertion()
      : (drawAssertion() + drawAssertion() + drawAssertion() + drawAssertion()) / 4;
}

export const createUniformSkill = (
  kind: SimulatedSkill['kind'],
  count: number,
  draw: () => number,
): SimulatedSkill => ({
  kind,
  cases: Array(count).fill(draw),
});

const EVIDENCE = {
  turns: [],
  skillsLoaded: [],
  files: [],
  commands: [],
  durationMs: 0,
  usage: NO_USAGE,
  scripted: false,
};

const IDENTITY = {
  skill: { name: 'skill', path: 'skill', evalFiles: ['evals.json'], problems: [] },
  agent: { name: 'agent', version: null, model: null },
  digest: 'unchanged',
  requireEvals: false,
};

const CHECK = { text: '', by: 'judge', passed: true, evidence: '' } as const;

/** The rules read only the number of a trial's checks. */
export function drawTrial({ kind, cases, assertionCounts }: SimulatedSkill, caseIndex: number): GradedTrial {
  const score = cases[caseIndex]();
  return {
    outcome: 'graded',
    cached: false,
    spent: NO_USAGE,
    score,
    passed: score >= 0.65,
    checks: kind === 'answer' ? Array(assertionCounts?.[caseIndex] ?? 4).fill(CHECK) : [],
    evidence: EVIDENCE,
  };
}

export function createEmptyCases({ kind, cases }: SimulatedSkill): CaseTrials[] {
  return cases.map((_, index) => ({
    case: { id: `${index}`, kind, shouldTrigger: true, digest: 'unchanged' },
    arms: { skill: [], base: [] },
  }));
}

/** Runs rounds until the stopping rule plans no more trials, and returns their number. */
export function continueRun(
  skill: SimulatedSkill,
  options: StoppingOptions,
  cases: CaseTrials[],
  firstIds: string[] = [],
) {
  let roundCount = 0;
  for (
    let ids = [...firstIds, ...planNextTrials(cases, options)];
    ids.length > 0;
    ids = planNextTrials(cases, options)
  ) {
    for (const id of ids) cases[id].arms.skill.push(drawTrial(skill, Number(id)));
    roundCount++;
  }
  return roundCount;
}

/** One run, in the order in which the pipeline calls the rules. It adds its trials to `cases`. */
export function simulateRun(skill: SimulatedSkill, options: StoppingOptions, cases = createEmptyCases(skill)) {
  const rounds = continueRun(skill, options, cases, planRerunTrials(cases, options));
  const result = decideSkill({ ...IDENTITY, cases, ...options });
  return { result, cases, rounds, trials: result.gates[0].trials / cases.length };
}

const WEEK_MS = 7 * 24 * 3600 * 1000;

/** Consecutive runs of one skill, which share a history. */
export class SimulatedHistory {
  #history?: History;
  #runCount = 0;

  get previousResults(): HistoryEntry[] {
    return getPreviousResults(this.#history, IDENTITY.skill.path, IDENTITY.agent);
  }

  addRun(skill: SimulatedSkill, { isWeekly = false } = {}) {
    const run = simulateRun(skill, { threshold: 0.65, previousResults: this.previousResults, isWeekly });
    const startedAt = new Date(this.#runCount++ * WEEK_MS).toISOString();
    this.#history = appendRun(this.#history, { startedAt, scripted: false, skills: [run.result] } as RunRecord);
    return run;
  }
}

export function createHistory(skill: SimulatedSkill, runCount: number): SimulatedHistory {
  const history = new SimulatedHistory();
  for (let index = 0; index < runCount; index++) history.addRun(skill);
  return history;
}
