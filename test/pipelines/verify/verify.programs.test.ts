import { expect, test } from 'vitest';
import { createExampleScript } from '../../../demo/example-script.ts';
import { runCli } from '../../support/cli.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles } from '../../support/repository.ts';
import { startWeatherFixture } from '../../support/weather.ts';

const PYTHON = 'skills/weather-client-python';

test('the Python example passes on Python alone, and under uv and pytest fails once its service changes', async () => {
  const service = await startWeatherFixture('weather-client-python');
  const { dir, write } = createRepository(service.files);
  const verify = async () =>
    (await runCli(dir, ['verify', '--json', ...service.grantFlags], service.env)).json.skills[0];
  expect(await verify()).toMatchObject({ status: 'passed', runs: [{ command: 'python3 -m unittest' }] });

  write({ [`${PYTHON}/assets/test_plain.py`]: 'def test_plain():\n    assert 1 + 1 == 2\n' });
  const run = { command: 'uv run pytest', output: expect.stringContaining('4 passed') };
  expect(await verify()).toMatchObject({ status: 'passed', runs: [run] });
  service.renameFields();
  expect(await verify()).toMatchObject({ status: 'failed', reason: expect.stringContaining('KeyError') });
});

test('the Python example passes its build case through Claude Code, uv and pytest', async () => {
  const [service, api] = [
    await startWeatherFixture('weather-client-python'),
    await startModel({ agent: createExampleScript }),
  ];
  const evals = `${PYTHON}/evals/evals.yaml`;
  const files = { ...service.files, [evals]: service.files[evals].replaceAll('python3 -m unittest', 'uv run pytest') };
  const args = ['run', '--json', '--trials', '1', '--case', 'client-with-tests', ...service.grantFlags];
  const { json } = await runCli(createRepository(files).dir, args, { ...service.env, ...api.env });
  expect(json.skills[0].cases[0].arms[0].trials[0].evidence).toMatchObject({
    tests: { result: 'passed', output: expect.stringContaining('3 passed') },
    wrongKeyTests: { result: 'failed' },
  });
});

test('each language in one skill has its own runner', async () => {
  const assets = 'skills/maps/assets';
  const { json, all } = await runCli(
    createRepository({
      ...createSkillFiles('maps'),
      [`${assets}/package.json`]: {},
      [`${assets}/a.spec.ts`]:
        "import { expect, test } from 'bun:test';\ntest('t', () => expect(1 as number).toBe(1));",
      [`${assets}/pyproject.toml`]: '[project]\r\nname = "maps"\r\nversion = "1.0"\r\n',
      [`${assets}/tests/test_a.py`]: 'def test_a():\n    assert True\n',
    }).dir,
    ['verify', '--json'],
  );
  expect(json.skills[0].runs, all).toMatchObject([
    { command: 'bun test', result: 'passed' },
    { command: 'uv run pytest', result: 'passed' },
  ]);
});

// The TypeScript seed installs tsx, from the registry that this machine's npm uses.
test.each(['typescript', 'python'])('a new %s seed passes check and verify at once', async (language) => {
  const { dir } = createRepository();
  expect((await runCli(dir, ['init', '--seed', 'maps', '--language', language])).exitCode).toBe(0);
  expect((await runCli(dir, ['check'])).exitCode).toBe(0);
  const network = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_registry|node_extra_ca_certs|https?_proxy)$/i.test(name),
  );
  const { exitCode, all } = await runCli(dir, ['verify'], Object.fromEntries(network));
  expect(exitCode, all).toBe(0);
});
