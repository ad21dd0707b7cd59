import { expect, test } from 'vitest';
import { codex, copilot, gemini } from '../../support/agents.ts';
import {
  createPluginRepository,
  listOutputs,
  ROOT,
  runMainSkill,
  SECRET_TEXT,
} from '../../support/plugin-repository.ts';
import { createTypedCase, getArmTrials } from '../../support/trials.ts';

test.each([codex, gemini])("$name gets the plugin's files, skills and MCP servers", async (agent) => {
  const api = await agent.model({
    agent: ({ step }) =>
      [
        agent.shell(`sh "${ROOT}/scripts/a.sh"; ls -A`),
        agent.mcp('dictionary', 'lookup', { word: 'gate' }),
        agent.loadSkill('helper'),
      ][step],
  });
  const { dir } = createPluginRepository([createTypedCase('parts', 'Done')]);
  const { json } = await runMainSkill(dir, api.env, ...agent.flags, '--baseline', 'none');
  const [trial] = getArmTrials(json.skills[0]);
  expect(trial).toMatchObject({ passed: true, evidence: { skillsLoaded: ['main', 'helper'] } });
  expect(listOutputs(trial).slice(0, 2)).toEqual(['script-output', expect.stringContaining('plugin dictionary')]);
  expect(JSON.stringify(api.calls('agent')[0].body)).toContain(SECRET_TEXT);
});

test("Copilot CLI also gets the plugin's hooks, commands and subagents, and the no-skill arm lacks the skill", async () => {
  const steps = [
    copilot.shell(`sh "${ROOT}/scripts/a.sh"; cat ~/hook-output`),
    copilot.mcp('dictionary', 'lookup', { word: 'gate' }),
    ...['helper', 'third', 'ship'].map(copilot.loadSkill),
    ...copilot.delegate('Look around', 'kit:reviewer'),
  ];
  const api = await copilot.model({
    agent: ({ text }) => (text.includes(SECRET_TEXT) ? steps.shift() : { text: 'Nothing found.' }),
  });
  const { dir } = createPluginRepository([createTypedCase('parts', 'Done')], {
    'kit/agents/reviewer.md': '---\nname: reviewer\ndescription: Reviews changes.\nmodel: haiku\n---\nReview.\n',
  });

  const { json } = await runMainSkill(dir, api.env, ...copilot.flags);

  const [trial] = getArmTrials(json.skills[0]);
  expect(trial).toMatchObject({ passed: true, evidence: { skillsLoaded: ['main', 'helper', 'third'] } });
  expect(listOutputs(trial)).toEqual([
    expect.stringContaining('script-output\nContext from the hook.'),
    'gate is in the plugin dictionary',
    ...Array(3).fill(expect.stringContaining('loaded successfully')),
    'Nothing found.',
  ]);
  expect(new Set(api.requests.map(({ body }) => body.model))).toEqual(new Set(['claude-sonnet-5-6']));
  const baselineRequest = api.requests.find(({ text }) => text.includes('Task parts') && !text.includes(SECRET_TEXT));
  expect(JSON.stringify(baselineRequest.body).match(/Use for \w+ tasks/g)).toEqual([
    'Use for helper tasks',
    'Use for third tasks',
  ]);
});
