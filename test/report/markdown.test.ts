import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { renderMarkdown } from '../../src/report/markdown/summary.ts';
import { getNodeText, readMarkdown } from '../support/markup.ts';
import {
  createAnswerCase,
  createAnswerSkill,
  createAnswerTrial,
  createBuildCase,
  createBuildTrial,
  createFailingSkill,
  createFaultTrial,
  createList,
  createPassingSkill,
  createRunRecord,
  createSkillResult,
  createUsage,
  OUTAGE,
} from '../support/records.ts';
import { createSampleRun } from '../support/sample-run.ts';

function renderComment(record, options) {
  const markdown = renderMarkdown(record, { limit: 65_000, ...options });
  const [verdict, reason] = markdown.split('\n');
  return { markdown, verdict, reason, ...readMarkdown(markdown) };
}
const renderSkillComment = (skill, overrides) => renderComment(createRunRecord([skill], overrides));
const sample = renderComment(createSampleRun(), { reportUrl: 'https://example.invalid/report' });
const findRow = (name) => sample.rows.find(({ Skill }) => Skill === name);

describe('the first two lines', () => {
  test('give the verdict and the diagnosis, with its evidence in view', () => {
    expect(sample.verdict).toBe('### ❌ skillgate: 2 of 6 skills failed, 1 not measured');
    expect(sample.reason).toBe(
      "`weather-client`: This change broke it: the base branch's version passes the same cases.",
    );
    expect(sample.unfolded).toContain('The reference tests pass.');
  });

  test.each([
    [
      [createPassingSkill('a'), createAnswerSkill('b', 3)],
      {},
      '✅ skillgate: 2 skills passed',
      'The lowest, `b`, scores 0.75',
    ],
    [[], {}, '✅ skillgate: no skill to evaluate', 'No skill is affected.'],
    [[], { fault: OUTAGE }, '⚠️ skillgate: not measured', 'answered 529. Run again later.'],
    [[createPassingSkill('a')], { fault: OUTAGE }, '⚠️ skillgate: not measured', 'answered 529.'],
    [[createSkillResult('a')], {}, '➖ skillgate: 1 skill without evals', '`skillgate init`'],
    [
      [createSkillResult('a'), createPassingSkill('b')],
      { requireEvals: true },
      '❌ skillgate: 1 of 2 skills without evals',
      '`a`: It has no evals',
    ],
    [
      [createPassingSkill('a')],
      { weakened: ['It removes a case.'] },
      '1 skill passed, gate weakened',
      'meets the threshold of 0.65',
    ],
    [[createPassingSkill('a')], { scripted: true }, '1 skill passed (scripted model)', 'scores 1.00'],
  ])('fit the run (%#)', (skills, overrides, verdict, reason) => {
    expect(renderComment(createRunRecord(skills, overrides))).toMatchObject({
      verdict: expect.stringContaining(verdict),
      reason: expect.stringContaining(reason),
    });
  });

  test('are followed by why each other skill blocks, before the table', () => {
    const above = sample.markdown.slice(0, sample.markdown.indexOf('| Skill'));
    expect(above).toMatch(/^`release-notes`: .*unstable.*\n\n`sql-review`: /m);
    expect(sample.markdown.match(/`sql-review`: /g)).toHaveLength(1);
  });

  test('show a drop that still passes', () => {
    const trend = { scores: [0.95], change: -0.2, beyondNoise: true, dropped: false };
    const { verdict, reason, rows } = renderSkillComment(createAnswerSkill('a', 3, { trend }));
    expect(verdict).toContain('passed');
    expect(reason).toContain('dropped to 0.75, beyond noise');
    expect(rows[0].Change).toBe('-0.20 ▼ beyond noise');
  });
});

describe('the table', () => {
  test('lists the worst first, with intervals, pass shares, lift, change and cost', () => {
    expect(sample.rows.map(({ Skill }) => Skill).join(' ')).toBe(
      'weather-client release-notes sql-review search-client commit-message pdf',
    );
    expect(findRow('commit-message')).toMatchObject({
      Status: '✅ passed',
      Score: expect.stringMatching(/^0\.96 0\.\d\d–1\.00$/),
      Change: '+0.07',
      'Without the skill': '0.33 lift +0.63',
      Cases: '3/3',
      Trials: '7',
      Cost: '$0.20',
    });
    expect(findRow('weather-client').Score).toBe('0.00 tests passed 0/3');
    expect(findRow('release-notes').Status).toBe('❌ failed unstable');
    expect(findRow('sql-review')).toMatchObject({ Status: '⚠️ not measured', Score: '–' });
    expect(sample.tables[1].find(({ Case }) => Case === 'changelog-typo')).toMatchObject({
      k: '2',
      'pass@k': '1.00',
      'pass^k': '0.00',
    });
  });

  test('never rounds a score across the threshold', () => {
    const scored = (score) =>
      renderSkillComment(createSkillResult('a', [createAnswerCase('c', [createAnswerTrial([true], { score })])]))
        .rows[0].Score;
    expect([0.6496, 0.6499999, 0.65].map((score) => scored(score).split(' ')[0])).toEqual([
      '0.6496',
      '0.649999900',
      '0.65',
    ]);
  });

  test('says beside the score that the skill was not loaded, or that this is unknown', () => {
    const loading = (skillsLoaded, load = 'auto') =>
      renderSkillComment(
        createSkillResult('a', [
          createAnswerCase('c', [createAnswerTrial([true], { evidence: { skillsLoaded } })], { load }),
        ]),
      ).rows[0].Score;
    expect(loading(['other'])).toContain('not loaded');
    expect(loading(null)).toContain('loading unknown');
    expect(loading(['a']) + loading([], 'explicit')).not.toContain('load');
  });

  test('shows passing tests as passed but not judged while the judge is down, whatever the threshold', () => {
    const trial = createBuildTrial(true, { score: 0.85, quality: { judged: false, reasoning: '' } });
    const skill = createSkillResult('a', [createBuildCase('c', [trial, trial])], { threshold: 0.9 });
    const { reason, rows, text } = renderSkillComment(skill, { threshold: 0.9 });
    expect(rows[0]).toMatchObject({ Status: '✅ passed', Score: '0.85 tests passed 2/2, not judged', Cases: '1/1' });
    expect(reason).toContain('passes on its tests');
    expect(text).not.toContain('Run this case again');
  });

  test('gives each agent a column, and an unknown cost as unknown', () => {
    const codex = { agent: { name: 'codex', version: null, model: null }, spent: createUsage(null) };
    const { verdict, reason, rows, text } = renderComment(
      createRunRecord([createPassingSkill('a'), createFailingSkill('a', codex)]),
    );
    expect(verdict).toContain('1 skill failed');
    expect(reason).toContain('`a on codex`');
    expect(rows).toEqual([
      {
        Skill: 'a',
        'claude (claude-sonnet-5-6)': expect.stringMatching(/^✅ passed 1\.00 .*cost \$0\.18$/),
        codex: expect.stringMatching(/^❌ failed 0\.25 .*cost unknown$/),
        Cost: 'unknown',
      },
    ]);
    expect(text).toContain('model calls · cost unknown');
  });

  test('gives the mean that a lift starts from, where the score is another', () => {
    const answer = createAnswerCase('c', [createAnswerTrial([true])], { without: [createAnswerTrial([true, false])] });
    const [row] = renderSkillComment(
      createSkillResult('a', [answer, createBuildCase('b', [createBuildTrial(false)])]),
    ).rows;
    expect(row['Without the skill']).toBe('0.50 with it 1.00, lift +0.50');
  });

  test('distinguishes skills of the same name by path', () => {
    const { rows } = renderComment(
      createRunRecord([createPassingSkill('a', { path: 'x/a' }), createPassingSkill('a', { path: 'y/a' })]),
    );
    expect(rows.map(({ Skill }) => Skill)).toEqual(['x/a', 'y/a']);
  });
});

describe('notices', () => {
  test.each([
    'Missed 1 of 2 prompts that should load it: summarise-commits (taken by commit-message).',
    'Falsely triggered by 1 of 2 prompts that should not load it: changelog-typo.',
    'search-with-tests is marked “capped”: the tests also pass with wrong keys',
    'Skipped from-a-script, left out of the score: Its prompt is built by a script.',
    'sql-review: The model API answered 529. Run again later.',
  ])('stay in view: %s', (notice) => expect(sample.unfolded).toContain(notice));

  const against = (arm, cases, skillResults, otherResults) =>
    createSkillResult(
      'a',
      createList(cases, (index) =>
        createAnswerCase(`c${index}`, [createAnswerTrial(skillResults)], { [arm]: [createAnswerTrial(otherResults)] }),
      ),
    );

  test('say when a skill makes things worse, and how sure that is', () => {
    const worse = (cases) => renderSkillComment(against('without', cases, [1, 1, 1, 0], [1, 1, 1, 1])).unfolded;
    expect(worse(12)).toContain(
      'The skill makes things worse than without it: 0.75 against 1.00 (-0.25 over 12 cases, interval',
    );
    expect(worse(1)).toContain(
      'may make things worse than without it: 0.75 against 1.00 (-0.25 over 1 case), which may be noise',
    );
  });

  test('name the assertions that prove nothing, in view when that is all of them', () => {
    expect(sample.text).toContain(
      '3 of 9 assertions hold without the skill, so they prove nothing about it: “The subject is imperative”',
    );
    expect(renderSkillComment(against('without', 1, [1, 1], [1, 1])).unfolded).toContain(
      '2 of 2 assertions hold without the skill',
    );
  });

  test('give a comparison its labels and the right sign, also when the newer version fails', () => {
    const labels = { skill: 'B', base: 'A' };
    const worse = renderSkillComment(against('base', 12, [1, 0, 0, 0], [1, 1, 1, 1]), { labels });
    expect(worse.reason).toContain('`B` is worse than `A`: 0.25 against 1.00 (-0.75');
    expect(worse.rows[0]).toMatchObject({ 'Score of B': expect.stringContaining('0.25'), A: '1.00 difference -0.75' });
    expect(renderSkillComment(against('base', 1, [1, 1], [1, 0]), { labels }).reason).toContain(
      '`B` scores higher than `A`: 1.00 against 0.50 (+0.50',
    );
  });

  test('merge an outage that affects many skills', () => {
    const skills = createList(30, (index) =>
      createSkillResult(`s${index}`, [createAnswerCase('c', [createFaultTrial()])]),
    );
    expect(renderComment(createRunRecord(skills)).text.match(/529/g)).toHaveLength(2);
    expect(renderComment(createRunRecord(skills, { fault: OUTAGE })).text.match(/529/g)).toHaveLength(1);
  });

  test('keep the evidence of a diagnosis for a skill without a failed case', () => {
    const diagnosis = { kind: 'secret', summary: 'A secret is missing.', evidence: ['Add --secret KEY.'] };
    const unmeasured = createSkillResult('b', [createBuildCase('c', [createFaultTrial()])], { diagnosis });
    expect(renderComment(createRunRecord([createFailingSkill('a'), unmeasured])).text).toMatch(
      /b: A secret is missing\..*Add --secret KEY\./s,
    );
  });
});

test("each failure's evidence and command are folded, and the report is linked", () => {
  const [failure] = sample.all('details').map((node) => getNodeText(node));
  expect(failure).toMatch(/client-with-tests: scored 0\.00, 3 of 3 trials failed.*no such route/s);
  expect(failure).toContain('skillgate run skills/weather-client --case client-with-tests');
  expect(failure).toContain('request (weather.js:10:27)\nok 2');
  expect(sample.unfolded).not.toContain('no such route');
  expect(sample.all('a').map(({ attrs }) => attrs[0].value)).toEqual(['https://example.invalid/report']);
});

test('a typical change takes one screen, however many of its cases fail', () => {
  const cases = createList(40, (index) => createAnswerCase(`c${index}`, [createAnswerTrial([false])]));
  const { root, rows } = renderComment(
    createRunRecord([createSkillResult('a', cases), createPassingSkill('b'), createPassingSkill('c')]),
  );
  const blocks = root.childNodes.filter(({ tagName }) => tagName);
  expect(blocks.length + rows.length).toBeLessThanOrEqual(15);
});

describe('a large run', () => {
  const broken = (index) =>
    createSkillResult(
      `broken-${index}`,
      createList(10, (id) =>
        createBuildCase(`c${id}`, [createBuildTrial(false, { output: '天気 failed\n'.repeat(2000) })]),
      ),
    );
  const record = createRunRecord([
    ...createList(480, (index) => createPassingSkill(`fine-${index}`)),
    ...createList(20, broken),
  ]);

  test('of 500 skills fits a comment, with evidence for every failed skill and a count of what is left out', () => {
    const { markdown, tables, text } = renderComment(record);
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(65_000);
    for (let index = 0; index < 20; index++) expect(text).toContain(`skillgate run skills/broken-${index} --case`);
    expect(tables.flat().length + Number(/(\d+) more skills, none of them worse/.exec(text)[1])).toBe(500);
  });

  test('is never truncated inside a table, a details element or a code block, at any limit', async () => {
    const check = (limit) => {
      const markdown = renderMarkdown(record, { limit });
      expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(limit);
      expect(markdown).toContain('20 of 500 skills failed');
      expect(markdown.split('<details>')).toHaveLength(markdown.split('</details>').length);
      expect(markdown.split(/^```/m).length % 2).toBe(1);
      const widths = markdown
        .split('\n')
        .filter((line) => line.startsWith('|'))
        .map((line) => line.split('|').length);
      expect(new Set(widths).size).toBeLessThanOrEqual(1);
    };
    await fc.assert(fc.property(fc.integer({ min: 400, max: 65_000 }), check), {
      seed: 8,
      numRuns: 10,
      examples: [[400], [1500]],
    });
  });
});
