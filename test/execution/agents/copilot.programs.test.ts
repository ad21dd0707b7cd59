import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { copilot as copilotAgent } from '../../../src/execution/agents/copilot/agent.ts';
import { createBinDirectory, startRegistry } from '../../action/registry.ts';
import { createDispatchEvent, runAction } from '../../support/action.ts';
import { copilot, copilotWithOpenAi, createPlainCase, runOnce } from '../../support/agents.ts';
import { runCli } from '../../support/cli.ts';
import { buildSkillFiles, buildVally, buildWaza } from '../../support/foreign-suites.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';

const getToolCalls = (trial) => trial.evidence.turns[0].toolCalls;

test('trials share one read-only copy of the unpacked CLI, and a failed command is recorded as failed', async () => {
  const steps = [
    copilot.shell('echo "$COPILOT_CLI_RESOLVED_DIST_DIR"; du -sm ~'),
    copilot.shell('touch "$COPILOT_CLI_RESOLVED_DIST_DIR/added"'),
  ];
  const api = await copilot.model({ agent: ({ step }) => steps[step] });
  const evals = [createPlainCase('a'), createPlainCase('b')];

  const run = await runOnce(createSkillFiles('poet', evals), copilot.flags, api.env);

  expect(run.skill('poet'), run.stderr).toMatchObject({
    status: 'passed',
    agent: { version: copilotAgent.program.version },
  });
  const [[firstListing, writeCall], [secondListing]] = evals.map(({ id }) => getToolCalls(run.trial('poet', id)));
  const [directory, homeMegabytes] = firstListing.output.split(/\s/);
  expect(secondListing.output).toContain(`${directory}\n`);
  expect(Number(homeMegabytes)).toBeLessThan(10);
  expect(firstListing.failed).toBe(false);
  expect(writeCall).toMatchObject({ failed: true, output: expect.stringMatching(/Read-only|not permitted/) });
  expect(existsSync(directory)).toBe(false);
  expect(api.requests.filter(({ body }) => 'temperature' in body)).toEqual([]);
});

test('text that Copilot CLI masks is restored, and a missing or invalid skill is named', async () => {
  const header = 'Authorization: Bearer abcdefghijklmnopqrstuvwxyz012345';
  const stepsByPrompt = {
    'TASK-masked': [copilot.shell(`true '${header}'`), { text: `Done: ${header}` }],
    'TASK-sibling': [copilot.loadSkill('bard'), { text: 'I cannot.' }],
    'TASK-subagent': [...copilot.delegate('Look around'), { text: 'I cannot.' }],
  };
  const api = await copilot.model({ agent: ({ text, step }) => stepsByPrompt[/TASK-\w+/.exec(text)[0]][step] });
  const files = {
    ...createSkillFiles('masked', [createPlainCase('masked')]),
    ...createSkillFiles('sibling', [createPlainCase('sibling')]),
    ...createSkillFiles('subagent', [createPlainCase('subagent')]),
    ...createSkillFiles('bard'),
    ...createSkillFiles('invalid', [createPlainCase('masked')]),
    'skills/invalid/SKILL.md': `---\nname: invalid\ndescription: ${'word '.repeat(300)}\n---\nBody\n`,
  };

  const run = await runOnce(files, ['masked', 'sibling', 'subagent', 'invalid', ...copilot.flags], api.env);

  expect(run.trial('masked', 'masked').evidence.turns, run.stderr).toMatchObject([
    { reply: `Done: ${header}`, toolCalls: [{ input: expect.stringContaining(header) }] },
  ]);
  expect(run.skill('sibling')).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('"bard"') });
  expect(run.skill('subagent')).toMatchObject({ status: 'not-measured', reason: expect.stringContaining('[Agent]') });
  expect(run.skill('invalid')).toMatchObject({ status: 'failed', reason: expect.stringMatching(/rejects it.*1024/) });
});

test("the preview of a trial on Copilot CLI has the skill's text in the first input", async () => {
  const { dir } = createRepository(createSkillFiles('poet', [createPlainCase('a')], 'Always answer in haiku.'));

  const { stdout } = await runCli(dir, ['run', '--dry-run', '--case', 'a', ...copilot.flags]);

  expect(stdout).toMatch(/<skill-context name="poet">.*Always answer in haiku.*<\/skill-context>/s);
});

test('coverage removes a section from the text that the prompt includes', async () => {
  const api = await copilot.model({ agent: ({ text }) => ({ text: text.includes('Say Done.') ? 'Done.' : 'No.' }) });
  const { dir } = createRepository(createSkillFiles('poet', [createPlainCase('a')], '## Reply\n\nSay Done.'));

  const { json, stderr } = await runCli(dir, ['coverage', '--json', ...copilot.flags], api.env);

  expect(json.skills[0].sections, stderr).toMatchObject([{ heading: 'Reply', status: 'covered' }]);
});

test('the Action installs Copilot CLI if it is not on PATH', async () => {
  const npm = await startRegistry(copilotAgent.program);
  const repository = createRepository(createSkillFiles('poet', [createPlainCase('a')]));

  const { record, log } = await runAction(repository, createDispatchEvent(repository), {
    model: await copilot.model(),
    env: { ...npm.env, PATH: `${createBinDirectory('node', 'npm', 'git')}:/usr/bin:/bin` },
    inputs: { agent: 'copilot', trials: 1, baseline: 'none' },
  });

  expect(record.skills, log).toMatchObject([{ status: 'passed', agent: { name: 'copilot' } }]);
  expect(npm.requests).toContain('/@github/copilot');
});

test("waza and Vally evals match calls by Copilot CLI's tool names", async () => {
  const steps = [
    { tool: 'create', input: { path: 'guest.txt', file_text: 'Ada\n' } },
    copilot.read('guest.txt'),
    copilot.shell('cat guest.txt'),
    { text: 'hello Ada' },
  ];
  const api = await copilot.model({ agent: ({ step }) => steps[step] });
  const behavior = { required_tools: ['create', 'view', 'bash'], forbidden_tools: ['edit', 'task', 'web_fetch'] };
  const config = {
    required: [
      { name: '^(bash|powershell)$', command: '^cat .*txt$' },
      { name: 'view', path: '^guest' },
    ],
    disallowed: [{ name: 'bash', command: '^guest' }, 'create'],
  };
  const files = {
    ...buildSkillFiles('greeter', buildWaza({}, { expected: { behavior } })),
    ...buildSkillFiles('host', buildVally({}, { rubric: undefined, graders: [{ type: 'tool-calls', config }] })),
  };

  const run = await runOnce(files, copilot.flags, api.env);

  const getResults = (name) => run.trial(name, 'one').checks.map(({ passed }) => passed);
  expect(getResults('greeter'), run.stderr).toEqual(Array(6).fill(true));
  expect(getResults('host')).toEqual([true, true, true, false]);
});

test("an OpenAI model's patch is recorded per file, and `grade` judges with the same key", async () => {
  const input = '*** Begin Patch\n*** Add File: a.txt\n+one\n*** Add File: b.txt\n+two\n*** End Patch\n';
  const api = await copilotWithOpenAi.model({ agent: ({ step }) => [{ customTool: 'apply_patch', input }][step] });
  const files = createSkillFiles('maker', [{ id: 'a', prompt: 'Write two files', assertions: ['Writes both'] }]);

  const run = await runOnce(files, copilotWithOpenAi.flags, api.env);
  const regrade = await runCli(run.dir, ['grade', '--json'], api.env);

  expect(getToolCalls(run.trial('maker', 'a')), run.stderr).toMatchObject(
    ['a.txt', 'b.txt'].map((path) => ({ name: 'Write', input: expect.stringContaining(path), failed: false })),
  );
  expect(regrade.json, regrade.stderr).toMatchObject({ status: 'passed', judgeModel: 'gpt-6-luna' });
  expect(api.calls('judge')).toHaveLength(2);
});
