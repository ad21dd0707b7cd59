import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { claude } from '../../src/execution/agents/claude/agent.ts';
import { createDispatchEvent, createPullRequestEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { startModel } from '../support/model.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';
import { createBinDirectory, startRegistry } from './registry.ts';
import { createGreeterSkill, followSkill } from './skills.ts';

async function createRunner(program = claude.program) {
  const npm = await startRegistry(program);
  const repo = createRepository({ 'skillgate.yaml': 'trials: 1\nbaseline: none\n', ...createGreeterSkill('a') });
  return {
    npm,
    repo,
    api: await startModel(followSkill),
    env: { ...npm.env, PATH: `${createBinDirectory('node', 'npm', 'git')}:/usr/bin:/bin` },
  };
}

test('the pinned agent is installed where PATH has none, by an installer that sees no key', async () => {
  const { npm, repo, api, env } = await createRunner();
  const inputs = { secrets: 'SERVICE=made-up-service-key' };
  const secretVariables = {
    ACTIONS_RUNTIME_TOKEN: 'made-up-runtime-token',
    GH_TOKEN: 'made-up-too',
    OTHER: 'made-up-other',
  };
  const run = await runAction(repo, createDispatchEvent(repo), {
    model: api,
    github: await startTestGitHub(),
    env: { ...env, ...secretVariables },
    inputs: { ...inputs, secret: 'OTHER' },
  });
  expect(run.record.skills, run.log).toMatchObject([{ status: 'passed', agent: { version: claude.program.version } }]);
  expect(readFileSync(npm.seen, 'utf8')).not.toContain('made-up');
});

test('nothing is installed when the agent is on PATH, no skill can run, or there is no key', async () => {
  const { npm, repo, api, env } = await createRunner();
  const runs = await Promise.all([
    runAction(repo, createDispatchEvent(repo), { model: api, env: npm.env }),
    runAction(repo, createPullRequestEvent(repo, { 'README.md': 'Hi\n' }), { model: api, env }),
    runAction(repo, createPullRequestEvent(repo, createSkillFiles('bare'), { number: 2 }), { model: api, env }),
    runAction(repo, createDispatchEvent(repo), { env }),
  ]);
  expect(runs.map(({ outputs }) => outputs.status)).toEqual(['passed', 'passed', 'no-evals', 'not-measured']);
  expect(npm.requests).toEqual([]);
});

test("an install that fails is not measured, with the installer's own words", async () => {
  const { repo, api, env } = await createRunner({ ...claude.program, version: '0.0.1' });
  const { exitCode, summary } = await runAction(repo, createDispatchEvent(repo), { model: api, env });
  expect(exitCode).toBe(3);
  expect(summary).toMatch(/claude could not be installed.*No matching version/);
  expect(api.requests).toEqual([]);
});
