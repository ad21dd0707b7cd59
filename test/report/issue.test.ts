import { expect, test } from 'vitest';
import { renderIssue, renderRunIssue } from '../../src/report/markdown/issue.ts';
import { readMarkdown } from '../support/markup.ts';
import * as make from '../support/records.ts';
import { createSampleRun } from '../support/sample-run.ts';

const createIssue = (skills, overrides) => renderIssue(make.createRunRecord(skills, overrides), skills);
const trend = (more) => ({ scores: [0.95, 0.95], change: -0.2, beyondNoise: true, dropped: false, ...more });

test('opens with the diagnosis, then its evidence, the command, the last pass and the failure', () => {
  const record = createSampleRun({ rerunFlags: ['--secret', 'WEATHER_API_KEY'] });
  const { title, body } = renderIssue(record, [record.skills[1]]);
  const { text } = readMarkdown(body);
  const positions = [
    'weather-client: This change broke it',
    'The reference tests pass.',
    'skillgate run skills/weather-client --secret WEATHER_API_KEY --no-cache',
    'It last passed on 2026-12-28 at commit 9b1e77c. Changed since: the skill.',
    'no such route /v1/now',
  ].map((part) => text.indexOf(part));
  expect(title).toBe('Skill weather-client fails its evals');
  expect(positions[0]).toBe(0);
  expect(positions).toEqual(positions.toSorted((a, b) => a - b));
  expect(text).not.toContain('release-notes');
});

test.each([
  [undefined, 'No earlier result is recorded'],
  [trend(), 'It has not passed in the recorded history.'],
  [trend({ lastPassed: { at: '2026-12-28', changed: [] } }), 'and the model are the same as then'],
  [
    trend({ lastPassed: { at: '2026-12-28', changed: ['agent', 'model'] } }),
    "Changed since: the agent's version, the model.",
  ],
])('says what history knows of the last pass (%#)', (known, sentence) => {
  expect(createIssue([make.createFailingSkill('a', { trend: known })]).body).toContain(sentence);
});

test('distinguishes a confirmed drop from a failure', () => {
  const { title, body } = createIssue([make.createAnswerSkill('a', 3, { trend: trend({ dropped: true }) })]);
  expect(title).toBe('Skill a has dropped in its evals');
  expect(body.split('\n')[0]).toContain('dropped beyond noise to 0.75');
});

test('blames only the agent under which the skill failed', () => {
  const agent = { name: 'codex', version: null, model: null };
  const { body } = createIssue([make.createPassingSkill('a'), make.createFailingSkill('a', { agent })]);
  expect(body).toMatch(/^`a on codex`: /);
  expect(body).not.toContain('`a on claude');
});

test('marks a scripted model in the title and the body', () => {
  const { title, body } = createIssue([make.createFailingSkill('a')], { scripted: true });
  expect(title).toContain('(scripted model)');
  expect(body).toContain('A scripted model answered');
});

test("fits GitHub's limit however many cases fail, and keeps the command", () => {
  const trial = make.createBuildTrial(false, { output: 'failed\n'.repeat(5000) });
  const { body } = createIssue([
    make.createSkillResult(
      'a',
      make.createList(300, (index) => make.createBuildCase(`c${index}`, [trial])),
    ),
  ]);
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(64_000);
  expect(body).toMatch(/skillgate run skills\/a --no-cache.*\d+ more failed cases/s);
});

test.each([{}, { fault: make.OUTAGE }])("a run's issue gives the cause once, for all skills (%#)", (overrides) => {
  const unmeasured = make.createList(40, (index) =>
    make.createSkillResult(`s${index}`, [make.createAnswerCase('c', [make.createFaultTrial()])]),
  );
  const { body } = renderRunIssue(make.createRunRecord([...unmeasured, make.createPassingSkill('fine')], overrides));
  expect(body.split('\n')[0]).toContain('The model API answered 529. Run again later.');
  expect(body.match(/529/g)).toHaveLength(1);
  expect(body).toContain('40 of 41 skills got no verdict');
});
