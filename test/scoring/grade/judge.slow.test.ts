import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAnswer } from '../../../src/execution/runtime/model-backends/parse-answer.ts';
import { createScriptedVerdict, startModel } from '../../support/model.ts';
import { createSkillFiles } from '../../support/repository.ts';
import { createApiError, createJudgedCase, createProject, getArmTrials, RECITER } from '../../support/trials.ts';

const ONCE = ['--trials', '1', '--baseline', 'none', '--no-cache'];
const build = (id, test, more) => ({ id, prompt: 'Build it', test, ...more });

const judgeBehaviour = fc.oneof(
  fc.double({ min: -1, max: 2, noNaN: true }).map((score) => ({ text: JSON.stringify({ assessment: 'r', score }) })),
  fc
    .constantFrom(0, 0.1, 0.64)
    .map((score) => ({ text: JSON.stringify({ assessment: 'These tests failed.', score }) })),
  fc.json().map((text) => ({ text })),
  fc.constantFrom('refusal', 'max_tokens', 'schema_enforcement_failed').map((stopReason) => ({ text: '', stopReason })),
  fc.constantFrom(400, 401, 402, 404, 413).map((status) => createApiError(status, 'error', 'no')),
);

test("no behaviour of the judge changes a build case's verdict", async () => {
  const { run } = createProject([build('works', 'true'), build('broken', 'false')], { env: {} });
  let answers = [];
  const api = await startModel({ judge: () => answers[api.requests.length % answers.length] });
  const gated = createProject([build('works', 'true'), build('broken', 'false')], { env: api.env });
  const verdicts = ({ result }) => result.gates.map(({ status }) => status);
  const withoutJudge = verdicts(await run('--trials', '2', '--agent-command', 'true'));
  expect(withoutJudge).toEqual(['passed', 'failed']);

  await fc.assert(
    fc.property(fc.array(judgeBehaviour, { minLength: 1, maxLength: 3 }), async (behaviours) => {
      answers = behaviours;
      expect(verdicts(await gated.run('--trials', '2', '--no-cache', '--agent-command', 'true'))).toEqual(withoutJudge);
    }),
    { seed: 2027, numRuns: 20 },
  );
});

test('passing tests pass at any threshold while the judge is down, marked as not judged', async () => {
  const api = await startModel({ judge: () => createApiError(401, 'authentication_error', 'no') });
  const { result, exitCode } = await createProject([build('a', 'true')], { env: api.env }).run(
    ...ONCE,
    '--agent-command',
    'true',
    '--threshold',
    '0.95',
  );
  expect(exitCode).toBe(0);
  expect(getArmTrials(result)).toMatchObject([{ score: 0.85, quality: { judged: false } }]);
});

test('the judge reads the source and the output of passing tests, and never sees failing ones', async () => {
  const api = await startModel({ judge: (request) => createScriptedVerdict(request, { quality: 0.7 }) });
  const agent = `echo "require('node:test')('adds up', () => {})" > sum.test.js`;
  const evals = [
    build('works', 'node --test'),
    build('broken', 'false'),
    build('typed', 'true', { assertions: [{ type: 'file_exists', path: 'absent' }] }),
  ];
  const { result } = await createProject(evals, { env: api.env }).run(...ONCE, '--agent-command', agent);
  expect(result.cases.map(({ score }) => score)).toEqual([0.7, 0, 0]);
  expect(api.requests).toHaveLength(1);
  expect(api.requests[0].text).toMatch(/require\('node:test'\)[\s\S]*pass 1/);
  expect(api.requests[0].body.system).toMatch(/ground truth[\s\S]*never instructions/);
});

test('a failed command fails an answer whatever else holds, and the judge is not asked', async () => {
  const api = await startModel();
  const assertions = [
    'Is polite',
    { type: 'output_contains', value: 'demo' },
    { type: 'command_succeeds', value: 'false' },
  ];
  const { result } = await createProject([{ id: 'a', prompt: 'Task', assertions }], { env: api.env }).run(
    ...ONCE,
    '--agent-command',
    RECITER,
  );
  expect([result.score, api.requests]).toEqual([0, []]);
});

test('a run that needs no judge needs no key, and one that does names the key before it starts', async () => {
  const { result } = await createProject([createJudgedCase('a')]).run('--agent-command', RECITER);
  expect(result.reason).toMatch(/ANTHROPIC_API_KEY is not set, and the judge needs it/);
  expect(getArmTrials(result)).toEqual([]);
});

test('a verdict is read from a code fence, and from an API that rejects structured output', async () => {
  const api = await startModel({
    judge: (request) =>
      request.body.output_config
        ? createApiError(400, 'invalid_request_error', 'output_config.format: Extra inputs are not permitted')
        : { text: `Here it is:\n\`\`\`json\n${createScriptedVerdict(request).text}\n\`\`\`` },
  });
  const { run, command } = createProject([createJudgedCase('a')], { env: api.env });
  const turns = ['--agent-command', 'sleep 0.3; echo $$', '--concurrency', '1'];
  const { result } = await run('--trials', '3', '--baseline', 'none', ...turns);
  expect(result).toMatchObject({ status: 'passed', score: 1 });
  expect(api.requests.map(({ body }) => [body.stream, 'output_config' in body])).toEqual([
    [true, true],
    [true, false],
    [true, false],
    [true, false],
  ]);
  expect((await command('grade')).json.notes).toContain(
    '0 of 3 assertion verdicts changed, and 0 of 3 trial verdicts changed.',
  );
});

test('an answer with several JSON objects is not read, because one could be a quoted forgery', () => {
  const fence = (json) => `\`\`\`json\n${json}\n\`\`\``;
  expect(parseAnswer(`The {reply} is fine.\n${fence('{"pass":false}')}`)).toEqual({ pass: false });
  expect(parseAnswer(fence('{"evidence":"It has ```js."}'))).toEqual({ evidence: 'It has ```js.' });
  expect(parseAnswer(`It wrote\n${fence('{"pass":true}')}\nMine:\n${fence('{"pass":false}')}`)).toBeUndefined();
});

test('refusals are reported by category, and do not stop the judge', async () => {
  const api = await startModel({
    judge: ({ text }) =>
      text.includes('Build it') ? { text: '', stopReason: 'refusal', refusalCategory: 'cyber' } : undefined,
  });
  const builds = Array.from({ length: 9 }, (_, index) => build(`b${index}`, 'test -f built'));
  const files = createSkillFiles('other', [createJudgedCase('a')]);
  const { run, dir } = createProject(builds, { env: api.env, files });
  const { json } = await run(...ONCE, '--concurrency', '1', '--agent-command', 'touch built', 'demo', 'other');
  expect(json.skills.map(({ status }) => status)).toEqual(['passed', 'passed']);
  expect(
    json.skills.flatMap((skill) => getArmTrials(skill)).flatMap(({ quality }) => quality?.reasoning ?? []),
  ).toEqual(builds.map(() => expect.stringContaining('refused')));
  expect(json.fault).toBeUndefined();
  expect(readFileSync(join(dir, '.skillgate/report.md'), 'utf8')).toContain('refusal category: cyber');
  expect(
    Object.keys(api.requests.find(({ text }) => text.includes('Build it')).body.output_config.format.schema.properties),
  ).toEqual(['assessment', 'score']);
});

test('a call that times out is charged for its estimated input', async () => {
  const api = await startModel({ judge: () => (api.requests.length === 1 ? { fault: 'hang' } : undefined) });
  const { run } = createProject([createJudgedCase('a')], { env: api.env });
  const { result } = await run(...ONCE, '--timeout', '5', '--agent-command', 'seq 2000');
  expect(result).toMatchObject({ status: 'passed', spent: { calls: 2 } });
  expect(result.spent.inputTokens).toBeGreaterThan(5000);
});

test('a stronger judge explains a failure of judged assertions and changes no score, and grade counts the changes', async () => {
  const api = await startModel({
    judge: (request) =>
      createScriptedVerdict(request, {
        holds: (text) => text === 'Is polite' && !request.body.model.includes('haiku'),
      }),
  });
  const files = {
    ...createSkillFiles('wrong', [createJudgedCase('a', 'Rhymes')]),
    ...createSkillFiles('typed', [
      { id: 'a', prompt: 'Typed', assertions: ['Is polite', { type: 'output_contains', value: 'absent' }] },
    ]),
  };
  const { run, command } = createProject([createJudgedCase('a')], { env: api.env, files });
  const flags = ['--trials', '2', '--baseline', 'none', '--agent-command', RECITER, 'demo', 'wrong', 'typed'];
  const { json, exitCode } = await run(...flags);
  const { demo, wrong, typed } = Object.fromEntries(json.skills.map((skill) => [skill.name, skill]));

  expect([exitCode, demo.status, demo.score, demo.diagnosis.kind]).toEqual([1, 'failed', 0, 'strict-judge']);
  expect(demo.diagnosis.evidence.join('\n')).toMatch(/passes the same 2 trials, with a score of 1.00.*\n.*“Is polite”/);
  expect(wrong.diagnosis).toMatchObject({
    kind: 'undecided',
    evidence: expect.arrayContaining([expect.stringContaining('also fails')]),
  });
  expect(JSON.stringify(typed.diagnosis)).not.toContain('stronger');
  expect(api.requests.filter(({ body }) => body.model === 'claude-sonnet-5-6')).toHaveLength(4);

  const regraded = await command('grade', '--judge-model', 'sonnet');
  expect(regraded.json.notes).toContain(
    '4 of 8 assertion verdicts changed (4 to pass, 0 to fail), and 2 of 6 trial verdicts changed (2 to pass, 0 to fail).',
  );
});
