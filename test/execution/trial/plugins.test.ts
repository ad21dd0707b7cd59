import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { claude } from '../../support/agents.ts';
import { createCleanEnvironment } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import {
  createPluginRepository,
  formatSkill,
  listOutputs,
  ROOT,
  runMainSkill,
  SECRET_TEXT,
} from '../../support/plugin-repository.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';
import { createTypedCase, getArmTrials } from '../../support/trials.ts';

/** The skills, subagents and MCP tools in a request to the model. */
const listComponents = ({ text, body }) => [
  ...text.match(/^- kit:.*/gm).sort(),
  // With its default tools, Claude Code lists the names of MCP tools in a message.
  ...new Set([...body.tools.map(({ name }) => name), text].join('\n').match(/^mcp__\w+$/gm)),
];

test('a skill in a plugin has the components that `claude --plugin-dir` gives it, and the no-skill arm lacks only the skill', async () => {
  const api = await startModel({
    agent: ({ text, step }) =>
      text.includes('Task parts')
        ? [
            createBashCall(`${/Run: (.*)/.exec(text)?.[1] ?? 'true'}; kit-tool; ls -A`),
            claude.mcp('plugin_kit_dictionary', 'lookup', { word: 'gate' }),
            createBashCall(`grep -RlE 'GRAD[I]NG|only the main s[k]ill' ~/.plugins . | sed 's/.*plugins//'; true`),
            claude.loadSkill('kit:helper'),
          ][step]
        : undefined,
  });
  const { dir } = createPluginRepository([createTypedCase('parts', 'Done')], {
    'kit/commands/copy.md': `---\ndescription: A copy.\n---\n${SECRET_TEXT} Run: sh ${ROOT}/scripts/a.sh\n`,
    'kit/.gemini/skills/main/SKILL.md': formatSkill('main', SECRET_TEXT),
    'kit/skills/helper/notes.md': 'Read [this](../main/notes.md).',
    'kit/skills/main/notes.md': SECRET_TEXT,
  });
  symlinkSync('../main/SKILL.md', join(dir, 'kit/skills/helper/linked.md'));

  const { json } = await runMainSkill(dir, api.env, '--exclude', 'kit/.gemini');
  const [skillTrial] = getArmTrials(json.skills[0]);
  const [baselineTrial] = getArmTrials(json.skills[0], 'no-skill');
  expect(json.skills[0].status).toBe('passed');
  expect(listOutputs(skillTrial).slice(0, 2)).toEqual([
    'script-output\ntool-output',
    'gate is in the plugin dictionary',
  ]);
  expect(listOutputs(skillTrial)[2]).toContain('/kit/skills/main/SKILL.md');
  expect(listOutputs(skillTrial)[2]).not.toContain('evals');
  expect(skillTrial.evidence.skillsLoaded).toEqual(['main', 'helper']);
  expect(listOutputs(baselineTrial).slice(0, 2)).toEqual(['tool-output', 'gate is in the plugin dictionary']);
  expect(listOutputs(baselineTrial)[2]).not.toContain('/kit/');

  const firstRequests = api
    .calls('agent')
    .filter(({ step, text }) => step === 0 && !text.includes('script-output') && !text.includes('Launching'));
  const skillRequest = firstRequests.find(({ text }) => text.includes(SECRET_TEXT));
  const baselineRequest = firstRequests.find(({ text }) => !text.includes(SECRET_TEXT));
  await execa('claude', ['-p', '--plugin-dir', join(dir, 'kit')], {
    cwd: createTemporaryDirectory(),
    env: createCleanEnvironment({ ...api.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    extendEnv: false,
    input: 'Hello',
  });
  const bareComponents = listComponents(api.calls('agent').at(-1));
  expect(bareComponents).toHaveLength(7);
  expect(listComponents(skillRequest)).toEqual(bareComponents);
  expect(listComponents(baselineRequest)).toEqual(bareComponents.filter((line) => !/kit:(main|copy)/.test(line)));
  expect(skillRequest.text).toContain('Context from the hook.');
});

test("a plugin's script is in the cache key, and the base arm runs the base's script", async () => {
  const { dir, write } = createPluginRepository([createTypedCase('script', 'script-output')]);
  const env = { HOME: createTemporaryDirectory() };
  const run = async (...flags) => {
    const agentFlags = ['--agent-command', 'sh "$CLAUDE_PLUGIN_ROOT/scripts/a.sh"'];
    return (await runMainSkill(dir, env, ...agentFlags, ...flags)).json.skills[0];
  };
  expect(await run('--baseline', 'none')).toMatchObject({ status: 'passed' });
  write({ 'kit/lib/b.sh': 'echo broken\n' });
  const result = await run('--base', 'main', '--baseline', 'base');
  expect(result).toMatchObject({ status: 'failed', diagnosis: { kind: 'this-change' } });
  expect(getArmTrials(result, 'base')[0]).toMatchObject({ passed: true, cached: true });
});
