import { expect, test } from 'vitest';
import { renderBadge, renderResults } from '../../src/report/markdown/history.ts';
import { appendRun } from '../../src/scoring/verdict/history/append.ts';
import { readMarkdown, readXml } from '../support/markup.ts';
import * as make from '../support/records.ts';

/** Each list of skills is a day's run. */
const createHistory = (days, overrides) =>
  days.reduce(
    (history, skills, day) =>
      appendRun(history, make.createRunRecord(skills, { startedAt: `2027-01-0${day + 1}T06:00:00Z`, ...overrides })),
    { schemaVersion: 1, skills: [] },
  );
const unmeasured = (name) => make.createSkillResult(name, [make.createAnswerCase('c', [make.createFaultTrial()])]);
const renderBadgeFor = (...days) => readXml(renderBadge(createHistory(...days)))['aria-label'];

test("RESULTS.md gives each skill's score, trend and last change, the worst first", () => {
  const history = createHistory([
    [make.createPassingSkill('edited'), make.createPassingSkill('steady')],
    [make.createAnswerSkill('edited', 3, { digest: 'new' })],
    [make.createFailingSkill('edited', { digest: 'new' })],
  ]);
  expect(readMarkdown(renderResults(history)).rows).toMatchObject([
    {
      Skill: 'edited',
      Status: '❌ failed',
      Score: '0.25',
      Change: '-0.50',
      Trend: '█▆▃',
      'Last run': '2027-01-03 at commit 4f2a9c1',
      'Skill last changed': '2027-01-02 at commit 4f2a9c1',
    },
    { Skill: 'steady', Score: '1.00', Change: '–', 'Skill last changed': '–' },
  ]);
});

test('an outage is no score and no drop', () => {
  const [row] = readMarkdown(renderResults(createHistory([[make.createPassingSkill('a')], [unmeasured('a')]]))).rows;
  expect(row).toMatchObject({ Status: '⚠️ not measured', Score: '–', Change: '–', Trend: '█' });
});

test('the badge counts each gated skill once, by its worst agent', () => {
  const agent = { name: 'codex', version: null, model: null };
  const skills = [
    make.createPassingSkill('a'),
    make.createFailingSkill('a', { agent }),
    make.createPassingSkill('b'),
    make.createSkillResult('c'),
  ];
  expect(renderBadgeFor([skills])).toBe('skills: 1/2 passing');
  expect(renderBadgeFor([])).toBe('skills: no evals');
});

test('both mark the scores of a scripted model', () => {
  const days = [[make.createPassingSkill('a')]];
  expect(renderBadgeFor(days, { scripted: true })).toBe('skills: 1/1 passing (scripted)');
  expect(renderResults(createHistory(days, { scripted: true }))).toContain('A scripted model answered');
});
