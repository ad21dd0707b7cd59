import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { planShards } from '../../../src/pipelines/shards/plan.ts';
import { computeSum } from '../../../src/scoring/verdict/statistics.ts';
import { settingsSchema } from '../../../src/settings/schema.ts';
import { createList } from '../../support/records.ts';

const settings = settingsSchema.parse({});

const createSkill = (name, cases = 10, prompt = 'Do it.\n') => ({
  path: `skills/${name}`,
  cases: createList(cases, (id) => ({ id: `${id}`, kind: 'answer', turns: [prompt] })),
});
const createHistory = (seconds) => ({
  skills: seconds.map((skillSeconds, name) => ({
    path: `skills/${name}`,
    results: [{ score: 1, seconds: skillSeconds, usd: 1 }],
  })),
});
const getShardPaths = ({ shards }) => shards.map(({ skills }) => skills.map(({ path }) => path));

test('every skill is in one shard, whatever their order, and the budget is shared out whole', async () => {
  const sizes = fc.array(fc.nat(30), { minLength: 1, maxLength: 40 });
  await fc.assert(
    fc.property(sizes, fc.option(fc.integer({ min: 1, max: 50 }), { nil: undefined }), (cases, total) => {
      const skills = cases.map((caseCount, name) => createSkill(name, caseCount));
      const planned = planShards(skills, { settings, total });
      expect(getShardPaths(planned).flat().sort()).toEqual(skills.map(({ path }) => path).sort());
      expect(planned.shards).toHaveLength(total ?? planned.shards.length);
      expect(computeSum(planned.shards.map(({ budgetShare }) => budgetShare))).toBeCloseTo(1);
      expect(planShards(skills.toReversed(), { settings, total })).toEqual(planned);
    }),
    { seed: 5 },
  );
});

test('the slowest shard of 500 skills is within 10% of the mean', async () => {
  const durations = fc.oneof(
    fc.array(
      fc.integer({ min: 1, max: 120 }).map((root) => root ** 2),
      { minLength: 500, maxLength: 500 },
    ),
    fc.integer({ min: 1, max: 5000 }).map((skillSeconds) => Array(500).fill(skillSeconds)),
    fc.integer({ min: 1000, max: 15_000 }).map((longest) => [longest, ...Array(499).fill(100)]),
  );
  const skills = createList(500, (name) => createSkill(name));
  await fc.assert(
    fc.property(durations, (seconds) => {
      const shardSeconds = getShardPaths(planShards(skills, { settings, history: createHistory(seconds) })).map(
        (shard) => computeSum(shard.map((path) => seconds[path.split('/')[1]])),
      );
      expect(Math.max(...shardSeconds)).toBeLessThanOrEqual((1.1 * computeSum(shardSeconds)) / shardSeconds.length);
    }),
    { seed: 5, numRuns: 200 },
  );
});

test('no skill makes no shard, a small change one, and a large repository many', () => {
  const countShards = (skills) =>
    planShards(
      createList(skills, (name) => createSkill(name)),
      { settings },
    ).shards.length;
  expect([countShards(0), countShards(2)]).toEqual([0, 1]);
  expect(countShards(500)).toBeGreaterThan(40);
});

test("the plan's fingerprint ignores what differs between machines, and nothing else", () => {
  const plan = (skills, rawSettings = {}, history = undefined) =>
    planShards(skills, { settings: settingsSchema.parse(rawSettings), history, total: 2 }).plan;
  const skills = createList(3, (name) => createSkill(name));
  const machineSettings = {
    concurrency: 2,
    out: '/out',
    shard: '2/2',
    'cache-dir': '/cache',
    'agent-command': '/opt/agent',
  };
  expect(
    plan(
      createList(3, (name) => createSkill(name, 10, 'Do it.\r\n')),
      machineSettings,
    ),
  ).toBe(plan(skills));

  const otherFingerprints = [
    plan(skills.slice(1)),
    plan(skills.with(0, createSkill(0, 11))),
    plan(skills, { trials: 1 }),
    plan(skills, {}, createHistory([1, 1, 900])),
  ];
  expect(otherFingerprints).not.toContain(plan(skills));
});
