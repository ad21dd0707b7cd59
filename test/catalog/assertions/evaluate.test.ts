import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluateAssertion } from '../../../src/catalog/assertions/evaluate.ts';
import { escapeRegExp } from '../../../src/catalog/assertions/pattern.ts';

const file = (path, text, cut = false) => ({ path, text, cut, bytes: 1, written: true });
const call = (name, input) => ({ name, input, output: '', failed: false });
const observed = {
  turns: [
    { prompt: '', reply: 'First draft', toolCalls: [call('Read', 'a.md'), call('Bash', 'npm ci')] },
    { prompt: '', reply: 'Done.\nRisk: low', toolCalls: [call('Bash', 'npm test')] },
  ],
  files: [
    file('src/a.js', 'export {}'),
    file('app/[id].tsx', 'page'),
    file('app/i.tsx', 'other'),
    file('big.log', 'start', true),
  ],
  commands: [
    { command: 'make', result: 'passed', output: '' },
    { command: 'lint', result: 'failed', output: 'a.js: unused' },
  ],
  skillsLoaded: ['a'],
};
const check = (assertion, more = {}) => evaluateAssertion({ text: 'label', ...assertion }, { ...observed, ...more });

test.each([
  [{ type: 'output_contains', value: 'Risk' }, true],
  [{ type: 'output_contains', value: 'risk' }, false],
  [{ type: 'output_contains', value: 'draft' }, false],
  [{ type: 'output_not_contains', value: 'Risk' }, false],
  [{ type: 'output_matches', value: '(?im)^risk: (?P<level>low)$' }, true],
  [{ type: 'output_matches', value: '(?m)\\ARisk' }, false],
  [{ type: 'output_not_matches', value: 'high|medium' }, true],
  [{ type: 'file_exists', path: './src/' }, true],
  [{ type: 'file_exists', path: '**/*.js' }, true],
  [{ type: 'file_not_exists', path: '*.js' }, true],
  [{ type: 'file_contains', path: 'app/[id].tsx', value: 'other' }, false],
  [{ type: 'file_contains', path: 'big.log', value: 'start' }, true],
  [{ type: 'file_not_contains', path: 'gone.js', value: 'x' }, false],
  [{ type: 'file_matches', path: 'app/*', value: '^oth' }, true],
  [{ type: 'file_not_matches', path: 'src/a.js', value: 'import' }, true],
  [{ type: 'command_succeeds', value: 'make' }, true],
  [{ type: 'command_succeeds', value: 'lint' }, false],
  [{ type: 'command_succeeds', value: 'never run' }, false],
  [{ type: 'tool_used', value: 'bash', min: 2 }, true],
  [{ type: 'tool_used', value: 'Bash', input: 'rm ' }, false],
  [{ type: 'tool_used', value: 'Write', max: 0 }, true],
  [{ type: 'tool_used', value: '*', max: 2 }, false],
  [{ type: 'tool_order', before: { value: 'Read' }, after: { value: 'Bash', input: 'test' } }, true],
  [{ type: 'tool_order', before: { value: 'Bash' }, after: { value: 'Read' } }, false],
  [{ type: 'tool_order', before: { value: 'Read' }, after: { value: 'Write' } }, false],
  [{ type: 'skill_loaded' }, true],
  [{ type: 'skill_not_loaded' }, false],
])('%j holds: %s', (assertion, passed) => {
  expect(check(assertion)).toEqual({ text: 'label', by: 'code', passed, evidence: expect.stringMatching(/\w/) });
});

test('what the evidence cannot decide is a fault, and neither a pass nor a fail', () => {
  expect(() => check({ type: 'file_not_contains', path: 'big.log', value: 'error' })).toThrow(/too large/);
  expect(() => check({ type: 'skill_not_loaded' }, { skillsLoaded: null })).toThrow(/does not report/);
});

test('a runaway pattern is stopped', () => {
  const turns = [{ reply: `${'a'.repeat(60)}!`, toolCalls: [] }];
  expect(() => check({ type: 'output_matches', value: '^(a+)+$' }, { turns })).toThrow(/still matching/);
});

test('text is found as a literal pattern just where it is found as text, and "not" is the opposite', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'aAZp\\^$.*+?()[]{}|<P'), maxLength: 4 });
  await fc.assert(
    fc.property(text, text, text, (before, value, after) => {
      for (const reply of [before + value + after, before]) {
        const holds = (type, value) => check({ type, value }, { turns: [{ reply, toolCalls: [] }] }).passed;
        expect(holds('output_matches', escapeRegExp(value))).toBe(holds('output_contains', value));
        expect(holds('output_not_contains', value)).toBe(!reply.includes(value));
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a limit holds up to its value, and an unknown quantity is a fault', () => {
  const usage = { calls: 2, inputTokens: 90, outputTokens: 10, usd: 0 };
  const toolCall = { name: 'Bash', input: '', output: '', failed: false };
  const evidence = { usage, durationMs: 2500, turns: [{ toolCalls: [toolCall] }, { toolCalls: [toolCall] }] };
  for (const [type, max] of [
    ['max_tokens', 100],
    ['max_tool_calls', 2],
    ['max_seconds', 2.5],
  ]) {
    expect(
      [max, max - 0.1].map((limit) => check({ type, max: limit }, evidence).passed),
      type,
    ).toEqual([true, false]);
  }
  const unmeteredUsage = { ...usage, inputTokens: 0, outputTokens: 0 };
  expect(() => check({ type: 'max_tokens', max: 100 }, { usage: unmeteredUsage })).toThrow(/is unknown/);
});

test('mock calls are counted by program or tool, and a sibling is loaded or not by its own name', () => {
  const evidence = {
    skillName: 'a',
    skillsLoaded: ['b'],
    turns: [{ toolCalls: [{ name: 'mcp__tracker__get', input: '{}' }] }],
    mockCalls: [
      { call: 'gh run view', matched: true },
      { call: 'gh', matched: false },
      { call: 'ghx run', matched: false },
    ],
  };
  const rows = [
    [{ type: 'mock_calls', value: 'gh', expectedCount: 2 }, true],
    [{ type: 'mock_calls', value: 'gh', expectedCount: 0, unmatchedOnly: true }, false],
    [{ type: 'skill_loaded', skills: ['b'] }, true],
    [{ type: 'skill_loaded', skills: ['c'] }, false],
    [{ type: 'skill_loaded' }, false],
    [{ type: 'tool_used', value: 'mcp__plugin_my-kit_tracker__get' }, true],
    [{ type: 'tool_used', value: 'tracker-get' }, true],
    [{ type: 'tool_used', value: 'get' }, false],
  ];
  expect(rows.map(([assertion]) => check(assertion, evidence).passed)).toEqual(rows.map(([, passed]) => passed));
});
