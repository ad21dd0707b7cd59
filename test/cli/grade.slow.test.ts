import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createScriptedVerdict, startModel } from '../support/model.ts';
import { createSkillFiles } from '../support/repository.ts';
import {
  createApiError,
  createJudgedCase,
  createProject,
  createTypedCase,
  getArmTrials,
  RECITER,
} from '../support/trials.ts';

async function saved() {
  const state = { isDown: false };
  const api = await startModel({
    judge: (request) =>
      state.isDown
        ? createApiError(401, 'authentication_error', 'no')
        : createScriptedVerdict(request, { holds: (text) => text !== 'Rhymes' }),
  });
  const repo = createProject([createJudgedCase('a')], { env: api.env });
  // Longer than the record keeps, so that only the saved evidence has its middle.
  await repo.run('--trials', '1', '--out', 'saved', '--agent-command', 'seq 20000');
  const grade = (...flags) => repo.command('grade', 'saved', ...flags);
  return { ...repo, api, state, grade, read: (path) => JSON.parse(readFileSync(join(repo.dir, path), 'utf8')) };
}

test('saved trials are judged whole by the assertions and the judge of today, and the old record is kept', async () => {
  const { api, write, grade, read } = await saved();
  write(createSkillFiles('demo', [createJudgedCase('a', 'Rhymes')]));
  const { exitCode, result } = await grade('--judge-model', 'claude-opus-5-6');

  expect([exitCode, result.score]).toEqual([1, 0]);
  expect(api.requests.slice(2).map(({ body, text }) => [body.model, text.includes('\n10000\n')])).toEqual([
    ['claude-opus-5-6', true],
    ['claude-opus-5-6', true],
  ]);
  expect([read('saved/run.previous.json').status, read('saved/run.json').status]).toEqual(['passed', 'failed']);
});

test('--out leaves the graded directory unchanged', async () => {
  const { write, grade, read } = await saved();
  write(createSkillFiles('demo', [createJudgedCase('a', 'Rhymes')]));
  const { result } = await grade('--out', 'again');
  expect([read('saved/run.json').status, read('again/run.json').status]).toEqual(['passed', 'failed']);
  expect(read(`again/${getArmTrials(result)[0].dir}/evidence.json`).turns).toHaveLength(1);
});

test('trials that a judge could not grade can be graded later', async () => {
  const { state, grade } = await saved();
  state.isDown = true;
  expect((await grade()).result.status).toBe('not-measured');
  state.isDown = false;
  expect((await grade()).result.status).toBe('passed');
});

test.each([
  ['prompt', { prompt: 'Another task' }],
  ['commands', { assertions: [{ type: 'command_succeeds', value: 'true' }] }],
])('a case whose %s changed is not graded on its old trials', async (part, change) => {
  const { write, grade } = await saved();
  write(createSkillFiles('demo', [{ ...createJudgedCase('a'), ...change }]));
  expect((await grade()).result).toMatchObject({
    status: 'not-measured',
    reason: expect.stringContaining(`The ${part}`),
  });
});

test('grade and report take the last run where none is named, and say so where there is none', async () => {
  const { run, command } = createProject([createTypedCase('a', 'demo')]);
  expect(await command('grade')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('run.json is missing') });
  await run('--agent-command', RECITER);
  for (const args of [['report'], ['grade'], ['grade', '.skillgate/run.json']])
    expect((await command(...args)).result).toMatchObject({ name: 'demo', status: 'passed' });
});
