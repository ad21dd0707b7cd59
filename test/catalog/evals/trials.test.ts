import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { buildPluginEval, buildSkillFiles, buildWaza } from '../../support/foreign-suites.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

/** The scripted agent makes the call whose key is in its prompt, and replies with the result. */
const TOOL_CALLS = {
  'valid-ticket': { tool: 'mcp__tracker__create_issue', input: { title: 'fix login' } },
  'invalid-ticket': { tool: 'mcp__tracker__create_issue', input: { title: 'chore' } },
  'show-group': createBashCall('az group show'),
  'print-input': createBashCall('cat evals/files/x.py; echo $REGION'),
  'use-sibling': { tool: 'Skill', input: { skill: 'sibling' } },
};

const buildTicketCase = (prompt) =>
  buildPluginEval({
    execution: { prompt },
    graders: [
      { type: 'regex', pattern: 'fix login|chore' },
      { type: 'tool_used', tool: 'mcp__plugin_kit_tracker__create_issue' },
    ],
  })['one/case.yaml'];

test('foreign mocks, routing, prompt paths, variables and limits work in a run of Claude Code', async () => {
  const { dir } = createRepository({
    ...buildSkillFiles('tickets', {
      'valid/case.yaml': buildTicketCase('valid-ticket'),
      'invalid/case.yaml': buildTicketCase('invalid-ticket'),
      'mocks/tracker/create_issue.md': '---\nexpect: { title: /^fix/ }\n---\nCreated {{input.title}}',
    }),
    ...buildSkillFiles(
      'cloud',
      buildWaza(
        { command_mocks: [{ name: 'az', expect_calls: 1, responses: [{ args: ['group', 'show'], stdout: 'hello' }] }] },
        { id: 'waza', inputs: { prompt: 'show-group' } },
      ),
    ),
    ...createSkillFiles('native', [
      {
        id: 'input',
        prompt: 'print-input evals/files/x.py and /workspace/input/y.py',
        env: { REGION: 'eu' },
        assertions: [{ output_contains: 'x = 1\neu' }, { max_tool_calls: 1 }, { max_seconds: 600 }, { max_tokens: 1 }],
      },
      { id: 'routing', prompt: 'use-sibling', expected_skill: 'sibling', assertions: [{ max_tool_calls: 1 }] },
    ]),
    'skills/native/evals/files/x.py': 'x = 1\n',
    ...createSkillFiles('sibling'),
  });
  const { env } = await startModel({
    agent: ({ step, text, latest }) =>
      step > 0 ? { text: latest } : TOOL_CALLS[Object.keys(TOOL_CALLS).findLast((key) => text.includes(key))],
  });

  const { json, stderr } = await runCli(dir, ['run', '--json', '--trials', '1', '--baseline', 'none'], env);

  const scores = json.skills.flatMap(({ cases }) => cases).map(({ id, arms }) => [id, arms[0].score]);
  expect(Object.fromEntries(scores)).toEqual({ valid: 1, invalid: 0, waza: 1, input: 0.75, routing: 1 });
  expect(stderr.split('\n')[0]).toContain('names /workspace/input/y.py, which is not in the workspace');
});
