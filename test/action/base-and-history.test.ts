import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FIXTURE_DIRECTORY } from '../fixtures/released-version.ts';
import { createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { createOutputAssertions } from '../support/github-gated.ts';
import { createBashCall, startModel } from '../support/model.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

test('a score below those of a history written by 0.1.0 is no drop, and opens no issue', async () => {
  const history = JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, 'history.json'), 'utf8'));
  // The fixture's last result is a failure, from which no score could drop.
  history.skills[0].results = history.skills[0].results.filter(({ status }) => status === 'passed');
  const evals = [{ id: 'answer', prompt: 'Greet me.', assertions: createOutputAssertions('Do', 'on', 'ne', 'absent') }];
  const [repo, github] = [createRepository(createSkillFiles('greeter', evals)), await startTestGitHub()];
  github.commit({ 'history.json': JSON.stringify(history) });

  const inputs = { trials: 1, baseline: 'none', 'fail-on': 'threshold, regression' };
  const job = await runAction(repo, createScheduleEvent(repo), { github, model: await startModel(), inputs });
  expect([job.exitCode, github.issues], job.log).toEqual([0, []]);
  expect(job.record.skills).toMatchObject([
    { score: 0.75, trend: { change: null, beyondNoise: false, dropped: false, incomparable: 'judge' } },
  ]);
  expect(job.summary).toContain('judge changed');
  expect(job.summary + github.files()['RESULTS.md']).not.toMatch(/dropped|[-−]0\.20/);
});

test('the comment shows that a change doubles the tokens of a skill that still passes', async () => {
  const model = await startModel({
    agent: ({ text, step }) => (text.includes('Inspect first') && step === 0 ? createBashCall('true') : undefined),
  });
  const evals = ['a', 'b', 'c'].map((id) => ({ id, prompt: `Task ${id}`, assertions: createOutputAssertions('Done') }));
  const [repo, github] = [createRepository(createSkillFiles('worker', evals)), await startTestGitHub()];
  const event = createPullRequestEvent(repo, createSkillFiles('worker', evals, 'Inspect first.'));
  const job = await runAction(repo, event, { github, model, inputs: { trials: 1, baseline: 'base' } });
  expect(job.exitCode, job.log).toBe(0);
  expect(github.comments[0].body).toContain('Tokens per trial rose from 1,100 on the base to 2,200.');
});
