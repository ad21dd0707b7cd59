import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claude, createPlainCase, runOnce } from '../../support/agents.ts';
import { projectRoot, runCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';
import { createTypedCase, getArmTrials } from '../../support/trials.ts';

const ROOT = `\${CLAUDE_PLUGIN_ROOT}`;

const createSkill = (directory, name, frontmatter, body, evalCase = createPlainCase(name)) => ({
  [`${directory}/SKILL.md`]: `---\nname: ${name}\ndescription: Costs $5.\n${frontmatter}---\n\n${body}\n`,
  [`${directory}/evals/evals.json`]: { evals: [evalCase] },
});

test('Claude Code loads a renamed, a hidden and a forked skill with their text as the author meant it', async () => {
  const api = await startModel();
  const { json } = await runOnce(
    {
      '.claude-plugin/marketplace.json': {
        plugins: [{ name: 'kit', source: './kit', skills: ['./old-name', './hidden'] }],
      },
      ...createSkill('kit/old-name', 'renamed', '', 'Renamed text.'),
      ...createSkill('kit/hidden', 'hidden', 'user-invocable: false\npaths:\n  - "*.py"\n', `In ${ROOT}: !\`echo 42\``),
      ...createSkill(
        'skills/forked',
        'forked',
        'context: fork\n',
        'Run cp $1 $2 for $3.',
        createPlainCase('forked', { prompt: 'TASK-forked one two three' }),
      ),
    },
    [],
    api.env,
  );
  const findText = (name) => api.calls('agent').find(({ text }) => text.includes(`TASK-${name}`)).text;
  expect(json.skills.map(({ status }) => status)).toEqual(['passed', 'passed', 'passed']);
  expect(findText('renamed')).toContain('Renamed text.');
  expect(findText('hidden')).toMatch(/In \/\S+\/kit: 42/);
  expect(findText('forked')).toMatch(/Run cp \$1 \$2 for \$3\..*one two three/s);
});

test("a command agent finds the skill in the workspace, and the case's checks and evidence do not", async () => {
  const assertions = [
    { type: 'output_contains', value: 'Demo instructions' },
    { type: 'command_succeeds', value: 'test "$(find . -type f)" = ./.agents/skills/new/SKILL.md' },
  ];
  const { dir } = createRepository(createSkillFiles('demo', [{ prompt: 'Hi', assertions }], 'Demo instructions'));
  const command =
    'find .agents/skills -type f -name SKILL.md -exec cat {} +; mkdir -p .agents/skills/new; echo x > .agents/skills/new/SKILL.md';
  const { json } = await runCli(dir, ['run', '--json', '--trials', '1', '--agent-command', command]);
  const [trial] = getArmTrials(json.skills[0]);
  expect(trial).toMatchObject({ score: 1, evidence: { files: [{ path: '.agents/skills/new/SKILL.md' }] } });
  expect(getArmTrials(json.skills[0], 'no-skill')[0].evidence.turns[0].reply).toBe('');
});

test('a trigger case that expects a sibling passes only if the agent loads that sibling', async () => {
  const api = await startModel({
    agent: ({ text, step }) => (step === 0 && text.includes('TASK-routed') ? claude.loadSkill('rival') : undefined),
  });
  const evals = ['routed', 'ignored'].map((id) => ({ id, prompt: `TASK-${id}`, expected_skill: 'rival' }));
  const { skill, trial } = await runOnce(
    { ...createSkillFiles('demo', evals), ...createSkillFiles('rival') },
    [],
    api.env,
  );
  expect(skill('demo').reason).toContain('misrouted: "ignored"');
  expect(trial('demo', 'routed')).toMatchObject({ passed: true });
  expect(trial('demo', 'ignored')).toMatchObject({
    passed: false,
    reason: 'The agent loaded no skill instead of rival.',
  });
});

test("a plugin's MCP server that does not start is the skill's failure only if it starts at the base", async () => {
  const api = await startModel();
  const createPlugin = (name, serverSource) => ({
    [`${name}/.claude-plugin/plugin.json`]: {
      name,
      mcpServers: { dictionary: { command: 'node', args: [`${ROOT}/server.mjs`] } },
    },
    [`${name}/server.mjs`]: serverSource,
    ...createSkill(`${name}/skills/${name}`, name, '', 'Ask the dictionary.', createTypedCase(name, 'Never')),
  });
  const { dir, write } = createRepository({
    ...createPlugin('broken', readFileSync(join(projectRoot, 'test/support/mcp-server.mjs'))),
    ...createPlugin('offline', 'process.exit(1);'),
  });
  write({ 'broken/server.mjs': 'syntax error', 'offline/server.mjs': 'process.exit(2);' });
  const flags = ['--json', '--trials', '1', '--baseline', 'none', '--base', 'main'];
  const { json } = await runCli(dir, ['run', ...flags], api.env);
  expect(json.skills).toMatchObject([
    { name: 'broken', status: 'failed' },
    { name: 'offline', status: 'not-measured', fault: { cause: expect.stringContaining('did not start') } },
  ]);
});
