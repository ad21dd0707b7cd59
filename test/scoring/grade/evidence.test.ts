import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { createPdfFile, createWordText, PNG } from '../../support/documents.ts';
import { createBashCall, createScriptedVerdict, startModel } from '../../support/model.ts';
import { createSkillFiles } from '../../support/repository.ts';
import { createApiError, createProject, getArmTrials } from '../../support/trials.ts';

const ONCE = ['--trials', '1', '--baseline', 'none'];
const getChecks = (trial) => trial.checks.map(({ by, passed }) => [by, passed]);

test('the judge gets the inputs and the results of commands, and the same request in both arms', async () => {
  const SKILL_PATH = '~/.claude/skills/demo';
  const steps = [
    { tool: 'Skill', input: { skill: 'demo' } },
    createBashCall(`cat ${SKILL_PATH}/SKILL.md ${SKILL_PATH}/references/style.md`),
    createBashCall('expr 6 \\* 7'),
    createBashCall('cat missing.txt'),
    { text: 'The number is forty-two.' },
  ];
  // Claude Code adds the skill's text as a message, which restarts the scripted model's `step`.
  const api = await startModel({
    agent: ({ text, body }) => {
      const callCount = body.messages.filter(({ role }) => role === 'assistant').length;
      return steps[callCount + (JSON.stringify(body).includes('- demo') ? 0 : 2)] ?? { text };
    },
    judge: (request) => createScriptedVerdict(request, { holds: () => false }),
  });
  const assertions = ['The figures match n.txt', 'The agent read SKILL.md first'];
  const evals = [{ id: 'a', prompt: 'Sum it up.', load: 'auto', files: ['files/n.txt'], assertions }];
  const files = {
    'skills/demo/evals/files/n.txt': 'revenue 1187\n',
    'skills/demo/references/style.md': 'CANARY style',
  };
  const { run, dir } = createProject(evals, { env: api.env, files, body: 'CANARY body' });
  const { result, all } = await run('--trials', '1', '--judge-model', 'opus');

  const [first, second, ...others] = api.calls('judge');
  expect(others, all).toEqual([]);
  expect(first.body).toEqual(second.body);
  expect(first.text).toMatch(
    /expr 6 \\\* 7\n.*\n42\n[\s\S]*which failed[\s\S]*forty-two[\s\S]*n\.txt", provided with the task>>>\nrevenue 1187/,
  );
  expect(first.text).not.toMatch(/CANARY|skill/i);
  expect(getChecks(getArmTrials(result)[0])).toEqual([
    ['judge', false],
    ['code', true],
  ]);
  expect(getChecks(getArmTrials(result, 'no-skill')[0])).toEqual([['judge', false]]);

  for (const flags of [[], ['--format', 'markdown']]) {
    const { stdout } = await runCli(dir, ['report', ...flags]);
    expect(stdout).toMatch(/failed tool calls?:[\s\S]*cat missing\.txt[\s\S]*No such file/);
  }
});

test('an assertion that joins a load with other work is decided by both the transcript and the judge', async () => {
  const api = await startModel({
    judge: ({ text }) => {
      const verdict = { evidence: 'It greets.', pass: true, skill_load: 'loaded', skill_name: '' };
      return { text: JSON.stringify({ assertion_1: { ...verdict, pass: !text.includes('Rude') } }) };
    },
  });
  const assertions = ['Consults its skill and then greets the user'];
  const evals = [
    { id: 'loaded', prompt: 'Greet.', assertions },
    { id: 'not-loaded', prompt: 'Greet.', load: 'auto', assertions },
    { id: 'rude', prompt: 'Rude', assertions },
  ];
  const { result } = await createProject(evals, { env: api.env }).run(...ONCE);
  expect(getArmTrials(result).flatMap(getChecks)).toEqual([
    ['judge', true],
    ['code', false],
    ['judge', false],
  ]);
});

test('images and PDFs are attached, documents go as text, and what the judge cannot take is not measured', async () => {
  let acceptsImages = true;
  const api = await startModel({
    judge: (request) =>
      !acceptsImages && Array.isArray(request.body.messages[0].content)
        ? createApiError(400, 'invalid_request_error', 'Images are not supported')
        : undefined,
  });
  const pdf = Buffer.from(await createPdfFile(['Total due: 1187']));
  const docx = Buffer.from(await createWordText('Dear board'));
  const agentCommand = Object.entries({ 'chart.png': PNG, 'bill.pdf': pdf, 'memo.docx': docx })
    .map(([name, bytes]) => `echo ${bytes.toString('base64')} | base64 -d > ${name}`)
    .join('; ');
  const createCases = (...assertions) => [{ id: 'a', prompt: 'Make them.', assertions }];
  const files = createSkillFiles('text', createCases('The bill has a total', 'Creates chart.png'));
  const { run, command } = createProject(createCases('The chart has labeled axes'), { env: api.env, files });
  const getStatuses = ({ json }) => json.skills.map(({ name, status }) => `${name} ${status}`).sort();

  expect(getStatuses(await run(...ONCE, '--agent-command', agentCommand, 'demo', 'text'))).toEqual([
    'demo passed',
    'text passed',
  ]);
  const blocks = api.requests[0].body.messages[0].content.filter(({ source }) => source);
  expect(blocks.map(({ type, source }) => [type, source.media_type, source.data]).sort()).toEqual([
    ['document', 'application/pdf', pdf.toString('base64')],
    ['image', 'image/png', PNG.toString('base64')],
  ]);
  expect(api.requests[0].text).toContain('Dear board');

  acceptsImages = false;
  const regraded = await command('grade');
  expect(getStatuses(regraded)).toEqual(['demo not-measured', 'text passed']);
  expect(regraded.json.skills.find(({ name }) => name === 'demo').reason).toMatch(
    /chart\.png.*Images are not supported/,
  );
  expect(api.requests.at(-1).text).toContain('Total due: 1187');
});
