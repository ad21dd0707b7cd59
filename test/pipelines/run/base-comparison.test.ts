import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createChecklistSkill } from '../../support/checklist-skill.ts';
import { runCli } from '../../support/cli.ts';
import { createRepository, createTemporaryDirectory } from '../../support/repository.ts';
import { getArmTrials, RECITER } from '../../support/trials.ts';

/** The agent exits with an error if the skill says CRASH, and otherwise replies with the skill's text. */
const AGENT = `grep -q CRASH "$SKILLGATE_SKILL_DIR/SKILL.md" && exit 7; ${RECITER}`;

function createChange(baseFiles, headFiles) {
  const repo = createRepository(baseFiles);
  repo.write(headFiles);
  const [HOME, outputDirectory] = [createTemporaryDirectory(), createTemporaryDirectory()];
  const flags = ['--base', 'main', '--baseline', 'none', '--agent-command', AGENT, '--out', outputDirectory];
  async function run() {
    const { exitCode, all } = await runCli(repo.dir, ['run', ...flags], { HOME });
    const readOutput = (name) => readFileSync(join(outputDirectory, name), 'utf8');
    const { skills } = JSON.parse(readOutput('run.json'));
    const results = Object.fromEntries(skills.map((result) => [result.name, result]));
    return { exitCode, terminal: all.replace(/\s+/g, ' '), results, markdown: readOutput('report.md') };
  }
  return { ...repo, run };
}

test('--base reports a regression of a passing skill, and runs only the base trials that it needs', async () => {
  const { run } = createChange(
    {
      ...createChecklistSkill('worse', 4),
      ...createChecklistSkill('perfect', 4),
      ...createChecklistSkill('same', 3),
      ...createChecklistSkill('crashing-base', 4, 'CRASH'),
    },
    {
      ...createChecklistSkill('worse', 3),
      ...createChecklistSkill('perfect', 4, 'Edited.'),
      ...createChecklistSkill('same', 3, 'Edited.'),
      ...createChecklistSkill('crashing-base', 3),
      ...createChecklistSkill('new', 3),
    },
  );
  const { exitCode, terminal, results, markdown } = await run();
  expect(exitCode, terminal).toBe(0);

  expect(results.worse.regression).toMatchObject({ status: 'regressed', gates: [{ head: 0.75, base: 1 }] });
  const [verdict, reason] = markdown.split('\n');
  expect(verdict).toBe('### ⚠️ skillgate: 1 regression, 5 skills passed');
  expect(reason).toMatch(/`worse` regressed from the base.* 1\.00 to 0\.75.*`case-1`.*delta.*still meets/);
  expect(reason).not.toContain('alpha');
  expect(terminal).toMatch(/worse`? regressed from the base/);

  expect(results.perfect.regression).toMatchObject({ status: 'not-regressed', gates: [{ head: 1, base: null }] });
  expect(getArmTrials(results.perfect, 'base')).toEqual([]);
  expect(results.same.regression).toMatchObject({ status: 'not-regressed', gates: [{ head: 0.75, base: 0.75 }] });
  expect(results.new.regression).toBeUndefined();
  expect(results['crashing-base']).toMatchObject({
    status: 'passed',
    score: 0.75,
    regression: { status: 'not-measured' },
  });
  expect(markdown).toContain('The comparison with the base is incomplete.');

  const rerun = await run();
  expect(rerun.results.worse.regression.status).toBe('regressed');
  const trials = ['worse', 'same'].flatMap((name) =>
    ['skill', 'base'].flatMap((arm) => getArmTrials(rerun.results[name], arm)),
  );
  expect(new Set(trials.map(({ cached }) => cached))).toEqual(new Set([true]));
});

test('--base distinguishes a failing skill that regressed from one that already failed', async () => {
  const { run } = createChange(
    { ...createChecklistSkill('broken', 4), ...createChecklistSkill('weak', 1) },
    { ...createChecklistSkill('broken', 0), ...createChecklistSkill('weak', 1, 'Edited.') },
  );
  const { exitCode, results, markdown } = await run();
  expect(exitCode).toBe(1);
  expect(results).toMatchObject({
    broken: { status: 'failed', diagnosis: { kind: 'this-change' }, regression: { status: 'regressed' } },
    weak: { status: 'failed', diagnosis: { kind: 'already-broken' }, regression: { status: 'not-regressed' } },
  });
  expect(markdown).toMatch(/^.*1 regression, 2 skills failed\n.*`broken` regressed from the base.*alpha/);
});
