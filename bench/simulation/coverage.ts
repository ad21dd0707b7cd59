import { classifySection } from '../../src/scoring/verdict/coverage/classify.ts';
import { type Removal, SOUGHT_DROP, searchSections } from '../../src/scoring/verdict/coverage/search.ts';
import { computeMean, computeSum } from '../../src/scoring/verdict/statistics.ts';
import { createTrialPrior } from '../../src/scoring/verdict/variance.ts';
import { loadDotnet, loadGke, pickRandom, stretchScores } from './recorded.ts';
import { createSeededRandom, type Random, sampleUniform } from './skills.ts';
import { formatPercent, printTable } from './table.ts';

/** The scores that a case gets with the intact skill. A trial draws one of them. */
interface ScorePool {
  scores: number[];
  assertionCount?: number;
}

/** A case loses `cost` when all of `sections` are removed. Two sections in one dependency say the same thing. */
interface Dependency {
  caseIndex: number;
  sections: number[];
  cost: number;
}

const sampleInteger = (random: Random, low: number, high: number) => Math.floor(sampleUniform(random, low, high + 1));

/** 8 to 20 sections and 3 to 8 cases. A quarter of the sections are guarded, and two others say the same thing. */
function createSkill(random: Random, pools: ScorePool[]) {
  const sections = Array.from({ length: sampleInteger(random, 8, 20) }, (_, index) => index);
  const cases = Array.from({ length: sampleInteger(random, 3, 8) }, () => pickRandom(random, pools));
  const shuffled = sections
    .map((section) => ({ section, rank: random() }))
    .sort((left, right) => left.rank - right.rank)
    .map(({ section }) => section);
  const duplicates = shuffled.slice(0, 2);
  const guarded = shuffled.slice(2, 2 + Math.round(sections.length / 4));
  const dependencies = [duplicates, ...guarded.map((section) => [section])].map(
    (dependencySections): Dependency => ({
      caseIndex: sampleInteger(random, 0, cases.length - 1),
      sections: dependencySections,
      cost: sampleUniform(random, SOUGHT_DROP, 0.6),
    }),
  );
  return { sections, cases, guarded, duplicates, dependencies };
}

/** Runs the product's search on `skillCount` simulated skills, with no cache and no help from transcripts. */
async function simulateCoverage(pools: ScorePool[], skillCount: number) {
  const random = createSeededRandom(2027);
  const passingPools = pools.filter(({ scores }) => computeMean(scores) >= 0.65);
  const statuses = { guarded: [] as string[], idle: [] as string[], duplicate: [] as string[] };
  let [trialCount, exhaustiveTrialCount] = [0, 0];
  for (let skillIndex = 0; skillIndex < skillCount; skillIndex++) {
    const { sections, cases, guarded, duplicates, dependencies } = createSkill(random, passingPools);
    const results = new Map();
    for (const [caseIndex, { scores, assertionCount = 4 }] of cases.entries()) {
      const scoresByVersion = new Map<string, number[]>();
      const measure = async (removal: Removal<number>, requestedCount: number) => {
        const isLost = (dependency: Dependency) =>
          dependency.caseIndex === caseIndex &&
          (removal === 'no-skill' || dependency.sections.every((section) => removal.includes(section)));
        const loss = computeSum(dependencies.filter(isLost).map(({ cost }) => cost));
        const versionScores = scoresByVersion.getOrInsert(
          removal === 'no-skill' ? removal : removal.toSorted().join(),
          [],
        );
        for (; versionScores.length < requestedCount; trialCount++) {
          versionScores.push(Math.max(0, pickRandom(random, scores) - loss));
        }
        return versionScores;
      };
      const inspectIntact = () => {
        const trials = (scoresByVersion.get('') ?? []).map((score) => ({ score, checks: Array(assertionCount) }));
        return { prior: createTrialPrior(trials), wasRead: () => true };
      };
      results.set(`${caseIndex}`, await searchSections({ sections, checksNoSkill: true, measure, inspectIntact }));
    }
    exhaustiveTrialCount += 3 * sections.length * cases.length;
    for (const section of sections) {
      const result = classifySection(section, results);
      const kind = guarded.includes(section) ? 'guarded' : duplicates.includes(section) ? 'duplicate' : 'idle';
      statuses[kind].push('partner' in result ? 'duplicate' : result.status);
    }
  }
  const computeShare = (kind: keyof typeof statuses, status: string) =>
    computeMean(statuses[kind].map((actual) => Number(actual === status)));
  return {
    guardedFound: computeShare('guarded', 'covered'),
    guardedCalledUncovered: computeShare('guarded', 'uncovered'),
    idleCalledCovered: computeShare('idle', 'covered'),
    idleCalledUncovered: computeShare('idle', 'uncovered'),
    duplicatesPaired: computeShare('duplicate', 'duplicate'),
    trialRatio: trialCount / exhaustiveTrialCount,
  };
}

const SYNTHETIC_POOLS: Record<string, ScorePool[]> = {
  'synthetic, 8 assertions': [{ scores: [0.75, 0.75, 0.875, 0.875, 0.875, 1, 1, 1], assertionCount: 8 }],
  'synthetic, pass or fail, 80% passing': [{ scores: [0, 1, 1, 1, 1], assertionCount: 1 }],
};

/** Prints the figures for the noise of the trials that are recorded in `directory`, or else for synthetic noise. */
export async function printCoverageTable(directory?: string): Promise<void> {
  const skillCount = 500;
  const stretchPools = (pools: ScorePool[][]) =>
    pools.flat().map((pool) => ({ ...pool, scores: stretchScores(pool.scores) }));
  const sources = directory
    ? { gke: stretchPools(loadGke(directory).skillPools), dotnet: stretchPools(loadDotnet(directory)) }
    : SYNTHETIC_POOLS;
  const rows = [];
  for (const [name, pools] of Object.entries(sources)) {
    rows.push([name, ...Object.values(await simulateCoverage(pools, skillCount)).map(formatPercent)]);
  }
  const head = [
    'noise',
    'guarded: covered',
    'guarded: uncovered',
    'idle: covered',
    'idle: uncovered',
    'duplicates paired',
    'trials',
  ];
  rows.push(['target', 'at least 90%', '', 'at most 5%', '', '', 'at most 33%']);
  printTable(
    `Coverage of ${skillCount} simulated skills. Trials are a share of three per section and case`,
    head,
    rows,
  );
}
