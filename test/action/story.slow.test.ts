import { expect, test } from 'vitest';
import { createExampleScript } from '../../demo/example-script.ts';
import { createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { startModel } from '../support/model.ts';
import { createRepository } from '../support/repository.ts';
import { startWeatherFixture } from '../support/weather.ts';

// The built Action, with real git, Claude Code and Node's test runner. Only the model and GitHub are faked.

const CLIENT_PATH = 'skills/weather-client/assets/weather.js';

async function createSeedRepository() {
  const [service, github] = [await startWeatherFixture(), await startTestGitHub()];
  const model = await startModel({ agent: createExampleScript, judge: createExampleScript });
  const repo = createRepository({ ...service.files, 'README.md': 'Our skills\n' });
  const inputs = { ...service.grantInputs, trials: 1 };
  const workingSource = service.files[CLIENT_PATH];
  const brokenSource = workingSource.replace(service.url, `${service.url}/gone`);
  expect(brokenSource).not.toBe(workingSource);
  return {
    repo,
    github,
    api: model,
    service,
    working: workingSource,
    broken: brokenSource,
    run: (event) => runAction(repo, event, { github, model: model, inputs }),
  };
}

test('a pull request that breaks the seed skill is red, its fix is green, and a README costs nothing', async () => {
  const {
    repo,
    github,
    api: model,
    service,
    working: workingSource,
    broken: brokenSource,
    run,
  } = await createSeedRepository();

  const failedRun = await run(createPullRequestEvent(repo, { [CLIENT_PATH]: brokenSource }));
  expect(failedRun, failedRun.log).toMatchObject({ exitCode: 1, outputs: { status: 'failed' } });
  expect(failedRun.record.skills[0].agent).toMatchObject({
    name: 'claude',
    version: expect.stringMatching(/^\d+\.\d+/),
  });
  expect(github.comments).toHaveLength(1);
  const { id, body } = github.comments[0];
  expect(body).toMatch(/1 skill failed.*weather-client.*<details>.*client-with-tests/s);
  expect(failedRun.summary).toContain('1 skill failed');
  expect(JSON.stringify([failedRun.record, failedRun.summary, body])).not.toContain(service.env.WEATHER_API_KEY);

  const passedRun = await run(createPullRequestEvent(repo, { [CLIENT_PATH]: `${workingSource}// Fixed.\n` }));
  expect(passedRun, passedRun.log).toMatchObject({ exitCode: 0, outputs: { status: 'passed' } });
  expect(github.comments).toMatchObject([{ id, body: expect.stringContaining('1 skill passed') }]);

  const requestCounts = [model.requests.length, github.requests.length];
  const readmeRun = await run(createPullRequestEvent(repo, { 'README.md': 'Our fine skills\n' }, { number: 2 }));
  expect(readmeRun).toMatchObject({ exitCode: 0, outputs: { status: 'passed' }, record: { skills: [] } });
  expect([model.requests.length, github.requests.length]).toEqual(requestCounts);
});

test('a weekly run that fails opens an issue, and the next one that passes closes it', async () => {
  const { repo, github, working: workingSource, broken: brokenSource, run } = await createSeedRepository();
  repo.commit({ [CLIENT_PATH]: brokenSource });

  expect((await run(createScheduleEvent(repo))).exitCode).toBe(1);
  expect(github.issues).toMatchObject([{ state: 'open', labels: [{ name: 'eval-failure' }] }]);
  expect(github.issues[0].body).toContain('skillgate run skills/weather-client');

  repo.commit({ [CLIENT_PATH]: workingSource });
  expect((await run(createScheduleEvent(repo))).exitCode).toBe(0);
  expect(github.issues).toMatchObject([{ state: 'closed' }]);
});
