import { expect, test } from 'vitest';
import { createRedactor } from '../../../src/execution/secrets/redact.ts';
import { MockCallLog } from '../../../src/execution/trial/mocks/call-log.ts';
import { createCommandHandler } from '../../../src/execution/trial/mocks/commands.ts';
import { createMcpMockHandler } from '../../../src/execution/trial/mocks/mcp.ts';
import { claude, createPlainCase, runOnce } from '../../support/agents.ts';
import { createSkillFiles } from '../../support/repository.ts';

const createResponses = (...outputs) => outputs.map((stdout) => ({ stdout, stderr: '', exitCode: 0 }));
const createPost = (body, headers) => new Request('http://127.0.0.1/', { method: 'POST', body, headers });

test('a command mock matches by args, argv and env, and repeats its last response', async () => {
  const log = new MockCallLog();
  const handler = createCommandHandler(
    [
      { command: 'az', env: { STAGE: 'prod' }, responses: createResponses('in prod') },
      { command: 'az', argv: ['(?i)GROUP|vm', '.+'], responses: createResponses('pending', 'ready') },
      { command: 'az', argv: [], responses: createResponses('usage') },
      { command: 'gh', args: 'run view', responses: createResponses('failed') },
    ],
    log,
  );
  const calls = [
    ['az', '=prod', 'group', 'a'],
    ['az', '', 'group', 'a b'],
    ['az', '=dev', 'vm', 'a'],
    ['az', '', 'vm', 'b'],
    ['az', ''],
    ['gh', '', '-R', 'a/b', 'run', 'view'],
    ['az', '', 'groups', 'a'],
    ['az', '', 'group', 'a', 'b'],
    ['az', '', 'run', 'view'],
  ];

  for (const fields of calls) await handler(createPost(`${fields.join('\0')}\0`));

  const outputs = log.calls.map(({ matched, output }) => matched && output);
  expect(outputs).toEqual(['in prod', 'pending', 'ready', 'ready', 'usage', 'failed', false, false, false]);
});

test('an MCP mock advertises the fields that it uses, and selects a response by pattern or schema', async () => {
  const [log, errors] = [new MockCallLog(), []];
  const slowSchema = { properties: { text: { type: 'string', pattern: '^(a+)+$' } } };
  const tools = {
    get: {
      responses: [
        { fieldPatterns: { 'author.name': '^Ada$' }, text: '{{ input.author.name }} {{input.tags}}{{input.absent}}' },
        { inputSchema: { properties: { id: { const: 7 } }, required: ['id'] }, text: 'gone', isError: true },
        { inputPattern: '"id":8', text: '{{input.constructor}}$& eight' },
      ],
    },
    slow: { responses: [{ inputSchema: slowSchema, text: '' }] },
  };
  const handler = createMcpMockHandler('tracker', tools, { log, onCall() {}, onError: (error) => errors.push(error) });
  async function sendRequest(method, params) {
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    const response = await handler(createPost(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), headers));
    return JSON.parse(/\{.*/.exec(await response.text())[0]).result;
  }
  const callTool = async (name, input) => {
    const result = await sendRequest('tools/call', { name, arguments: input });
    return result && [result.content[0].text, result.isError];
  };

  const [{ inputSchema }] = (await sendRequest('tools/list', {})).tools;
  expect(Object.keys(inputSchema.properties)).toEqual(expect.arrayContaining(['author', 'tags', 'id']));
  expect(await callTool('get', { author: { name: 'Ada' }, tags: ['a'] })).toEqual(['Ada ["a"]', false]);
  expect(await callTool('get', { id: 7 })).toEqual(['gone', true]);
  expect(await callTool('get', { id: 8 })).toEqual(['$& eight', false]);
  expect(await callTool('get', { id: 9 })).toEqual(['No mock matches this call: mcp__tracker__get {"id":9}', true]);
  expect(await callTool('toString', {})).toEqual([expect.stringContaining('No mock matches'), true]);
  expect(log.calls.map(({ matched }) => matched)).toEqual([true, true, true, false, false]);
  expect(await callTool('slow', { text: `${'a'.repeat(60)}!` })).toBeUndefined();
  expect(errors).toMatchObject([{ fault: { kind: 'evals', cause: expect.stringContaining('mcp__tracker__slow') } }]);
});

test('the call log refuses a call past its limit instead of dropping it', () => {
  const log = new MockCallLog();
  const appendCall = () => log.append({ kind: 'command', call: 'gh run watch', output: '', matched: true });
  for (let index = 0; index < 5000; index++) appendCall();

  expect(appendCall).toThrow(/limit of 5000 mock calls.*gh run watch/);
});

test('a shim passes arguments and output unchanged, and what cannot be mocked is named', async () => {
  const stdout = 'tab\t \\n %s \\c $HOME `id` \0 é😀\n\n';
  const createCase = (prompt, mock, overrides) => [
    createPlainCase('a', { prompt, command_mocks: [mock], ...overrides }),
  ];
  const files = {
    ...createSkillFiles(
      'exact',
      createCase(
        `echo input | cat $'zwölf\\n\\\\' '' '$x' >out 2>err; echo "Done $?"`,
        { command: 'cat', stdout, stderr: 'warning', exit_code: 4 },
        {
          assertions: [
            { type: 'output_contains', value: 'Done 4' },
            {
              type: 'command_succeeds',
              value: `node -e 'process.exit(fs.readFileSync("out", "base64") !== "${Buffer.from(stdout).toString('base64')}" ? 1 : 0)'`,
            },
            { type: 'command_succeeds', value: 'test "$(cat err)" = warning' },
          ],
        },
      ),
    ),
    ...createSkillFiles('unmatched', createCase('gh pr merge 7 && echo Done || true', { command: 'gh', args: 'view' })),
    ...createSkillFiles('slow', createCase(`gh ${'a'.repeat(60)}! || sleep 100`, { command: 'gh', args: '^(a+)+$' })),
    ...createSkillFiles('unconnected', [
      createPlainCase('a', { prompt: 'echo Done', mcp_mocks: { tracker: { get: { response: 'x' } } } }),
    ]),
  };

  const run = await runOnce(files, ['--agent-command', 'bash'], {});

  expect(run.trial('exact', 'a'), run.all).toMatchObject({
    score: 1,
    evidence: { mockCalls: [{ call: 'cat zwölf\n\\  $x' }] },
  });
  expect(run.skill('unmatched').status).toBe('failed');
  expect(run.stderr).toContain('No mock matched `gh pr merge 7`');
  expect(run.trial('slow', 'a').fault).toMatchObject({ kind: 'evals', cause: expect.stringContaining('^(a+)+$') });
  expect(run.trial('unconnected', 'a').fault.remedy).toContain('SKILLGATE_MCP_CONFIG');
});

test("the mock of a `claude plugin eval` case answers in place of the plugin's server", async () => {
  const api = await claude.model({
    agent({ step, body }) {
      const tool = body.tools.find(({ name }) => name.endsWith('create_issue'))?.name;
      return [{ tool, input: { title: 'Red build' } }][step];
    },
  });
  const files = {
    ...createSkillFiles('filer'),
    '.claude-plugin/plugin.json': { name: 'tickets' },
    '.mcp.json': { mcpServers: { tracker: { command: 'no-such-server' } } },
    'evals/mocks/tracker/create_issue.md': 'Created {{input.title}}',
    'evals/ticket/prompt.md': 'File a ticket',
    'evals/ticket/graders/filed.md': '---\ntype: tool_used\ntool: mcp__plugin_tickets_tracker__create_issue\n---\n',
  };

  const run = await runOnce(files, [], api.env);

  expect(run.exitCode, run.all).toBe(0);
  expect(run.trial('filer', 'ticket')).toMatchObject({
    score: 1,
    evidence: { mockCalls: [{ output: 'Created Red build' }] },
  });
});

test('a call that is truncated inside a secret leaves no part of the secret in the log or in a fault', async () => {
  const secret = 'made-up-key-0123456789abcdef';
  const redact = createRedactor({ API_KEY: secret });
  const log = new MockCallLog();
  const handler = createCommandHandler([], log);
  for (let length = 0; length < 520; length += 5) {
    const argument = `${'x'.repeat(length)}${secret}${'y'.repeat(520 - length)}`;
    await handler(createPost(`curl\0${argument}\0`));
    try {
      new MockCallLog().append({ kind: 'command', call: argument, output: 'z'.repeat(2 ** 25), matched: true });
    } catch ({ fault }) {
      log.calls.push(fault);
    }
  }
  expect(log.calls).toHaveLength(208);
  expect(JSON.stringify(redact(log.calls)).match(/made-[\w-]*|\w*bcdef/g)).toBeNull();
});
