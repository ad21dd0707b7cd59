// How a fault of the API reaches the verdict. retries.test.ts covers each kind of error without starting the CLI.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startServer } from '../../support/cloud-providers.ts';
import { startModel } from '../../support/model.ts';
import { createSkillFiles } from '../../support/repository.ts';
import { createApiError, createJudgedCase, createProject, getArmTrials, RECITER } from '../../support/trials.ts';

const ONCE = ['--trials', '1', '--baseline', 'none'];
const OVERLOADED = createApiError(529, 'overloaded_error', 'overloaded');

/** Runs judged cases, with the real agent if `caller` is the agent. `script` answers the requests of `caller`. */
async function runWithScript(caller, script, { evals = [createJudgedCase('a')], flags = [] } = {}) {
  const api = await startModel({ [caller]: script });
  const agentFlags = caller === 'judge' ? ['--agent-command', RECITER] : [];
  return { api, ...(await createProject(evals, { env: api.env }).run(...ONCE, ...agentFlags, ...flags)) };
}

test.for(['agent', 'judge'])('a key that is rejected for the %s stops the run, and is never shown', async (caller) => {
  const evals = ['a', 'b', 'c', 'd'].map((id) => createJudgedCase(id));
  const { exitCode, result, json, api, all } = await runWithScript(
    caller,
    ({ headers }) => createApiError(401, 'authentication_error', `bad ${headers['x-api-key']}`),
    { evals, flags: ['--concurrency', '1'] },
  );
  expect([exitCode, json.fault.kind]).toEqual([3, 'key']);
  expect(result).toMatchObject({ status: 'not-measured', score: null, fault: { kind: 'key' } });
  expect(result.reason).toMatch(/rejected the key.*Set ANTHROPIC_API_KEY/);
  expect(api.calls(caller).length).toBeLessThanOrEqual(caller === 'judge' ? evals.length : 1);
  expect(all).not.toContain(api.env.ANTHROPIC_API_KEY);
});

test("transient errors repeat only their own call, and the wait does not count against the agent's timeout", async () => {
  const agentErrors = [{ fault: 'cut' }, createApiError(429, 'rate_limit_error', 'slow down', { 'retry-after': '5' })];
  const judgeErrors = [OVERLOADED, { fault: 'cut' }, { text: '{}' }];
  const api = await startModel({ agent: () => agentErrors.shift(), judge: () => judgeErrors.shift() });
  const { result, all } = await createProject([createJudgedCase('a')], { env: api.env }).run(...ONCE, '--timeout', '5');
  expect(result, all).toMatchObject({ status: 'passed', score: 1 });
  expect([api.calls('agent').length, api.calls('judge').length]).toEqual([3, 4]);
});

test('an API that keeps failing, for the agent or the judge, yields no score', async () => {
  const runs = ['agent', 'judge'].map((caller) =>
    runWithScript(caller, () => OVERLOADED, { flags: ['--timeout', '5'] }),
  );
  for (const { exitCode, result } of await Promise.all(runs)) {
    expect(result).toMatchObject({ status: 'not-measured', score: null, fault: { kind: 'outage' } });
    expect(exitCode).toBe(3);
  }
});

test('a stream that is truncated after its first output is requested again, and is never graded', async () => {
  async function runWithTruncation(isTruncated, ...flags) {
    const api = await startModel();
    const gateway = await startServer(async ({ body }) => {
      const response = await fetch(`${api.env.ANTHROPIC_BASE_URL}/v1/messages`, { method: 'POST', body });
      const text = await response.text();
      const { from } = api.requests.at(-1);
      return new Response(
        isTruncated(api.calls(from).length) ? text.replace(/event: content_block_stop.*|.$/s, '') : text,
        response,
      );
    });
    const env = { ...api.env, ANTHROPIC_BASE_URL: gateway.url };
    return (await createProject([createJudgedCase('a')], { env }).run(...ONCE, ...flags)).result;
  }
  const [recovered, ...failures] = await Promise.all([
    runWithTruncation((requestNumber) => requestNumber === 1),
    runWithTruncation(() => true, '--timeout', '5'),
    runWithTruncation(() => true, '--agent-command', RECITER),
  ]);
  expect(recovered).toMatchObject({ status: 'passed', score: 1 });
  expect(failures).toMatchObject(Array(2).fill({ status: 'not-measured', score: null, fault: { kind: 'outage' } }));
});

test.for([
  ["a model's refusal", { text: '', stopReason: 'refusal' }, /did not serve the agent's request/],
  [
    'a version that is too old',
    {
      status: 400,
      error: { type: 'invalid_request_error', message: 'No.', details: { error_code: 'claude_code_version_too_old' } },
    },
    /newer version of Claude Code/,
  ],
])('%s for the agent yields no score', async ([, response, reason]) => {
  const { result } = await runWithScript('agent', () => response);
  expect(result).toMatchObject({ status: 'not-measured', score: null, reason: expect.stringMatching(reason) });
});

test('an unusable answer of the judge is neither a pass nor a failure', async () => {
  const responses = {
    empty: { text: '{}' },
    incomplete: { text: '{"assertion_1":{"evidence":"x","pass":true}}' },
    prose: { text: 'Looks good to me!' },
    refusal: { text: '', stopReason: 'refusal' },
    truncated: { text: '{"assertion_1":', stopReason: 'max_tokens' },
  };
  const api = await startModel({ judge: ({ text }) => responses[/TASK-(\w+)/.exec(text)[1]] });
  const createCases = (name) => [{ id: 'a', prompt: `TASK-${name}`, assertions: ['One', 'Two'] }];
  const files = Object.assign({}, ...Object.keys(responses).map((name) => createSkillFiles(name, createCases(name))));
  const { json, exitCode } = await createProject(createCases('empty'), { env: api.env, files }).run(
    ...ONCE,
    '--agent-command',
    RECITER,
  );
  expect([exitCode, json.skills.length]).toEqual([3, 6]);
  for (const skill of json.skills) {
    const [trial] = getArmTrials(skill);
    expect(skill.fault.kind, skill.name).toBe('judge');
    expect(trial).toMatchObject({
      outcome: 'fault',
      evidence: { turns: [{ reply: expect.stringContaining(skill.name) }] },
    });
    expect(trial.checks).toBeUndefined();
  }
});

test('under a concurrency limit, all calls back off together and every verdict is reached', async () => {
  let [activeCount, rejectionCount] = [0, 0];
  const evals = Array.from({ length: 24 }, (_, index) => createJudgedCase(`case-${index}`));
  async function limitConcurrency() {
    if (activeCount === 4)
      return createApiError(429, 'rate_limit_error', `${++rejectionCount}`, { 'retry-after': '1' });
    activeCount++;
    await sleep(500);
    activeCount--;
  }
  const { result } = await runWithScript('judge', limitConcurrency, { evals });
  expect(result).toMatchObject({ status: 'passed', score: 1, spent: { calls: 24 } });
  expect(rejectionCount).toBeGreaterThan(0);
  expect(rejectionCount).toBeLessThan(30);
});

/** A script that sends `prompt` through the relay, prints the response in reverse, and fails unless it succeeds in time. */
const createCallerScript = (prompt, { timeoutMs = 1000, path = '/v1/messages' } = {}) => `
  fetch(process.env.ANTHROPIC_BASE_URL + '${path}', {
    method: 'POST',
    headers: { 'x-api-key': process.env.ANTHROPIC_API_KEY, 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'claude-haiku-5-5', max_tokens: 9, messages: [{ role: 'user', content: '${prompt}' }] }),
    signal: AbortSignal.timeout(${timeoutMs}),
  }).then(async (response) => {
    console.log([...await response.text()].reverse().join('~'));
    require('node:assert')(response.ok);
  })`;

function respondToCaller({ text, headers }) {
  if (text === 'overloaded') return OVERLOADED;
  return text === 'silent'
    ? { fault: 'hang' }
    : createApiError(400, 'invalid_request_error', `bad ${headers['x-api-key']}`);
}

test("a trial's command that fails because of the API is not measured, and never sees the key in an error", async () => {
  const api = await startModel({ agent: respondToCaller });
  const createCase = (id, content, check = { test: 'node call.cjs' }) => ({
    id,
    prompt: 'Build',
    files: [{ path: 'call.cjs', content }],
    secrets: ['ANTHROPIC_API_KEY'],
    ...check,
  });
  const assertions = [{ type: 'command_succeeds', value: 'node call.cjs' }];
  const outageCases = ['overloaded', 'silent'].flatMap((prompt) => [
    createCase(`${prompt}-test`, createCallerScript(prompt)),
    createCase(`${prompt}-command`, createCallerScript(prompt), { assertions }),
    createCase(`${prompt}-timeout`, createCallerScript(prompt, { timeoutMs: 60_000 })),
  ]);
  const cases = [
    ...outageCases,
    createCase('endpoint', createCallerScript('invalid', { path: '/v1/files' })),
    createCase('invalid', createCallerScript('invalid', { timeoutMs: 60_000 })),
  ];
  const files = Object.assign({}, ...cases.map((evalCase) => createSkillFiles(evalCase.id, [evalCase])));

  const { json } = await createProject(undefined, { env: api.env, files }).run(
    ...ONCE,
    '--agent-command',
    'true',
    '--timeout',
    '3',
  );

  const getSkill = (id) => json.skills.find(({ name }) => name === id);
  for (const { id } of outageCases)
    expect(getArmTrials(getSkill(id)), id).toMatchObject([{ fault: { kind: 'outage' } }]);
  expect(getSkill('endpoint')).toMatchObject({
    status: 'not-measured',
    reason: expect.stringContaining('POST /v1/files'),
  });
  expect(getSkill('invalid').status).toBe('failed');
  const receivedError = getArmTrials(getSkill('invalid'))[0].evidence.tests.output.split('~').reverse().join('');
  expect(receivedError).toContain('bad [secret ANTHROPIC_API_KEY]');
  expect(receivedError).not.toContain(api.env.ANTHROPIC_API_KEY);
});

test('a reference test that fails because of the API is not measured', async () => {
  const api = await startModel({ agent: respondToCaller });
  const evals = [{ id: 'a', prompt: 'Build', secrets: ['ANTHROPIC_API_KEY'], test: 'true' }];
  const skills = ['overloaded', 'silent'].map((name) => ({
    ...createSkillFiles(name, evals),
    [`skills/${name}/assets/package.json`]: { scripts: { test: 'node call.test.cjs' } },
    [`skills/${name}/assets/call.test.cjs`]: createCallerScript(name),
  }));
  const { exitCode, stdout } = await createProject(undefined, {
    env: api.env,
    files: Object.assign({}, ...skills),
  }).command('verify');
  expect(stdout.match(/"outage"/g).length).toBeGreaterThanOrEqual(2);
  expect(exitCode).toBe(3);
});
