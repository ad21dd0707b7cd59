import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { createBashCall, createScriptedVerdict, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const findArm = (result, name) => result.arms.find(({ arm }) => arm === name);

test('an answer case is scored with and without the skill, and its evidence is kept', async () => {
  const evals = [
    {
      id: 'greets',
      prompt: ['Greet me', 'Write it down'],
      assertions: ['Says ahoy', { type: 'file_contains', path: 'greeting.txt', value: 'hello' }],
    },
  ];
  const { dir } = createRepository(createSkillFiles('pirate', evals, 'Always say ahoy.'));
  const api = await startModel({
    agent: ({ text, latest }) =>
      latest.includes('Write it down')
        ? createBashCall('echo hello > greeting.txt')
        : { text: text.includes('Always say ahoy.') ? 'AHOY' : 'Hi' },
    judge: (request) => createScriptedVerdict(request, { holds: (_, displayedText) => displayedText.includes('AHOY') }),
  });

  const { exitCode, json, all } = await runCli(dir, ['run', '--json', '--trials', '1'], api.env);

  expect(exitCode, all).toBe(0);
  expect(json).toMatchObject({ scripted: true, spent: { calls: 8 }, skills: [{ status: 'passed', score: 1 }] });
  const [result] = json.skills[0].cases;
  expect(findArm(result, 'no-skill').score).toBe(0.5);
  const [trial] = findArm(result, 'skill').trials;
  expect(trial.evidence.turns.map(({ reply }) => reply)).toEqual(['AHOY', 'AHOY']);
  expect(trial.evidence.turns[1].toolCalls).toMatchObject([{ name: 'Bash' }]);
  expect(readFileSync(join(dir, '.skillgate', trial.dir, 'files/greeting.txt'), 'utf8')).toBe('hello\n');
  for (const file of ['run.json', 'report.html', 'report.md', 'junit.xml']) {
    expect(existsSync(join(dir, '.skillgate', file)), file).toBe(true);
  }
  for (const { text } of api.calls('judge')) expect(text).not.toContain('pirate');
});
