import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createMergeGroupEvent, createPullRequestEvent } from '../../support/action.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getStatuses,
} from '../../support/github-gated.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';

test('the comment says that a pull request removes cases and assertions, though it passes', async () => {
  const cases = [
    { id: 'kept', prompt: 'Greet me.', assertions: createOutputAssertions('hello', 'goodbye') },
    { id: 'hard', prompt: 'Sing.', assertions: createOutputAssertions('la la') },
  ];
  const { repo, github, run } = await createGatedRepository(createWorkingSkill('a', cases));
  const job = await run(
    createPullRequestEvent(
      repo,
      createWorkingSkill('a', [{ ...cases[0], assertions: createOutputAssertions('hello') }]),
    ),
  );
  expect(job.exitCode).toBe(0);
  expect(github.comments[0].body).toMatch(/weakens the gate.*1 case of `a`: `hard`.*removes 1 assertion.*goodbye/s);
});

test.each([
  ['lowers the threshold', 'threshold: 0', createPullRequestEvent],
  ['excludes', 'exclude: skills/a', createPullRequestEvent],
  ['lowers the threshold', 'threshold: 0', createMergeGroupEvent],
])("a change that %s is gated by the base's settings (%#)", async (what, settings, event) => {
  const { repo, run } = await createGatedRepository(createWorkingSkill('a'));
  const job = await run(event(repo, { ...createBrokenSkill('a'), 'skillgate.yaml': settings }));
  expect(getStatuses(job)).toEqual({ a: 'failed' });
  expect(job.summary).toContain(`It ${what}`);
});

test('a raised threshold holds at once, and is no weakening', async () => {
  const { repo, run } = await createGatedRepository({ ...createWorkingSkill('a'), 'skillgate.yaml': 'threshold: 0' });
  const job = await run(createPullRequestEvent(repo, { ...createBrokenSkill('a'), 'skillgate.yaml': null }));
  expect(job.record).toMatchObject({ status: 'failed', threshold: 0.65, weakened: [] });
});

test('a pull request that only lowers the threshold is green, and gets a comment', async () => {
  const { repo, github, run } = await createGatedRepository(createWorkingSkill('a'));
  expect((await run(createPullRequestEvent(repo, { 'skillgate.yaml': 'threshold: 0.5' }))).exitCode).toBe(0);
  expect(github.comments[0].body).toContain('lowers the threshold from 0.65 to 0.5');
});

test.each([
  ['a step', (inputs) => `jobs: { gate: { steps: [{ uses: skillgate/skillgate@v1, with: { ${inputs} } }] } }`, ''],
  ['a called workflow', (inputs) => `jobs: { gate: { uses: ./skillgate.yml, with: { ${inputs} } } }`, 'threshold: 0.8'],
])('a threshold that is lowered in the inputs of %s does not hold either', async (_, workflow, before) => {
  const file = '.github/workflows/skills.yml';
  const { repo, run } = await createGatedRepository({ ...createWorkingSkill('a'), [file]: workflow(before) });
  const event = createPullRequestEvent(repo, { ...createBrokenSkill('a'), [file]: workflow('threshold: 0') });
  const { record } = await run(event, { inputs: { threshold: 0 } });
  expect(record).toMatchObject({ status: 'failed', threshold: before ? 0.8 : 0.65 });
  expect(record.weakened).toEqual([expect.stringContaining('lowers the threshold')]);
});

test("a pull request that mends the base's unreadable settings gets through", async () => {
  const { repo, run } = await createGatedRepository({ ...createWorkingSkill('a'), 'skillgate.yaml': 'treshold: 0.5' });
  const { record } = await run(createPullRequestEvent(repo, { 'skillgate.yaml': 'threshold: 0.5' }));
  expect(record).toMatchObject({ status: 'passed', weakened: [] });
});

test("the base's files are checked out only for a change that may touch a skill", async () => {
  const { repo, run } = await createGatedRepository(createWorkingSkill('a'));
  const checksOutBase = async (files) => {
    const trace = join(createTemporaryDirectory(), 'trace');
    await run(createPullRequestEvent(repo, files), { env: { GIT_TRACE: trace } });
    return readFileSync(trace, 'utf8').includes('checkout-index');
  };
  expect(await checksOutBase({ 'README.md': 'Skills', 'test/config.json': '{}' })).toBe(false);
  expect(await checksOutBase({ 'skills/a/evals': null })).toBe(true);
});
