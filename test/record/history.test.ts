import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeRecords } from '../../src/pipelines/shards/merge.ts';
import { getPreviousResults, historySchema } from '../../src/record/history.ts';
import { appendRun, pruneHistory } from '../../src/scoring/verdict/history/append.ts';
import {
  CLAUDE,
  createAnswerCase,
  createBuildCase,
  createBuildTrial,
  createFailingSkill,
  createFaultTrial,
  createList,
  createPassingSkill,
  createRunRecord,
  createSkillResult,
} from '../support/records.ts';

const createRunOnDay = (day, skills, overrides) =>
  createRunRecord(skills, { startedAt: new Date(Date.UTC(2027, 0, day)).toISOString(), ...overrides });
const createHistory = (...records) => records.reduce(appendRun, undefined);
const scores = (history, agent = CLAUDE, scripted = undefined) =>
  getPreviousResults(history, 'skills/a', agent, scripted).map(({ score }) => score);

test('runs give the same history in any order, and however often each is appended', async () => {
  const runs = createList(5, (day) => createRunOnDay(day, [(day % 2 ? createFailingSkill : createPassingSkill)('a')]));
  await fc.assert(
    fc.property(fc.shuffledSubarray([...runs, ...runs], { minLength: 10 }), (shuffled) => {
      expect(createHistory(...shuffled)).toEqual(createHistory(...runs));
    }),
    { seed: 5, numRuns: 30 },
  );
});

test('a scripted run adds nothing to real results, and is not compared with them', () => {
  const history = createHistory(
    createRunOnDay(1, [createPassingSkill('a')]),
    createRunOnDay(2, [createFailingSkill('a')], { scripted: true }),
  );
  expect(scores(history)).toEqual([1]);
  expect(scores(history, CLAUDE, true)).toEqual([]);
});

test('scripted results are marked, hidden from a real run, and forgotten at the first real score', () => {
  const outage = createSkillResult('a', [createAnswerCase('a', [createFaultTrial()])]);
  const history = createHistory(
    createRunOnDay(1, [createFailingSkill('a')], { scripted: true }),
    createRunOnDay(2, [outage]),
  );
  expect(scores(history, CLAUDE, true)).toEqual([0.25, null]);
  expect(scores(history, CLAUDE, false)).toEqual([null]);
  expect(scores(appendRun(history, createRunOnDay(3, [createPassingSkill('a')])))).toEqual([null, 1]);
});

test('a change of model continues the history, and models side by side each have their own', () => {
  const next = { ...CLAUDE, model: 'next' };
  const first = createRunOnDay(1, [createPassingSkill('a')]);
  expect(scores(createHistory(first, createRunOnDay(2, [createFailingSkill('a', { agent: next })])), next)).toEqual([
    1, 0.25,
  ]);
  const both = createHistory(
    first,
    createRunOnDay(2, [createFailingSkill('a', { agent: next }), createPassingSkill('a')]),
  );
  expect([scores(both), scores(both, next)]).toEqual([[1, 1], [0.25]]);
});

test('a skill that was lost with its shard leaves no trace', () => {
  const before = createHistory(createRunOnDay(1, [createPassingSkill('a')]));
  expect(appendRun(before, mergeRecords([], { shards: [{ skills: [{ name: 'a', path: 'skills/a' }] }] }))).toEqual(
    before,
  );
});

test('only the last pass keeps its dependencies, however long the skill has failed since', () => {
  const installing = (sdk) =>
    createSkillResult('a', [createBuildCase('b', [createBuildTrial(true, { evidence: { dependencies: { sdk } } })])]);
  const failures = createList(40, (day) => createRunOnDay(day + 3, [createFailingSkill('a')]));
  const previousResults = getPreviousResults(
    createHistory(createRunOnDay(1, [installing('1.0.0')]), createRunOnDay(2, [installing('1.1.0')]), ...failures),
    'skills/a',
    CLAUDE,
  );
  expect(previousResults.flatMap(({ dependencies }) => dependencies ?? [])).toEqual([{ sdk: '1.1.0' }]);
  expect(previousResults).toHaveLength(14);
});

test('a deleted skill is forgotten', () => {
  const history = pruneHistory(createHistory(createRunOnDay(1, [createPassingSkill('a'), createPassingSkill('b')])), [
    'skills/b',
  ]);
  expect(history.skills.map(({ name }) => name)).toEqual(['b']);
});

test('the history of 500 skills stops growing, under 2 MB', () => {
  const entry = createPassingSkill('a', { digest: 'f'.repeat(64) });
  const skills = createList(500, (index) => ({ ...entry, name: `skill-${index}`, path: `skills/skill-${index}` }));
  const full = createHistory(...createList(12, (day) => createRunOnDay(day, skills)));
  const [text, later] = [full, appendRun(full, createRunOnDay(13, skills))].map((history) => JSON.stringify(history));
  expect(text.length).toBeLessThan(2e6);
  expect(later).toHaveLength(text.length);
  expect(historySchema.parse(JSON.parse(text))).toEqual(full);
});
