import { expect, test } from 'vitest';
import { createCatalog } from '../../support/catalog.ts';
import {
  buildDotnet,
  buildPluginEval,
  buildPromptfoo,
  buildSkillFiles,
  buildVally,
  buildWaza,
  readCases,
} from '../../support/foreign-suites.ts';

const loadSuites = (suites) =>
  createCatalog(Object.assign({}, ...suites.map((suite, index) => buildSkillFiles(`s${100 + index}`, suite))));

const buildVallyOverrides = (overrides, suite = {}) => buildVally(suite, { simulation: { tool_overrides: overrides } });

test("claude plugin eval: a case's mocks replace the suite's, with expectations, fixtures and tool definitions", async () => {
  const [{ env, mcpMocks, assertions }] = await readCases({
    ...buildPluginEval({ execution: { prompt: 'Hi', env: { EVAL_MODE: 'dry' } } }),
    'mocks/tracker/create.md':
      '---\nexpect: { title: /^fix/i, meta.level: [low, high] }\n---\nCreated {{input.title}}\n',
    'mocks/tracker/close.md': 'Closed',
    'one/mocks/tracker/close.md': '---\nerror: true\n---\nDenied',
    'mocks/tracker/get.md': '{{file:fixtures/{input.id}.json}}',
    'mocks/tracker/fixtures/7.json': '{"id": 7}',
    'mocks/tracker/_tools.json': { tools: [{ name: 'get', description: 'Gets it', inputSchema: { type: 'object' } }] },
  });
  const levelSchema = {
    required: ['meta'],
    properties: { meta: { properties: { level: { enum: ['low', 'high'] } } } },
  };
  expect(env).toEqual({ EVAL_MODE: 'dry' });
  expect(mcpMocks.tracker).toMatchObject({
    close: { responses: [{ text: 'Denied', isError: true }] },
    create: {
      responses: [
        {
          text: 'Created {{input.title}}',
          fieldPatterns: { title: '(?i)^fix' },
          inputSchema: { allOf: [levelSchema] },
        },
      ],
    },
    get: {
      description: 'Gets it',
      responses: [{ text: '{"id": 7}', inputSchema: { allOf: [{ properties: { id: { enum: ['7', 7] } } }] } }],
    },
  });
  expect(assertions.at(-1)).toMatchObject({ type: 'mock_calls', value: 'mcp__tracker__create', expectedCount: 0 });
});

test('waza: the responder, variables, command mocks and MCP mocks are read', async () => {
  const responses = [
    { args: ['show', 'a.b'], fixture: 'fixtures/show.txt', environment: { A: 'b' } },
    { args_regex: ['.+'], sequence: [{ stderr: 'busy', exit_code: 1 }, { stdout: { ok: true } }] },
  ];
  const toolResponses = [
    { match: { id: 1 }, return: { open: true } },
    { match_regex: { id: '^9' }, error: 'gone' },
  ];
  const [evalCase] = await readCases({
    ...buildWaza(
      {
        command_mocks: [{ name: 'gh', responses: [{ args: [] }] }],
        mcp_mocks: [{ name: 'tracker', fixtures: 'fixtures/mcp', tools: { get: { responses: toolResponses } } }],
      },
      {
        inputs: {
          prompt: 'Hi',
          environment: { A: 'b' },
          responder: { instructions: 'Agree', max_followups: 2, model: 'm' },
        },
        command_mocks: [{ name: 'az', expect_calls: 2, responses }],
      },
    ),
    'fixtures/show.txt': 'shown',
    'fixtures/mcp/list.json': { responses: [{ return: [] }] },
  });
  expect(evalCase).toMatchObject({
    env: { A: 'b' },
    user: { answers: [], brief: 'Agree', maxTurns: 2 },
    commandMocks: [
      { command: 'az', argv: ['show', 'a\\.b'], env: { A: 'b' }, responses: [{ stdout: 'shown', exitCode: 0 }] },
      { command: 'az', argv: ['.+'], responses: [{ stderr: 'busy', exitCode: 1 }, { stdout: '{"ok":true}' }] },
    ],
    assertions: [{ type: 'output_matches' }, { type: 'mock_calls', value: 'az', expectedCount: 2 }],
  });
  expect(evalCase.mcpMocks.tracker).toMatchObject({
    list: { responses: [{ text: '[]' }] },
    get: {
      responses: [
        { inputSchema: { const: { id: 1 } }, text: '{"open":true}' },
        { fieldPatterns: { id: '^9' }, text: 'gone', isError: true },
      ],
    },
  });
});

test('Vally: tool overrides become mocks, and a server without overrides stays real', async () => {
  const mcpServers = { 'my-api': { type: 'stdio', command: 'api' }, docs: { type: 'stdio', command: 'docs' } };
  const patterns = [
    { match: 'kubectl get (pods|po)', output: 'none' },
    { match: '^deploy\\b', output: 'denied', is_error: true },
  ];
  const [evalCase] = await readCases(
    buildVallyOverrides(
      {
        bash: { patterns },
        'my-api-get-item': { patterns: [{ args: { id: '^1' }, output: 'one' }], default: 'other' },
      },
      { environment: { env: { A: 'b' }, mcpServers } },
    ),
  );
  expect(Object.keys(evalCase.mcpServers)).toEqual(['docs']);
  expect(evalCase).toMatchObject({
    env: { A: 'b' },
    commandMocks: [
      { command: 'kubectl', args: '(?i)^get (pods|po)', responses: [{ stdout: 'none', exitCode: 0 }] },
      { command: 'deploy', args: undefined, responses: [{ stderr: 'denied', exitCode: 1 }] },
    ],
    mcpMocks: {
      'my-api': { 'get-item': { responses: [{ fieldPatterns: { id: '^1' }, text: 'one' }, { text: 'other' }] } },
    },
  });
});

test('a mock or a variable that skillgate cannot supply skips the case by name', async () => {
  const buildWazaResponse = (response) =>
    buildWaza({ command_mocks: [{ name: 'az', responses: [{ args: [], ...response }] }] });
  const rows = [
    [
      'tracker/create.md is answered by a model',
      { ...buildPluginEval(), 'mocks/tracker/create.md': '---\ntype: agent\n---\nAct' },
    ],
    ['"workdir"', buildWazaResponse({ workdir: 'app' })],
    ['"delay_ms"', buildWazaResponse({ sequence: [{ delay_ms: 5 }] })],
    ['command_mocks: node', buildWaza({ command_mocks: [{ name: 'node', responses: [{ args: [] }] }] })],
    ['"env.HTTPS_PROXY"', buildVally({ environment: { env: { HTTPS_PROXY: 'x' } } })],
    ['tool_overrides.web_fetch', buildVallyOverrides({ web_fetch: { output: 'down', is_error: true } })],
    ['tool_overrides.bash', buildVallyOverrides({ bash: 'every command' })],
    ['tool_overrides.bash', buildVallyOverrides({ bash: { patterns: [{ match: 'get pods', output: '' }] } })],
    ['tool_overrides.bash', buildVallyOverrides({ bash: { patterns: [{ match: 'npm test|pytest', output: '' }] } })],
  ];
  const { cases } = await loadSuites(rows.map(([, suite]) => suite));
  expect(cases.map(({ skipped }) => skipped)).toEqual(rows.map(([reason]) => expect.stringContaining(reason)));
});

test('a mock cannot include a file that is missing or outside its mocks directory', async () => {
  const { findings } = await loadSuites([
    { ...buildPluginEval(), 'mocks/tracker/get.md': '{{file:../../one/case.yaml}}' },
    buildWaza({ command_mocks: [{ name: 'az', responses: [{ args: [], fixture: 'gone.txt' }] }] }),
  ]);
  expect(findings).toEqual([
    expect.stringMatching(/^error .*get.md.*case.yaml/),
    expect.stringMatching(/^error .*gone.txt/),
  ]);
});

test("each format's limits become max_tokens, max_tool_calls and max_seconds", async () => {
  const buildVallyGrader = (type, max) => buildVally({}, { graders: [{ type, config: { max } }] });
  const buildWazaBehavior = (config) => buildWaza({ graders: [{ type: 'behavior', config }] });
  const rows = [
    ['max_tokens', 900, buildVallyGrader('token-budget', 900)],
    ['max_tool_calls', 0, buildVallyGrader('tool-call-count', 0)],
    ['max_seconds', 90, buildVallyGrader('wall-time', '1.5m')],
    ['max_tokens', 900, buildVally({}, { constraints: { max_tokens: 900 } })],
    ['max_tokens', 900, buildWazaBehavior({ max_tokens: 900, max_tool_calls: 0 })],
    ['max_seconds', 1.5, buildWazaBehavior({ max_duration_ms: 1500 })],
    ['max_seconds', 5, buildPromptfoo({}, { assert: [{ type: 'latency', threshold: 5000 }] })],
    ['max_tokens', 900, buildDotnet({ max_tokens: 900 })],
    ['max_tool_calls', 3, { 'evals.json': { evals: [{ prompt: 'Hi', assertions: [{ max_tool_calls: 3 }] }] } }],
  ];
  const { cases } = await loadSuites(rows.map(([, , suite]) => suite));
  expect(
    cases.map(({ assertions, skipped }) => skipped ?? assertions.filter((assertion) => 'max' in assertion)),
  ).toMatchObject(rows.map(([type, max]) => [{ type, max }]));
});
