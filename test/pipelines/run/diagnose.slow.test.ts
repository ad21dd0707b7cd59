import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createExampleScript } from '../../../demo/example-script.ts';
import { runCli } from '../../support/cli.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { startWeatherFixture } from '../../support/weather.ts';

const SEED = 'skills/weather-client';
const BUILD = { id: 'client', prompt: 'Build it.', test: 'node --test', secrets: ['WEATHER_API_KEY'] };

/** An agent that does what the skill's `Run:` line says, so that editing the skill changes what it builds. */
const OBEDIENT = `eval "$(sed -n 's/^Run: //p' "$SKILLGATE_SKILL_DIR/SKILL.md")"`;
const COPY = 'cp "$SKILLGATE_SKILL_DIR"/assets/* .';
const MISCOPY = `${COPY}; sed s/temperature_c/temp/ "$SKILLGATE_SKILL_DIR/assets/weather.js" > weather.js`;
const createSkillWithCommand = (command) => ({
  [`${SEED}/SKILL.md`]: createSkillFiles('weather-client', undefined, `Run: ${command}`)[`${SEED}/SKILL.md`],
});
const createFilesWithCases = (...evals) => ({ [`${SEED}/evals/evals.yaml`]: { evals } });

/** The example seed skill with `base` on main, and `change` in the working tree. */
async function runEvaluation({ base = {}, change, before, agent, args = [] } = {}) {
  const [service, api] = [await startWeatherFixture(), await startModel({ agent })];
  const repo = createRepository({
    ...service.files,
    ...createSkillWithCommand(COPY),
    ...createFilesWithCases(BUILD),
    ...base,
  });
  repo.write(typeof change === 'function' ? change(service.files) : (change ?? {}));
  before?.(service);
  const out = createTemporaryDirectory();
  const flags = [...(agent ? [] : ['--agent-command', OBEDIENT]), ...(change ? ['--base', 'main'] : []), ...args];
  const run = await runCli(repo.dir, ['run', '--json', '--out', out, ...service.grantFlags, ...flags], {
    ...service.env,
    ...api.env,
  });
  expect(run.json, run.all).toBeDefined();
  const [result] = run.json.skills;
  const { kind, summary, evidence = [] } = result.diagnosis ?? {};
  const markdown = readFileSync(join(out, 'report.md'), 'utf8');
  return { ...run, result, kind, summary, evidence: evidence.join('\n'), markdown, service, api };
}

const TWO = ['--trials', '2'];

describe('a secret is missing', () => {
  const createReferenceTest = (body) => ({
    [`${SEED}/assets/maps.test.js`]: `import test from 'node:test';\nconst key = process.env.MAPS_API_KEY;\n${body}`,
  });
  test.each([
    ['fail', "test('maps', () => { if (!key) throw new Error('MAPS_API_KEY is not set'); });"],
    ['skip', "test('maps', { skip: !key }, () => {});"],
  ])('when tests %s for a key that the skill never mentions', async (_, body) => {
    const { exitCode, result, kind, summary, markdown } = await runEvaluation({ base: createReferenceTest(body) });
    expect([exitCode, result.status, result.score, kind]).toEqual([3, 'not-measured', null, 'secret']);
    expect(summary).toMatch(/^A secret is missing\..*--secret MAPS_API_KEY/);
    expect(markdown).toMatch(/MAPS_API_KEY=\$\{\{ secrets.MAPS_API_KEY }}/);
    expect(result.cases[0].arms[0].trials.length).toBeLessThanOrEqual(2);
  });
});

describe('the reference tests fail too', () => {
  const before = (service) => service.renameFields();

  test('the assets or upstream broke, and the report says so first', async () => {
    const { exitCode, kind, summary, evidence, markdown } = await runEvaluation({ before, args: TWO });
    expect([exitCode, kind]).toEqual([1, 'upstream']);
    expect(summary).toMatch(/^The assets or upstream broke/);
    expect(evidence).toMatch(/reference tests fail/);
    expect(markdown.split('\n')[1]).toContain('The assets or upstream broke');
  });

  test('diagnoses `upstream` and runs no base trials when the reference tests also fail on the base', async () => {
    const { kind, summary, evidence } = await runEvaluation({
      before,
      change: createSkillWithCommand(`${COPY} # reworded`),
      args: TWO,
    });
    expect(kind).toBe('upstream');
    expect(summary).toContain('as they do on the base branch');
    expect(evidence).not.toContain("base branch's version");
  });

  test('a change that breaks the assets is', async () => {
    const client = `${SEED}/assets/weather.js`;
    const change = (files) => ({ [client]: files[client].replace('temperature_c', 'temp') });
    const { kind, summary } = await runEvaluation({ change, args: TWO });
    expect(kind).toBe('this-change');
    expect(summary).toMatch(/reference tests fail too, and the base branch's pass/);
  });
});

describe('its description does not trigger', () => {
  const agent = () => ({ text: 'Done.' });
  test.each([
    ['a trigger case', { id: 'asks', prompt: 'Is it raining?', should_trigger: true }],
    ['a build case that leaves loading to the agent', { ...BUILD, id: 'asks', load: 'auto' }],
  ])('in %s, which needs no experiment', async (_, result) => {
    const { kind, evidence, service } = await runEvaluation({
      base: createFilesWithCases(result),
      agent,
      args: ['--trials', '1'],
    });
    expect(kind).toBe('not-triggered');
    expect(evidence).toBe('In `asks` the agent did not load it in 1 of 1 trial.');
    expect(service.statuses).toEqual([]);
  });
});

describe('with the base branch', () => {
  test('this change broke it, when the base passes the same cases', async () => {
    const { exitCode, kind, summary, evidence } = await runEvaluation({ change: createSkillWithCommand(MISCOPY) });
    expect([exitCode, kind]).toEqual([1, 'this-change']);
    expect(summary).toMatch(/^This change broke it/);
    expect(evidence).toMatch(/base branch's version passed `client`/);
    expect(evidence).toMatch(/reference tests pass/);
  });

  test('it was broken before, when the base fails too', async () => {
    const { kind, summary, evidence } = await runEvaluation({
      base: createSkillWithCommand(MISCOPY),
      change: createSkillWithCommand(`${MISCOPY} # x`),
      args: TWO,
    });
    expect(kind).toBe('already-broken');
    expect(summary).toMatch(/^It was broken before this change/);
    expect(evidence).toMatch(/base branch's version failed `client`/);
  });

  test('a new case that the unchanged skill fails is pointed out, with no trial of the base', async () => {
    const change = createFilesWithCases({ ...BUILD, id: 'stricter', test: 'node --test && test -f README.md' });
    const { kind, summary, evidence } = await runEvaluation({ change, args: TWO });
    expect(kind).toBe('already-broken');
    expect(summary).toContain('check the case too');
    expect(evidence).toContain('This change adds or edits `stricter`');
    expect(evidence).not.toContain("base branch's version");
  });

  test('a change that keeps the skill from loading broke it', async () => {
    const { kind, summary } = await runEvaluation({ change: { [`${SEED}/SKILL.md`]: '' } });
    expect(kind).toBe('this-change');
    expect(summary).toContain('cannot be loaded');
  });
});

test('the skill or its eval is unstable, when trials disagree', async () => {
  let trials = 0;
  const copy = createBashCall('cp ~/.claude/skills/weather-client/assets/* .');
  const agent = ({ step }) => (step === 0 && trials++ === 0 ? copy : undefined);
  const { kind, evidence } = await runEvaluation({ agent, args: TWO });
  expect(kind).toBe('unstable');
  expect(evidence).toContain('`client` passed 1 of 2 trials.');
});

describe('the evidence does not decide', () => {
  test('without a base, and says what it ruled out', async () => {
    const { kind, summary, evidence } = await runEvaluation({ base: createSkillWithCommand(MISCOPY), args: TWO });
    expect(kind).toBe('undecided');
    expect(summary).toMatch(/^The evidence does not determine the cause/);
    expect(evidence).toMatch(/no base version.*--base REF.*\n.*reference tests pass/);
  });

  test("and names the repository's files that the workspace lacked", async () => {
    const base = {
      [`${SEED}/assets`]: null,
      'src/math.js': '',
      ...createSkillWithCommand('true'),
      ...createFilesWithCases({ id: 'edit', prompt: 'Extend the library.', test: 'cat src/math.js src/absent.js' }),
    };
    const { kind, evidence } = await runEvaluation({ base, args: TWO });
    expect(kind).toBe('undecided');
    expect(evidence).toMatch(/^The workspace of `edit` lacked `src\/math.js`, which.*`workspace: repository`/);
    expect(evidence).toContain('The skill has no reference tests');
    expect(evidence).not.toContain('assets');
  });

  test('where upstream broke but the skill cannot be verified', async () => {
    const base = {
      [`${SEED}/assets/package.json`]: '{',
      ...createSkillWithCommand(`${COPY}; echo '{"type":"module"}' > package.json`),
    };
    const { kind, evidence } = await runEvaluation({ base, before: (service) => service.renameFields(), args: TWO });
    expect(kind).toBe('undecided');
    expect(evidence).toContain('Upstream is not ruled out. Cannot verify');
  });
});

describe('the wrong-key check', () => {
  const ONE = ['--trials', '1'];
  const mocked = createSkillWithCommand(`echo "require('node:test')('mocked', () => {});" > a.test.cjs`);

  test("leaves the example's score alone, and a pass runs no experiment", async () => {
    const base = createFilesWithCases({ ...BUILD, prompt: 'Write a Node.js client.' });
    const { result, kind, service } = await runEvaluation({ base, agent: createExampleScript, args: ONE });
    expect([result.status, result.score, kind]).toEqual(['passed', 0.95, undefined]);
    expect(service.statuses).toEqual([200, 404, 401, 401]);
  });

  test('caps tests that never reach the service at 0.84, and says why', async () => {
    const { exitCode, result, markdown, stderr } = await runEvaluation({ base: mocked, args: ONE });
    expect([exitCode, result.score]).toEqual([0, 0.84]);
    for (const report of [markdown, stderr]) expect(report).toMatch(/wrong (key|value)/i);
  });

  test('is left out where the case opts out', async () => {
    const { result } = await runEvaluation({
      base: { ...mocked, ...createFilesWithCases({ ...BUILD, wrong_key_check: false }) },
      args: ONE,
    });
    expect(result.score).toBe(0.95);
    expect(result.cases[0].arms[0].trials[0].evidence.wrongKeyTests).toBeUndefined();
  });
});
