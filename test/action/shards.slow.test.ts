import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkOut, createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { createList } from '../support/records.ts';
import { createRepository, createTemporaryDirectory, writeFiles } from '../support/repository.ts';
import { startWorkflow } from '../support/workflow-jobs.ts';
import { createGreeterSkill, createRecitingRepository, getStatuses } from './skills.ts';

/** Creates a repository whose skills each get a shard, because the history gives each a long duration. */
async function createShardedRepository(names, settings = {}) {
  const repo = createRecitingRepository(Object.assign({}, ...names.map((name) => createGreeterSkill(name))), settings);
  const github = await startTestGitHub();
  const result = { at: '2026-01-05T06:00:00.000Z', status: 'passed', score: 1, digest: '', version: null, model: null };
  const results = [{ ...result, seconds: 1800, usd: 0, gates: {} }];
  const skills = names.map((name) => ({ name, path: `skills/${name}`, agent: 'command', results }));
  github.commit({ 'history.json': JSON.stringify({ schemaVersion: 1, skills }) });
  return { repo, github };
}

test("ten shards make one comment and one report with their binary files, under the plan's settings", async () => {
  const names = createList(10, (index) => `s${index}`);
  const command = `printf 'a\\0b' > .data:1.bin; cat "$SKILLGATE_SKILL_DIR/SKILL.md"`;
  const { repo, github } = await createShardedRepository(names, { 'agent-command': command });
  const files = Object.assign(
    {},
    ...names.map((name, index) => createGreeterSkill(name, index > 0 ? 'Hello' : 'Rude')),
  );
  const event = createPullRequestEvent(repo, files);
  const run = await startWorkflow(repo, event, github, { trials: 1, threshold: 0.7 });
  expect(run.shards).toHaveLength(10);

  const workspace = checkOut(repo, event.sha);
  for (const shard of run.shards) expect((await run.runShard(shard, { workspace })).exitCode).toBe(0);
  expect(github.comments).toEqual([]);
  const { exitCode, record, readHtml } = await run.runGate();
  expect([exitCode, record.threshold, record.skills.length]).toEqual([1, 0.7, 10]);
  expect(github.comments).toMatchObject([
    { body: expect.stringMatching(/1 of 10 skills failed.*github.invalid\/report/s) },
  ]);
  expect(readHtml()).toContain(`">${btoa('a\0b')}</script>`);
});

test('a shard that is missing, unmeasured, cancelled or truncated is never green, and a re-run adds no result twice', async () => {
  const { repo, github } = await createShardedRepository(['a', 'b'], { trials: 1 });
  const run = await startWorkflow(repo, createScheduleEvent(repo), github);
  await run.runShard('1/2');
  const incompleteGate = await run.runGate();
  expect([incompleteGate.exitCode, getStatuses(incompleteGate.record)]).toEqual([
    3,
    { a: 'passed', b: 'not-measured' },
  ]);
  expect(incompleteGate.summary).toContain('Shard 2 of 2 left no result');

  const firstAttempt = await run.runShard('2/2', { env: { TMPDIR: join(createTemporaryDirectory(), 'missing') } });
  expect(firstAttempt.exitCode).toBe(3);
  expect((await run.runGate('failure')).exitCode).toBe(3);

  const secondAttempt = await run.runShard('2/2', { env: { GITHUB_RUN_ATTEMPT: '2' } });
  expect(secondAttempt.outputs.id).not.toBe(firstAttempt.outputs.id);
  expect((await run.runGate()).exitCode).toBe(0);
  const { skills } = JSON.parse(github.files()['history.json']);
  expect(skills.map(({ results }) => results.slice(1).map(({ score }) => score))).toEqual([[1], [1]]);
  expect(github.issues).toMatchObject([{ state: 'closed' }]);

  for (const shardsResult of ['cancelled', 'failure'])
    expect((await run.runMerge(shardsResult)).record.status).toBe('not-measured');
  writeFileSync(join(run.received, 'shard-2/2.json'), '{"schemaVersion":');
  expect((await run.runMerge()).record.status).toBe('not-measured');
});

test('a change that touches no skill is green from the plan alone, and asks GitHub nothing', async () => {
  const [repo, github] = [createRecitingRepository(createGreeterSkill('a')), await startTestGitHub()];
  const run = await startWorkflow(repo, createPullRequestEvent(repo, { 'README.md': 'Hi\n' }), github);
  expect(run.shards).toEqual([]);
  expect(await run.runGate('skipped')).toMatchObject({ exitCode: 0, outputs: { status: 'passed' } });
  expect(github.requests).toEqual([]);
});

test('without a key no shard starts, and the weekly run files one issue', async () => {
  const [repo, github] = [
    createRepository({ ...createGreeterSkill('a'), ...createGreeterSkill('b') }),
    await startTestGitHub(),
  ];
  const run = await startWorkflow(repo, createScheduleEvent(repo), github);
  expect([run.shards, (await run.runGate('skipped')).exitCode]).toEqual([[], 3]);
  expect(github.issues).toMatchObject([{ body: expect.stringContaining('ANTHROPIC_API_KEY') }]);
});

test('a plan that fails or is lost makes the gate red, with the cause', async () => {
  const [repo, github] = [createRecitingRepository(createGreeterSkill('a')), await startTestGitHub()];
  const run = await startWorkflow(repo, createPullRequestEvent(repo, { 'skillgate.yaml': 'treshold: 1\n' }), github);
  expect([run.plan.exitCode, (await run.runGate('skipped')).exitCode]).toEqual([2, 3]);
  expect(github.comments[0].body).toContain('skillgate.yaml:1');

  rmSync(run.received, { recursive: true });
  expect((await run.runGate('skipped')).exitCode).toBe(3);
  expect(github.comments).toMatchObject([{ body: expect.stringContaining('The plan job left no plan') }]);

  writeFiles(run.received, { 'plan.json': '{"shards":' });
  expect((await run.runMerge('skipped')).record.fault.cause).toContain('The plan job left no plan');
});

test('the stricter threshold and the weakening notice reach the gate through the shards', async () => {
  const [repo, github] = [
    createRecitingRepository(createGreeterSkill('a'), { threshold: 0.9, trials: 1 }),
    await startTestGitHub(),
  ];
  const settings = { ...JSON.parse(repo.git('show', 'main:skillgate.yaml')), threshold: 0 };
  const run = await startWorkflow(
    repo,
    createPullRequestEvent(repo, { ...createGreeterSkill('a', 'Be rude.'), 'skillgate.yaml': settings }),
    github,
  );
  await run.runShard('1/1');
  expect((await run.runGate()).record).toMatchObject({ status: 'failed', threshold: 0.9 });
  expect(github.comments[0].body).toContain('weakens the gate');
});

test("a shard checks the base's cases, and ignores the files that a setup command leaves in the checkout", async () => {
  const repo = createRecitingRepository(
    { ...createGreeterSkill('a'), ...createGreeterSkill('b', 'Be rude.') },
    { trials: 1 },
  );
  const github = await startTestGitHub();
  const assertions = [{ type: 'output_contains', value: 'rude' }];
  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Be rude.', { assertions }));
  const run = await startWorkflow(repo, event, github);
  const workspace = checkOut(repo, event.sha);
  writeFiles(workspace, { 'skills/b/assets/uv.lock': '', ...createGreeterSkill('installed', 'Be rude.') });
  await run.runShard('1/1', { workspace });
  const { exitCode, record } = await run.runGate();
  expect([exitCode, record.skills]).toMatchObject([
    0,
    [{ name: 'a', status: 'passed', baseCases: { status: 'failed' } }],
  ]);
  expect(github.comments[0].body).toMatch(/skillgate: gate weakened.*fails the base's cases: `greets` scored 0\.00/s);
});

test("a 502 on the plan's read of the history keeps the gate from closing an issue or storing a score", async () => {
  const [repo, github] = [
    createRecitingRepository(createGreeterSkill('a', 'Be rude.'), { trials: 1 }),
    await startTestGitHub(),
  ];
  await runAction(repo, createScheduleEvent(repo), { github });
  const expectedFiles = github.files();
  repo.commit(createGreeterSkill('a'));
  const restoreReads = github.fail(/git\/get-ref/, 502);
  const run = await startWorkflow(repo, createScheduleEvent(repo), github);
  restoreReads();
  await run.runShard('1/1');
  expect((await run.runGate()).exitCode).toBe(0);
  expect(github.issues).toMatchObject([{ state: 'open' }]);
  expect(github.files()).toEqual(expectedFiles);
});

test("the base's agents and a skill that left the gate reach the comment through the plan", async () => {
  const repo = createRepository({
    ...createGreeterSkill('a'),
    ...createGreeterSkill('b'),
    'skillgate.yaml': 'agent: [claude, codex]',
  });
  const github = await startTestGitHub();
  const change = { ...createGreeterSkill('a', 'Be rude.'), 'skills/b': null, 'skillgate.yaml': null };
  const { record } = await (await startWorkflow(repo, createPullRequestEvent(repo, change), github)).runGate('skipped');
  expect(record.skills.map(({ agent }) => agent.name)).toEqual(['claude', 'codex']);
  expect(github.comments[0].body).toMatch(/gate weakened.*drops the agent `codex`.*deletes the skill `b`/s);
});
