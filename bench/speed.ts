// Times skillgate beside `claude plugin eval` and beside bare CLI runs. Usage: npm run bench [-- ROUNDS]

import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateRepository } from './generated-repository.ts';
import { startDelayedModel } from './speed/model.ts';
import { CASES, floor, peer, type Runner, skillgate } from './speed/runners.ts';
import { computeMedian, measureUnaffectedRatio } from './timing.ts';

const SKILLS = 3;
const LIMIT = 4;
const rounds = Number(process.argv[2] ?? 5);

/** Runs a runner `times` in a row, on one new repository and one home. */
async function measureRuns<T>(
  runner: Runner<T>,
  { skills = SKILLS, limit = Number.POSITIVE_INFINITY, times = 1 } = {},
) {
  const dir = generateRepository({ skills, cases: CASES });
  const scratch = mkdtempSync(join(tmpdir(), 'skillgate-bench-'));
  const model = await startDelayedModel(limit);
  try {
    const run = runner({ dir, scratch, model: model.env });
    const runs = [];
    while (runs.length < times) {
      Object.assign(model.calls, { agent: 0, judge: 0 });
      const startedAt = performance.now();
      const result = await run();
      runs.push({ seconds: (performance.now() - startedAt) / 1000, ...model.calls, result });
    }
    return runs as [(typeof runs)[number], ...typeof runs];
  } finally {
    model.close();
    for (const directory of [dir, scratch]) rmSync(directory, { recursive: true, force: true });
  }
}

const figures = new Map<string, number[]>();
const addFigure = (name: string, value: number) => figures.set(name, [...(figures.get(name) ?? []), value]);

for (let round = 1; round <= rounds; round++) {
  console.error(`Round ${round} of ${rounds}`);
  const [[peerRun], [floorRun]] = [await measureRuns(peer), await measureRuns(floor)];
  const [firstRun, cachedRun = firstRun] = await measureRuns(skillgate, { times: 2 });
  const [large] = await measureRuns(skillgate, { skills: 10 * SKILLS });
  const [limited] = await measureRuns(skillgate, { limit: LIMIT });
  if (limited.result.verdicts !== firstRun.result.verdicts) throw new Error('The rate limit changed a verdict.');

  for (const [name, run] of Object.entries({ 'claude plugin eval': peerRun, floor: floorRun, skillgate: firstRun })) {
    addFigure(`${name}: seconds`, run.seconds);
    addFigure(`${name}: agent calls`, run.agent);
    addFigure(`${name}: judge calls`, run.judge);
  }
  addFigure('times faster than claude plugin eval', peerRun.seconds / firstRun.seconds);
  addFigure('times the floor', firstRun.seconds / floorRun.seconds);
  addFigure('unchanged: model calls', cachedRun.agent + cachedRun.judge);
  addFigure('unchanged: % of the first run', (100 * cachedRun.seconds) / firstRun.seconds);
  addFigure('10x: time per trial, against 1x', large.seconds / large.agent / (firstRun.seconds / firstRun.agent));
  addFigure('10x: peak MB of our process', large.result.peakMb);
  addFigure(`${LIMIT} at a time: times that floor`, limited.seconds / ((firstRun.agent + firstRun.judge) / LIMIT));
}

const dir = generateRepository({ skills: 500 });
for (let round = 1; round <= rounds; round++)
  addFigure('no skill touched: times node -e 0', measureUnaffectedRatio(dir));
rmSync(dir, { recursive: true, force: true });

const roundFigure = (value: number) => Number(value.toPrecision(3));
const rows = [...figures].map(([name, values]) => [
  name,
  {
    median: roundFigure(computeMedian(values)),
    min: roundFigure(Math.min(...values)),
    max: roundFigure(Math.max(...values)),
  },
]);
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores, a scripted model at 1 s a call`);
console.table(Object.fromEntries(rows));
