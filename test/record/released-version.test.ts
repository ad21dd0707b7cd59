import { cpSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FIXTURE_DIRECTORY, SKILL_FILES } from '../fixtures/released-version.ts';
import { createScheduleEvent, runAction } from '../support/action.ts';
import { runCli } from '../support/cli.ts';
import { startTestGitHub } from '../support/github.ts';
import { getWarningMessages } from '../support/github-gated.ts';
import { startModel } from '../support/model.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

const RUN_DIRECTORY = join(FIXTURE_DIRECTORY, 'run');
const readJson = (...segments) => JSON.parse(readFileSync(join(...segments), 'utf8'));
const getTrials = (record) => record.skills[0].cases.flatMap(({ arms }) => arms.flatMap(({ trials }) => trials));
const storedRecord = readJson(RUN_DIRECTORY, 'run.json');

function createRepositoryWithRun() {
  const repo = createRepository(SKILL_FILES);
  cpSync(RUN_DIRECTORY, join(repo.dir, 'stored'), { recursive: true });
  return repo;
}

/** Asserts that `record`, in `outputDirectory`, has the complete evidence and written files of each stored trial. */
function expectStoredTrials(record, outputDirectory) {
  const trials = getTrials(record);
  expect(trials).toHaveLength(5);
  for (const [index, storedTrial] of getTrials(storedRecord).entries()) {
    const [source, copy] = [join(RUN_DIRECTORY, storedTrial.dir), join(outputDirectory, trials[index].dir)];
    expect(readJson(copy, 'evidence.json')).toMatchObject(readJson(source, 'evidence.json'));
    for (const path of globSync('files/*', { cwd: source }))
      expect(readFileSync(join(copy, path))).toEqual(readFileSync(join(source, path)));
  }
}

test('report keeps every field and trial of a run record written by 0.1.0', async () => {
  const { dir } = createRepositoryWithRun();
  const { exitCode, json, all } = await runCli(dir, ['report', 'stored', '--json', '--out', 'copy']);
  expect(exitCode, all).toBe(0);
  expect(json).toMatchObject(storedRecord);
  expectStoredTrials(json, join(dir, 'copy'));
  expect(readFileSync(join(dir, 'copy/report.html'), 'utf8')).toContain('greets by name');
});

test('grade gives the trials saved by 0.1.0 the same scores, from their evidence and without running the agent', async () => {
  const [{ dir }, api] = [createRepositoryWithRun(), await startModel()];
  const { exitCode, json, all } = await runCli(dir, ['grade', 'stored', '--json', '--out', 'copy'], api.env);
  expect(exitCode, all).toBe(0);
  expect(getTrials(json)).toMatchObject(
    getTrials(storedRecord).map(({ outcome, score, evidence }) => ({ outcome, score, evidence })),
  );
  expectStoredTrials(json, join(dir, 'copy'));
  expect(api.calls('agent')).toEqual([]);
  expect(api.calls('judge').some(({ text }) => text.includes('greets by name'))).toBe(true);
});

test('the Action appends to a history written by 0.1.0, and keeps every earlier entry', async () => {
  const storedHistory = readFileSync(join(FIXTURE_DIRECTORY, 'history.json'), 'utf8');
  const evals = [{ id: 'answer', prompt: 'Greet me.', assertions: [{ type: 'output_contains', value: 'Done' }] }];
  const [repo, github] = [createRepository(createSkillFiles('greeter', evals)), await startTestGitHub()];
  github.commit({ 'history.json': storedHistory });

  const inputs = { trials: 1, baseline: 'none' };
  const job = await runAction(repo, createScheduleEvent(repo), { github, model: await startModel(), inputs });
  expect([job.exitCode, getWarningMessages(job)], job.log).toEqual([0, []]);

  const [storedSeries] = JSON.parse(storedHistory).skills;
  const { skills } = JSON.parse(github.files()['history.json']);
  const newEntry = expect.objectContaining({ commit: repo.git('rev-parse', 'HEAD'), score: 1 });
  const results = expect.arrayContaining([...storedSeries.results, newEntry]);
  expect(skills).toEqual([{ ...storedSeries, results, cost: expect.any(Object) }]);
});

test('a run replaces the record and deletes the trials in an output directory written by 0.1.0', async () => {
  const { dir } = createRepositoryWithRun();
  const flags = ['--case', 'build', '--trials', '1', '--baseline', 'none', '--agent-command', 'echo nothing'];
  const { json } = await runCli(dir, ['run', '--json', '--out', 'stored', ...flags]);
  expect(readJson(dir, 'stored/run.json').startedAt).toBe(json.startedAt);
  expect(globSync('trials/*/*/*', { cwd: join(dir, 'stored') })).toEqual([getTrials(json)[0].dir]);
});
