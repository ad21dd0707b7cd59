import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderJunit } from '../../src/report/junit.ts';
import { getExitCode } from '../../src/scoring/verdict/decide.ts';
import { readXml } from '../support/markup.ts';
import * as make from '../support/records.ts';
import { createSampleRun } from '../support/sample-run.ts';

const listTestCases = (suite) => suite.children.filter(({ tag }) => tag === 'testcase');
const listOutcomes = (record) =>
  Object.fromEntries(
    readXml(renderJunit(record))
      .children.flatMap(listTestCases)
      .map(({ classname, name, children }) => [`${classname}/${name}`, children[0]]),
  );

test('a failed case is a failure with its evidence, and one that is not measured is an error', () => {
  expect(listOutcomes(createSampleRun())).toMatchObject({
    'weather-client/client-with-tests': {
      tag: 'failure',
      text: expect.stringMatching(/no such route.*skillgate run/s),
    },
    'sql-review/slow-join': { tag: 'error', message: 'The model API answered 529. Run again later.' },
    'search-client/from-a-script': { tag: 'skipped' },
    'pdf/pdf': { tag: 'skipped' },
    'commit-message/revert': undefined,
  });
  expect(readXml(renderJunit(createSampleRun()))).toMatchObject({ tests: '13', failures: '2', errors: '1' });
});

test('a case with a low score is no failure if its gate passes', () => {
  expect(listOutcomes(createSampleRun())['release-notes/changelog-typo'].tag).toBe('system-out');
});

test('a skill that cannot be loaded is one failure', () => {
  const problems = [{ level: 'error', in: 'skill', file: 'SKILL.md', line: 1, message: 'No frontmatter.' }];
  const skill = make.createSkillResult('a', [make.createAnswerCase('c', []), make.createAnswerCase('d', [])], {
    problems,
  });
  expect(Object.values(listOutcomes(make.createRunRecord([skill])))).toMatchObject([
    { tag: 'failure', message: expect.stringContaining('No frontmatter.') },
  ]);
});

test('a scripted model is named on every test', () => {
  expect(
    Object.keys(listOutcomes(createSampleRun({ scripted: true }))).filter((name) => !name.includes('scripted')),
  ).toEqual([]);
});

test('its totals always agree with the exit code', async () => {
  const trials = (made) =>
    fc.array(fc.oneof(fc.boolean().map(made), fc.constant(make.createFaultTrial())), { maxLength: 4 });
  const anyCase = fc.oneof(
    trials((held) => make.createAnswerTrial([held])).map((some) => (id) => make.createAnswerCase(id, some)),
    trials((passed) => make.createBuildTrial(passed)).map((some) => (id) => make.createBuildCase(id, some)),
  );
  const skills = fc.array(fc.option(fc.array(anyCase, { maxLength: 4 })), { maxLength: 3 });
  const check = (all, requireEvals, stopped) => {
    const results = all.map((cases, index) =>
      make.createSkillResult(
        `s${index}`,
        cases?.map((made, id) => made(`c${id}`)),
      ),
    );
    const record = make.createRunRecord(results, { requireEvals, fault: stopped ? make.OUTAGE : undefined });
    const { failures, errors } = readXml(renderJunit(record));
    expect(failures > 0 ? 1 : errors > 0 ? 3 : 0).toBe(getExitCode(record));
  };
  await fc.assert(fc.property(skills, fc.boolean(), fc.boolean(), check), { seed: 8, numRuns: 500 });
});
