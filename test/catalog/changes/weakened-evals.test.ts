import { expect, test } from 'vitest';
import { resolveGateSettings } from '../../../src/pipelines/gate/weakening.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

async function weakenedBy(before, change) {
  const repo = createRepository(before);
  const base = repo.git('rev-parse', 'HEAD');
  repo.commit(change);
  return (await resolveGateSettings({ root: repo.dir, base, given: {} })).weakened;
}

const answer = { id: 'one', prompt: 'Explain.', assertions: ['Is short', 'Is right'] };
const trigger = { id: 'one', prompt: 'Boil an egg.', should_trigger: false };
const build = { id: 'one', prompt: 'Build it.', test: 'npm test' };
const unnamed = (...prompts) => prompts.map((prompt) => ({ prompt, assertions: [`Answers ${prompt}`] }));
const at = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path.replace('skills/', `${directory}/`), text]));

test.each([
  ['a reworded assertion', [answer], [{ ...answer, assertions: ['Is short', 'Exists'] }], /replaces 1 .*Is right/],
  ['the first of cases that have no ids', unnamed('x', 'y', 'z'), unnamed('y', 'z'), /1 case of `a`: `1`/],
  ['a reversed trigger case', [trigger], [{ ...trigger, should_trigger: true }], /reverses/],
  ['a build case that loses its tests', [build], [{ ...answer, prompt: build.prompt }], /from build to answer/],
  ['another test command', [build], [{ ...build, test: 'true' }], /test command to `true`/],
  ['no wrong-key check', [build], [{ ...build, wrong_key_check: false }], /wrong-key check/],
])('names %s', async (_, before, after, said) => {
  expect(await weakenedBy(createSkillFiles('a', before), createSkillFiles('a', after))).toEqual([
    expect.stringMatching(said),
  ]);
});

test.each([
  ['a deleted skill', { 'skills/a': null }, /deletes the skill `a`/],
  ['a deleted eval file', { 'skills/a/evals/evals.json': null }, /leaves `a` with no case to run; it had 1/],
  ["an edit to a case's own tests", { 'skills/a/evals/hidden/check.js': '' }, /changes or removes the test files/],
  [
    'a move that leaves the evals behind',
    { 'skills/a': null, ...at('moved', createSkillFiles('a')) },
    /no case to run/,
  ],
  [
    'a move to an excluded folder',
    { 'skills/a': null, ...at('drafts', createSkillFiles('a', [build])) },
    /which is excluded/,
  ],
])('names %s', async (_, change, said) => {
  const before = {
    ...createSkillFiles('a', [{ ...build, test_files: ['evals/hidden'] }]),
    'skills/a/evals/hidden/check.js': 'assert(works)',
    'skillgate.yaml': 'exclude: drafts/**',
  };
  expect(await weakenedBy(before, change)).toEqual([expect.stringMatching(said)]);
});

test.each([
  [
    'new cases and assertions',
    createSkillFiles('a', [...unnamed('x'), { ...answer, assertions: ['Is right', 'Rhymes', 'Is short'] }]),
  ],
  ['a renamed case', createSkillFiles('a', [{ ...answer, id: 'first' }])],
  ['a reworded prompt', createSkillFiles('a', [{ ...answer, prompt: 'Explain it.' }])],
  ['a moved skill', { 'skills/a': null, ...at('moved', createSkillFiles('a', [answer])) }],
  ['evals turned into YAML', { 'skills/a/evals': null, 'skills/a/evals/evals.yaml': { evals: [answer] } }],
  ['unreadable evals, which block by themselves', { 'skills/a/evals/evals.json': '{' }],
])('says nothing of %s', async (_, change) => {
  expect(await weakenedBy(createSkillFiles('a', [answer]), change)).toEqual([]);
});

test('says nothing of a file that is added to a directory of test_files', async () => {
  const before = {
    ...createSkillFiles('a', [{ ...build, test_files: ['evals/hidden'] }]),
    'skills/a/evals/hidden/check.js': 'assert(works)',
  };
  expect(await weakenedBy(before, { 'skills/a/evals/hidden/extra.js': 'assert(isFast)' })).toEqual([]);
});
