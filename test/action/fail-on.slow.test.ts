import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createDispatchEvent, createPullRequestEvent, createScheduleEvent } from '../support/action.ts';
import { createChecklistSkill } from '../support/checklist-skill.ts';
import { runCli } from '../support/cli.ts';
import {
  createBrokenSkill,
  createGatedRepository,
  createOutputAssertions,
  createWorkingSkill,
  getStatuses,
} from '../support/github-gated.ts';
import { createTemporaryDirectory } from '../support/repository.ts';

const UNREADABLE_EVALS = { ...createWorkingSkill('unreadable'), 'skills/unreadable/evals/evals.json': '{' };

/** A repository with `settings`. `runPullRequest` opens a new pull request, and adds its comment to the job. */
async function createFailOnRepository(settings, files) {
  const createSettingsFile = (overrides) => ({ 'skillgate.yaml': { ...settings, ...overrides } });
  const { repo, github, run } = await createGatedRepository({ ...createSettingsFile(), ...files });
  let number = 0;
  async function runPullRequest(changedFiles, options) {
    const commentCount = github.comments.length;
    const job = await run(createPullRequestEvent(repo, changedFiles, { number: ++number }), options);
    return { ...job, comment: github.comments[commentCount]?.body };
  }
  return { repo, github, run, runPullRequest, createSettingsFile };
}

test('threshold blocks a skill that already failed, and neither a regression nor a weakening above it', async () => {
  const { runPullRequest } = await createFailOnRepository(
    {},
    { ...createChecklistSkill('weak', 2), ...createChecklistSkill('strong', 4), ...createWorkingSkill('deleted') },
  );
  const typoFix = await runPullRequest(createChecklistSkill('weak', 2, 'Edited.'));
  expect([typoFix.exitCode, typoFix.outputs.status], typoFix.log).toEqual([1, 'failed']);

  const regression = await runPullRequest({ ...createChecklistSkill('strong', 3), 'skills/deleted': null });
  expect([regression.exitCode, regression.outputs.status]).toEqual([0, 'passed']);
  expect(regression.comment).toContain('1 regression, 1 skill passed, gate weakened');
});

test('regression blocks a drop and a new failing skill, and not a skill that already failed', async () => {
  const { repo, runPullRequest } = await createFailOnRepository(
    { 'fail-on': 'regression' },
    { ...createChecklistSkill('weak', 2), ...createChecklistSkill('strong', 4) },
  );
  const typoFix = await runPullRequest({ ...createChecklistSkill('weak', 2, 'Edited.'), ...createWorkingSkill('new') });
  expect([typoFix.exitCode, typoFix.outputs.status], typoFix.log).toEqual([0, 'failed']);
  expect(typoFix.comment).toMatch(/1 of 2 skills failed, not blocking\n`weak` fails, but does not block the merge/);
  expect(typoFix.annotations.filter(({ command }) => command === 'error')).toEqual([]);
  expect(readFileSync(typoFix.outputs.junit, 'utf8')).not.toContain('<failure');
  expect((await runCli(repo.dir, ['report', typoFix.outputs.out])).exitCode).toBe(0);

  const drop = await runPullRequest(createChecklistSkill('strong', 3));
  expect([drop.exitCode, drop.outputs.status, getStatuses(drop)]).toEqual([1, 'failed', { strong: 'passed' }]);
  expect(drop.comment).toMatch(/merge blocked, 1 regression.*\n`strong` passes, but blocks the merge/);
  expect(readFileSync(drop.outputs.junit, 'utf8')).toContain('<failure');
  expect((await runCli(repo.dir, ['report', drop.outputs.out])).exitCode).toBe(1);

  const failures = await runPullRequest({ ...createChecklistSkill('weak', 1), ...createBrokenSkill('new') });
  expect(failures.exitCode).toBe(1);
  expect(failures.comment).toContain('blocks the merge, because it is below the threshold and has no base version');
  expect(failures.comment).toContain('blocks the merge, because it regressed from the base');
});

test('regression blocks a failure that a shared file or a setting may have caused, unless the history has it', async () => {
  const { repo, run, runPullRequest, createSettingsFile } = await createFailOnRepository(
    { 'fail-on': 'regression', shared: 'lib/**' },
    createBrokenSkill('weak'),
  );
  for (const files of [{ 'lib/a.txt': 'Edited.' }, createSettingsFile({ timeout: 600 })]) {
    const job = await runPullRequest(files);
    expect(job.exitCode, job.log).toBe(3);
    expect(job.comment).toContain('its comparison with the base was not measured');
  }

  // A scheduled run has no base, so it has no comparison that could be incomplete.
  const weekly = await run(createScheduleEvent(repo));
  expect([weekly.exitCode, weekly.record.skills[0].regression], weekly.log).toEqual([0, undefined]);
  expect((await runPullRequest({ 'lib/a.txt': 'Edited.' })).exitCode).toBe(0);
});

test("regression blocks if the base's trials have a fault", async () => {
  const { runPullRequest } = await createFailOnRepository(
    { 'fail-on': 'regression' },
    createChecklistSkill('a', 4, 'Crash.'),
  );
  const command =
    'if grep -q Crash "$SKILLGATE_SKILL_DIR/SKILL.md"; then exit 127; fi; cat "$SKILLGATE_SKILL_DIR/SKILL.md"';
  const job = await runPullRequest(createChecklistSkill('a', 3), { inputs: { 'agent-command': command } });
  expect([job.exitCode, job.outputs.status, getStatuses(job)], job.log).toEqual([3, 'not-measured', { a: 'passed' }]);
  expect(job.comment).toContain('`a` passes, but blocks the merge, because its comparison with the base was not');
});

test('weakened-evals blocks a removed case, a new draft mark and its own removal, and not a failing skill', async () => {
  const cases = ['one', 'two'].map((id) => ({ id, prompt: id, assertions: createOutputAssertions('hello') }));
  const { runPullRequest, createSettingsFile } = await createFailOnRepository(
    { 'fail-on': 'weakened-evals' },
    { ...createWorkingSkill('a', cases), ...createWorkingSkill('b') },
  );
  const failure = await runPullRequest(createBrokenSkill('b'));
  expect(failure.exitCode, failure.log).toBe(0);

  const draftCases = cases.map((evalCase) => ({ ...evalCase, draft: true }));
  for (const [files, expectedText] of [
    [createWorkingSkill('a', cases.slice(1)), 'It removes or skips 1 case of `a`'],
    [createBrokenSkill('a', draftCases), 'It sets `draft: true` in the case `one` of `a`'],
    [createSettingsFile({ 'fail-on': 'none' }), 'It removes `weakened-evals` from fail-on'],
  ]) {
    const job = await runPullRequest(files);
    expect([job.exitCode, job.outputs.status], job.log).toEqual([1, 'failed']);
    expect(job.comment).toContain('The merge is blocked, because the change weakens the gate');
    expect(job.comment).toContain(expectedText);
  }
});

test('none blocks nothing, and every other value blocks a skill that is not measured', async () => {
  const { runPullRequest } = await createFailOnRepository({ 'fail-on': 'none' }, createWorkingSkill('a'));
  const job = await runPullRequest({ ...createBrokenSkill('a'), ...UNREADABLE_EVALS });
  expect([job.exitCode, getStatuses(job)], job.log).toEqual([0, { a: 'failed', unreadable: 'not-measured' }]);
  expect(job.comment).toContain('`a` fails, but does not block the merge, because fail-on is `none`');
  expect(job.comment).toContain('It was not measured, but does not block the merge');

  const inputs = { 'fail-on': 'regression, weakened-evals' };
  expect((await runPullRequest(UNREADABLE_EVALS, { inputs })).exitCode).toBe(3);
});

test("the base's fail-on holds, and a change that only relaxes the gate of a failing skill can merge", async () => {
  const { runPullRequest, createSettingsFile } = await createFailOnRepository(
    {},
    { ...createWorkingSkill('a'), ...createBrokenSkill('weak') },
  );
  const relaxedSettings = createSettingsFile({
    'fail-on': 'regression',
    'per-skill': { a: { 'fail-on': 'none' }, weak: { threshold: 0 } },
  });
  const settingsOnly = await runPullRequest(relaxedSettings);
  expect([settingsOnly.exitCode, settingsOnly.record.skills], settingsOnly.log).toEqual([0, []]);
  expect(settingsOnly.record.weakened).toEqual([
    expect.stringContaining('It removes `threshold` from fail-on.'),
    expect.stringContaining('It removes `threshold` from fail-on for `a`.'),
    expect.stringContaining('It lowers the threshold from 0.65 to 0 for `weak`.'),
  ]);
  expect(settingsOnly.comment).toContain('gate weakened');
  expect((await runPullRequest({ ...relaxedSettings, ...createBrokenSkill('a') })).exitCode).toBe(1);
});

test("the commit status of a maintainer's run follows fail-on", async () => {
  const { repo, github, run } = await createFailOnRepository(
    { 'fail-on': 'regression' },
    { ...createChecklistSkill('weak', 2), ...createChecklistSkill('strong', 4) },
  );
  const changes = [createChecklistSkill('weak', 2, 'Edited.'), createChecklistSkill('strong', 3)];
  for (const [index, files] of changes.entries()) {
    const { pull } = createPullRequestEvent(repo, files, { number: index + 1, fork: true });
    github.addPull(pull);
    await run(createDispatchEvent(repo, { 'pull-request': `${pull.number}`, commit: pull.head }));
  }
  expect(github.statuses.map(({ state }) => state).toSorted()).toEqual(['failure', 'success']);
  expect(github.statuses.find(({ context }) => context.endsWith('#1')).state).toBe('success');
});

test('fail-on reaches the gate job through the shards, and also if every shard is lost', async () => {
  const { repo, github, run } = await createFailOnRepository({}, createChecklistSkill('strong', 4));
  async function runWorkflow(event, failOn, { losesShards = false } = {}) {
    const received = createTemporaryDirectory();
    const runJob = async (inputs) => {
      const job = await run(event, { inputs: { received, ...inputs } });
      if (job.outputs.handover) cpSync(job.outputs.handover, received, { recursive: true });
      return job;
    };
    const shards = JSON.parse((await runJob({ mode: 'plan', 'fail-on': failOn })).outputs.shards);
    expect(shards).toHaveLength(1);
    if (!losesShards) expect((await runJob({ mode: 'shard', shard: shards[0] })).exitCode).toBe(0);
    const out = createTemporaryDirectory();
    await runJob({ mode: 'merge', out });
    return runJob({ mode: 'gate', out });
  }
  const event = createPullRequestEvent(repo, createChecklistSkill('strong', 3));
  expect((await runWorkflow(event, 'regression')).exitCode).toBe(1);
  expect(github.comments[0].body).toContain('`strong` passes, but blocks the merge');
  const lostShards = await runWorkflow(event, 'none', { losesShards: true });
  expect([lostShards.exitCode, lostShards.outputs.status], lostShards.log).toEqual([0, 'not-measured']);
});
