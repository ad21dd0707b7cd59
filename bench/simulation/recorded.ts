import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { computeMean, roundScore } from '../../src/scoring/verdict/statistics.ts';
import { type Random, type SimulatedSkill, sampleCaseCount } from './skills.ts';
import type { SkillSource } from './verdicts.ts';

/** The recorded scores of one case under one skill version and model. */
interface RecordedCase {
  id: string;
  scores: number[];
  assertionCount?: number;
}

/** The cases of one skill version and model. */
type Pool = RecordedCase[];

function readRuns<Run>(directory: string, name: string, runSchema: z.ZodType<Run>): Run[] {
  const path = join(directory, name);
  try {
    return z.object({ runs: z.array(runSchema) }).parse(JSON.parse(readFileSync(path, 'utf8'))).runs;
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error).slice(0, 300) : error.message;
    throw new Error(`Cannot read the recorded trials in ${path}: ${cause}\nSee docs/simulation.md for the format.`);
  }
}

type Observation = { pool: string; id: string; score: number; assertionCount?: number };

/** Groups observations by pool and by case, and omits each case with fewer than `minRunCount` of them. */
function createPools(observations: Observation[], minRunCount: number): Map<string, Pool> {
  const pools = [...Map.groupBy(observations, ({ pool }) => pool)].map(([key, ofPool]): [string, Pool] => [
    key,
    [...Map.groupBy(ofPool, ({ id }) => id)]
      .filter(([, caseObservations]) => caseObservations.length >= minRunCount)
      .map(([id, caseObservations]) => ({
        id,
        scores: caseObservations.map(({ score }) => score),
        assertionCount: caseObservations[0].assertionCount,
      })),
  ]);
  return new Map(pools.filter(([, pool]) => pool.length > 0));
}

/** The pools of the skill's versions, and the pool of the runs without the skill. */
export function loadGke(directory: string) {
  const runSchema = z.object({
    arm: z.enum(['skill', 'no-skill']),
    version: z.string(),
    model: z.string(),
    cases: z.record(z.string(), z.string().regex(/^[01]+$/)),
  });
  const runs = readRuns(directory, 'gke.json', runSchema);
  const loadArm = (name: string) => {
    const observations = runs
      .filter(({ arm }) => arm === name)
      .flatMap(({ version, model, cases }) =>
        Object.entries(cases).map(([id, bits]) => ({
          pool: `${version} ${model}`,
          id,
          score: computeMean([...bits].map(Number)),
          assertionCount: bits.length,
        })),
      );
    return [...createPools(observations, 5).values()];
  };
  return { skillPools: loadArm('skill'), noSkillPool: loadArm('no-skill')[0] };
}

/** The pools of the results that did not time out. The data has no assertions, so the default count applies. */
export function loadDotnet(directory: string): Pool[] {
  const runSchema = z.object({
    skill: z.string(),
    version: z.string().nullable(),
    model: z.string(),
    evals: z.string().nullable(),
    with: z.record(z.string(), z.number()),
    timedOut: z.array(z.string()),
  });
  const observations = readRuns(directory, 'dotnet.json', runSchema).flatMap((run) =>
    Object.entries(run.with)
      .filter(([id]) => !run.timedOut.includes(id))
      .map(([id, score]) => ({ pool: [run.skill, run.version, run.model, run.evals].join(), id, score })),
  );
  return [...createPools(observations, 8).values()];
}

export const pickRandom = <Item>(random: Random, items: Item[]) => items[Math.floor(random() * items.length)];

/** Resampling n scores keeps (n - 1) / n of their variance, so each deviation is stretched to restore it. */
export function stretchScores(scores: number[]): number[] {
  const mean = computeMean(scores);
  const factor = Math.sqrt(scores.length / (scores.length - 1));
  return scores.map((score) => Math.max(0, Math.min(1, mean + (score - mean) * factor)));
}

function createReplayedSkill(random: Random, pool: Pool): ReturnType<SkillSource> {
  const scores = pool.map((recordedCase) => stretchScores(recordedCase.scores));
  const skill: SimulatedSkill = {
    kind: 'answer',
    cases: scores.map((caseObservations) => () => pickRandom(random, caseObservations)),
    assertionCounts: pool.map(({ assertionCount }) => assertionCount),
  };
  return { skill, quality: roundScore(computeMean(scores.map(computeMean))) };
}

/** A random suite of 1 to 12 of the pool's cases, in random order. */
function drawSuite(random: Random, pool: Pool): Pool {
  const shuffled = pool.map((recordedCase) => ({ recordedCase, rank: random() })).sort((a, b) => a.rank - b.rank);
  return shuffled.slice(0, sampleCaseCount(random)).map(({ recordedCase }) => recordedCase);
}

export const createPoolSource =
  (pools: Pool[]): SkillSource =>
  (random) =>
    createReplayedSkill(random, pickRandom(random, pools));

export const createSuiteSource =
  (pools: Pool[]): SkillSource =>
  (random) =>
    createReplayedSkill(random, drawSuite(random, pickRandom(random, pools)));

/** A random suite, and a version of it in which half of the cases, rounded up, score as they do without the skill. */
export function createAblatedSource({ skillPools, noSkillPool }: ReturnType<typeof loadGke>) {
  const noSkillCases = new Map(noSkillPool.map((recordedCase) => [recordedCase.id, recordedCase]));
  return (random: Random) => {
    const pairedCases = pickRandom(random, skillPools).filter(({ id }) => noSkillCases.has(id));
    const suite = drawSuite(random, pairedCases);
    const ablated = suite.map((recordedCase, index) =>
      index % 2 === 0 ? noSkillCases.get(recordedCase.id) : recordedCase,
    );
    const [base, head] = [suite, ablated].map((pool) => createReplayedSkill(random, pool));
    return { base: base.skill, head: head.skill, drop: base.quality - head.quality };
  };
}
