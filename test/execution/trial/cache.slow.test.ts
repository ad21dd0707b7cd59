import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createScriptedVerdict, startModel } from '../../support/model.ts';
import { createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import {
  createApiError,
  createJudgedCase,
  createProject,
  createTypedCase,
  getArmTrials,
  RECITER,
} from '../../support/trials.ts';

const FOUR = ['a', 'b', 'c', 'd'].map((id) => createJudgedCase(id));
const fresh = (result, arm) => getArmTrials(result, arm).filter(({ cached }) => !cached).length;

/** Gives the agent's and the judge's calls since it was last asked. */
function callCounter(api) {
  let seen = 0;
  return () => {
    const since = api.requests.slice(seen).map(({ from }) => from);
    seen = api.requests.length;
    return ['agent', 'judge'].map((who) => since.filter((from) => from === who).length);
  };
}

test('nothing is paid for twice: not on a re-run, nor after editing an assertion or the skill', async () => {
  const api = await startModel();
  const calls = callCounter(api);
  const { run, write } = createProject(FOUR, { env: api.env });

  expect((await run()).result.status).toBe('passed');
  expect(calls()).toEqual([8, 8]);

  const again = await run();
  expect(calls()).toEqual([0, 0]);
  expect(again.json).toMatchObject({ status: 'passed', scripted: true, spent: { calls: 0, usd: 0 } });

  const edited = [createJudgedCase('a', 'Is brief'), ...FOUR.slice(1)];
  write(createSkillFiles('demo', edited));
  await run();
  expect(calls()).toEqual([0, 2]);

  write(createSkillFiles('demo', edited, 'New instructions.'));
  const { result } = await run();
  expect(calls()).toEqual([4, 4]);
  expect([fresh(result, 'skill'), fresh(result, 'no-skill')]).toEqual([4, 0]);
});

const CACHE_KEY_CHANGES = [
  ['a file of the skill', { files: { 'skills/demo/notes.md': 'new' } }],
  ['an input file', { files: { 'skills/demo/evals/input.txt': 'other' } }],
  ['the prompt', { caseFields: { prompt: 'Other' } }],
  ['the set-up', { caseFields: { setup: 'true' } }],
  ['the tools', { caseFields: { tools: ['WebSearch'] } }],
  ['the names of the secrets', { caseFields: { secrets: ['SOME_KEY'] } }],
  ['the agent', { flags: ['--agent-command', `${RECITER} #`] }],
  ['the model', { flags: ['--model', 'other'] }],
  ['the time limit', { flags: ['--timeout', '100'] }],
];

test('a change to any input of a trial runs it again', async () => {
  const originalCase = { ...createTypedCase('a', 'demo'), files: ['input.txt'] };
  const originalFiles = { 'skills/demo/evals/input.txt': 'first', 'skills/demo/notes.md': null };
  const { run, write } = createProject([originalCase], {
    env: { SOME_KEY: 'a-secret-value' },
    flags: ['--trials', '1', '--agent-command', RECITER, '--secret', 'SOME_KEY'],
  });
  async function countFreshTrials({ files, caseFields, flags = [] }) {
    write({ ...createSkillFiles('demo', [{ ...originalCase, ...caseFields }]), ...originalFiles, ...files });
    return fresh((await run(...flags)).result);
  }
  expect(await countFreshTrials({})).toBe(1);
  for (const [name, change] of CACHE_KEY_CHANGES) expect.soft(await countFreshTrials(change), name).toBe(1);
  // The original trial is still cached, so each miss above was caused by its change.
  expect(await countFreshTrials({})).toBe(0);
});

test("a change to a command agent's script runs the trial again", async () => {
  const script = join(createTemporaryDirectory(), 'my agent.sh');
  const { run } = createProject([createTypedCase('a', 'good')], {
    flags: ['--trials', '1', '--agent-command', `sh '${script}'`, '--readable', script],
  });
  writeFileSync(script, 'echo good');
  expect((await run()).result.status).toBe('passed');
  writeFileSync(script, 'echo bad');
  expect((await run()).result.status).toBe('failed');
});

test('re-running a failed skill adds trials to the failed ones, so one lucky round is no green', async () => {
  let holds = false;
  const api = await startModel({ judge: (request) => createScriptedVerdict(request, { holds: () => holds }) });
  const { run } = createProject(FOUR, { env: api.env, flags: ['--agent-command', RECITER, '--baseline', 'none'] });
  const first = await run();
  holds = true;
  const second = await run();

  expect([first.result.status, getArmTrials(first.result).length]).toEqual(['failed', 4]);
  expect(
    getArmTrials(second.result)
      .filter(({ cached }) => cached)
      .map(({ score }) => score),
  ).toEqual([0, 0, 0, 0]);
  expect(fresh(second.result)).toBeGreaterThanOrEqual(4);
  expect(second.result.score).toBeLessThan(1);
});

test('an edited assertion that now fails runs no agent', async () => {
  const evals = (value) => ['a', 'b', 'c', 'd'].map((id) => createTypedCase(id, value));
  const { run, write } = createProject(evals('demo'), { flags: ['--agent-command', RECITER] });
  await run();
  write(createSkillFiles('demo', evals('absent')));
  const { result } = await run();
  expect([result.status, fresh(result)]).toEqual(['failed', 0]);
});

test("a fault is never stored, and the agent's work outlasts a judge that was down", async () => {
  let down = 'agent';
  const unless = (who) => () => (down === who ? createApiError(401, 'authentication_error', 'no') : undefined);
  const api = await startModel({ agent: unless('agent'), judge: unless('judge') });
  const calls = callCounter(api);
  const { run } = createProject([createJudgedCase('a')], {
    env: api.env,
    flags: ['--trials', '1', '--baseline', 'none'],
  });
  for (const [who, status, expected] of [
    ['agent', 'not-measured', [1, 0]],
    ['judge', 'not-measured', [1, 1]],
    ['nobody', 'passed', [0, 1]],
  ]) {
    down = who;
    expect([(await run()).result.status, calls()]).toEqual([status, expected]);
  }
});

test.each([
  ['older than a week', (name) => name.replace(/^\d+/, (time) => time - 8 * 24 * 3600_000)],
  ['damaged', (name) => name],
])('an entry that is %s is not used', async (_, rename) => {
  const cache = createTemporaryDirectory();
  const { run } = createProject([createTypedCase('a', 'demo')], {
    flags: ['--trials', '1', '--baseline', 'none', '--agent-command', RECITER, '--cache-dir', cache],
  });
  await run();
  const entry = join(cache, readdirSync(cache)[0]);
  for (const name of readdirSync(entry)) {
    if (rename(name) === name) writeFileSync(join(entry, name), '{"turns":');
    renameSync(join(entry, name), join(entry, rename(name)));
  }
  const { result } = await run();
  expect(getArmTrials(result)).toMatchObject([{ cached: false, score: 1 }]);
  expect(readdirSync(entry).filter((name) => Number.parseInt(name, 10) < Date.now() - 3600_000)).toEqual([]);
});

test('--no-cache neither reads nor writes', async () => {
  const { run, HOME } = createProject([createTypedCase('a', 'demo')], {
    flags: ['--trials', '1', '--agent-command', RECITER],
  });
  await run('--no-cache');
  expect(existsSync(join(HOME, '.cache/skillgate'))).toBe(false);
  await run();
  expect(fresh((await run('--no-cache')).result)).toBe(1);
});

test('a dry run shows the trials that a run then makes, and calls no model', async () => {
  const api = await startModel();
  const { run, dir } = createProject(FOUR, { env: api.env, flags: ['--agent-command', RECITER] });
  const before = await run('--dry-run');
  expect(before.json).toMatchObject({ trials: 8, cached: 0, obstacles: [] });
  expect(before.json.estimatedUsd).toBeGreaterThan(0);
  expect([api.requests, existsSync(join(dir, '.skillgate'))]).toEqual([[], false]);

  const { result } = await run();
  expect(fresh(result, 'skill') + fresh(result, 'no-skill')).toBe(8);
  expect((await run('--dry-run')).json).toMatchObject({ trials: 0, cached: 8, estimatedUsd: 0 });
});

test('a dry run needs no key, and says what a run would lack', async () => {
  const { exitCode, json } = await createProject(FOUR).run('--dry-run');
  expect(exitCode).toBe(0);
  expect(json).toMatchObject({ trials: 8, obstacles: [expect.stringContaining('ANTHROPIC_API_KEY')] });
});
