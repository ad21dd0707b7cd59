import { expect, test } from 'vitest';
import { startServer } from '../../support/cloud-providers.ts';
import { startModel } from '../../support/model.ts';
import { createJudgedCase, createProject, createTypedCase, RECITER } from '../../support/trials.ts';

const FLAGS = ['--agent-command', RECITER, '--trials', '1', '--baseline', 'none'];

test('a proxy without a scheme is accepted, and an API on loopback bypasses it', async () => {
  const [api, proxy] = [await startModel(), await startServer(() => new Response('', { status: 502 }))];
  const { host } = new URL(proxy.url);
  const env = { ...api.env, HTTP_PROXY: host, HTTPS_PROXY: host };

  const { result, all } = await createProject([createJudgedCase('a')], { env }).run(...FLAGS);

  expect(result?.status, all).toBe('passed');
  expect(proxy.requests).toEqual([]);
});

test('an invalid proxy is named without its password, and only by a run that calls a model', async () => {
  const api = await startModel();
  const env = { HTTPS_PROXY: 'http://me:made-up#password@127.0.0.1:1' };

  const judgedRun = await createProject([createJudgedCase('a')], { env: { ...env, ...api.env } }).run(...FLAGS);
  const keylessRun = await createProject([createTypedCase('a', 'demo')], { env }).run(...FLAGS);

  expect([judgedRun.exitCode, api.requests]).toEqual([2, []]);
  expect(judgedRun.stderr).toMatch(/HTTPS_PROXY is not the URL of a supported proxy.*percent-encode/);
  expect(judgedRun.all).not.toContain('made-up');
  expect(keylessRun.exitCode, keylessRun.all).toBe(0);
});
