import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { startReleaseRegistry } from '../../support/releases.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';
import { startWeatherFixture } from '../../support/weather.ts';

const createNodeTest = (body) => `import assert from 'node:assert';\nimport test from 'node:test';\n${body}\n`;
const PASSES = createNodeTest("test('adds', () => assert.equal(1 + 1, 2));");
const MANIFEST = { type: 'module', scripts: { test: 'node --test' } };

/** A skill called `name` with these files in its assets. */
const createSeedSkill = (name, assets, evals) => ({
  ...createSkillFiles(name, evals),
  ...Object.fromEntries(Object.entries(assets).map(([path, text]) => [`skills/${name}/assets/${path}`, text])),
});
const runVerify = (files, args = [], env = {}) =>
  runCli(createRepository(files).dir, ['verify', '--json', ...args], env);

test('the example passes with no model, then fails once its service changes', async () => {
  const [service, api] = [await startWeatherFixture(), await startModel()];
  const { dir, git } = createRepository({ ...service.files, ...createSkillFiles('prose') });
  const env = { ...service.env, ...api.env };
  const before = await runCli(dir, ['verify', '--json', ...service.grantFlags], env);
  expect(before.exitCode, before.all).toBe(0);
  expect(before.json).toMatchObject({ status: 'passed', skills: [{ name: 'weather-client', status: 'passed' }] });
  expect(service.statuses).toContain(200);

  service.renameFields();
  const after = await runCli(dir, ['verify', ...service.grantFlags], env);
  expect(after.exitCode).toBe(1);
  expect(after.stdout).toMatch(/^✗ skills\/weather-client: failed\. The reference tests fail .*`npm test`/);
  expect(after.stdout).toContain('implausible temperature');
  expect(api.requests).toEqual([]);
  expect(git('status', '--porcelain', '--ignored')).toBe('');
});

test('a key that was not granted is named, and no test runs', async () => {
  const service = await startWeatherFixture();
  const { exitCode, json } = await runVerify(service.files, [], service.env);
  expect(exitCode).toBe(3);
  expect(json.skills).toMatchObject([{ status: 'not-measured', runs: [] }]);
  expect(json.skills[0].reason).toMatch(/^Cannot verify\..*--secret WEATHER_API_KEY/);
});

test.each([
  ['no assets', {}, /no package\.json or pyproject\.toml.*"verify"/],
  ['tests without a manifest', { 'a.test.mjs': PASSES }, /no package\.json or pyproject\.toml/],
  ['a manifest without tests', { 'package.json': MANIFEST }, /ran no test/],
  ['a broken manifest', { 'package.json': '{ "scripts": ' }, /skills\/maps\/assets\/package\.json cannot be read/],
  ['a broken pyproject', { 'pyproject.toml': '[project' }, /skills\/maps\/assets\/pyproject\.toml cannot be read/],
  [
    'tests that want a key which no case lists',
    { 'package.json': MANIFEST, 'a.test.js': "if (!process.env.MAPS_KEY) throw new Error('MAPS_KEY is not set');" },
    /--secret MAPS_KEY/,
  ],
  [
    'tests that partly skip for want of a key',
    { 'package.json': MANIFEST, 'a.test.js': `${PASSES}test('t', { skip: !process.env.MAPS_KEY }, () => {});` },
    /--secret MAPS_KEY/,
  ],
])('a skill with %s cannot be verified', async (_, assets, expectedReason) => {
  const { exitCode, json } = await runVerify(createSeedSkill('maps', assets), ['maps']);
  expect(json.skills[0].reason).toMatch(/^Cannot verify\./);
  expect(json.skills[0].reason).toMatch(expectedReason);
  expect([exitCode, json.status]).toEqual([3, 'not-measured']);
});

test('a repository without a seed skill does not pass, but a change that affects none does', async () => {
  const { dir, write } = createRepository(createSkillFiles('prose'));
  expect(await runCli(dir, ['verify'])).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('Cannot verify'),
  });
  write(createSkillFiles('prose', undefined, 'Edited.'));
  expect(await runCli(dir, ['verify', '--base', 'main'])).toMatchObject({ exitCode: 0 });
});

test('each project in the assets is run, and a failure outranks a skill that cannot be verified', async () => {
  const { exitCode, json } = await runVerify({
    ...createSeedSkill('maps', {
      'browser/package.json': `\uFEFF${JSON.stringify(MANIFEST)}\r\n`,
      'browser/a.test.js': createNodeTest("test('adds', () => assert.equal(1 + 1, 3));"),
      'server/package.json': { type: 'module' },
      'server/a.test.js': PASSES,
      'server/fixture/package.json': MANIFEST,
    }),
    ...createSeedSkill('other', { 'a.test.mjs': PASSES }),
  });
  expect(exitCode).toBe(1);
  expect(json.skills.map(({ status }) => status)).toEqual(['failed', 'not-measured']);
  expect(json.skills[0].runs).toMatchObject([
    { cwd: 'assets/browser', command: 'npm test', result: 'failed' },
    { cwd: 'assets/server', command: 'node --test', result: 'passed' },
  ]);
});

test('the verify setting names the commands, and a runner that is not installed is no failure', async () => {
  const { json } = await runVerify({
    ...createSeedSkill('maps', { 'check.sh': 'echo all good' }),
    ...createSeedSkill('other', { 'main.zig': '' }),
    'skillgate.yaml': 'per-skill:\n  maps: { verify: sh check.sh }\n  other: { verify: no-such-runner test }\n',
  });
  expect(json.skills).toMatchObject([
    { status: 'passed', runs: [{ output: expect.stringContaining('all good') }] },
    { status: 'not-measured', reason: expect.stringContaining('no-such-runner, which is not installed') },
  ]);
});

test('tests that hang fail at the time limit', async () => {
  const files = {
    ...createSeedSkill('maps', { 'a.txt': '' }),
    'skillgate.yaml': 'per-skill: { maps: { verify: sleep 100 } }',
  };
  const { exitCode, json } = await runVerify(files, ['--timeout', '0.5']);
  expect([exitCode, json.skills[0].runs[0].result]).toEqual([1, 'timed-out']);
});

test('Ctrl-C is no failure of the tests', async () => {
  const service = await startWeatherFixture();
  const waits = `fetch('${service.url}'); setTimeout(() => {}, 100_000);`;
  const running = startCli(
    createRepository(createSeedSkill('maps', { 'package.json': MANIFEST, 'a.test.js': waits })).dir,
    ['verify', ...service.grantFlags],
    service.env,
  );
  await expect.poll(() => service.statuses.length, { timeout: 60_000 }).toBe(1);
  running.kill('SIGINT');
  expect(await running).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('Cannot verify') });
});

test('the tests hold their own secrets and a relay token, and the output holds neither', async () => {
  const api = await startModel({ agent: () => ({ text: 'pong' }) });
  const source = createNodeTest(`test('calls the model', async () => {
    const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, MAPS_KEY, OTHER_KEY } = process.env;
    console.log('holds', MAPS_KEY, OTHER_KEY, ANTHROPIC_API_KEY.endsWith('scripted-model'));
    const body = JSON.stringify({ model: 'claude-haiku-5-5', max_tokens: 9, messages: [{ role: 'user', content: 'ping' }] });
    const headers = { 'x-api-key': ANTHROPIC_API_KEY, 'content-type': 'application/json' };
    const response = await fetch(ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', headers, body });
    assert.match(await response.text(), /pong/);
  });`);
  const evals = [{ id: 'build', prompt: 'Build.', test: 'npm test', secrets: ['MAPS_KEY', 'ANTHROPIC_API_KEY'] }];
  const { exitCode, all, json } = await runVerify(
    createSeedSkill('maps', { 'package.json': MANIFEST, 'a.test.js': source }, evals),
    ['--secret', 'MAPS_KEY,OTHER_KEY'],
    { ...api.env, MAPS_KEY: 'made-up-maps-value', OTHER_KEY: 'made-up-other-value' },
  );
  expect(exitCode, all).toBe(0);
  expect(json.skills[0].runs[0].output).toContain('holds [secret MAPS_KEY] undefined false');
  expect(all).not.toContain('made-up-maps-value');
});

test('dependencies resolve afresh, whatever the lock file and node_modules hold', async () => {
  const npm = await startReleaseRegistry();
  await npm.publish('units', '1.1.0', 'export const name = "new";');
  const assets = {
    'package.json': { ...MANIFEST, dependencies: { units: '^1.0.0' } },
    'package-lock.json': { lockfileVersion: 3, packages: { 'node_modules/units': { version: '1.0.0' } } },
    'node_modules/units/package.json': { name: 'units', version: '1.0.0' },
    'a.test.js': createNodeTest("import { name } from 'units';\ntest('t', () => assert.equal(name, 'new'));"),
  };
  const { dir } = createRepository(createSeedSkill('maps', assets));
  const { json, all } = await runCli(dir, ['verify', '--json'], npm.env);
  expect(json.skills, all).toMatchObject([{ status: 'passed', dependencies: { units: '1.1.0' } }]);
  expect(existsSync(join(dir, 'skills/maps/assets/node_modules/units/index.js'))).toBe(false);
});

test('a package that is gone fails, but a registry that is down is no evidence', async () => {
  const npm = await startReleaseRegistry();
  const files = createSeedSkill('maps', {
    'package.json': { ...MANIFEST, dependencies: { units: '^1' } },
    'a.test.js': PASSES,
  });
  const gone = await runVerify(files, [], npm.env);
  expect(gone.json.skills).toMatchObject([{ status: 'failed', reason: expect.stringContaining('npm install') }]);

  npm.goDown();
  const down = await runVerify({ ...files, 'skills/maps/assets/.npmrc': 'fetch-retries=0' }, [], npm.env);
  expect(down.json.skills).toMatchObject([{ status: 'not-measured', reason: expect.stringContaining('registry') }]);
});

test('the reason quotes an error that a module qualifies, and the text fits the window', async () => {
  const { dir } = createRepository({
    ...createSkillFiles('maps'),
    'skills/maps/assets/t.sh': 'echo "client.ServiceError: no such route"; echo "FAILED (errors=1)"; exit 1',
    'skillgate.yaml': { 'per-skill': { maps: { verify: 'sh t.sh' } } },
  });
  const { json, stderr } = await runCli(dir, ['verify', '--json'], { COLUMNS: '40' });
  expect(json.skills[0].reason).toContain('client.ServiceError: no such route');
  expect(stderr.split('\n').filter(({ length }) => length > 40)).toEqual([]);
});
