import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { settingsSchema } from '../../src/settings/schema.ts';
import {
  createDispatchEvent,
  createPullRequestEvent,
  createScheduleEvent,
  manifest,
  runAction,
} from '../support/action.ts';
import { projectRoot } from '../support/cli.ts';
import { startTestGitHub } from '../support/github.ts';
import { startModel } from '../support/model.ts';
import { createRepository, createTemporaryDirectory } from '../support/repository.ts';
import { createGreeterSkill, createRecitingRepository, followSkill, getStatuses } from './skills.ts';

const read = (path) => readFileSync(join(projectRoot, path), 'utf8');

test('every setting is an input with the same name and description, and no default', () => {
  const settings = Object.entries(settingsSchema.shape).filter(([name]) => name !== 'per-skill');
  for (const [name, { description }] of settings) expect(manifest.inputs[name], name).toEqual({ description });
});

test('the manual names every input and output that is meant for users', () => {
  const called = parse(read('.github/workflows/skillgate.yml')).on.workflow_call;
  const own = Object.entries({ ...manifest.inputs, ...manifest.outputs, ...called.inputs, ...called.secrets })
    .filter(([name, { description }]) => !(name in settingsSchema.shape) && !description.includes('workflow only'))
    .map(([name]) => name);
  const manual = read('docs/github.md') + read('docs/action.md') + read('docs/providers.md');
  expect(own.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test('the workflow to paste has at most 20 lines, and the manual shows it whole', () => {
  const workflow = read('src/pipelines/init/workflow.yml');
  expect(workflow.trimEnd().split('\n').length).toBeLessThanOrEqual(20);
  expect(read('docs/github.md')).toContain(workflow);
});

test('inputs override skillgate.yaml, empty ones do not, and the outputs name what was written', async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'), { threshold: 0.8, trials: 3 });
  const { record, outputs, workspace } = await runAction(repo, createDispatchEvent(repo), {
    inputs: { trials: '2', out: 'results' },
  });
  expect(record).toMatchObject({ threshold: 0.8, skills: [{ cases: [{ trials: 2 }] }] });
  expect(outputs).toMatchObject({ status: 'passed', out: join(workspace, 'results') });
  for (const name of ['record', 'report', 'junit']) expect(existsSync(outputs[name]), name).toBe(true);
});

test('the input for a gateway wins over the environment', async () => {
  const [repo, api] = [createRepository(createGreeterSkill('a')), await startModel(followSkill)];
  const inputs = { trials: 1, baseline: 'none', 'anthropic-base-url': api.env.ANTHROPIC_BASE_URL };
  const env = { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };
  expect((await runAction(repo, createDispatchEvent(repo), { model: api, inputs, env })).outputs.status).toBe('passed');
});

test('a dispatch runs the skills and trials typed into its form, and publishes only a summary', async () => {
  const repo = createRecitingRepository({
    ...createGreeterSkill('a'),
    ...createGreeterSkill('b'),
    ...createGreeterSkill('c'),
    ...createGreeterSkill('d', 'Be rude.'),
  });
  const github = await startTestGitHub();
  const { record, summary } = await runAction(
    repo,
    createDispatchEvent(repo, { skills: ' a,b skills/c', trials: '2' }),
    { github },
  );
  expect(getStatuses(record)).toEqual({ a: 'passed', b: 'passed', c: 'passed' });
  expect(record.skills[0].cases[0].trials).toBe(2);
  expect(summary).toContain('3 skills passed');
  expect(github.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
});

test.for([
  [{ threshold: 'high' }, /threshold: .*Correct it/],
  [{ 'require-evals': 'yes please' }, /require-evals: /],
  [{ mode: 'constructor' }, /no mode "constructor". Use run/],
  [{ mode: 'gate' }, /part of the reusable workflow/],
  [{ skills: 'nope' }, /no skill "nope"/],
  [{ path: 'elsewhere' }, /no checkout in .*elsewhere. Run actions\/checkout/],
  [{ shard: '1/2' }, /Use the reusable workflow/],
  [{ secrets: 'hunter2' }, /secrets input:1: expected NAME=value/],
])('the input %o is refused with its cause and remedy', async ([inputs, message]) => {
  const repo = createRecitingRepository(createGreeterSkill('a'));
  const { exitCode, outputs, annotations, log } = await runAction(repo, createDispatchEvent(repo), { inputs });
  expect([exitCode, outputs.status]).toEqual([2, 'not-measured']);
  expect(annotations).toMatchObject([{ command: 'error', message: expect.stringMatching(message) }]);
  expect(log).not.toMatch(/\.js:\d+|hunter2/);
});

test('pull_request_target is refused', async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'));
  const event = { ...createPullRequestEvent(repo, createGreeterSkill('b')), name: 'pull_request_target' };
  const { exitCode, log } = await runAction(repo, event, { workspace: createTemporaryDirectory() });
  expect([exitCode, log]).toEqual([2, expect.stringContaining('Trigger on pull_request instead')]);
});

test('settings that cannot be read replace a green comment, and give the weekly run an issue', async () => {
  const repo = createRecitingRepository(createGreeterSkill('a'));
  const github = await startTestGitHub();
  await runAction(repo, createPullRequestEvent(repo, createGreeterSkill('b')), { github });
  const typo = { 'skillgate.yaml': 'treshold: 0.7\n' };
  expect((await runAction(repo, createPullRequestEvent(repo, typo), { github })).exitCode).toBe(2);
  expect(github.comments).toMatchObject([
    { body: expect.stringMatching(/not measured.*skillgate.yaml:1.*threshold/s) },
  ]);

  repo.commit(typo);
  await runAction(repo, createScheduleEvent(repo), { github });
  expect(github.issues).toMatchObject([{ body: expect.stringContaining('skillgate.yaml:1') }]);
});
