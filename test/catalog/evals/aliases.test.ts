import { expect, test } from 'vitest';
import { CASE, createCatalog, createCatalogWithCases } from '../../support/catalog.ts';
import { createSkillFiles } from '../../support/repository.ts';

async function read(keys, files) {
  const { cases, findings } = await createCatalogWithCases([{ prompt: 'Hi', ...keys }], files);
  expect(findings.filter((finding) => finding.startsWith('error'))).toEqual([]);
  return cases[0];
}
const twoSkills = (files) => createCatalog({ ...createSkillFiles('a'), ...createSkillFiles('b'), ...files });

test.each([
  [{ type: 'content_contains', value: 'x' }, [{ type: 'output_contains', value: 'x' }]],
  [{ type: 'regex', value: 'x', case_insensitive: true }, [{ type: 'output_matches', value: '(?i)x' }]],
  [{ type: 'contains', value: 'x', negate: true }, [{ type: 'output_not_contains' }]],
  [{ type: 'file_exists', path: 'x', expected: false }, [{ type: 'file_not_exists' }]],
  [{ type: 'contains', value: 'x', file: 'a.md' }, [{ type: 'file_contains', path: 'a.md' }]],
  [{ type: 'contains', value: 'x', target: 'a.md' }, [{ type: 'file_contains', path: 'a.md' }]],
  [{ type: 'contains', value: 'x', target: 'response.text' }, [{ type: 'output_contains' }]],
  [{ type: 'tool_used', value: ['Read', 'Bash'] }, [{ value: 'Read' }, { value: 'Bash' }]],
  [{ type: 'file_exists', value: ['a', 'b'] }, [{ path: 'a' }, { path: 'b' }]],
  [{ type: 'command_succeeds', value: ['a', 'b'] }, [{ value: 'a &&\nb' }]],
  [{ type: 'tool_used', value: 'Bash', max: '0' }, [{ max: 0 }]],
  [{ type: 'tool_not_used', value: 'Bash' }, [{ type: 'tool_used', max: 0 }]],
  [{ type: 'negative', text: 'Uses eval' }, [{ text: expect.stringMatching(/^Uses eval .*must be absent/) }]],
  [{ type: 'not_contains', text: 'as an AI' }, [{ text: expect.stringContaining('must be absent') }]],
  [{ text: 'Uses eval', expected: false }, [{ text: 'This does not hold: Uses eval' }]],
])('the assertion %j keeps its whole meaning', async (assertion, expected) => {
  expect((await read({ assertions: [assertion] })).assertions).toMatchObject(expected);
});

test.each([
  [{ assertions: { must: ['Greets'], must_not: ['Swears'] } }, ['must: Greets', 'Avoids this: Swears']],
  [{ must_include: ['A name'], negative_assertions: ['Swears'] }, ['Includes this: A name', 'Avoids this: Swears']],
  [{ should_trigger: true, expected_output: 'A table' }, ['Meets this expectation: A table', 'Loads the skill']],
])('nothing of %j goes ungraded', async (keys, texts) => {
  expect((await read(keys)).assertions.map(({ text }) => text)).toEqual(texts);
});

test.each([
  [{ should_not_trigger: true }, false],
  [{ trigger: true }, true],
  [{ expected: 'no_trigger' }, false],
  [{ type: 'should-not-trigger', expected_output: 'An ordinary answer' }, false],
  [{ should_trigger: true, expected_output: 'The skill is loaded' }, true],
  [{ expected_skill: 'a' }, true],
  [{ expected_skill: 'b' }, false],
])('%j is a trigger case', async (keys, shouldTrigger) => {
  expect(await read(keys)).toMatchObject({ kind: 'trigger', shouldTrigger });
});

test.each([
  [{ follow_ups: ['More'] }, ['Hi', 'More']],
  [{ turns: [{ user: 'More' }] }, ['Hi', 'More']],
  [{ turns: ['Hi', 'More'] }, ['Hi', 'More']],
  [{ input: 'The text' }, ['Hi\n\nThe text']],
  [{ prompt: undefined, prompt_file: 'ask.md' }, ['From a file']],
])('the agent is told all of %j', async (keys, turns) => {
  const files = { 'skills/a/evals/ask.md': 'From a file' };
  expect((await read({ assertions: ['Good'], ...keys }, files)).turns).toEqual(turns);
});

test.each([
  [{ skip: true }, /switched off/],
  [{ test_files: [{ path: 'a.test.js', content: '' }] }, /no command to run them/],
  [{ prompt: [{ content: 'Hi' }, { role: 'assistant', content: 'Hello' }] }, /not the user's/],
  [{ fixture: 'gone' }, /gone does not exist/],
])('a case with %j is left out, with the reason', async (keys, reason) => {
  expect((await read({ ...CASE, ...keys })).skipped).toMatch(reason);
});

test('a glob stands for its files, and inputs of one name are both kept', async () => {
  const files = {
    'skills/a/evals/files/a.txt': '',
    'skills/a/evals/files/b.csv': '',
    'skills/a/evals/fixtures/a.txt': '',
  };
  expect((await read({ ...CASE, files: ['files/*.txt', 'fixtures/a.txt'] }, files)).files).toEqual([
    { from: 'skills/a/evals/files/a.txt', to: 'a.txt' },
    { from: 'skills/a/evals/fixtures/a.txt', to: 'fixtures/a.txt' },
  ]);
});

test('YAML numbers stay as they were written', async () => {
  const text = 'evals:\n  - { id: 007, prompt: Hi, assertions: [{ type: output_contains, value: 1.50 }] }\n';
  expect((await twoSkills({ 'skills/a/evals/evals.yaml': text })).cases).toMatchObject([
    { id: '007', assertions: [{ value: '1.50' }] },
  ]);
});

test.each([
  [{ 'evals/evals.json': { a: [CASE], b: [CASE] } }, [['one'], ['one']]],
  [{ 'tests/b/cases.json': [CASE] }, [[], ['one']]],
  [{ 'skills/a/evals/evals.json': { evals: { first: { ...CASE, id: undefined } } } }, [['first'], []]],
  [{ 'skills/a/evals/should-not-trigger.json': ['Eggs'] }, [['should-not-trigger-1'], []]],
  [
    {
      'skills/a/evals/evals.json': {
        evals: [CASE],
        edge_cases: [{ ...CASE, id: 'edge' }],
        retired_cases: [{ ...CASE, id: 'old' }],
        trigger_evaluation: { should_trigger: ['Hi'] },
      },
    },
    [['one', 'edge', 'should-trigger-1'], []],
  ],
])('every case of %j is found', async (files, ids) => {
  const { skills, findings } = await twoSkills(files);
  expect([findings, skills.map(({ cases }) => cases.map(({ id }) => id))]).toEqual([[], ids]);
});

test.each(['skills/b/EVAL.md', 'skills/b/eval/task.md', 'evals/triggers.csv', 'evals/b/task.md'])(
  '%s is reported beside evals that are read',
  async (file) => {
    const { findings } = await twoSkills({ 'evals/a/evals.json': [CASE], [file]: 'Text' });
    expect(findings).toEqual([expect.stringMatching(`^warning ${file}.*format that skillgate reads`)]);
  },
);

test('neither the results of another tool nor a case about not loading the skill draw a warning', async () => {
  const quiet = { prompt: 'Eggs', should_trigger: false, assertions: [{ type: 'output_not_contains', value: 'x' }] };
  const files = { 'skills/a/evals/last.json': { results: [{ query: 'Eggs', should_trigger: false, pass: true }] } };
  expect(await createCatalogWithCases([quiet], files)).toMatchObject({ findings: [], cases: [{ kind: 'answer' }] });
});

test.each([
  ['evals.json', '```json\n{}\n```\n', /:1: .*Markdown fence/],
  ['evals.json', '{\n  “evals”: []\n}', /:2: .*curly quotes/],
  ['evals.json', '', /:1: .*is empty/],
  ['evals.yaml', 'evals:\n  - prompt:\u00a0Hi\n    test: ls\n', /:2: .*no-break space/],
])('the error for an %s of %j names its cause', async (name, text, message) => {
  expect((await twoSkills({ [`skills/a/evals/${name}`]: text })).findings).toEqual([expect.stringMatching(message)]);
});

test('a JSON list that is saved as .jsonl is read', async () => {
  const { cases } = await twoSkills({ 'skills/a/evals/cases.jsonl': JSON.stringify([CASE], null, 2) });
  expect(cases).toMatchObject([{ id: 'one' }]);
});

test('a promptfoo variable with no value is not sent as "null"', async () => {
  const tests = [{ vars: { prompt: null }, assert: [{ type: 'contains', value: 'x' }] }];
  expect((await twoSkills({ 'skills/a/eval.yaml': { tests } })).cases).toMatchObject([{ skipped: expect.any(String) }]);
});
