import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { createFailingSkill, createPassingSkill, createRunRecord } from '../support/records.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../support/repository.ts';

const createShardRecord = (index, skills, overrides) =>
  createRunRecord(skills, { shard: { index, total: 2, plan: 'p' }, ...overrides });
const [first, second] = [
  createShardRecord(1, [createPassingSkill('a')]),
  createShardRecord(2, [createPassingSkill('b')]),
];

/** Reports on one directory for each record. */
async function runReport(records, flags = ['--json']) {
  const dir = createTemporaryDirectory();
  writeFiles(dir, Object.fromEntries(records.map((record, index) => [`${index}/run.json`, record])));
  return { dir, ...(await runCli(dir, ['report', ...records.map((_, index) => `${index}`), ...flags])) };
}

test('real shards merge into the verdict of the whole run, with their trials', async () => {
  const expectedText = (value) => [{ id: 'a', prompt: 'Greet.', assertions: [{ type: 'output_contains', value }] }];
  const { dir } = createRepository({
    ...createSkillFiles('good', expectedText('hello')),
    ...createSkillFiles('bad', expectedText('goodbye')),
  });
  const flags = ['--agent-command', 'echo hello', '--trials', '1', '--baseline', 'none'];
  await Promise.all(
    [1, 2, 3].map((index) => runCli(dir, ['run', ...flags, '--shard', `${index}/3`, '--out', `s${index}`])),
  );

  const { exitCode, json } = await runCli(dir, ['report', 's3', 's1/', 's2/run.json', '--json', '--out', 'all']);
  expect(json.skills.map(({ name, status }) => `${name} ${status}`)).toEqual(['bad failed', 'good passed']);
  expect([exitCode, json.fault]).toEqual([1, undefined]);
  const trials = json.skills.map(({ cases }) => join(cases[0].arms[0].trials[0].dir, 'evidence.json'));
  for (const file of ['report.html', 'report.md', 'junit.xml', ...trials]) {
    expect(existsSync(join(dir, 'all', file)), file).toBe(true);
  }
  expect((await runCli(dir, ['report', 'all', '--json', '--out', 'all'])).json).toEqual(json);

  const passing = JSON.parse(readFileSync(join(dir, 'all/run.json'), 'utf8'));
  expect((await runReport([{ ...passing, skills: [] }])).json.status).toBe('not-measured');
});

test('a merged run adds up the cost, and spans the time, of its shards', async () => {
  const lateRecord = { ...second, startedAt: '2027-01-04T06:01:00.000Z', scripted: true };
  const { exitCode, json } = await runReport([lateRecord, first]);
  expect(exitCode).toBe(0);
  expect(json).toMatchObject({ startedAt: first.startedAt, durationMs: 143_000, scripted: true });
  expect(json.spent.calls).toBe(2 * first.spent.calls);
});

test('a change that touches no skill passes', async () => {
  expect((await runReport([createShardRecord(1, []), createShardRecord(2, [])])).exitCode).toBe(0);
});

describe('a run is not measured when', () => {
  const withSkill = (changes) => createShardRecord(2, [{ ...createPassingSkill('b'), ...changes }]);
  test.each([
    ['a shard is left out', [first], 'Shard 2 of 2 left no result'],
    ['a shard is given twice', [first, first], 'Shard 1/2 is there more than once'],
    ['a shard is of another commit', [first, { ...second, commit: 'other' }], 'different runs'],
    ['a shard is of another plan', [first, { ...second, shard: { ...second.shard, plan: 'q' } }], 'different runs'],
    [
      'a skill is in two records',
      [createRunRecord([createPassingSkill('a')]), createRunRecord([createPassingSkill('a')])],
      'more than one',
    ],
    ['a record is missing', [first, null], '1/run.json is missing'],
    ['its only record is missing', [null], '0/run.json is missing'],
    ['a record is empty', [first, ''], '1/run.json is empty'],
    ['a record is truncated', [first, JSON.stringify(second).slice(0, 500)], '1/run.json is truncated'],
    ['a record is other JSON', [first, '[]'], '1/run.json is not a run record'],
    ['a record is from a later release', [first, { schemaVersion: 2 }], 'Update skillgate'],
    ['a pass has no trials behind it', [first, withSkill({ cases: [] })], 'holds no trials'],
    ['a 0 has no trials behind it', [first, withSkill({ cases: [], status: 'failed', score: 0 })], 'holds no trials'],
  ])('%s', async (_, records, cause) => {
    const { exitCode, json, stderr } = await runReport(records);
    expect([exitCode, json.status]).toEqual([3, 'not-measured']);
    expect(stderr).toContain(cause);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

test('a failed skill outranks a lost shard', async () => {
  const { exitCode, json } = await runReport([createShardRecord(1, [createFailingSkill('a')])]);
  expect([exitCode, json.fault.kind]).toEqual([1, 'shard']);
});

test('a record that an editor saved with a byte order mark and CRLF reads the same', async () => {
  const saved = `\ufeff${JSON.stringify(second, null, 2).replaceAll('\n', '\r\n')}`;
  expect((await runReport([first, saved])).json).toEqual((await runReport([first, second])).json);
});

test.each([
  ['markdown', /\| .*broken.* \|/],
  ['html', /^<!doctype html>[\s\S]*broken/],
  ['junit', /^<\?xml[\s\S]*<failure/],
])('--format %s prints that report, and exits with the verdict', async (format, shape) => {
  const { exitCode, stdout } = await runReport([createRunRecord([createFailingSkill('broken')])], ['--format', format]);
  expect(stdout).toMatch(shape);
  expect(exitCode).toBe(1);
});

test.each([
  [['--format', 'pdf'], 'Use markdown, html or junit'],
  [['--format', 'html', '--json'], 'Pass one'],
  [['--out', '0'], 'would overwrite a record'],
])('%j is wrong usage, and changes nothing', async (flags, message) => {
  const { dir, exitCode, stderr } = await runReport([first, second], flags);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(JSON.parse(readFileSync(join(dir, '0/run.json'), 'utf8'))).toEqual(first);
});
