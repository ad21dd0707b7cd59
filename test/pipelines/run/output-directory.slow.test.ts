import { existsSync, globSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createGreeterSkill, createRecitingRepository } from '../../action/skills.ts';
import { createDispatchEvent, runAction } from '../../support/action.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { findMissingTrials, listTrialDirectories, waitUntil } from '../../support/output-directory.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createJudgedCase, createProject, createTypedCase, RECITER } from '../../support/trials.ts';

const FLAGS = ['--trials', '1', '--baseline', 'none', '--no-cache'];
const RECITER_FLAGS = [...FLAGS, '--agent-command', RECITER];

const createOutputProject = () => createProject([createTypedCase('a', 'demo')], { flags: RECITER_FLAGS });
const readText = (...segments) => readFileSync(join(...segments), 'utf8');
const countTrials = (outputDirectory) => globSync('trials/*/*/*/evidence.json', { cwd: outputDirectory }).length;

test("a user's trials directory survives grade --out and later runs", async () => {
  const { dir, run, command, write } = createOutputProject();
  write({ 'D/trials/demo/notes.txt': 'mine' });
  await run();
  expect((await command('grade', '--out', 'D')).exitCode).toBe(0);
  expect((await run('--out', 'D')).exitCode).toBe(0);
  expect(readText(dir, 'D/trials/demo/notes.txt')).toBe('mine');
  expect(findMissingTrials(join(dir, 'D'))).toEqual([]);
});

test("every command refuses an output directory that holds a user's report.md, before any trial", async () => {
  const { dir, run, command, write } = createOutputProject();
  await run();
  write({ 'D/report.md': '# Mine\n' });
  const commands = [['run', ...RECITER_FLAGS], ['compare', 'HEAD', '.', ...RECITER_FLAGS], ['grade'], ['report']];
  for (const args of commands) {
    const { exitCode, all } = await command(...args, '--out', 'D');
    expect([args[0], exitCode]).toEqual([args[0], 3]);
    expect(all).toContain('D/report.md was not written by skillgate');
    expect(readdirSync(join(dir, 'D'))).toEqual(['report.md']);
  }
  expect(readText(dir, 'D/report.md')).toBe('# Mine\n');
});

test.each([
  ['.skillgate', '.'],
  ['.skillgate/report.md', 'report.md'],
  ['.skillgate/trials', '.'],
  ['.skillgate/trials/demo', '.'],
])('nothing is written through a committed symbolic link at %s', async (linkPath, targetPath) => {
  const { dir, run, commit } = createOutputProject();
  const target = createTemporaryDirectory();
  writeFiles(target, { 'report.md': 'mine' });
  mkdirSync(dirname(join(dir, linkPath)), { recursive: true });
  symlinkSync(join(target, targetPath), join(dir, linkPath));
  commit();
  const { exitCode, json } = await run();
  expect([exitCode, json.fault.cause]).toEqual([3, expect.stringContaining(`${linkPath} is a symbolic link`)]);
  expect([readdirSync(target), readText(target, 'report.md')]).toEqual([['report.md'], 'mine']);
});

test('the Action reports a symbolic link at its output directory, and does not write through it', async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'));
  const target = createTemporaryDirectory();
  symlinkSync(target, join(repo.dir, 'results'));
  repo.commit();
  const { exitCode, summary } = await runAction(repo, createDispatchEvent(repo), { inputs: { out: 'results' } });
  expect([exitCode, readdirSync(target)]).toEqual([3, []]);
  expect(summary).toContain('is a symbolic link');
});

test('runs with no key keep the last measured record and its trials, which can still be graded', async () => {
  const { dir, run, command } = createOutputProject();
  await run();
  const measuredRecord = readText(dir, '.skillgate/run.json');
  for (const _ of [1, 2]) expect((await command('run', ...FLAGS)).exitCode).toBe(3);
  expect(readText(dir, '.skillgate/run.previous.json')).toBe(measuredRecord);
  expect((await command('grade', '.skillgate/run.previous.json')).result.status).toBe('passed');
});

test('a run that ends during another run deletes none of its trials, and a later run deletes the unused ones', async () => {
  const judgeReply = Promise.withResolvers();
  const api = await startModel({ judge: () => judgeReply.promise });
  const { dir, run } = createProject([createTypedCase('a', 'demo'), createJudgedCase('b')], {
    flags: RECITER_FLAGS,
    env: api.env,
  });
  const outputDirectory = join(dir, '.skillgate');
  const blockedRun = run();
  await waitUntil(() => existsSync(outputDirectory) && countTrials(outputDirectory) === 1);
  expect((await run('--case', 'a')).exitCode).toBe(0);
  judgeReply.resolve(undefined);
  expect((await blockedRun).exitCode).toBe(0);
  expect(listTrialDirectories(join(outputDirectory, 'run.json'))).toHaveLength(2);
  expect(findMissingTrials(outputDirectory)).toEqual([]);

  await run('--case', 'a');
  expect(countTrials(outputDirectory)).toBe(1);
});

test("a merged record keeps the trials of the base's cases", async () => {
  const { dir, run, command, write } = createOutputProject();
  write(createSkillFiles('demo', [createTypedCase('b', 'Other')], 'Other text.'));
  const { result } = await run('--base', 'main');
  expect(result.baseCases.cases).toHaveLength(1);
  await command('report', '--out', 'merged');
  expect([findMissingTrials(join(dir, '.skillgate')), findMissingTrials(join(dir, 'merged'))]).toEqual([[], []]);
});

test('after SIGKILL the last record has its trials, and the next run removes the abandoned directories', async () => {
  const { dir, run } = createOutputProject();
  await run();
  const TMPDIR = createTemporaryDirectory();
  writeFiles(TMPDIR, { 'skillgate-notes/mine.txt': 'mine' });
  const args = ['compare', 'HEAD', '.', ...FLAGS, '--agent-command', 'touch started; sleep 5'];
  const killedRun = startCli(dir, args, { TMPDIR });
  await waitUntil(() => globSync('*/workspace/started', { cwd: TMPDIR }).length > 0);
  killedRun.kill('SIGKILL');
  await killedRun;
  expect(globSync('*/{workspace,tree}', { cwd: TMPDIR }).length).toBeGreaterThanOrEqual(2);
  expect(findMissingTrials(join(dir, '.skillgate'))).toEqual([]);

  expect((await runCli(dir, ['run', ...RECITER_FLAGS], { TMPDIR })).exitCode).toBe(0);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('skillgate'))).toEqual(['skillgate-notes']);
  expect(readdirSync(join(dir, '.skillgate')).filter((name) => name.startsWith('.skillgate-'))).toEqual([]);
});

test('a run.json whose skills were emptied is not measured, with or without the planned count', async () => {
  const { run, command, write } = createOutputProject();
  const { json } = await run();
  for (const planned of [json.planned, undefined]) {
    write({ '.skillgate/run.json': { ...json, planned, skills: [] } });
    expect(await command('report')).toMatchObject({ exitCode: 3, json: { status: 'not-measured' } });
  }
  expect(await command('grade')).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('lacks the results') });
});
