import { expect, test } from 'vitest';
import { CASE, createCatalog, createCatalogWithCases } from '../../support/catalog.ts';
import { createSkillFiles } from '../../support/repository.ts';

const createCases = (rows) => rows.map(([fields], index) => ({ ...CASE, id: index, ...fields }));

test('inputs are where the prompt says, unless the case refers to their current path', async () => {
  const project = ['files/shop/src/cart.js', 'files/shop/src/tax.js'];
  const csv = ['files/sales.csv'];
  const rows = [
    [{ prompt: 'Sum input/sales.csv', files: csv }, ['input/sales.csv']],
    [{ prompt: 'Write a summary of /workspace/input/sales.csv', files: csv }, ['input/sales.csv']],
    [{ prompt: 'Sum the files in /workspace/inputs/', files: csv }, ['inputs/sales.csv']],
    [{ prompt: 'Sum /workspace/input/sales.csv' }, ['input/sales.csv']],
    [{ prompt: 'Sum /workspace/sales.csv', files: csv }, ['sales.csv']],
    [{ prompt: 'Fix src/cart.js', files: [...project, ...csv] }, ['src/cart.js', 'src/tax.js', 'sales.csv']],
    [{ prompt: 'Fix /workspace/input/shop/src/cart.js', files: ['files/shop'] }, ['input/shop']],
    [{ prompt: 'In shop, fix src/cart.js', files: ['files/shop'] }, ['shop']],
    [{ prompt: 'Fix src/cart.js', files: [project[0]], test: 'node shop/src/cart.js' }, ['shop/src/cart.js']],
    [{ prompt: 'Sum input/sales.csv', files: csv, setup: 'mkdir input; mv sales.csv input' }, ['sales.csv']],
    [{ prompt: 'Explain input/output', files: csv }, ['sales.csv']],
  ];
  const { cases, findings } = await createCatalogWithCases(
    createCases(rows),
    Object.fromEntries([...project, ...csv].map((path) => [`skills/a/evals/${path}`, ''])),
  );
  expect(cases.map(({ files }) => files.map(({ to }) => to))).toEqual(rows.map(([, destinations]) => destinations));
  expect(findings).toEqual([]);
});

test('paths under /workspace/ become relative only in a case that names an input there', async () => {
  const fields = {
    prompt: 'Sum /workspace/input/sales.csv into /workspace/sum.txt, as in ~/workspace/old.',
    assertions: [
      { type: 'file_exists', path: '/workspace/sum.txt' },
      { type: 'command_succeeds', value: 'test -s /workspace/sum.txt' },
    ],
  };
  const { cases } = await createCatalogWithCases(
    createCases([[{ ...fields, files: ['files/sales.csv'] }], [{ prompt: 'Explain WORKDIR /workspace/app' }]]),
    { 'skills/a/evals/files/sales.csv': '' },
  );
  expect(cases).toMatchObject([
    {
      turns: ['Sum ./input/sales.csv into ./sum.txt, as in ~/workspace/old.'],
      assertions: [{ path: 'sum.txt' }, { value: 'test -s ./sum.txt' }],
    },
    { turns: ['Explain WORKDIR /workspace/app'] },
  ]);
});

test('an eval file in a subdirectory of evals/ finds its inputs in evals/fixtures/', async () => {
  const { cases, findings } = await createCatalog({
    ...createSkillFiles('a'),
    'evals/cases/a.json': { skill_name: 'a', evals: [{ ...CASE, files: ['shop'] }] },
    'evals/fixtures/shop/cart.js': '',
  });
  expect([cases[0].files, findings]).toEqual([[{ from: 'evals/fixtures/shop', to: '.' }], []]);
});

test('a fixture mapping gives the workspace and the setup, and checks keep the options that change their meaning', async () => {
  const rows = [
    [
      { fixture: { dir: 'templates/shop', setup: ['git init', 'git add .'], teardown: ['true'] }, setup: 'ls' },
      { files: [{ from: 'templates/shop', to: '.' }], setup: 'git init &&\ngit add . &&\nls', skipped: undefined },
    ],
    [{ fixture: { setup: ['ls'], workdir: 'app' } }, { skipped: expect.stringContaining('"workdir"') }],
    [
      { assertions: [{ check: 'file_exists', path: 'a.txt', expect: false }] },
      { assertions: [{ type: 'file_not_exists' }] },
    ],
    [
      { assertions: [{ check: 'tool_called', tool: 'Bash', pattern: 'push', flags: 'i', max: 0 }] },
      { assertions: [{ type: 'tool_used', value: 'Bash', input: '(?i)push', max: 0 }] },
    ],
    [
      { assertions: [{ check: 'run_command', command: 'ls', expect_exit: 2, stdout_regex: '^a' }] },
      { assertions: [{ value: expect.stringContaining('-eq 2'), outputPatterns: [{ pattern: '^a' }] }] },
    ],
    [
      { graded_output: 'head_commit', assertions: [{ assertion: 'Names the issue', check: 'substring', value: '#7' }] },
      { assertions: [{ type: 'judged', text: 'Names the issue (in head_commit, not in the reply)' }] },
    ],
    [
      {
        graded_output: 'head_commit',
        assertions: [{ type: 'contains', value: 'WIP', negate: true }, { contains: '#7' }],
      },
      {
        assertions: [
          { type: 'judged', text: 'This does not hold: contains: WIP (in head_commit, not in the reply)' },
          { type: 'judged', text: 'contains: #7 (in head_commit, not in the reply)' },
        ],
      },
    ],
  ];
  const { cases } = await createCatalogWithCases(createCases(rows), { 'templates/shop/cart.js': '' });
  expect(cases).toMatchObject(rows.map(([, expectedCase]) => expectedCase));
});
