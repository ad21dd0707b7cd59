import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';
import { createTypedCase } from '../support/trials.ts';

function skills() {
  const { dir } = createRepository({
    ...createSkillFiles('docs', [createTypedCase('a', 'x')]),
    ...createSkillFiles('pdf'),
    'pdf-workspace/evals.json': { evals: [createTypedCase('b', 'x')] },
    'docs/sql/SKILL.md': createSkillFiles('sql')['skills/sql/SKILL.md'],
    'lib/notes.md': '',
  });
  symlinkSync('skills/pdf', join(dir, 'linked'));
  return dir;
}

test.each([
  ['.', 'docs,pdf', 'docs pdf'],
  ['.', 'skills/', 'docs pdf'],
  ['.', '.', 'docs pdf sql'],
  ['.', 'docs', 'docs'],
  ['.', 'docs/', 'sql'],
  ['.', 'linked/', 'pdf'],
  ['.', 'skills/docs/evals/evals.json', 'docs'],
  ['.', 'pdf-workspace/evals.json', 'pdf'],
  ['.', '$ROOT/skills/pdf', 'pdf'],
  ['skills/docs', '.', 'docs'],
  ['skills/docs', 'SKILL.md', 'docs'],
  ['skills/docs', '../pdf', 'pdf'],
  ['skills/docs', 'skills/pdf', 'pdf'],
])('in %s, %s names %s', async (cwd, argument, names) => {
  const dir = skills();
  const { json, all } = await runCli(join(dir, cwd), ['list', '--json', argument.replace('$ROOT', dir)]);
  expect(
    json?.skills
      .map(({ name }) => name)
      .sort()
      .join(' '),
    all,
  ).toBe(names);
});

test.each(['lib', '', ','])('"%s" names no skill, and is not taken for all', async (argument) => {
  expect(await runCli(skills(), ['list', argument])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no skill'),
  });
});

test('a wrong command points to run', async () => {
  expect(await runCli(skills(), ['test'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('skillgate run'),
  });
});

test('verify of the directory of all skills selects only the seed skills', async () => {
  const settings = { 'per-skill': { seed: { verify: 'false' } } };
  const { dir } = createRepository({
    ...createSkillFiles('seed'),
    ...createSkillFiles('prose'),
    'skillgate.yaml': settings,
  });
  expect((await runCli(dir, ['verify', '--json', 'skills/'])).json.skills).toMatchObject([{ name: 'seed' }]);
});
