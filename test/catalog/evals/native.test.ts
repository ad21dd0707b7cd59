import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { CASE, createCatalog, createCatalogWithCases, loadTestCatalog } from '../../support/catalog.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const plain = (cases) => cases.map((one) => ({ ...one, source: undefined }));
const withYaml = (text) => createCatalog({ ...createSkillFiles('a'), 'skills/a/evals/evals.yaml': text });

describe('cases', () => {
  test('every key of a build case reaches the case', async () => {
    const mcp_servers = { db: { command: 'db' }, web: { url: 'http://127.0.0.1:1' } };
    const { cases, findings } = await createCatalogWithCases(
      [
        {
          id: 7,
          prompt: ['One', 'Two'],
          files: ['files/package.json'],
          test: 'npm test',
          test_cwd: './app',
          test_files: ['files/test'],
          setup: ['npm ci', 'git init'],
          secrets: 'KEY',
          load: 'auto',
          wrong_key_check: false,
          tools: ['WebFetch'],
          expected_output: 'A client',
          mcp_servers,
        },
      ],
      { 'skills/a/evals/files/package.json': {}, 'skills/a/evals/files/test/a.test.js': '' },
    );
    expect(findings).toEqual([]);
    expect(cases).toEqual([
      {
        kind: 'build',
        expectedOutput: 'A client',
        id: '7',
        source: { file: 'skills/a/evals/evals.json', line: 4 },
        turns: ['One', 'Two'],
        files: [{ from: 'skills/a/evals/files/package.json', to: 'package.json' }],
        test: { command: 'npm test', cwd: 'app', files: [{ from: 'skills/a/evals/files/test', to: 'test' }] },
        setup: 'npm ci &&\ngit init',
        secrets: ['KEY'],
        load: 'auto',
        wrongKeyCheck: false,
        tools: ['WebFetch'],
        assertions: [],
        judgeNotes: 'Expected output: A client',
        mcpServers: { db: { command: 'db', args: [], env: {} }, web: { url: 'http://127.0.0.1:1', headers: {} } },
      },
    ]);
  });

  test('a case with only an expected output is judged against it', async () => {
    const { cases } = await createCatalogWithCases([{ prompt: 'Do it', expected_output: 'A poem' }]);
    expect(cases[0].assertions).toEqual([{ type: 'judged', text: expect.stringContaining('A poem') }]);
  });

  test('should_trigger beside assertions drops neither', async () => {
    const { cases } = await createCatalogWithCases([{ ...CASE, should_trigger: true }]);
    expect(cases[0]).toMatchObject({
      kind: 'answer',
      load: 'auto',
      assertions: [{ type: 'judged' }, { type: 'skill_loaded' }],
    });
  });

  test.each(['expectations', 'expected_behaviour', 'successCriteria', 'rubric'])('%s means assertions', async (key) => {
    const [spelt, usual] = await Promise.all([
      createCatalogWithCases([{ id: 'one', prompt: 'Do it', [key]: ['It is done'] }]),
      createCatalogWithCases([CASE]),
    ]);
    expect(plain(spelt.cases)).toEqual(plain(usual.cases));
  });

  test('keys of other tools are passed over', async () => {
    const { cases, findings } = await createCatalogWithCases([
      { ...CASE, tags: ['x'], text: 'y', tests: 'Tone and length', idx: 1, trap: {} },
    ]);
    expect([cases.length, findings]).toEqual([1, []]);
  });

  test('a repeated id is made unique, with a warning', async () => {
    const { cases, findings } = await createCatalogWithCases([CASE, CASE, CASE]);
    expect(cases.map(({ id }) => id)).toEqual(['one', 'one-2', 'one-3']);
    expect(findings).toHaveLength(2);
  });

  test('templates count as no evals until one is filled in', async () => {
    const template = { prompt: 'TODO: what would a user ask?', assertions: ['TODO: what must hold?'] };
    expect((await createCatalogWithCases([template])).skills[0]).toMatchObject({
      evalFiles: [],
      cases: [],
      problems: [{ level: 'warning' }],
    });
    expect((await createCatalogWithCases([template, CASE])).cases.map(({ id }) => id)).toEqual(['one']);
  });

  test('a set-up that is a description is never run as a command', async () => {
    const { cases } = await createCatalogWithCases([{ ...CASE, setup: 'The user has a dirty checkout' }]);
    expect(cases[0].skipped).toMatch(/description/);
  });
});

describe('assertions', () => {
  test.each([
    [
      { text: 'Is kind', type: 'structural' },
      { type: 'judged', text: 'Is kind' },
    ],
    [
      { name: 'kind', check: 'Is kind' },
      { type: 'judged', text: 'Is kind' },
    ],
    [{ 'Ends with': 'a summary' }, { type: 'judged', text: 'Ends with: a summary' }],
    [
      { type: 'contains_phrase', phrase: 'a.b', text: 'Has it' },
      { type: 'output_contains', value: 'a.b', text: 'Has it' },
    ],
    [
      { type: 'output_contains', value: 42 },
      { type: 'output_contains', value: '42' },
    ],
    [
      { type: 'output_contains', value: 'a.b', case_sensitive: false },
      { type: 'output_matches', value: '(?i)^(?=[^]*a\\.b)' },
    ],
    [
      { type: 'content', pattern: 'a|b' },
      { type: 'output_matches', value: 'a|b' },
    ],
    [{ not_contains: ['a', 'b'] }, { type: 'output_not_matches', value: 'a|b' }],
    [
      { check: 'absent_regex', pattern: 'x', flags: 'gi' },
      { type: 'output_not_matches', value: '(?i)x' },
    ],
    [{ check: 'regex', pattern: '^fix', scope: 'subject', assertion: 'Opens with fix' }, { type: 'judged' }],
    [
      { type: 'file_contains', path: 'a.py', contains: 'def' },
      { type: 'file_contains', path: 'a.py', value: 'def' },
    ],
    [
      { type: 'command', command: 'cd {{output_dir}} && ls' },
      { type: 'command_succeeds', value: 'cd . && ls' },
    ],
    [
      { type: 'tool_used', value: 'Bash', max: 2 },
      { type: 'tool_used', value: 'Bash', max: 2 },
    ],
  ])('%j is read', async (written, read) => {
    expect((await createCatalogWithCases([{ ...CASE, assertions: [written] }])).cases[0].assertions).toMatchObject([
      read,
    ]);
  });

  test('a grader that is code for another tool leaves its case out, with the reason', async () => {
    const { cases, findings } = await createCatalogWithCases([
      { ...CASE, assertions: ['Is kind', { type: 'script', value: 'grade.py' }] },
    ]);
    expect(cases[0].skipped).toMatch(/"script" grader is code for another tool/);
    expect(findings).toEqual([expect.stringMatching(/^warning .*left out of the score/)]);
  });
});

describe('errors', () => {
  test.each([
    ['asertions: [x]', /:4: Unknown key "asertions". Did you mean "assertions"\?/],
    ['expectatons: [x]', /:4: .*"expectations"/],
    ['shuold_trigger: true', /:4: .*"should_trigger"/],
    ['tests: npm test', /:4: .*Did you mean "test"/],
    ['secret: [KEY]', /:4: .*"secrets"/],
    ['load: always', /:4: "load": .*explicit/],
    ['should_trigger: perhaps', /:4: "should_trigger": expected true or false/],
    ['assertions:\n      - { type: output_contain, value: x }', /:5: .*Did you mean "output_contains"/],
    ['assertions:\n      - { type: output_contains, valeu: x }', /:5: .*Did you mean "value"/],
    ['assertions:\n      - { type: file_contains, value: x }', /:5: file_contains needs a "path"/],
    ['assertions:\n      - { type: output_matches, value: "(" }', /:5: Invalid regular expression/],
    ['assertions:\n      -\n      - x', /:5: .*not a sentence/],
    ['prompt: Again', /:4: This is not valid YAML/],
    ['files: [../../../../outside]', /:4: .*leads out of the repository/],
    ['test: ls\n    test_cwd: ../up', /outside the workspace/],
  ])('%j is an error at its line', async (line, message) => {
    const { findings } = await withYaml(`evals:\n  - id: one\n    prompt: Do it\n    ${line}\n`);
    expect(findings).toEqual([expect.stringMatching(/^error skills\/a\/evals\/evals.yaml/)]);
    expect(findings[0]).toMatch(message);
  });

  test.each([
    ['{\n"evals": [\n{"prompt": "a" "id": 1}]}', /:3: This is not valid JSON: comma expected/],
    ['{\n"evlas": [{"prompt": "a", "assertions": ["b"]}]}', /:2: .*Did you mean "evals"/],
    ['{"evals": [\n{"pormpt": "a"}]}', /:2: .*Did you mean "prompt"/],
    ['{"evals": [\n{"id": 1}]}', /:2: "prompt" is missing/],
    ['{"evals": [\n{"prompt": " "}]}', /:2: The prompt is empty/],
    ['{"evals": [\n"a"]}', /:2: Expected keys and values/],
    ['{"things": 1}', /no cases in a format .*"exclude"/],
    ['', /not valid JSON/],
    [Buffer.from('{"evals": [{"prompt": "caf\xe9"}]}', 'latin1'), /Save it as UTF-8/],
  ])('the file %s cannot be read', async (text, message) => {
    const { skills, findings } = await createCatalog({ ...createSkillFiles('a'), 'skills/a/evals/evals.json': text });
    expect(skills[0]).toMatchObject({
      evalFiles: ['skills/a/evals/evals.json'],
      problems: [{ level: 'error', in: 'evals' }],
    });
    expect(findings[0]).toMatch(message);
  });

  test('each bad case is reported, not only the first', async () => {
    expect(
      (await createCatalogWithCases([{ prompt: 'a', asertions: [] }, CASE, { promt: 'b' }])).findings,
    ).toHaveLength(2);
  });

  test('a file past the limit, an alias bomb, a circle and deep nesting are refused', async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`);
    const results = await Promise.all(
      [
        `# ${'x'.repeat(5e6)}`,
        ['l0: &l0 x', ...levels].join('\n'),
        'evals: &a [*a]',
        `evals: ${'['.repeat(20_000)}`,
      ].map(withYaml),
    );
    expect(results[0].findings[0]).toMatch(/limit of 5 MB/);
    for (const { findings } of results) expect(findings).toEqual([expect.stringMatching(/^error /)]);
  });

  test('no JSON value in any key makes the reader throw', async () => {
    const keys = [
      'id',
      'prompt',
      'files',
      'test_files',
      'assertions',
      'must_not',
      'expected',
      'test',
      'setup',
      'skill',
      'mcp_servers',
    ];
    const inner = fc.dictionary(
      fc.constantFrom('type', 'value', 'path', 'text', 'from', 'to', 'content', '__proto__'),
      fc.jsonValue({ maxDepth: 1 }),
    );
    const odd = fc.dictionary(fc.constantFrom(...keys), fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.array(inner)), {
      maxKeys: 2,
    });
    await fc.assert(
      fc.property(odd, async (extra) => {
        const { cases, findings } = await createCatalogWithCases([{ ...CASE, ...extra }]);
        expect(cases.length + findings.filter((one) => one.startsWith('error')).length).toBe(1);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe('inputs', () => {
  const files = {
    'skills/a/evals/files/in/data.csv': '1',
    'skills/a/notes.md': '',
    'shared/big.csv': '',
    'package.json': {},
  };
  test.each([
    ['evals/files/in/data.csv', 'Sum it', 'in/data.csv'],
    ['evals\\files\\in\\data.csv', 'Sum it', 'in/data.csv'],
    ['files/in/data.csv', 'Sum files/in/data.csv', 'files/in/data.csv'],
    ['files/in/data.csv', 'Sum skills/a/evals/files/in/data.csv', 'skills/a/evals/files/in/data.csv'],
    ['files/in/', 'Sum this project', '.'],
    ['notes.md', 'Sum it', 'notes.md'],
    ['../../shared/big.csv', 'Sum it', 'shared/big.csv'],
    [{ from: 'notes.md', to: 'docs/' }, 'Sum it', 'docs/notes.md'],
    [{ path: 'a/b.txt', content: '' }, 'Sum it', 'a/b.txt'],
  ])('%j, for the prompt %j, goes to %s', async (input, prompt, to) => {
    const { cases, findings } = await createCatalogWithCases([{ ...CASE, prompt, files: [input] }], files);
    expect([cases[0].files, findings]).toMatchObject([[{ to }], []]);
  });

  test.each(['gone.txt', 'package.json', '/somewhere/else.txt', { from: 'notes.md', to: '../up' }])(
    '%j leaves the case out',
    async (input) => {
      const { cases } = await createCatalogWithCases([{ ...CASE, files: [input] }], files);
      expect(cases[0]).toMatchObject({
        files: [],
        skipped: expect.stringMatching(/does not exist|outside the workspace/),
      });
    },
  );

  test('a link out of the repository is an error', async () => {
    const [dir, outside] = [createTemporaryDirectory(), createTemporaryDirectory()];
    writeFiles(outside, { 'private.txt': 'x' });
    writeFiles(dir, createSkillFiles('a', [{ ...CASE, files: ['out/private.txt'] }]));
    symlinkSync(outside, join(dir, 'skills/a/evals/out'));
    expect(await loadTestCatalog(dir)).toMatchObject({
      cases: [],
      findings: [expect.stringMatching(/^error .*leads out/)],
    });
  });

  test('a folder that holds the eval file comes without it', async () => {
    const { cases } = await createCatalogWithCases([{ ...CASE, files: ['evals'] }], files);
    expect(cases[0].files.map(({ from }) => from)).toEqual(['skills/a/evals/files/in/data.csv']);
  });

  test('an input that looks like broken evals is only an input', async () => {
    const { findings } = await createCatalogWithCases([{ ...CASE, files: ['bad/evals.json'] }], {
      'skills/a/evals/bad/evals.json': '{',
    });
    expect(findings).toEqual([]);
  });
});

test('JSON and YAML, however they are saved, give the same cases', async () => {
  const sentence = fc.string({ unit: 'grapheme', minLength: 1 }).map((text) => `A ${text}\nand more`);
  const evals = fc.array(fc.record({ prompt: sentence, assertions: fc.array(sentence, { minLength: 1 }) }), {
    minLength: 1,
    maxLength: 3,
  });
  await fc.assert(
    fc.property(evals, fc.constantFrom('json', 'yaml', 'yml'), async (evals, stopReason) => {
      const json = `// A note\n${JSON.stringify({ evals }, null, '\t').replace(/\n}$/, ',\n}')}`;
      const saved = `\ufeff\n${stopReason === 'json' ? json : stringify({ evals })}\n\n`.replaceAll('\n', '\r\n');
      const directory = 'my skills/日本語';
      const read = await createCatalog({
        [`${directory}/SKILL.md`]: 'Hi',
        [`${directory}/evals/evals.${stopReason}`]: saved,
      });
      expect(plain(read.cases)).toEqual(plain((await createCatalogWithCases(evals)).cases));
    }),
    { seed: 1, numRuns: 40 },
  );
});
