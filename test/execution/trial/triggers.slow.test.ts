import { expect, test } from 'vitest';
import { createBashCall, startModel } from '../../support/model.ts';
import { createSkillFiles } from '../../support/repository.ts';
import { createProject, createTypedCase, getArmTrials, RECITER } from '../../support/trials.ts';

const SKILL_FILE = '../home/.claude/skills/demo/SKILL.md';

const load = (name) => ({ tool: 'Skill', input: { skill: name } });
const trigger = (id, should) => ({ id, prompt: `Prompt ${id}`, should_trigger: should });

async function triggering(evals) {
  const api = await startModel({
    agent({ text, step }) {
      if (text.includes('Prompt late')) return step === 0 ? createBashCall('ls') : load('demo');
      if (text.includes('Prompt second')) return load(step === 0 ? 'rival' : 'demo');
      if (text.includes('Prompt reads') && step === 0) return { tool: 'Read', input: { file_path: SKILL_FILE } };
      if (text.includes('Prompt prints') && step === 0) return createBashCall(`cat ${SKILL_FILE}`);
      if (text.includes('Prompt sleeps')) return createBashCall('tail -f /dev/null');
      if (text.includes('Prompt taken') && step === 0) return load('rival');
      if (text.includes('Prompt busy')) return createBashCall('true');
      return text.includes('Prompt eager') ? load('demo') : undefined;
    },
  });
  return { api, ...createProject(evals, { env: api.env, flags: ['--trials', '1'], files: createSkillFiles('rival') }) };
}

test('loading the skill after another step counts, ends the trial there, and needs no judge', async () => {
  const { api, run } = await triggering([trigger('late', true), trigger('plain', false), trigger('taken', false)]);
  const { result } = await run('demo');
  expect(result).toMatchObject({ status: 'passed', score: 1 });
  expect(api.calls('judge')).toEqual([]);
  expect(api.calls('agent').filter(({ text }) => text.includes('Prompt late')).length).toBeLessThanOrEqual(3);
});

test('a skill counts as loaded after a sibling, and when the agent reads or prints its SKILL.md', async () => {
  const { run } = await triggering(['second', 'reads', 'prints'].map((id) => trigger(id, true)));
  const { result } = await run('demo');
  expect(getArmTrials(result).map(({ evidence }) => evidence.skillsLoaded)).toEqual([
    ['rival', 'demo'],
    ['demo'],
    ['demo'],
  ]);
  expect(result).toMatchObject({ status: 'passed', score: 1 });
});

test('a should-not-trigger trial that times out with nothing loaded is unmeasured', async () => {
  const { run } = await triggering([trigger('sleeps', false)]);
  const { result, exitCode } = await run('demo', '--timeout', '2');
  expect(result).toMatchObject({ status: 'not-measured', score: null, reason: expect.stringContaining('timed out') });
  expect(exitCode).toBe(3);
});

test('misses and false triggers are gated apart, and the sibling that took a prompt is named', async () => {
  const { run } = await triggering([trigger('taken', true), trigger('busy', true), trigger('eager', false)]);
  const { result, stderr } = await run('demo');
  expect(result.gates).toMatchObject([
    { kind: 'should-trigger', score: 0 },
    { kind: 'should-not-trigger', score: 0 },
  ]);
  expect(getArmTrials(result).map(({ reason }) => reason)).toEqual([
    'The agent loaded rival instead.',
    'The agent did not load the skill.',
    'The agent loaded the skill, and should not have.',
  ]);
  expect(stderr).toContain('rival');
});

test("editing a skill's body reuses its trigger trials, and editing a sibling's description does not", async () => {
  const evals = [trigger('eager', true)];
  const { run, write } = await triggering(evals);
  const isCached = async () => getArmTrials((await run('demo')).result).map(({ cached }) => cached);
  expect(await isCached()).toEqual([false]);
  write({
    ...createSkillFiles('demo', evals, 'Another body.'),
    ...createSkillFiles('rival', undefined, 'Another body.'),
  });
  expect(await isCached()).toEqual([true]);
  write({ 'skills/rival/SKILL.md': '---\nname: rival\ndescription: Use for everything.\n---\nBody.\n' });
  expect(await isCached()).toEqual([false]);
});

test('with load: auto, a good answer without the skill says that it was not loaded', async () => {
  const { run } = await triggering([{ ...createTypedCase('auto', 'Done'), load: 'auto' }]);
  const { result } = await run('demo');
  expect(result).toMatchObject({ status: 'passed', reason: expect.stringContaining('not loaded') });
});

test('an agent that cannot report loading a skill gives no trigger verdict', async () => {
  const { result } = await createProject([trigger('plain', false)]).run('--agent-command', RECITER);
  expect(result).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('does not report') });
});
