import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getTranscript } from '../../../src/record/transcript.ts';
import { command, createPlainCase, gemini, runOnce } from '../../support/agents.ts';
import { createCleanEnvironment, projectRoot } from '../../support/cli.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const BODY = 'Always answer in haiku.';
const TEST = `import test from 'node:test'; import fs from 'node:fs'; test('built', () => fs.statSync('first.txt'));`;

/** Returns the flags and variables that replace the agent's CLI with a shell script. `$CLI` is the real one. */
function wrapCli(agent, script) {
  const bin = createTemporaryDirectory();
  const executablePath = join(projectRoot, 'node_modules/.bin', agent.name);
  writeFiles(bin, { [agent.name]: `#!/bin/sh\nCLI='${executablePath}'\n${script}\n` });
  chmodSync(join(bin, agent.name), 0o755);
  return { flags: [...agent.flags, '--readable', bin], env: { PATH: bin + delimiter + createCleanEnvironment().PATH } };
}

function defineCommonTests(agent) {
  test('gets the skill in only one arm, and needs no second key for the judge', async () => {
    const api = await agent.model({ agent: ({ text }) => ({ text: text.includes(BODY) ? 'A haiku.' : 'Prose.' }) });
    const prompt = '/help me: say "it\'s $HOME" --verbose\nin zwölf words';
    const evals = [{ id: 'a', prompt, assertions: ['Is polite', { type: 'output_contains', value: 'haiku' }] }];

    const run = await runOnce(
      createSkillFiles('poet', evals, BODY),
      [...agent.flags, '--baseline', 'no-skill'],
      api.env,
    );

    expect(run.exitCode, run.stderr).toBe(0);
    expect(run.skill('poet').agent.name).toBe(agent.name);
    expect(run.json.scripted).toBe(true);
    expect(run.trial('poet', 'a')).toMatchObject({ score: 1, evidence: { turns: [{ prompt, reply: 'A haiku.' }] } });
    expect(run.trial('poet', 'a', 'no-skill').score).toBe(0.5);
    expect(run.trial('poet', 'a').evidence.skillsLoaded).toEqual(agent === command ? null : ['poet']);
    expect(run.trial('poet', 'a').evidence.usage).toEqual({
      calls: 1,
      inputTokens: 1000,
      outputTokens: 100,
      usd: agent.key === 'ANTHROPIC_API_KEY' ? expect.closeTo(0.003) : null,
    });
    expect(api.calls('agent').map(({ text }) => text.includes(prompt))).toEqual([true, true]);
    const baselineRequest = api.calls('agent').find(({ text }) => !text.includes(BODY));
    expect(JSON.stringify(baselineRequest.body)).not.toMatch(/poet|skill-creator/);
    expect(api.calls('judge').map(({ body, tools }) => tools ?? body.tools ?? [])).toEqual([[], []]);
  });

  test('builds over two turns of one conversation, with its secret and without the API key', async () => {
    const api = await agent.model({
      agent({ text, step }) {
        const isSecond = text.includes('TURN-TWO');
        if (step > 0) return { text: isSecond ? 'Second reply.' : 'First reply.' };
        if (isSecond) return agent.shell(`echo "${TEST}" > a.test.mjs`);
        return { ...agent.shell('echo one > first.txt; env; echo END-OF-ENV'), preamble: 'My plan.' };
      },
    });
    const evals = [{ id: 'b', prompt: ['TURN-ONE', 'TURN-TWO'], test: 'node --test', secrets: ['SERVICE_KEY'] }];
    const env = { ...api.env, SERVICE_KEY: 'granted-value-123', OTHER: 'ungranted-value-456' };

    const run = await runOnce(createSkillFiles('maker', evals, BODY), [...agent.flags, '--secret', 'SERVICE_KEY'], env);

    expect(run.exitCode, run.stderr).toBe(0);
    const { turns, files, tests } = run.trial('maker', 'b').evidence;
    expect(tests.result).toBe('passed');
    expect(turns.map(({ reply }) => reply)).toEqual(['First reply.', 'Second reply.']);
    expect(files.map(({ path }) => path).sort()).toEqual(['a.test.mjs', 'first.txt']);
    const call = {
      name: 'Bash',
      input: expect.stringContaining('first.txt'),
      output: expect.stringContaining('END-OF-ENV'),
    };
    expect(turns[0].toolCalls).toMatchObject(agent === command ? [] : [call]);
    expect(turns.map(({ messages }) => messages)).toEqual([
      agent === command ? undefined : [{ text: 'My plan.', callCount: 0 }],
      undefined,
    ]);
    const { text, headers } = api.calls('agent').at(-1);
    for (const expectedText of [BODY, 'TURN-ONE', 'First reply.', env.SERVICE_KEY])
      expect(text).toContain(expectedText);
    for (const secret of [env[agent.key], env.OTHER]) expect(text).not.toContain(secret);
    expect(JSON.stringify(headers)).toContain(env[agent.key]);
  });

  test('uses mocked commands and MCP tools, and gets its questions answered by the simulated user', async () => {
    const stepsByPrompt = {
      'TASK-file': [
        agent.shell('gh run view 41; echo "exit $?"; sh -c "gh repo delete" 2>&1'),
        { text: 'Which project is this for?' },
      ],
      Billing: [{ text: 'What title should it have?' }],
      'Red build': [agent.mcp('tracker', 'create_issue', { title: 'Red build' }), { text: 'Filed in the project.' }],
    };
    const api = await agent.model({
      agent: ({ text, step }) => Object.entries(stepsByPrompt).findLast(([prompt]) => text.includes(prompt))[1][step],
      // The scripted APIs route every request for structured output to `judge`.
      judge: () => ({ text: JSON.stringify({ needs_reply: true, reply: 'Red build' }) }),
    });
    const evalCase = createPlainCase('file', {
      user: { answers: [{ match: 'project', reply: 'Billing' }], brief: 'You are in a hurry.' },
      command_mocks: [{ command: 'gh', args: '^run view', stdout: 'build 41 failed\n', exit_code: 3 }],
      mcp_mocks: { tracker: { create_issue: { description: 'Files a ticket', response: 'Created {{input.title}}' } } },
      assertions: [{ type: 'tool_used', value: 'mcp__tracker__create_issue' }],
    });

    const run = await runOnce(
      createSkillFiles('filer', [evalCase], BODY),
      [...agent.flags, '--concurrency', '1'],
      api.env,
    );

    expect(run.exitCode, run.stderr).toBe(0);
    const { turns, mockCalls, files, usage, userUsage } = run.trial('filer', 'file').evidence;
    expect(turns.map(({ prompt, isSimulated, reply }) => [prompt, isSimulated, reply])).toEqual([
      ['TASK-file', undefined, 'Which project is this for?'],
      ['Billing', true, 'What title should it have?'],
      ['Red build', true, 'Filed in the project.'],
    ]);
    expect(mockCalls).toEqual([
      { kind: 'command', call: 'gh run view 41', output: 'build 41 failed\n', matched: true },
      { kind: 'command', call: 'gh repo delete', output: expect.stringContaining('No mock'), matched: false },
      {
        kind: 'mcp',
        call: 'mcp__tracker__create_issue {"title":"Red build"}',
        output: 'Created Red build',
        matched: true,
      },
    ]);
    expect(turns[2].toolCalls).toMatchObject([{ name: 'mcp__tracker__create_issue', failed: false }]);
    expect(files).toEqual([]);
    const { text } = api.calls('agent').at(-1);
    for (const output of ['build 41 failed', 'exit 3', 'No mock matches', 'Created Red build'])
      expect(text).toContain(output);
    expect(text).not.toContain('in a hurry');
    const [userRequest, ...otherRequests] = api.calls('judge');
    expect(otherRequests).toEqual([]);
    for (const expectedText of ['in a hurry', 'TASK-file', 'What title'])
      expect(userRequest.text).toContain(expectedText);
    expect(JSON.stringify(userRequest.body)).not.toMatch(/create_issue|build 41|haiku\./);
    expect([usage.calls, userUsage.calls, run.json.spent.calls]).toEqual([5, 1, 6]);
  });

  test('is not measured when it crashes, or when the API refuses its request', async () => {
    const refusal = { status: 400, error: { type: 'invalid_request_error', message: 'The prompt is too odd' } };
    // A watchdog process kills the CLI in the middle of a tool call, as the kernel does when memory runs out.
    const watchdog = '(until [ -e crash ]; do sleep 0.2; done; kill -9 $$) >/dev/null 2>&1 &\nexec "$CLI" "$@"';
    const { flags, env } = agent === command ? { flags: agent.flags, env: {} } : wrapCli(agent, watchdog);
    const crashCommand = agent === command ? 'kill -9 $PPID' : 'touch crash; sleep 60';
    const api = await agent.model({
      agent: ({ text }) => (text.includes('TASK-crash') ? agent.shell(crashCommand) : refusal),
    });
    const files = {
      ...createSkillFiles('crash', [createPlainCase('crash')]),
      ...createSkillFiles('refused', [createPlainCase('refused')]),
    };

    const run = await runOnce(files, flags, { ...api.env, ...env });

    expect(run.exitCode, run.stderr).toBe(3);
    expect(run.skill('crash')).toMatchObject({ score: null, reason: expect.stringContaining('crashed') });
    expect(run.skill('refused')).toMatchObject({ score: null, reason: expect.stringContaining('too odd') });
    if (agent !== command) expect(run.skill('refused').reason).not.toContain('crashed');
  });

  test('names its key when the API rejects it', async () => {
    const rejection = { status: 401, error: { type: 'authentication_error', message: 'No such key' } };
    const api = await agent.model({ agent: () => rejection });

    const run = await runOnce(createSkillFiles('poet', [createPlainCase('a')]), agent.flags, api.env);

    expect(run.exitCode, run.stderr).toBe(3);
    expect(run.skill('poet').fault).toMatchObject({ kind: 'key', remedy: expect.stringContaining(agent.key) });
    expect(api.requests).toHaveLength(1);
  });

  test('reports the error of its CLI for an unknown flag', async () => {
    const api = await agent.model();
    const { flags, env } =
      agent === command
        ? { flags: ['--agent-command', 'node --no-such-flag'], env: {} }
        : wrapCli(agent, 'exec "$CLI" --no-such-flag "$@"');

    const run = await runOnce(createSkillFiles('poet', [createPlainCase('a')]), flags, { ...api.env, ...env });

    expect(run.exitCode, run.stderr).toBe(3);
    expect(run.skill('poet').fault).toMatchObject({ kind: 'agent', cause: expect.stringContaining('such-flag') });
    if (agent !== command) expect(run.skill('poet').fault.remedy).toContain('npm install');
    expect(api.requests).toEqual([]);
  });
}

/** The tests that need the agent to report its tool calls and skill loads. */
function defineReportingTests(agent) {
  test("records a file read and a subagent's work in order", async () => {
    const mainSteps = [{ ...agent.read('n.txt'), preamble: 'My plan.' }, ...agent.delegate('Look around')];
    const subagentSteps = [
      { ...agent.shell('echo $((6 * 7))'), preamble: 'I will look.' },
      agent.mcp('tracker', 'get', { id: 7 }),
      agent === gemini
        ? { tool: 'complete_task', input: { result: { response: 'Found it.' } } }
        : { text: 'Found it.' },
    ];
    const api = await agent.model({
      agent: ({ text }) => (text.includes('TASK-a') ? mainSteps : subagentSteps).shift(),
    });
    const evalCase = createPlainCase('a', {
      tools: ['Agent'],
      setup: 'echo figure 19 > n.txt',
      mcp_mocks: { tracker: { get: { response: 'Ticket {{input.id}}' } } },
    });

    const run = await runOnce(createSkillFiles('boss', [evalCase]), agent.flags, api.env);

    expect(run.exitCode, run.stderr).toBe(0);
    const transcript = getTranscript(run.trial('boss', 'a').evidence.turns);
    const subagent = 'subagent 1.2';
    expect(transcript.slice(1, 7)).toMatchObject([
      { type: 'message', text: 'My plan.' },
      { type: 'tool', output: expect.stringContaining('figure 19') },
      { name: 'Agent' },
      { subagent, text: 'I will look.' },
      { subagent, name: 'Bash', output: expect.stringContaining('42'), failed: false },
      { subagent, name: 'mcp__tracker__get', output: expect.stringContaining('Ticket 7'), failed: false },
    ]);
    expect(JSON.stringify(transcript[7])).toMatch(/subagent.*Found it/);
    expect(transcript.at(-1)).toEqual({ turnIndex: 0, type: 'reply', text: 'Done.' });
  });

  test('does not count its own git calls as mock calls, and uses a mock instead of the real server', async () => {
    const api = await agent.model({
      agent: ({ step }) => [agent.shell('git status'), agent.mcp('my_tracker', 'get', { id: 7 })][step],
    });
    const evalCase = createPlainCase('a', {
      setup: 'git init --quiet && git commit --quiet --allow-empty --message start',
      command_mocks: [{ command: 'git', args: '^status$', stdout: 'mocked status' }],
      mcp_servers: { my_tracker: { command: 'no-such-server' } },
      mcp_mocks: { my: { other: { response: '' } }, my_tracker: { get: { response: 'Ticket {{input.id}}' } } },
    });

    const run = await runOnce(createSkillFiles('filer', [evalCase]), agent.flags, api.env);

    expect(run.exitCode, run.stderr).toBe(0);
    const { mockCalls, turns } = run.trial('filer', 'a').evidence;
    expect(mockCalls.map(({ call }) => call)).toEqual(['git status', 'mcp__my_tracker__get {"id":7}']);
    expect(turns[0].toolCalls).toMatchObject([
      { name: 'Bash', output: expect.stringContaining('mocked status') },
      { name: 'mcp__my_tracker__get', output: 'Ticket 7' },
    ]);
  });

  test('reports a skill load after other tool calls, a sibling load, and the turn limit', async () => {
    const api = await agent.model({
      agent({ text, step, body }) {
        if (text.includes('TASK-endless')) return agent.shell(`echo ${step}`);
        if (!JSON.stringify(body).includes('Use for poet tasks.')) return { text: 'I know of no such skill.' };
        if (text.includes('TASK-sibling')) return [agent.loadSkill('bard')][step];
        return [agent.shell('ls -R .agents .claude'), agent.loadSkill('poet')][step];
      },
    });
    const evals = ['late', 'sibling', 'endless'].map((id) => ({ id, prompt: `TASK-${id}`, should_trigger: true }));

    const run = await runOnce(
      { ...createSkillFiles('poet', evals, BODY), ...createSkillFiles('bard') },
      ['poet', ...agent.flags],
      api.env,
    );

    expect(run.trial('poet', 'late'), run.stderr).toMatchObject({ score: 1, evidence: { skillsLoaded: ['poet'] } });
    expect(run.trial('poet', 'late').evidence.turns[0].toolCalls).toHaveLength(2);
    expect(run.trial('poet', 'sibling')).toMatchObject({ score: 0, reason: expect.stringContaining('bard') });
    expect(run.trial('poet', 'endless')).toMatchObject({ score: 0, evidence: { skillsLoaded: [] } });
  });
}

/** Defines the tests that every agent must pass. `agents` are fixtures of test/support/agents.ts. */
export function defineContractTests(agents) {
  for (const agent of agents) {
    describe(`the agent ${agent.label ?? agent.name}`, () => {
      defineCommonTests(agent);
      if (agent !== command) defineReportingTests(agent);
    });
  }
}
