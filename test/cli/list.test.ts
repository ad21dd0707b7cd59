import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CASE } from '../support/catalog.ts';
import { runCli } from '../support/cli.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../support/repository.ts';

const files = {
  ...createSkillFiles('a', [
    CASE,
    { id: 'builds', prompt: 'Build', test: 'ls' },
    { id: 'no', prompt: 'Eggs', should_trigger: false },
  ]),
  ...createSkillFiles('b'),
  'skills/b/evals/evals.json': '{',
  'evals/evals.json': { evals: [CASE] },
};

test("one skill's bad file does not stop the others, and paths are the repository's from any directory", async () => {
  const { json, exitCode } = await runCli(join(createRepository(files).dir, 'skills/a'), ['list', '--json']);
  expect(exitCode).toBe(0);
  expect(json).toMatchObject({
    skills: [
      {
        name: 'a',
        path: 'skills/a',
        evalFiles: ['skills/a/evals/evals.json'],
        cases: [
          { id: 'one', kind: 'answer' },
          { id: 'builds', kind: 'build' },
          { id: 'no', kind: 'trigger' },
        ],
        problems: [],
      },
      { name: 'b', cases: [], problems: [expect.stringMatching(/^skills\/b\/evals\/evals.json:1: /)] },
    ],
    problems: [expect.stringMatching(/^evals\/evals.json:3: .*no clear skill/)],
  });
});

test('the text output lists the same files and cases', async () => {
  const { stdout } = await runCli(createRepository(files).dir, ['list', './skills/a/']);
  expect(stdout).toContain('a (skills/a)\n  skills/a/evals/evals.json\n    answer   one\n    build    builds\n');
  expect(stdout).not.toContain('skills/b');
});

test('a directory with no skill, and no git, says so', async () => {
  expect(await runCli(createTemporaryDirectory(), ['list'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('No skill was found'),
  });
});

test('a draft is marked, so that it is not mistaken for a case that gates', async () => {
  const { dir } = createRepository(createSkillFiles('a', [CASE, { ...CASE, id: 'new', draft: true }]));
  const [{ stdout }, { json }] = await Promise.all([runCli(dir, ['list']), runCli(dir, ['list', '--json'])]);
  expect(stdout).toMatch(/answer {3}one\n.*answer {3}new \(draft\)/);
  expect(json.skills[0].cases.map(({ draft }) => Boolean(draft))).toEqual([false, true]);
});
