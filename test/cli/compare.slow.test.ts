import { expect, test } from 'vitest';
import { startModel } from '../support/model.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from '../support/repository.ts';
import { createProject, createTypedCase, getArmTrials, RECITER } from '../support/trials.ts';

const EVALS = ['a', 'b', 'c', 'd'].map((id) => createTypedCase(id, 'good'));
const AGENT = ['--agent-command', RECITER];

/** `v1` is good, and the working tree's version is not. */
function broken() {
  const repo = createProject(EVALS, { body: 'good', files: createSkillFiles('other', EVALS, 'good') });
  repo.git('tag', 'v1');
  repo.commit(createSkillFiles('demo', EVALS, 'bad'));
  return repo;
}

test.each([
  [['v1', 'HEAD'], -1],
  [['HEAD', 'v1'], 1],
  [['v1', 'skills/demo'], -1],
  [['skills/demo/SKILL.md', 'v1:skills/demo'], 1],
  [['skills/other', 'skills/demo/'], -1],
  [['v1', 'HEAD', 'other'], 0],
])('compare %j gives B minus A, and gates on B', async (args, lift) => {
  const { json, exitCode, stderr } = await broken().command('compare', ...args, ...AGENT);
  expect(
    json.skills.map(({ lifts }) => lifts),
    stderr,
  ).toMatchObject([[{ against: 'base', lift }]]);
  expect(json.labels).toEqual({ base: args[0], skill: args[1] });
  expect(exitCode).toBe(lift < 0 ? 1 : 0);
});

test("a copy without evals outside the repository runs the other version's cases, under the labels given", async () => {
  const copy = createTemporaryDirectory();
  writeFiles(copy, { 'SKILL.md': '---\nname: demo\ndescription: A draft.\n---\ngood\n' });
  const { result, stderr } = await broken().command(
    'compare',
    'skills/demo',
    copy,
    '--labels',
    'today,draft',
    ...AGENT,
  );
  expect(result).toMatchObject({ status: 'passed', lifts: [{ lift: 1, effect: 'better' }] });
  expect(stderr).toMatch(/draft.*today/);
});

test.each([
  [['nowhere', 'HEAD'], /neither a directory nor a git ref/],
  [['HEAD', 'HEAD'], /No skill differs/],
  [['v1:docs', 'HEAD'], /no skill in "v1:docs"/],
])('compare %j says what is wrong', async (args, message) => {
  const { exitCode, stderr } = await broken().command('compare', ...args, ...AGENT);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('--baseline base runs the base version on the same cases, and reuses its trials', async () => {
  const { run, git } = broken();
  git('checkout', '--quiet', 'v1');
  await run('demo', ...AGENT);
  git('checkout', '--quiet', 'main');
  const { result } = await run('--base', 'v1', '--baseline', 'base', ...AGENT);
  expect(result.lifts).toMatchObject([{ against: 'base', lift: -1, effect: 'worse' }]);
  // Each case reuses its stored trial, and runs a second one to confirm the regression.
  expect(getArmTrials(result, 'base').map(({ cached }) => cached)).toEqual(Array(4).fill([true, false]).flat());
});

test('with one version, the other is the working tree, and the cases that moved and the new skills are named', async () => {
  const { write, command } = broken();
  write({
    ...createSkillFiles(
      'demo',
      [createTypedCase('gains', 'bad'), createTypedCase('loses', 'good'), createTypedCase('holds', 'demo')],
      'bad',
    ),
    ...createSkillFiles('fresh'),
  });
  const { stderr } = await command('compare', 'v1', '--trials', '1', ...AGENT);
  expect(stderr).toMatch(/`working tree` scores the same as `v1`.* Lower on `loses`\. Higher on `gains`\.$/m);
  expect(stderr).toContain('so not compared: `fresh`');
  expect((await command('compare', 'HEAD', '.', 'other', 'fresh', ...AGENT)).json.notes).toEqual([
    expect.stringContaining('`fresh`'),
  ]);
});

test('a trigger case that both versions share does not dilute the difference', async () => {
  const { env } = await startModel({
    agent: ({ text }) => ({ text: text.includes('First version') ? 'good' : 'bad' }),
  });
  const evals = [createTypedCase('answer', 'good'), { id: 'trigger', prompt: 'Boil an egg', should_trigger: false }];
  const { write, command } = createProject(evals, { env, body: 'First version' });
  write(createSkillFiles('demo', evals, 'Second version'));
  const { result } = await command('compare', 'HEAD', '--trials', '1');
  expect(result.lifts).toMatchObject([{ against: 'base', lift: -1, cases: [{ id: 'answer' }] }]);
});
