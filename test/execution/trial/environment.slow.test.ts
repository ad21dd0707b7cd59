import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claude, codex, createPlainCase, runOnce } from '../../support/agents.ts';
import { runCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';
import { getArmTrials } from '../../support/trials.ts';

/** A skill with one case, whose id is the skill's name. */
function createSkill(name, body, { frontmatter = '', ...overrides } = {}) {
  return {
    ...createSkillFiles(name, [createPlainCase(name, overrides)]),
    [`skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Use for ${name} tasks.\n${frontmatter}---\n\n${body}\n`,
  };
}

/** A model that answers the case `id` with `steps[id]`, one per request. */
const startSteppedModel = (steps) =>
  startModel({
    agent: ({ text, body }) =>
      steps[/TASK-([\w-]+)/.exec(text)?.[1]]?.[body.messages.filter(({ role }) => role === 'assistant').length],
  });

const findFirstRequest = (api, id) => api.calls('agent').find(({ text }) => text.includes(`TASK-${id}`));

test('a trial has the siblings, tools, text, instructions and variables that the skill has in real use', async () => {
  const api = await startSteppedModel({
    sibling: [claude.loadSkill('style-guide'), claude.loadSkill('glossary')],
    workspace: [
      createBashCall(
        'echo "$REGION" > agent.txt; git status --porcelain > ~/status; mkdir -p .claude/skills/new; echo x > .claude/skills/new/SKILL.md',
      ),
    ],
    project: [createBashCall('sh .claude/skills/project/run.sh > out.txt')],
  });
  const { json, trial } = await runOnce(
    {
      ...createSkill('sibling', 'First load the style-guide skill. Then review the text.', {
        frontmatter: 'allowed-tools: Bash(git log *), Agent, WebFetch NoSuchTool\n',
      }),
      ...createSkillFiles('style-guide', undefined, 'Load `glossary`.'),
      ...createSkillFiles('glossary'),
      ...createSkillFiles('review'),
      ...createSkill('literal', 'Run cp $1 $2. It costs $3 a seat.', {
        prompt: 'TASK-literal one two three',
        files: [{ path: 'CLAUDE.md', content: 'Project instructions.' }],
      }),
      ...createSkill('declared', 'Fix issue $1.', {
        frontmatter: 'argument-hint: NAME ISSUE\n',
        prompt: 'TASK-declared 41',
        files: [{ path: 'AGENTS.md', content: 'Shared instructions.' }],
      }),
      ...createSkill('workspace', 'Work.', {
        env: { REGION: 'eu' },
        setup: 'git init -q; echo "$REGION" > setup.txt',
        assertions: [
          { type: 'command_succeeds', value: 'test "$(cat setup.txt agent.txt)" = "$(printf "$REGION\\neu")"' },
          { type: 'command_succeeds', value: 'test "$(grep -c claude ~/status)" = 0' },
          { type: 'file_exists', path: '.claude/skills/new/SKILL.md' },
        ],
      }),
      ...createSkill('project', 'Run .claude/skills/project/run.sh.', {
        assertions: [{ type: 'command_succeeds', value: 'grep -q ran out.txt && test "$(ls -A)" = out.txt' }],
      }),
      'skills/project/run.sh': 'echo ran',
    },
    [],
    api.env,
  );
  expect(json.skills.filter(({ status }) => !['passed', 'no-evals'].includes(status))).toEqual([]);
  expect(trial('sibling', 'sibling').evidence.skillsLoaded).toEqual(['sibling', 'style-guide', 'glossary']);
  const { body, text } = findFirstRequest(api, 'sibling');
  expect(body.tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['Agent', 'WebFetch']));
  expect(text).not.toContain('Use for review tasks');
  expect(findFirstRequest(api, 'literal').text).toMatch(
    /Project instructions.*one two three.*cp \$1 \$2\. It costs \$3 a/s,
  );
  expect(findFirstRequest(api, 'declared').text).toMatch(/Shared instructions.*Fix issue 41\./s);
});

test('a read-only input is writable, and a case that expects a sibling installs both skills and forces neither', async () => {
  const api = await startSteppedModel({ edit: [createBashCall('ls -l a.txt')], route: [claude.loadSkill('rival')] });
  const { dir } = createRepository({
    ...createSkillFiles('demo', [
      createPlainCase('edit', { files: [{ from: 'a.txt', to: 'a.txt' }] }),
      { id: 'route', prompt: 'TASK-route', expected_skill: 'rival', assertions: ['Is done'] },
    ]),
    ...createSkillFiles('rival'),
    'skills/demo/a.txt': 'text',
  });
  chmodSync(join(dir, 'skills/demo/a.txt'), 0o444);
  const { json } = await runCli(dir, ['run', 'demo', '--json', '--trials', '1', '--baseline', 'none'], api.env);
  const [editTrial, routeTrial] = getArmTrials(json.skills[0]);
  expect(editTrial.evidence.turns[0].toolCalls[0].output).toMatch(/^-rw/);
  expect(routeTrial).toMatchObject({ passed: true, evidence: { skillsLoaded: ['rival'] } });
  expect(findFirstRequest(api, 'route').text).toContain('Use for demo tasks');
});

test.each([claude, codex])('$name shows the description under test beside 70 long descriptions', async (agent) => {
  const api = await agent.model();
  const createDescription = (name) => `${'Handles one kind of task. '.repeat(21)}End of ${name}.`;
  const names = [...Array.from({ length: 70 }, (_, index) => `sibling-${index}`), 'zebra'];
  const files = names.map((name) => [
    `skills/${name}/SKILL.md`,
    `---\nname: ${name}\ndescription: ${createDescription(name)}\n---\nBody.\n`,
  ]);
  const evals = { evals: [{ prompt: 'Hello', should_trigger: false }] };
  await runOnce(
    { ...Object.fromEntries(files), 'skills/zebra/evals/evals.json': evals },
    ['zebra', ...agent.flags],
    api.env,
  );
  const descriptionEnds = JSON.stringify(api.calls('agent')[0].body).match(/End of [\w-]+\./g);
  expect(descriptionEnds).toContain('End of zebra.');
  expect(descriptionEnds.length).toBeGreaterThan(agent === claude ? 70 : 50);
});

test('a failure for lack of a resource is not measured, unless the resource exists nowhere or was not asked for', async () => {
  const callSubagent = (type) => ({ tool: 'Agent', input: { subagent_type: type, description: 'x', prompt: 'x' } });
  const api = await startSteppedModel({
    tool: [{ tool: 'WebFetch', input: {} }],
    mcp: [claude.mcp('tracker', 'create_issue', {})],
    unnamed: [claude.loadSkill('glossary')],
    subagent: [callSubagent('auditor')],
    program: [createBashCall('frobnicate --all')],
    'no-tool': [{ tool: 'WebFetcher', input: {} }],
    'no-skill': [claude.loadSkill('deleted-skill')],
    'no-subagent': [callSubagent('deleted')],
    probe: [createBashCall('frobnicate --version')],
    recovers: [createBashCall('frobnicate --all')],
  });
  const failing = { assertions: [{ type: 'output_contains', value: 'Never' }] };
  const { json, skill } = await runOnce(
    {
      ...createSkill('tool', 'Fetch the page.', failing),
      ...createSkill('mcp', 'Call mcp__tracker__create_issue.', failing),
      ...createSkill('unnamed', 'Load whatever defines the terms.', failing),
      ...createSkillFiles('glossary'),
      ...createSkill('subagent', 'Ask the auditor.', { ...failing, tools: ['Agent'] }),
      '.claude/agents/auditor.md': '---\nname: auditor\ndescription: Audits.\n---\nAudit.\n',
      ...createSkill('program', 'Run frobnicate.', failing),
      ...createSkill('inline', 'Branch: !`git branch --show-current`'),
      ...createSkill('runner', 'Build.', { test: 'cd . && no-such-runner --all' }),
      ...createSkill('no-tool', 'Use WebFetcher.', failing),
      ...createSkill('no-skill', 'Load the deleted-skill skill.', failing),
      ...createSkill('no-subagent', 'Ask the deleted subagent.', failing),
      ...createSkill('probe', 'Do not frobnicate the answer.\n\n```frobnicate\nsample\n```', failing),
      ...createSkill('recovers', 'Run frobnicate if you can.'),
    },
    [],
    api.env,
  );
  const listNames = (expectedStatus) =>
    json.skills.filter(({ status }) => status === expectedStatus).map(({ name }) => name);
  expect(listNames('failed')).toEqual(['no-skill', 'no-subagent', 'no-tool', 'probe']);
  expect(listNames('passed')).toEqual(['recovers']);
  const expectedRemedies = {
    inline: 'workspace: repository',
    mcp: 'mcp_mocks: { tracker: { create_issue:',
    program: 'command_mocks: [{ command: frobnicate',
    runner: 'Install it',
    subagent: 'to: .claude/agents/auditor.md',
    tool: 'tools: [WebFetch]',
    unnamed: 'Use the `glossary` skill.',
  };
  expect(listNames('not-measured')).toEqual(Object.keys(expectedRemedies));
  for (const [name, remedy] of Object.entries(expectedRemedies)) expect(skill(name).fault.remedy).toContain(remedy);
  expect(findFirstRequest(api, 'runner')).toBeUndefined();
});

test('a program name that the change misspelled is a failure of the skill', async () => {
  const api = await startSteppedModel({ demo: [createBashCall('gerp x')] });
  const failing = { assertions: [{ type: 'output_contains', value: 'Never' }] };
  const { dir, write } = createRepository(createSkill('demo', 'Run grep.', failing));
  write(createSkill('demo', 'Run gerp.', failing));
  const { json } = await runCli(
    dir,
    ['run', '--json', '--trials', '1', '--baseline', 'none', '--base', 'main'],
    api.env,
  );
  expect(json.skills[0].status).toBe('failed');
});

test("Claude Code starts without migrating its state file, and a set-up command's file is kept", async () => {
  const script = 'JSON.stringify(require("./.claude.json"), ["origin", "migrationVersion", "seenNotifications"])';
  const printState = [createBashCall(`(cd; node -p '${script}')`)];
  const api = await startSteppedModel({ default: printState, custom: printState });
  const { trial } = await runOnce(
    {
      ...createSkill('default', 'Work.'),
      ...createSkill('custom', 'Work.', { setup: `echo '{"origin":"setup"}' > ~/.claude.json` }),
    },
    [],
    api.env,
  );
  const readState = (id) => JSON.parse(trial(id, id).evidence.turns[0].toolCalls[0].output);
  const [defaultState, customState] = [readState('default'), readState('custom')];

  expect(customState.origin).toBe('setup');
  // Claude Code migrated the case's file itself, so this fails when a new pinned version has more migrations.
  expect(defaultState.migrationVersion).toBe(customState.migrationVersion);
  expect(customState).toHaveProperty('seenNotifications');
  expect(defaultState).not.toHaveProperty('seenNotifications');
});
