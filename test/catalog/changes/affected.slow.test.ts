import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CASE } from '../../support/catalog.ts';
import { runCli } from '../../support/cli.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const line = (id, input = 'Build') => `${JSON.stringify({ id, input: [input], metadata: { language: 'python' } })}\n`;
const SETTINGS = 'shared: lib/**\nexclude: skills/old\nper-skill:\n  b:\n    shared: service.js\n';
const FILES = {
  ...createSkillFiles('a', [{ ...CASE, files: ['data/sales.csv'] }], 'Follow [the style](../../docs/style.md).'),
  ...createSkillFiles('ab'),
  ...createSkillFiles('b'),
  ...createSkillFiles('old'),
  'skills/broken/SKILL.md': '',
  'skills/broken/evals/evals.json': '{',
  'data/sales.csv': '1',
  'docs/style.md': 'See [the terms](terms.md).',
  'docs/terms.md': '',
  'tools/run.sh': '',
  'prompts.jsonl': line('a') + line('b'),
  'evals/quality.json': { skill: 'ab', evals: [CASE] },
  'evals/greets/prompt.md': 'Hi',
  'evals/greets/graders/one.md': '---\ntype: tool_used\ntool: Skill\ninput_match: b\n---\n',
  'evals/greets/graders/two.md': '---\ntype: llm\n---\nIs kind',
  'skillgate.yaml': SETTINGS,
};
const ALL = ['a', 'ab', 'b', 'broken'];

async function listAfter(change) {
  const repo = createRepository(FILES);
  symlinkSync('../../tools', join(repo.dir, 'skills/ab/tools'));
  const base = repo.commit();
  repo.commit(change);
  return (await runCli(repo.dir, ['list', '--json', '--base', base])).json;
}

test.each([
  ['only the README', { 'README.md': 'Hi' }, []],
  ['files beside those that skills use', { 'docs/other.md': '', 'data/other.csv': '', 'skills/README.md': '' }, []],
  ['a file in its folder', { 'skills/a/notes/ü x.md': '' }, ['a']],
  ['a new skill that no list names', createSkillFiles('c'), ['c']],
  ['a deleted skill', { 'skills/old': null, 'skills/broken': null }, []],
  ['an excluded skill', { 'skills/old/x.md': '' }, []],
  ['an input outside the folder', { 'data/sales.csv': '2' }, ['a']],
  ['a deleted input', { 'data/sales.csv': null }, ['a']],
  ['a linked file', { 'docs/style.md': 'New' }, ['a']],
  ['a deleted file that a linked file links to', { 'docs/terms.md': null }, ['a']],
  ['a file behind a symbolic link', { 'tools/run.sh': 'ls' }, ['ab']],
  ['one line of a file that skills share', { 'prompts.jsonl': line('b', 'New') + line('a') }, ['b']],
  ['a line taken from that file', { 'prompts.jsonl': line('b') }, ['a']],
  ['a deleted eval file outside the folder', { 'evals/quality.json': null }, ['ab']],
  ['a deleted grader', { 'evals/greets/graders/two.md': null }, ['b']],
  ['a shared path', { 'lib/deep/x.js': '' }, ALL],
  ["one skill's shared path", { 'service.js': '' }, ['b']],
  ['a setting that shapes trials', { 'skillgate.yaml': `${SETTINGS}model: other\n` }, ALL],
  ['a comment and a limit in the settings', { 'skillgate.yaml': `# Hi\n${SETTINGS}concurrency: 2\n` }, []],
  ["one skill's settings", { 'skillgate.yaml': `${SETTINGS}    secrets: KEY\n` }, ['b']],
  ['a skill that is no longer excluded', { 'skillgate.yaml': SETTINGS.replace('skills/old', 'none') }, ['old']],
])('%s', async (_, change, touched) => {
  expect((await listAfter(change)).skills.map(({ name }) => name)).toEqual(touched);
});

test.each(['{', '{}', ''])('an eval file that becomes %j is an error of the skill that it had named', async (text) => {
  const { skills } = await listAfter({ 'evals/quality.json': text });
  expect(skills).toMatchObject([
    { name: 'ab', evalFiles: ['evals/quality.json'], problems: [expect.stringContaining('quality.json')] },
  ]);
});
