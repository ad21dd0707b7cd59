import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const WORKFLOW = '.github/workflows/skills.yml';
const EVALS = 'skills/pirate/evals/evals.yaml';
const BARE = createSkillFiles('pirate', undefined, 'End every reply with Arr.');
const DRAFT = {
  tasks: [{ id: 'Greets!', prompt: 'Greet me: #1 "friend"\n- please', assertions: ['Ends with Arr'] }],
  should_trigger: ['Talk like a buccaneer.'],
  should_not_trigger: ['Who was Blackbeard?'],
};
const read = (dir, path) => readFileSync(join(dir, path), 'utf8');
const drafting = (draft) => (request) =>
  request.text.includes('Draft evals') ? { text: JSON.stringify(draft) } : undefined;

test('a bare skill goes through init to a first verdict', async () => {
  const load = { tool: 'Skill', input: { skill: 'pirate' } };
  const agent = ({ text, step }) => (text.includes('buccaneer') && step === 0 ? load : { text: 'Hello. Arr.' });
  const api = await startModel({ agent, judge: drafting(DRAFT) });
  const { dir } = createRepository(BARE);
  const init = await runCli(dir, ['init'], api.env);
  expect(init.exitCode, init.all).toBe(0);
  expect(init.stdout).toMatch(/ANTHROPIC_API_KEY.*skillgate \/ gate/s);
  expect(api.requests.map(({ text }) => text)).toEqual([expect.stringContaining('End every reply with Arr.')]);
  expect(parse(read(dir, EVALS)).evals[0]).toEqual({ ...DRAFT.tasks[0], id: 'greets' });

  const { exitCode, json } = await runCli(dir, ['run', '--json', '--trials', '1'], api.env);
  expect([exitCode, json.skills[0].status, json.skills[0].score]).toEqual([0, 'passed', 1]);
  expect(json.skills[0].cases.map(({ kind }) => kind)).toEqual(['answer', 'trigger', 'trigger']);
});

test('without a key the template counts as no-evals until it is filled in', async () => {
  const { dir, write } = createRepository(BARE);
  await runCli(dir, ['init']);
  expect((await runCli(dir, ['check'])).exitCode).toBe(0);
  const run = await runCli(dir, ['run', 'pirate', '--json']);
  expect(run.json.skills[0].status).toBe('no-evals');

  write({ [EVALS]: read(dir, EVALS).replaceAll('TODO: ', '') });
  expect((await runCli(dir, ['list', '--json'])).json.skills[0]).toMatchObject({ cases: { length: 3 }, problems: [] });
});

test.each([
  ['refuses the key', () => ({ status: 401, error: { type: 'authentication_error', message: 'invalid x-api-key' } })],
  ['drafts nothing usable', drafting({ ...DRAFT, tasks: [{ id: 'a', prompt: ' ', assertions: [] }] })],
])('a model that %s leaves the template, and init says so', async (_, judge) => {
  const api = await startModel({ judge });
  const { dir } = createRepository(BARE);
  const { exitCode, stdout } = await runCli(dir, ['init'], api.env);
  expect(exitCode).toBe(0);
  expect(stdout).toContain('could not be drafted');
  expect(read(dir, EVALS)).toContain('prompt: "TODO:');
});

test('drafted cases get distinct ids', async () => {
  const tasks = ['a', 'A', '日本', 'triggers'].map((id) => ({ id, prompt: id, assertions: ['Says Arr'] }));
  const api = await startModel({ judge: drafting({ ...DRAFT, tasks }) });
  const { dir } = createRepository(BARE);
  await runCli(dir, ['init'], api.env);
  const ids = parse(read(dir, EVALS)).evals.map(({ id }) => id);
  expect(ids).toEqual(['a', 'a-2', 'task', 'triggers', 'triggers-2', 'near-miss']);
});

test('nothing is overwritten, and a second init writes and asks nothing', async () => {
  const api = await startModel();
  const { dir, git, commit } = createRepository({
    ...BARE,
    ...createSkillFiles('tested', [{ id: 'a', prompt: 'Build.', test: 'npm test', secrets: ['MAPS_KEY'] }]),
    [WORKFLOW]: 'name: Something else\n',
  });
  const { stdout } = await runCli(dir, ['init']);
  expect(git('status', '--porcelain', '-uall').split('\n')).toEqual([
    '?? .github/workflows/skillgate.yml',
    `?? ${EVALS}`,
  ]);
  expect(stdout).toMatch(/MAPS_KEY=\$\{\{ secrets.MAPS_KEY }}/);

  commit();
  expect((await runCli(dir, ['init'], api.env)).exitCode).toBe(0);
  expect([git('status', '--porcelain'), api.requests]).toEqual(['', []]);
});

test.each([
  ['the usual name, from a feature branch', ['branch -m master', 'switch -c feature'], 'master'],
  [
    "origin's",
    ['update-ref refs/remotes/origin/dev HEAD', 'symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/dev'],
    'dev',
  ],
  ['the only one, however it is spelt', ['branch -m 1.0,$&'], '1.0,$&'],
])("the workflow's default branch is %s", async (_, commands, branch) => {
  const { dir, git } = createRepository(BARE);
  for (const command of commands) git(...command.split(' '));
  await runCli(join(dir, 'skills'), ['init']);
  expect(parse(read(dir, WORKFLOW)).on.push.branches).toEqual([branch]);
});

test('a folder with no git and no skill gets the workflow and a hint', async () => {
  const dir = createTemporaryDirectory();
  const { exitCode, stdout } = await runCli(dir, ['init']);
  expect([exitCode, parse(read(dir, WORKFLOW)).on.push.branches]).toEqual([0, ['main']]);
  expect(stdout).toContain('--seed');
});

test('a seed goes beside the other skills, with a build case and no problem', async () => {
  const { dir } = createRepository({ 'plugin/skills/a/SKILL.md': createSkillFiles('a')['skills/a/SKILL.md'] });
  await runCli(dir, ['init', '--seed', '123', '--language', 'python']);
  const { json } = await runCli(dir, ['list', '--json']);
  const cases = [{ kind: 'build' }, { kind: 'trigger' }, { kind: 'trigger' }];
  expect(json.skills.find(({ name }) => name === '123')).toMatchObject({
    path: 'plugin/skills/123',
    cases,
    problems: [],
  });
});

test.each([
  [['--seed', 'pirate'], /skills\/pirate exists/],
  [['--seed', '../Maps'], /lower-case/],
  [['--seed', ''], /lower-case/],
  [['--seed', 'maps', '--language', 'cobol'], /typescript or python/],
  [['--language', 'python'], /--seed/],
  [['parrot'], /parrot/],
])('init %j is refused, and writes nothing', async (args, message) => {
  const { dir, git } = createRepository(BARE);
  const { exitCode, stderr } = await runCli(dir, ['init', ...args]);
  expect([exitCode, git('status', '--porcelain')]).toEqual([2, '']);
  expect(stderr).toMatch(message);
});

test('a file in the way is named, and a link is not written through', async () => {
  const { dir } = createRepository({ ...BARE, '.github': 'a file' });
  const blocked = await runCli(dir, ['init']);
  expect(blocked.exitCode).toBe(2);
  expect(blocked.stderr).toMatch(/^skillgate: \.github\/workflows\/skills\.yml cannot be written/);

  const elsewhere = createTemporaryDirectory();
  writeFiles(dir, { '.github': null, 'skills/pirate/evals/notes.txt': '' });
  symlinkSync(join(elsewhere, 'target'), join(dir, EVALS));
  await runCli(dir, ['init']);
  expect(() => read(elsewhere, 'target')).toThrow(/ENOENT/);
});
