import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addEarlierFailures, listFailedCases } from '../../src/record/failed-cases.ts';
import { appendRun } from '../../src/scoring/verdict/history/append.ts';
import { runCli } from '../support/cli.ts';
import {
  createAnswerCase,
  createAnswerTrial,
  createFaultTrial,
  createRunRecord,
  createSkillResult,
} from '../support/records.ts';
import { createRepository, createSkillFiles, writeFiles } from '../support/repository.ts';

/** The agent replies with the skill's text, so a case passes if the skill contains its expected word. */
const AGENT_FLAGS = ['--agent-command', 'cat "$SKILLGATE_SKILL_DIR/SKILL.md"', '--baseline', 'none', '--trials', '1'];

const createWordCase = (id, word) => ({ id, prompt: 'Reply', assertions: [{ type: 'output_contains', value: word }] });

const ALPHA_CASES = [createWordCase('1', 'apple'), createWordCase('2', 'banana'), createWordCase('3', 'cherry')];
const BETA_CASES = [createWordCase('1', 'damson'), createWordCase('2', 'elder')];

const listCaseIds = ({ skills }) => skills.flatMap(({ name, cases }) => cases.map(({ id }) => `${name}/${id}`));

function createProject(files) {
  const { dir } = createRepository(files);
  return { dir, run: (...args) => runCli(dir, ['run', '--no-cache', ...AGENT_FLAGS, ...args]) };
}

test('--failed selects the failed cases of each skill until all of them have passed', async () => {
  const { dir, run } = createProject({
    ...createSkillFiles('alpha', ALPHA_CASES, 'apple'),
    ...createSkillFiles('beta', BETA_CASES, 'elder'),
  });
  expect(await run('--failed')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/run\.json does not exist\. Run without --failed first/),
  });
  const fullRun = await run('--json');
  expect(fullRun.stderr).not.toContain('partial');

  writeFiles(dir, createSkillFiles('alpha', ALPHA_CASES, 'apple banana'));
  const firstRetry = await run('--failed', '--json');
  expect(listCaseIds(firstRetry.json)).toEqual(['alpha/2', 'alpha/3', 'beta/1']);
  expect(firstRetry.exitCode).toBe(1);
  expect(firstRetry.stderr).toContain('2 skills failed in a partial run');
  expect(readFileSync(join(dir, '.skillgate/report.md'), 'utf8')).toContain('partial run that omits 2 cases');
  expect(appendRun(undefined, fullRun.json).skills).toHaveLength(2);
  expect(appendRun(undefined, firstRetry.json).skills).toEqual([]);

  writeFiles(dir, createSkillFiles('alpha', ALPHA_CASES, 'apple banana cherry'));
  const singleCaseRun = await run('alpha', '--case', '3');
  expect(singleCaseRun.exitCode).toBe(0);
  expect(singleCaseRun.stdout).toContain('1/1 (2 not run)');
  expect(singleCaseRun.stdout).toContain('did not retry 1 failure of the previous run');
  expect((await runCli(dir, ['grade'])).stdout).toContain('1 skill passed in a partial run');
  expect((await run('alpha', '--failed')).stdout).toMatch(/nothing to run again.*skills\/beta › 1/);

  writeFiles(dir, createSkillFiles('beta', BETA_CASES, 'damson elder'));
  expect(listCaseIds((await run('--failed', '--json')).json)).toEqual(['beta/1']);
  const lastRecord = readFileSync(join(dir, '.skillgate/run.json'), 'utf8');
  expect(await run('--failed', '--json')).toMatchObject({
    exitCode: 0,
    stderr: 'No case failed in the last run, so there is nothing to run again.',
    json: { skills: [] },
  });
  expect(readFileSync(join(dir, '.skillgate/run.json'), 'utf8')).toBe(lastRecord);
});

test("--kind selects cases by kind, also among the base's cases, and rejects a kind that selects nothing", async () => {
  const buildCase = { id: 'builds', prompt: 'Build', test: 'true' };
  const { dir, run } = createProject({
    ...createSkillFiles('alpha', [createWordCase('1', 'apple'), createWordCase('2', 'pear'), buildCase], 'apple pear'),
    ...createSkillFiles('beta', [buildCase]),
  });
  const [repeated, unknown, absent] = await Promise.all([
    run('--kind', 'build', '--kind', 'trigger,answer', '--dry-run', '--json'),
    run('--kind', 'quiz'),
    run('--kind', 'trigger'),
  ]);
  expect(listCaseIds(repeated.json)).toEqual(['alpha/1', 'alpha/2', 'alpha/builds', 'beta/builds']);
  expect(unknown).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no case kind "quiz"') });
  expect(absent).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('No selected case has the kind trigger'),
  });

  writeFiles(dir, createSkillFiles('alpha', [createWordCase('1', 'apple'), buildCase], 'apple pear'));
  const { json } = await run('--kind', 'answer', '--base', 'HEAD', '--json');
  expect(listCaseIds(json)).toEqual(['alpha/1']);
  expect(json.skills[0].omittedCaseCount).toBe(1);
  expect(json.skills[0].baseCases.cases.map(({ id }) => id)).toEqual(['1', '2']);
});

test('a case without a score, and a skill that failed without cases, remain failures until they run again', () => {
  const passedCase = createAnswerCase('passed', [createAnswerTrial([true])]);
  const measuredSkill = createSkillResult('alpha', [passedCase, createAnswerCase('outage', [createFaultTrial()])]);
  const unreadableSkill = { ...createSkillResult('beta', []), status: 'not-measured' };
  const failures = listFailedCases(createRunRecord([measuredSkill, unreadableSkill]));
  expect(failures).toEqual([{ path: 'skills/alpha', id: 'outage' }, { path: 'skills/beta' }]);

  const passedSkill = createSkillResult('beta', [passedCase]);
  const listRemaining = (skill) => listFailedCases(addEarlierFailures(createRunRecord([skill]), failures));
  expect(listRemaining({ ...passedSkill, omittedCaseCount: 1 })).toEqual(failures);
  expect(listRemaining(passedSkill)).toEqual([{ path: 'skills/alpha', id: 'outage' }]);
});
