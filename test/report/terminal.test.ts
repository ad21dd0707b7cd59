import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { renderTerminal } from '../../src/report/terminal/summary.ts';
import * as make from '../support/records.ts';
import { createSampleRun } from '../support/sample-run.ts';

const renderLines = (record, columns) => renderTerminal(record, { columns, color: false }).trimEnd().split('\n');
const WIDE = ['天気予報', 'cafe\u0301', '🌦️-sky', '👩‍💻', '👍🏽', '🇳🇴', 'plain'];

test('shows the table, then evidence and commands, and ends on the verdict and the report', () => {
  const text = renderTerminal(createSampleRun(), { columns: 120, color: false, reportPath: 'out/report.html' });
  expect(text).toMatch(
    /^Skill +Status +Score.*no such route.*--case client-with-tests\n.*2 of 6 skills failed.*\$0\.54/s,
  );
  expect(text.endsWith('Report: out/report.html\n')).toBe(true);
});

test.each([20, 40, 60, 80, 100, 140])(
  'at %i columns only the commands, which must copy whole, are wider',
  (columns) => {
    const record = createSampleRun();
    record.skills.push(...WIDE.map((name) => make.createFailingSkill(name.repeat(3))));
    const lines = renderLines(record, columns);
    expect(lines.filter((line) => stringWidth(line) > columns && !line.startsWith('  skillgate run '))).toEqual([]);
    expect(lines).toContain('  skillgate run skills/weather-client --case client-with-tests');
  },
);

test('columns line up whatever the script', () => {
  const rows = renderLines(make.createRunRecord(WIDE.map((name) => make.createPassingSkill(name))), 120).slice(
    1,
    WIDE.length + 1,
  );
  expect(rows.map((row) => stringWidth(row.slice(0, row.indexOf('✓ passed'))))).toEqual(WIDE.map(() => 10));
});

test('a usual table stays a table at 80 columns, and becomes a list where it cannot', () => {
  const record = make.createRunRecord([
    make.createPassingSkill('commit-message'),
    make.createFailingSkill('weather-client'),
  ]);
  expect(renderLines(record, 80)[0]).toMatch(/^Skill +Status +Score .* Cost$/);
  expect(renderLines(record, 30).slice(0, 2)).toEqual(['weather-client', '  Status: ✗ failed']);
});

test('many failures are counted, not printed', () => {
  const lines = renderLines(
    make.createRunRecord(make.createList(100, (index) => make.createFailingSkill(`s${index}`))),
    120,
  );
  expect(lines).toContain('280 more failed cases in the report');
});
