import { expect, test } from 'vitest';
import { createRecitingRepository } from '../../action/skills.ts';
import { createChecklistSkill } from '../../support/checklist-skill.ts';
import { runCli } from '../../support/cli.ts';
import { createOutputAssertions, createWorkingSkill } from '../../support/github-gated.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { getArmTrials } from '../../support/trials.ts';

const indexSkills = ({ json }) => Object.fromEntries(json.skills.map((skill) => [skill.name, skill]));
const getStatuses = ({ json }) => Object.fromEntries(json.skills.map(({ name, status }) => [name, status]));

test("a skill's threshold and fail-on decide its verdict in run, report and grade", async () => {
  const repo = createRecitingRepository(
    {
      ...createChecklistSkill('lenient', 2),
      ...createChecklistSkill('strict', 3),
      ...createChecklistSkill('plain', 3),
    },
    { 'per-skill': { lenient: { threshold: 0.2 }, 'skills/strict': { threshold: 0.76, 'fail-on': 'none' } } },
  );
  const expectedStatuses = { lenient: 'passed', plain: 'passed', strict: 'failed' };
  const run = await runCli(repo.dir, ['run', '--json']);
  expect([run.exitCode, getStatuses(run)], run.all).toEqual([0, expectedStatuses]);
  const { lenient, strict, plain } = indexSkills(run);
  expect([lenient.threshold, strict.threshold, plain.threshold]).toEqual([0.2, 0.76, undefined]);
  // Both score 0.75, so only the closer threshold can make the stopping rule add trials.
  expect(strict.gates[0].trials).toBeGreaterThan(plain.gates[0].trials);

  const report = await runCli(repo.dir, ['report', '--format', 'markdown']);
  expect(report.exitCode).toBe(0);
  expect(report.stdout).toMatch(/`strict` fails, but does not block the merge.*below 0\.76.*threshold 0\.2/s);
  const grade = await runCli(repo.dir, ['grade', '--json']);
  expect([grade.exitCode, getStatuses(grade)], grade.all).toEqual([0, expectedStatuses]);
});

test("a skill's timeout applies only to it, and changes only its cache key", async () => {
  const settings = {
    'agent-command': 'grep -q slow "$SKILLGATE_SKILL_DIR/SKILL.md" && sleep 1; echo hello',
    trials: 1,
    baseline: 'none',
  };
  const repo = createRecitingRepository({ ...createWorkingSkill('slow-a'), ...createWorkingSkill('slow-b') }, settings);
  const args = ['run', '--json', '--cache-dir', createTemporaryDirectory()];
  expect((await runCli(repo.dir, args)).exitCode).toBe(0);

  repo.write({ 'skillgate.yaml': { ...settings, 'per-skill': { 'slow-a': { timeout: 0.2 } } } });
  const skills = indexSkills(await runCli(repo.dir, args));
  expect(getArmTrials(skills['slow-a'], 'skill')).toMatchObject([{ cached: false, score: 0 }]);
  expect(getArmTrials(skills['slow-b'], 'skill')).toMatchObject([{ cached: true, score: 1 }]);
});

test("a skill's max-trial-cost and tools reach only its own trials", async () => {
  const model = await startModel({ agent: ({ step }) => (step < 2 ? createBashCall('true') : { text: 'hello' }) });
  const repo = createRepository({
    'skillgate.yaml': { 'per-skill': { capped: { 'max-trial-cost': 0.001 }, web: { tools: 'WebSearch' } } },
    ...createSkillFiles('capped', [{ id: 'a', prompt: 'Capped task.', assertions: createOutputAssertions('hello') }]),
    ...createSkillFiles('web', [{ id: 'a', prompt: 'Web task.', assertions: createOutputAssertions('hello') }]),
  });
  const run = await runCli(repo.dir, ['run', '--json', '--trials', '1', '--baseline', 'none'], model.env);
  const getRequests = (prompt) => model.calls('agent').filter(({ text }) => text.includes(prompt));
  const hasWebSearch = (prompt) => getRequests(prompt)[0].body.tools.some(({ name }) => name === 'WebSearch');
  expect([getRequests('Capped task.').length, getRequests('Web task.').length], run.all).toEqual([1, 3]);
  expect([hasWebSearch('Capped task.'), hasWebSearch('Web task.')]).toEqual([false, true]);
  expect(indexSkills(run).web.status).toBe('passed');
});

test("the base's values of a skill hold when the change relaxes them or renames the skill", async () => {
  const repo = createRecitingRepository(
    { ...createChecklistSkill('a', 4), ...createChecklistSkill('old', 4), ...createChecklistSkill('raised', 3) },
    { trials: 1, 'per-skill': { a: { threshold: 0.9 }, old: { threshold: 0.9 } } },
  );
  const renamedFiles = createChecklistSkill('renamed', 3);
  repo.write({
    ...createChecklistSkill('a', 3),
    ...renamedFiles,
    'skills/old': null,
    'skillgate.yaml': {
      'agent-command': 'cat "$SKILLGATE_SKILL_DIR/SKILL.md"',
      baseline: 'none',
      trials: 1,
      'per-skill': { a: { threshold: 0.5, timeout: 2000, 'max-trial-cost': 9 }, raised: { threshold: 0.8 } },
    },
  });
  const run = await runCli(repo.dir, ['run', '--base', 'main', '--json']);
  expect([run.exitCode, getStatuses(run)], run.all).toEqual([1, { a: 'failed', raised: 'failed', renamed: 'failed' }]);
  expect(run.json.weakened).toEqual([
    expect.stringContaining('lowers the threshold from 0.9 to 0.5 for `a`'),
    expect.stringContaining('raises `timeout` from 900 to 2000 for `a`'),
    expect.stringContaining('raises `max-trial-cost` from 2 to 9 for `a`'),
    expect.stringContaining('lowers the threshold from 0.9 to 0.65 for `renamed`'),
  ]);
});

test.each([
  [{ 'fail-on': 'regresion' }, /skillgate\.yaml:\d+: fail-on.*"regression"/],
  [{ 'per-skill': { a: { 'fail-on': ['none', 'threshold'] } } }, /per-skill\.a\.fail-on: expected none alone/],
])('the settings %j are refused', async (settings, expectedMessage) => {
  const { exitCode, stderr } = await runCli(createRecitingRepository(createWorkingSkill('a'), settings).dir, ['run']);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(expectedMessage)]);
});
