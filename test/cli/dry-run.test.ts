import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { renderTerminal } from '../../src/report/terminal/summary.ts';
import { createPlainCase } from '../support/agents.ts';
import { runCli } from '../support/cli.ts';
import { createFailingSkill, createList, createPassingSkill, createRunRecord } from '../support/records.ts';
import { createRepository, createSkillFiles } from '../support/repository.ts';

const SECRET = 'tracker-secret-5f2c9a71';

const TICKET_CASE = {
  id: 'ticket',
  prompt: `File a ticket with ${SECRET}`,
  files: ['evals/files/logs'],
  setup: 'touch "$HOME/setup-ran"',
  env: { REGION: 'eu' },
  secrets: ['TRACKER_KEY'],
  tools: ['WebFetch'],
  user: { answers: [{ match: 'which project', reply: 'Billing' }] },
  command_mocks: [{ command: 'gh', args: 'run view', stdout: 'build 41 failed' }],
  mcp_mocks: { tracker: { create_issue: { response: 'Created' } } },
  assertions: ['Names the build', { type: 'tool_used', value: 'mcp__tracker__create_issue' }],
};

const PLUGIN_FILES = {
  '.gitignore': '*.local\n',
  '.claude-plugin/plugin.json': { name: 'ops' },
  '.mcp.json': {
    mcpServers: {
      tracker: { command: 'tracker-server' },
      search: { command: 'search-server', env: { SEARCH_TOKEN: 'committed-token-value' } },
    },
  },
  'agents/reviewer.md': '---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n',
  ...createSkillFiles('triage', [
    TICKET_CASE,
    { id: 'loads', prompt: 'Triage this', should_trigger: true },
    { id: 'builds', prompt: 'Build it', test: 'node --test' },
    createPlainCase('ignored', { files: ['evals/files/logs/key.local'] }),
  ]),
  'skills/triage/references/format.md': 'The format.',
  'skills/triage/evals/files/logs/build.log': 'failed',
  'skills/triage/evals/files/logs/key.local': 'private',
  ...createSkillFiles('deploy'),
};

test('a dry run with --case shows what the trial gets, without a secret, and writes nothing', async () => {
  const { dir } = createRepository(PLUGIN_FILES);
  const caseFlags = ['ticket', 'loads', 'builds', 'ignored'].flatMap((id) => ['--case', id]);
  const args = ['run', '--dry-run', ...caseFlags, '--secret', 'TRACKER_KEY'];
  const env = { TRACKER_KEY: SECRET };
  const [text, { json, all }] = await Promise.all([
    runCli(dir, args, env),
    runCli(dir, [...args, '--json', '--agent', 'claude,codex,gemini,copilot'], env),
  ]);
  const findTrial = (id, agentName = 'claude') =>
    json.previews.find((preview) => preview.id === id && preview.agent.name === agentName).trial;

  expect(findTrial('ticket')).toMatchObject({
    agentInput: expect.stringMatching(/^\/ops:triage File a ticket/),
    files: ['build.log'],
    setup: TICKET_CASE.setup,
    skills: [
      { name: 'ops:triage', isUnderTest: true, files: ['SKILL.md', 'references/format.md'] },
      { name: 'ops:deploy', isUnderTest: false },
    ],
    plugins: [{ name: 'ops', files: expect.arrayContaining(['agents/reviewer.md']) }],
    tools: expect.arrayContaining(['Bash', 'WebFetch', 'Agent', 'AskUserQuestion']),
    mcpServers: [{ name: 'search', variableNames: expect.arrayContaining(['SEARCH_TOKEN']) }],
    env: { REGION: 'eu' },
    secretNames: ['TRACKER_KEY'],
    assertions: [{ type: 'judged' }, { type: 'tool_used' }],
    obstacles: [],
  });
  expect(findTrial('ticket', 'codex').agentInput).toContain('[$triage](~/.agents/skills/triage/SKILL.md) File');
  expect(findTrial('builds', 'copilot').agentInput).toContain('Instructions of triage.');
  expect(findTrial('ticket', 'gemini').agentInput).toContain('File a ticket');
  expect(findTrial('ticket', 'gemini').tools).not.toContain('AskUserQuestion');
  expect(findTrial('loads')).toMatchObject({ agentInput: 'Triage this', load: 'auto', shouldTrigger: true });
  expect(findTrial('loads').skills[0].files).toEqual(['SKILL.md']);
  expect(findTrial('ignored').obstacles).toEqual([expect.stringContaining('is ignored by git')]);

  for (const expectedText of [
    '│ /ops:triage <prompt>',
    '1 sibling: ops:deploy',
    'gh /run view/ → "build 41 failed',
    'mcp__tracker__create_issue → "Created"',
    'which project/ → "Billing"',
    'TRACKER_KEY (secret)',
    'judged: Names the build',
    'Test command: node --test',
  ])
    expect(text.stdout).toContain(expectedText);
  for (const confidentialValue of [SECRET, 'committed-token-value'])
    expect(all + text.all).not.toContain(confidentialValue);
  expect(existsSync(join(dir, '.skillgate'))).toBe(false);
});

test('a large repository gets one line per skill in the dry run and the list', async () => {
  const createCases = (count) => createList(count, (index) => createPlainCase(`case-${index}`));
  const skills = createList(20, (index) => createSkillFiles(`skill-${index}`, createCases(index === 7 ? 70 : 5)));
  const { dir } = createRepository(Object.assign({}, ...skills, createSkillFiles('bare')));
  const dryRunArgs = ['run', '--dry-run', '--agent-command', 'cat', '--model', 'claude-sonnet-5-6'];
  const [totals, singleSkill, list, fullList] = await Promise.all(
    [dryRunArgs, [...dryRunArgs, 'skill-7'], ['list'], ['list', '--all']].map((args) => runCli(dir, args)),
  );
  expect(totals.stdout).toMatch(/^Skill +Cases +Trials +Estimate\nskill-7 +70 +140 /);
  expect(totals.stdout.match(/^skill-\d+ /gm)).toHaveLength(20);
  expect(totals.stdout).toContain('No trial would run for 1 skill.');
  expect(singleSkill.stdout).toContain('case-69');
  expect(list.stdout).toContain('skill-7 (skills/skill-7): 70 answer');
  expect(list.stdout).toContain('21 skills, 165 cases');
  expect(list.stdout).not.toContain('case-0');
  expect(fullList.stdout).toContain('answer   case-69');
});

test('the result of a large run lists the worst skills, and counts the others', () => {
  const skills = [...createList(60, (index) => createPassingSkill(`skill-${index}`)), createFailingSkill('broken')];
  const text = renderTerminal(createRunRecord(skills), { columns: Infinity, color: false });
  expect(text.split('\n')[1]).toMatch(/^broken +✗ failed/);
  expect(text).toContain('21 more skills in the report: 21 passed');
});

test('list shows the plugin and the siblings that a skill runs with', async () => {
  const { stdout } = await runCli(createRepository(PLUGIN_FILES).dir, ['list', 'triage']);
  expect(stdout).toContain('  runs with plugins: ops\n  runs with siblings: deploy\n');
});

test('the help of report names every format', async () => {
  const { stdout } = await runCli(createRepository().dir, ['help', 'report']);
  expect(stdout.replace(/\s+/g, ' ')).toContain('format: markdown, html or junit.');
});
