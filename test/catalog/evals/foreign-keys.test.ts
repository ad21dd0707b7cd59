import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import {
  buildDotnet,
  buildPluginEval,
  buildPromptfoo,
  buildPromptsJsonl,
  buildSkillFiles,
  buildSkillgrade,
  buildVally,
  buildWaza,
  RUBRIC,
  readCases,
} from '../../support/foreign-suites.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

/** Runs `list --json` once, on one skill for each item of `suites`, and returns the cases of each. */
async function listCases(suites) {
  const directory = createTemporaryDirectory();
  for (const [index, suite] of suites.entries()) writeFiles(directory, buildSkillFiles(`s${100 + index}`, suite));
  const { json } = await runCli(directory, ['list', '--json']);
  return json.skills.map(({ cases }) => cases);
}

test('a key that a reader does not apply skips the case, and the reason names it', async () => {
  const rows = [
    ['"extensions"', buildPromptfoo({ extensions: ['file://hooks.js:run'] })],
    ['"defaultTest"', buildPromptfoo({ defaultTest: 'file://shared.js' })],
    ['"transform"', buildPromptfoo({ defaultTest: { options: { transform: 'output.trim()' } } })],
    ['"providerOutput"', buildPromptfoo({}, { providerOutput: 'Hello' })],
    ['"rubricPrompt"', buildPromptfoo({}, { assert: [{ ...RUBRIC, rubricPrompt: 'Be strict' }] })],
    ['"threshold"', buildPromptfoo({}, { assert: [{ type: 'assert-set', threshold: 0.5, assert: [RUBRIC] }] })],
    ['"working_dir"', buildPromptfoo({ providers: [{ id: 'agent', config: { working_dir: '.' } }] })],
    ['"context"', buildPromptfoo({ prompts: undefined }, { vars: { prompt: 'Hi', context: 'Ada is here' } })],
    ['"value"', buildPromptfoo({}, { assert: [{ type: 'not-contains', value: '{{ who | upper }}' }] })],
    ['chat messages', buildPromptfoo({ prompts: ['[{"role": "system", "content": "Greet {{who}}"}]'] })],
    ['"disallowed_tools"', buildPluginEval({ execution: { prompt: 'Hi', disallowed_tools: ['Bash'] } })],
    ['"plugins"', buildPluginEval({ plugins: ['../..', '../../../other'] })],
    ['"hooks"', buildWaza({ hooks: { before_task: [{ command: 'make' }] } })],
    ['"mcp_servers"', buildWaza({ config: { mcp_servers: { tracker: { command: 'tracker' } } } })],
    ['"enabled"', buildWaza({}, { enabled: false })],
    ['"commands"', buildVally({ grading_environment: { commands: ['make'] } })],
    ['"sequence"', buildVally({}, { graders: [{ type: 'tool-calls', config: { sequence: ['view', 'bash'] } }] })],
    [
      '"min_count"',
      buildVally({}, { graders: [{ type: 'tool-calls', config: { required: [{ name: 'bash', min_count: 2 }] } }] }),
    ],
    ['"docker.setup"', buildSkillgrade({ defaults: { docker: { setup: 'apt-get install jq' } } })],
    ['"$import"', buildSkillgrade({ tasks: [{ $import: 'tasks/*.yaml' }] })],
    ['"max_turns"', buildDotnet({ max_turns: 3 })],
    ['"novel"', buildPromptfoo({}, { novel: 1 })],
    ['"novel"', buildPluginEval({ novel: 1 })],
    ['"novel"', buildWaza({}, { novel: 1 })],
    ['"novel"', buildVally({}, { novel: 1 })],
    ['"novel"', buildSkillgrade({}, { novel: 1 })],
    ['"novel"', buildDotnet({ setup: { novel: 1 } })],
    ['"novel"', buildPromptsJsonl({ novel: 1 })],
  ];
  expect(await listCases(rows.map(([, suite]) => suite))).toMatchObject(
    rows.map(([key]) => [{ skipped: expect.stringContaining(key) }]),
  );
});

test('a case runs with every assertion that applies to it, whatever its labels and runner settings', async () => {
  const sharedFile = { 'shared.yaml': { assert: [{ type: 'contains', value: 'Hello' }] } };
  const defaultTest = 'file://shared.yaml';
  const rows = [
    [2, { ...buildPromptfoo({ defaultTest }), ...sharedFile }],
    [1, { ...buildPromptfoo({ defaultTest }, { options: { disableDefaultAsserts: true } }), ...sharedFile }],
    [1, buildPromptfoo({ 'x-anchors': { a: 1 } }, { assert: [RUBRIC, { type: 'latency', weight: 0 }] })],
    [2, buildPromptfoo({}, { assert: [{ type: 'assert-set', assert: [RUBRIC, { type: 'regex', value: 'A' }] }] })],
    [1, buildPromptfoo({ assertionTemplates: { a: RUBRIC } }, { assert: [{ $ref: '#/assertionTemplates/a' }] })],
    [2, buildPluginEval({ runs: 5, graders: [{ type: 'tool_used', tool: 'Skill', max: 1 }] })],
    [1, buildWaza({ config: { model: 'any' }, hooks: {} }, { tags: ['smoke'], enabled: true })],
    [2, buildVally({ defaults: { runs: 2 } }, { constraints: { reject_tools: ['shell'], max_turns: 9 } })],
    [1, buildSkillgrade({ defaults: { docker: { base: 'node' } } }, { trials: 3 })],
    [1, buildDotnet({ timeout: 60 })],
    [0, buildPromptsJsonl({ hint: 'Greets' })],
  ];
  const cases = await listCases(rows.map(([, suite]) => suite));
  expect(cases.map((listed) => listed.map(({ assertions, skipped }) => skipped ?? assertions))).toEqual(
    rows.map(([assertionCount]) => [assertionCount]),
  );
});

test('promptfoo: template files, list variables, scenarios, prefix and suffix determine the prompts', async () => {
  const cases = await readCases({
    ...buildPromptfoo(
      {
        prompts: ['file://templates.txt'],
        defaultTest: { options: { prefix: 'Please: ', suffix: '?' } },
        scenarios: [{ config: [{ vars: { who: 'Cy' } }], tests: [{ assert: [RUBRIC] }] }],
      },
      { vars: { who: ['Ada', 'Bo'] }, options: { suffix: '!' } },
    ),
    'templates.txt': 'Greet {{who}}\n---\nThank {{who}}\n',
  });
  expect(cases.flatMap(({ turns }) => turns)).toEqual(
    ['Greet Ada!', 'Thank Ada!', 'Greet Bo!', 'Thank Bo!', 'Greet Cy?', 'Thank Cy?'].map((text) => `Please: ${text}`),
  );
});

test('claude plugin eval: the judge is told which file is in focus', async () => {
  const graders = [{ type: 'llm', criteria: 'Greets', focus: { source: 'file', path: 'card.md' } }];
  expect(await readCases(buildPluginEval({ graders }))).toMatchObject([
    { assertions: [{ text: 'In the file card.md: Greets' }] },
  ]);
});

test('waza: prompt_file, context_dir, context.fixture and allow_extra are applied', async () => {
  const task = {
    context_dir: 'people',
    inputs: { prompt_file: 'request.txt', context: { fixture: 'project' }, files: [{ path: 'guest.txt' }] },
    graders: [{ type: 'skill_invocation', config: { required_skills: ['greeter'], allow_extra: false } }],
  };
  const [{ turns, files, assertions }] = await readCases({
    ...buildWaza({}, task),
    'request.txt': 'Greet the guest',
    'people/guest.txt': 'Ada',
    'project/a.txt': 'A',
  });
  expect(turns).toEqual(['Greet the guest']);
  expect(files).toEqual([
    { from: 'skills/greeter/evals/project', to: '.' },
    { from: 'skills/greeter/evals/people/guest.txt', to: 'guest.txt' },
  ]);
  const forbiddenInput = new RegExp(assertions.find(({ max }) => max === 0).input);
  const skillNames = ['greeter', 'kit:greeter', 'other'];
  expect(skillNames.filter((name) => forbiddenInput.test(JSON.stringify({ skill: name })))).toEqual(['other']);
});

test('Vally: turns take precedence over prompt, and negate reverses file-exists', async () => {
  const graders = [{ type: 'file-exists', config: { path: 'a.log', negate: true } }];
  expect(await readCases(buildVally({}, { turns: ['One', 'Two'], graders }))).toMatchObject([
    { turns: ['One', 'Two'], assertions: [{ type: 'file_not_exists' }, { type: 'judged' }] },
  ]);
});

test('skillgrade: chmod is applied, and the judge receives expected', async () => {
  const task = { workspace: [{ src: 'run.sh', dest: 'run.sh', chmod: '+x' }], expected: { name: 'Ada' } };
  expect(await readCases({ ...buildSkillgrade({}, task), 'run.sh': 'true' })).toMatchObject([
    { setup: "chmod -- '+x' 'run.sh'", judgeNotes: 'Expected output: {"name":"Ada"}' },
  ]);
});

test('promptfoo: a reply fails on an assertion in the file that defaultTest refers to', async () => {
  const { dir } = createRepository(
    buildSkillFiles('greeter', {
      ...buildPromptfoo({ defaultTest: 'file://shared.yaml' }, { assert: [{ type: 'contains', value: 'Ada' }] }),
      'shared.yaml': { assert: [{ type: 'not-contains', value: 'Bye' }] },
    }),
  );
  const { env } = await startModel({});
  const getStatus = async (reply) => {
    const flags = ['--json', '--trials', '1', '--baseline', 'none', '--agent-command', `echo ${reply}`];
    return (await runCli(dir, ['run', ...flags], env)).json.skills[0].status;
  };
  expect([await getStatus('Hello Ada'), await getStatus('Bye Ada')]).toEqual(['passed', 'failed']);
});
