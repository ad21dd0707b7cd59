import { expect, test } from 'vitest';
import { CASE, createCatalog, createCatalogWithCases } from '../../support/catalog.ts';
import { createSkillFiles } from '../../support/repository.ts';

const loadEvalFile = (content, files = {}) =>
  createCatalog({ ...createSkillFiles('a'), 'skills/a/evals/evals.yaml': content, ...files });

test('a case has a workspace, variables, a simulated user and mocks', async () => {
  const { cases, findings } = await loadEvalFile(`
workspace: repository
evals:
  - prompt: File a ticket
    expected_output: A ticket
    env: { REGION: eu, RETRIES: 3, DEBUG: true }
    user: { answers: [{ match: which project, reply: Billing }], brief: Be brief }
    command_mocks: [{ command: gh, args: run view, stdout: { id: 41 }, exit_code: "1" }]
    mcp_mocks: { tracker: { create_issue: { description: Files it, response: "Created {{input.title}}" } } }
`);
  expect(findings).toEqual([]);
  expect(cases).toMatchObject([
    {
      workspace: 'repository',
      expectedOutput: 'A ticket',
      env: { REGION: 'eu', RETRIES: '3', DEBUG: 'true' },
      user: { answers: [{ match: 'which project', reply: 'Billing' }], brief: 'Be brief', maxTurns: 5 },
      commandMocks: [
        { command: 'gh', args: 'run view', responses: [{ stdout: '{"id":41}', stderr: '', exitCode: 1 }] },
      ],
      mcpMocks: {
        tracker: { create_issue: { description: 'Files it', responses: [{ text: 'Created {{input.title}}' }] } },
      },
    },
  ]);
});

test('keys at the top of a file are defaults, which a case can replace, extend or remove', async () => {
  const { cases, findings } = await loadEvalFile({
    setup: 'make',
    files: [{ path: 'a.txt', content: 'a' }],
    tools: ['WebFetch'],
    env: { A: '1', B: '1' },
    test: 'npm test',
    assertions: ['Is polite'],
    evals: [
      { prompt: 'Inherits' },
      { prompt: 'Overrides', setup: 'just', files: [], env: { B: '2' }, test: null, assertions: ['Is short'] },
      { prompt: 'Triggers', should_trigger: true },
    ],
    should_not_trigger: ['Listed'],
  });
  const inherited = { setup: 'make', files: [{ to: 'a.txt' }], tools: ['WebFetch'], env: { A: '1', B: '1' } };
  expect(findings).toEqual([]);
  expect(cases).toMatchObject([
    { ...inherited, kind: 'build', assertions: [{ text: 'Is polite' }] },
    { kind: 'answer', setup: 'just', files: [], env: { A: '1', B: '2' }, assertions: [{ text: 'Is short' }] },
    { ...inherited, kind: 'trigger', shouldTrigger: true },
    { ...inherited, kind: 'trigger', shouldTrigger: false },
  ]);
});

test('an error in a default is reported once, at its own line', async () => {
  const evals = 'evals:\n  - { prompt: One }\n  - { prompt: Two }\n';
  const [wrongValue, misspelledKey] = await Promise.all([
    loadEvalFile(`${evals}assertions: [{ type: output_matches, value: "(" }]`),
    loadEvalFile(`${evals}setpu: make`),
  ]);
  expect(wrongValue.findings).toEqual([expect.stringMatching(/evals.yaml:4: Invalid regular expression/)]);
  expect(misspelledKey.findings).toEqual([expect.stringMatching(/evals.yaml:4: .*Did you mean "setup"/)]);
});

test('an invalid value is an error that names the key and the cause', async () => {
  const reservedNames = [
    'ANTHROPIC_BASE_URL',
    'CLAUDE_CODE_USE_BEDROCK',
    'https_proxy',
    'NO_PROXY',
    'PATH',
    'LD_PRELOAD',
  ];
  const rows = [
    ...reservedNames.map((name) => [{ env: { [name]: 'x' } }, `${name} is reserved`]),
    [{ env: { 'A=B': 'x' } }, 'not a valid variable name'],
    [{ env: ['A=1'] }, 'expected a mapping from variable names'],
    [{ env: { A: 'a\0' } }, 'NUL'],
    [{ workspace: 'repo' }, '"empty"|"repository"'],
    [{ user: {} }, '"answers", a "brief" or both'],
    [{ user: 'Agree' }, 'expected a mapping with the keys "answers"'],
    [{ user: { breif: 'Agree' } }, '"user.breif": unknown key'],
    [{ user: { answers: [{ match: '(', reply: 'a' }] } }, 'Invalid regular expression'],
    [{ user: { answers: [{ match: 'a' }] } }, '"user.answers.0.reply" is missing'],
    [{ user: { brief: 'Agree', max_turns: 0 } }, 'user.max_turns'],
    [{ command_mocks: [{ command: '../gh' }] }, 'with no directory'],
    [{ command_mocks: [{ command: 'node' }] }, 'cannot be mocked'],
    [{ command_mocks: [{ command: 'gh', exit_code: 256 }] }, 'exit_code'],
    [{ command_mock: [] }, 'Did you mean "command_mocks"'],
    [{ mcp_mocks: { tracker: { create: {} } } }, '"mcp_mocks.tracker.create.response" is missing'],
    [{ mcp_mocks: { 'a b': {} } }, 'may contain only'],
    [{ assertions: [{ type: 'max_tokens', value: '40k', text: 'Is cheap' }] }, 'The limit "value" is "40k"'],
    [{ assertions: [{ type: 'max_seconds' }] }, 'The limit "value" is missing'],
  ];
  const { findings } = await createCatalogWithCases(rows.map(([fields], index) => ({ ...CASE, id: index, ...fields })));
  expect(findings).toEqual(rows.map(([, message]) => expect.stringContaining(message)));
  expect(findings.filter((finding) => !finding.startsWith('error'))).toEqual([]);
});

test('an input that only the prompt names is copied to the path in the prompt', async () => {
  const hiddenTests = { test: 'npm test', test_files: ['files/hidden.test.js'] };
  const rows = [
    [{ prompt: 'Review `evals/files/x.py`.' }, ['evals/files/x.py']],
    [{ prompt: 'Add types to ./evals/files/x.py:3' }, ['evals/files/x.py']],
    [{ prompt: 'Review files/app/' }, ['files/app']],
    [{ prompt: 'Review evals/files/x.py', files: ['evals/files/x.py'] }, ['evals/files/x.py']],
    [{ prompt: 'Review evals/files/app/', files: ['evals/files/app/main.py'] }, ['evals/files/app/main.py']],
    [{ prompt: 'Write files/x.py' }, []],
    [{ prompt: 'Read evals/evals.json and evals/files/../evals.json' }, []],
    [{ prompt: 'Pass files/hidden.test.js', ...hiddenTests }, []],
  ];
  const { cases } = await createCatalogWithCases(
    rows.map(([fields], index) => ({ ...CASE, id: index, ...fields })),
    Object.fromEntries(
      ['x.py', 'app/main.py', 'app/solution.py', 'hidden.test.js'].map((path) => [`skills/a/evals/files/${path}`, '']),
    ),
  );
  expect(cases.map(({ files }) => files.map(({ to }) => to))).toEqual(rows.map(([, destinations]) => destinations));
});

test('a prompt that names an input that the workspace lacks gets a warning', async () => {
  const files = ['files/x.py'];
  const warningRows = [
    [{ prompt: 'Review /mnt/data/x.py', files }, /\/mnt\/data\/x.py.*is at x.py/],
    [{ prompt: 'Review /workspace/input/y.py' }, /different absolute path/],
    [{ prompt: 'Review lib/x.py', files }, /"to: lib\/x.py"/],
    [{ prompt: 'Write a summary of evals/files/gone.py' }, /gone.py.*Add the file/],
    [{ prompt: 'Review src/app.ts' }, /workspace: repository/],
  ];
  const validFields = [
    { prompt: 'Review src/app.ts', workspace: 'repository' },
    { prompt: 'Review src/app.ts', setup: 'git clone sample .' },
    { prompt: 'Create src/app.ts' },
    { prompt: 'Print the .github/ci.yml that you would use' },
    { prompt: 'Review lib/x.py', files: [{ from: 'files/x.py', to: 'project/lib/x.py' }] },
    { prompt: 'It is packaged as dist/x.py', files: [{ from: 'files/x.py', to: 'lib/x.py' }] },
    { prompt: 'Review src/app.ts:\n```\nimport "/workspace/a.ts"\n```' },
    { prompt: 'Compare x.py with lib/x.py', files },
    { prompt: 'Explain /etc/nginx/nginx.conf, src/other.ts, CI/CD and https://example.test/x.py', files },
    { prompt: 'Review /workspace/input/x.py', assertions: [], should_trigger: true },
  ];
  const { findings } = await createCatalogWithCases(
    [...warningRows.map(([fields]) => fields), ...validFields].map((fields, index) => ({
      ...CASE,
      id: index,
      ...fields,
    })),
    { 'skills/a/evals/files/x.py': '', 'src/app.ts': '', '.github/ci.yml': '' },
  );
  expect(findings).toEqual(warningRows.map(([, pattern]) => expect.stringMatching(pattern)));
});
