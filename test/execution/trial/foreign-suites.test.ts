import { expect, test } from 'vitest';
import { hashCaseContent } from '../../../src/pipelines/run/base-cases.ts';
import { claude, runOnce } from '../../support/agents.ts';
import { loadTestCatalog } from '../../support/catalog.ts';
import { runCli } from '../../support/cli.ts';
import { buildSkillFiles, buildVally, buildWaza } from '../../support/foreign-suites.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository } from '../../support/repository.ts';
import { getArmTrials } from '../../support/trials.ts';

const listOutputs = ({ evidence }) =>
  evidence.turns.flatMap(({ toolCalls }) => toolCalls.map(({ output }) => output.trim()));

test("waza's responder and mocks, and Vally's tool overrides, answer Claude Code", async () => {
  const steps = {
    waza: [
      { text: 'Which ticket do you mean?' },
      claude.mcp('tracker', 'get', { id: 1 }),
      claude.mcp('tracker', 'get', { id: 9 }),
      createBashCall('az group list'),
      { text: 'hello' },
    ],
    vally: [claude.mcp('my-api', 'get-item', { id: '12' }), createBashCall('kubectl get pods')],
  };
  const api = await startModel({
    agent: ({ text, body }) =>
      steps[/TASK-(\w+)/.exec(text)[1]][body.messages.filter(({ role }) => role === 'assistant').length],
    judge: ({ text, body }) =>
      JSON.stringify(body).includes('You mean ticket 1')
        ? { text: JSON.stringify({ needs_reply: !text.includes('hello'), reply: 'Ticket 1' }) }
        : undefined,
  });
  const toolResponses = [
    { match: { id: 1 }, return: { open: true } },
    { match_regex: { id: '^9' }, error: 'gone' },
  ];
  const wazaSuite = buildWaza(
    {
      mcp_mocks: [{ name: 'tracker', tools: { get: { responses: toolResponses } } }],
      command_mocks: [{ name: 'az', expect_calls: 1, responses: [{ args: ['group', 'list'], stdout: 'two groups' }] }],
    },
    { inputs: { prompt: 'TASK-waza', responder: { instructions: 'You mean ticket 1', max_followups: 2 } } },
  );
  const toolOverrides = {
    bash: { patterns: [{ match: 'kubectl get pods', output: 'no pods' }] },
    'my-api-get-item': { patterns: [{ args: { id: '^1' }, output: 'item twelve' }] },
  };
  const vallySuite = buildVally(
    { environment: { mcpServers: { 'my-api': { type: 'stdio', command: 'no-such-server' } } } },
    { prompt: 'TASK-vally', simulation: { tool_overrides: toolOverrides } },
  );
  const { trial } = await runOnce(
    { ...buildSkillFiles('greeter', wazaSuite), ...buildSkillFiles('operator', vallySuite) },
    [],
    api.env,
  );
  const [wazaTrial, vallyTrial] = ['greeter', 'operator'].map((name) => trial(name, 'one'));
  expect([wazaTrial.score, vallyTrial.score]).toEqual([1, 1]);
  expect(wazaTrial.evidence.turns.map(({ prompt }) => prompt)).toEqual(['TASK-waza', 'Ticket 1']);
  expect(listOutputs(wazaTrial)).toEqual(['{"open":true}', expect.stringContaining('gone'), 'two groups']);
  expect(listOutputs(vallyTrial)).toEqual(['item twelve', 'no pods']);
});

test("Vally's run-command checks the exit code and stdout, with files that the agent never sees", async () => {
  const rows = [
    [{ command: 'sh', args: ['.grading/check.sh', "it's 1 word"], stdout_matches: "^it's 1 word\\n$" }, true],
    [{ command: 'sh check.sh a.b', sub_path: '.grading', stdout_contains: 'a.b', stdout_not_matches: 'warning' }, true],
    [{ command: 'echo a; exit 3', expected_exit_code: 3, stdout_contains: 'a' }, true],
    [{ command: 'sh .grading/check.sh a-b', stdout_contains: 'a.b' }, false],
    [{ command: 'sh .grading/check.sh ok', stdout_contains: 'warning' }, false],
    [{ command: 'echo a', stdout_not_matches: '(?i)A' }, false],
    [{ command: 'echo a; exit 1', stdout_contains: 'a' }, false],
  ];
  const suite = buildVally(
    { grading_environment: { files: [{ src: 'graders/check.sh', dest: '.grading/check.sh' }] } },
    { rubric: undefined, graders: rows.map(([config]) => ({ type: 'run-command', config })) },
  );
  const { dir } = createRepository(
    buildSkillFiles('demo', { ...suite, 'graders/check.sh': 'echo warning >&2; echo "$1"' }),
  );
  const flags = ['--json', '--trials', '1', '--baseline', 'none', '--agent-command', 'find . ~ -name check.sh'];
  const [trial] = getArmTrials((await runCli(dir, ['run', ...flags])).json.skills[0]);
  expect(trial).toMatchObject({ score: 0, evidence: { turns: [{ reply: '' }], files: [] } });
  expect(trial.checks.map(({ passed }) => passed)).toEqual(rows.map(([, isPassed]) => isPassed));
});

test("a grading file in the skill's directory is not installed, and its content identifies the case", async () => {
  async function loadSkill(script) {
    const suite = buildVally({ grading_environment: { files: [{ src: 'checks/answer.sh', dest: 'answer.sh' }] } });
    const { dir } = createRepository({ ...buildSkillFiles('demo', suite), 'skills/demo/checks/answer.sh': script });
    const [skill] = (await loadTestCatalog(dir)).skills;
    return { skill, digest: hashCaseContent(dir, skill.cases[0]) };
  }
  const [original, edited] = [await loadSkill('grep -q 42 out.txt'), await loadSkill('true')];
  expect(original.skill.cases[0].gradingFiles).toEqual([{ from: 'skills/demo/checks/answer.sh', to: 'answer.sh' }]);
  expect(original.skill.files.map(({ to }) => to)).toEqual(['SKILL.md']);
  expect(edited.digest).not.toBe(original.digest);
});
