import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { findMissingSecrets } from '../../../src/execution/test-runners/missing-secrets.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const missing = (result, output, source, granted = [], path = 'a.test.mjs') =>
  findMissingSecrets({ tests: { command: '', result, output }, files: [{ path, text: source }] }, granted);

describe.each(['tap', 'spec'])('under the real node --test, reporting as %s', (reporter) => {
  function afterRunning(body, granted) {
    const dir = createTemporaryDirectory();
    const source = `import assert from 'node:assert';\nimport test from 'node:test';\n${body}\n`;
    writeFiles(dir, { 'a.test.mjs': source });
    const env = Object.fromEntries(granted.map((name) => [name, 'a-value']));
    const run = spawnSync(process.execPath, [`--test-reporter=${reporter}`, 'a.test.mjs'], { cwd: dir, env });
    const output = `${run.stdout}${run.stderr}`;
    return missing(run.status ? 'failed' : /pass 0/.test(output) ? 'no-tests' : 'passed', output, source, granted);
  }
  const key = 'const key = process.env.MAPS_API_KEY;\n';
  const wrong = "test('adds', () => assert.equal(1 + 1, 3));";

  test.each([
    ['throw for it', `${key}test('t', () => { if (!key) throw new Error('MAPS_API_KEY is not set'); });`],
    ['throw for it on import', `${key}if (!key) throw new Error('Set MAPS_API_KEY first');`],
    ['exit for it', `${key}if (!key) { console.error('MAPS_API_KEY is required'); process.exit(1); }`],
    ['assert that it is there', `${key}test('t', () => {\n  assert.ok(key);\n});`],
    ['are refused without it', `${key}test('t', () => { throw new Error('maps answered 401'); });`],
    ['all skip without it', `${key}test('t', { skip: !key }, () => {});`],
    ['partly skip without it', `${key}test('u', () => {});\ntest('t', (t) => {\nif (!key)\nreturn t.skip();\n});`],
    ['skip and say why', "test('t', { skip: 'no MAPS_API_KEY' }, () => {});"],
  ])('names the key when tests %s', (_, body) => {
    expect(afterRunning(body, ['WEATHER_API_KEY'])).toEqual(['MAPS_API_KEY']);
  });

  test.each([
    ['reads an optional key', `${key}${wrong}`],
    ['logs that a key is absent', `console.log('MAPS_API_KEY is not set');\n${wrong}`],
    ['has it in a title', `${key}test('throws when MAPS_API_KEY is missing', () => assert.equal(1, 2));`],
    ['expects an error about it', "test('t', () => assert.throws(() => JSON.parse('{'), /MAPS_API_KEY is required/));"],
    ['sits beside a skip for a key', `${key}test('t', { skip: !key && 'no MAPS_API_KEY' }, () => {});\n${wrong}`],
    ['is skipped whatever the keys', `${key}test.skip('t', () => {\n  assert.ok(key);\n});`],
    ['is refused with a granted key', `${key}process.env.WEATHER_API_KEY;\ntest('t', () => assert.equal(401, 200));`],
    ['wants a setting that is no key', "throw new Error('BASE_URL is not set');"],
  ])('names none for a test that %s', (_, body) => {
    expect(afterRunning(body, ['WEATHER_API_KEY'])).toEqual([]);
  });
});

test.each(['WEATHR_API_KEY', 'WEATHER_APIKEY', 'WEATHER_KEY', 'WEATHER_API_TOKEN', 'OPENWEATHER_API_KEY', 'API_KEY'])(
  '%s is a wrong name for the granted WEATHER_API_KEY, and stays a failure',
  (name) => {
    expect(missing('failed', `Error: ${name} is not set`, `process.env.${name}`, ['WEATHER_API_KEY'])).toEqual([]);
  },
);

test.each([
  ['EXA_API_KEY', 'YDC_API_KEY'],
  ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY'],
  ['AWS_SECRET_ACCESS_KEY', 'AWS_ACCESS_KEY_ID'],
  ['TRELLO_TOKEN', 'TRELLO_API_KEY'],
])('%s is another key than %s', (name, held) => {
  const source = `process.env.${name};\nprocess.env.${held};`;
  expect(missing('failed', `Error: ${name} is not set`, source, [held])).toEqual([name]);
});

test('a key that only a library reads is found in the output', () => {
  const output = 'error: The OPENAI_API_KEY environment variable is missing or empty; either provide it, or pass one.';
  expect(missing('failed', output, 'new OpenAI();')).toEqual(['OPENAI_API_KEY']);
});

test('source that a runner quotes around another failure is no report of a missing key', () => {
  const source = "if (!process.env.MAPS_API_KEY) throw new Error('MAPS_API_KEY is required');";
  const output = `3 | ${source}\n4 | expect(sum).toBe(3);\n          ^\nerror: expect(received).toBe(expected)`;
  expect(missing('failed', output, source)).toEqual([]);
});

test('a key that only a README or a comment names is not wanted', () => {
  expect(missing('failed', 'Error: 401', 'export env MAPS_API_KEY', [], 'README.md')).toEqual([]);
  expect(missing('failed', 'Error: 401', '// process.env.MAPS_API_KEY')).toEqual([]);
});

test('megabytes of hostile source and output are read in bounded time', () => {
  const text = `${'if skip( A_'.repeat(100_000)}\n${' \n'.repeat(200_000)}${`${'if assert '.repeat(50)}\n`.repeat(2000)}`;
  for (const result of ['failed', 'no-tests']) expect(missing(result, text, text)).toEqual([]);
}, 20_000);
