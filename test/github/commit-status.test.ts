import { expect, test } from 'vitest';
import { findVerdictStatus, rerunGate, writeVerdictStatus } from '../../src/github/commit-status.ts';
import { createTestClient, startGitHubWithClient } from '../support/github-client.ts';

const reviewed = { pull: 7, commit: 'a'.repeat(40) };

test('the latest verdict counts, and only for its commit and pull request', async () => {
  const { client } = await startGitHubWithClient();
  const runUrl = 'https://github.example/runs/1';
  for (const status of ['passed', 'not-measured', 'failed']) {
    await writeVerdictStatus(client, { ...reviewed, status, runUrl });
    expect(await findVerdictStatus(client, reviewed)).toEqual({ ok: true, value: { status, url: runUrl } });
  }
  expect(await findVerdictStatus(client, { ...reviewed, commit: 'b'.repeat(40) })).toEqual({
    ok: true,
    value: undefined,
  });
  expect(await findVerdictStatus(client, { ...reviewed, pull: 8 })).toEqual({ ok: true, value: undefined });
});

test("another account's statuses neither give a verdict nor bury ours", async () => {
  const { github, client } = await startGitHubWithClient();
  github.logins.set('other', 'some-app[bot]');
  await writeVerdictStatus(createTestClient(github, 'other'), { ...reviewed, status: 'passed' });
  expect(await findVerdictStatus(client, reviewed)).toEqual({ ok: true, value: undefined });

  await writeVerdictStatus(client, { ...reviewed, status: 'failed' });
  github.statuses.push(...Array(150).fill(github.statuses[0]));
  expect((await findVerdictStatus(client, reviewed)).value.status).toBe('failed');
});

test("only the commit's latest run of this workflow is run again, once, and only if it did not pass", async () => {
  const { github, client } = await startGitHubWithClient();
  const gate = { workflow: 'skills.yml', commit: reviewed.commit };
  github.addRun({ id: 1, workflow: 'skills.yml', head: gate.commit });
  github.addRun({ id: 2, workflow: 'skills.yml', head: gate.commit, conclusion: 'success' });
  expect(await rerunGate(client, gate)).toEqual({ ok: true, value: false });

  github.addRun({ id: 3, workflow: 'skills.yml', head: gate.commit });
  github.addRun({ id: 4, workflow: 'other.yml', head: gate.commit });
  expect(await rerunGate(client, gate)).toEqual({ ok: true, value: true });
  expect(await rerunGate(client, gate)).toEqual({ ok: true, value: false });
  expect(github.requests.filter(({ method }) => method === 'POST').map(({ path }) => path)).toEqual([
    '/repos/acme/skills/actions/runs/3/rerun-failed-jobs',
  ]);
});
