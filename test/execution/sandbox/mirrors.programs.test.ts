import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runTests } from '../../../src/execution/test-runners/run-tests.ts';
import { PROGRAMS, startProxy, startRegistry } from '../../support/registry.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createTestSandbox, createTimeoutSignal } from '../../support/sandbox.ts';

const PATH = `${PROGRAMS}:${dirname(process.execPath)}:/usr/bin:/bin`;
const project = (...dependencies) =>
  `[project]\nname = "work"\nversion = "1"\ndependencies = ${JSON.stringify(dependencies)}\n`;
const files = { 'package.json': { dependencies: { answer: '1.0.0' } }, 'pyproject.toml': project('answer') };

const NPM = 'npm install --fetch-retries 0 --silent && node node_modules/answer';
const BUN = 'bun install --silent && bun node_modules/answer/index.js';
const UV = 'uv sync --quiet && .venv/bin/python -c "import answer; print(answer.value)"';
const PIP =
  'pip install --quiet --disable-pip-version-check --root-user-action ignore answer && python -c "import answer; print(answer.value)"';

const inVariables = ({ host, certificate }) => ({
  env: {
    NPM_CONFIG_REGISTRY: `https://me:CANARY@${host}/`,
    UV_DEFAULT_INDEX: `https://me:CANARY@${host}/simple`,
    PIP_INDEX_URL: `https://me:CANARY@${host}/simple`,
    NODE_EXTRA_CA_CERTS: certificate,
    SSL_CERT_FILE: certificate,
    PIP_CERT: certificate,
    NPM_TOKEN: 'CANARY',
  },
});
const inNpmrc = ({ host, certificate }) => ({
  home: { '.npmrc': `registry=https://${host}/\r\ncafile=${certificate}\r\n//${host}/:_authToken=CANARY\r\n` },
});
const inBunfig = ({ host, certificate }) => ({
  home: {
    '.bunfig.toml': `[install]\ncafile = "${certificate}"\nregistry = { url = "https://${host}/", token = "CANARY" }`,
  },
});
const inUvToml = ({ host, certificate }) => ({
  home: { '.config/uv/uv.toml': `[[index]]\nurl = "https://me:CANARY@${host}/simple"\ndefault = true` },
  env: { SSL_CERT_FILE: certificate },
});
const inPipConf = ({ host, certificate }) => ({
  home: {
    '.config/pip/pip.conf': `[global]\nindex-url: https://me:CANARY@${host}/simple\nextra-index-url =\n  https://me:CANARY@${host}/simple/\ncert = ${certificate}`,
  },
  env: { PIP_CONFIG_FILE: '' },
});

async function boxBehind({ home = {}, env }, options = {}) {
  const HOME = createTemporaryDirectory();
  writeFiles(HOME, home);
  return createTestSandbox({ files, confined: true, allowedHosts: [], env: { PATH, HOME, ...env }, ...options });
}

describe("behind the user's mirror, proxy and certificate, without their credentials", () => {
  it.each([
    ['npm, by variables', NPM, inVariables],
    ['npm, by .npmrc', NPM, inNpmrc],
    ['a global npm install', 'npm install --fetch-retries 0 --silent -g answer && answer', inNpmrc],
    ['bun, by variables', BUN, inVariables],
    ['uv, by variables', UV, inVariables],
    ['uv, by uv.toml', UV, inUvToml],
    ['pip, by variables', PIP, inVariables],
    ['pip, by pip.conf', PIP, inPipConf],
  ])('%s works', async (_, install, configure) => {
    const mirror = await startRegistry();
    const gate = await startProxy(mirror.host);
    const { home, env } = configure(mirror);
    const sandbox = await boxBehind({ home, env: { ...env, HTTP_PROXY: gate.url, HTTPS_PROXY: gate.url } });
    expect(await sandbox.output('env; grep -r "" $HOME')).not.toContain('CANARY');
    expect(await sandbox.output(install)).toBe('42');
    expect(gate.tunnels).not.toEqual([]);
    expect(mirror.requests.filter(({ authorization }) => authorization)).toEqual([]);
    expect(Object.values(sandbox.sandboxFactory.secrets)).toEqual([gate.password]);
  });

  // Without a proxy: with a cafile, bun fails behind one outside a box too.
  it.each([
    ['.npmrc', inNpmrc],
    ['.bunfig.toml', inBunfig],
  ])('bun works by %s', async (_, configure) => {
    const mirror = await startRegistry();
    expect(await (await boxBehind(configure(mirror))).output(BUN)).toBe('42');
    expect(mirror.requests.filter(({ authorization }) => authorization)).toEqual([]);
  });

  it('npm works by its global file, as a conda or nvm prefix has it', async () => {
    const dir = createTemporaryDirectory();
    writeFiles(dir, inNpmrc(await startRegistry()).home);
    const sandbox = await boxBehind({ env: { NPM_CONFIG_GLOBALCONFIG: join(dir, '.npmrc') } });
    expect(await sandbox.output(NPM)).toBe('42');
  });

  it('npm works without the sandbox too', async () => {
    const sandbox = await boxBehind(inNpmrc(await startRegistry()), { confined: false });
    expect(await sandbox.output(NPM)).toBe('42');
  });
});

it('uv run pytest passes, fails, finds no test, and fails for a dependency that the agent forgot', async () => {
  const sandbox = await boxBehind(inVariables(await startRegistry({ pytest: true })));
  const result = async (source) => {
    writeFiles(sandbox.host.workspace, { 'pyproject.toml': project('answer', 'pytest'), 'test_a.py': source });
    return (await runTests(sandbox, { command: 'uv run pytest', signal: createTimeoutSignal() })).result;
  };
  expect(await result('import answer\ndef test_a(): assert answer.value == 42')).toBe('passed');
  expect(await result('import answer\ndef test_a(): assert answer.value == 0')).toBe('failed');
  expect(await result('import pytest\ndef test_a(): pytest.skip()')).toBe('no-tests');
  expect(await result('')).toBe('no-tests');

  writeFiles(sandbox.host.workspace, { 'pyproject.toml': project('answer') });
  const forgot = await runTests(sandbox, { command: 'uv run --exact python -m pytest', signal: createTimeoutSignal() });
  expect(forgot).toMatchObject({ result: 'failed', output: expect.stringContaining('No module named pytest') });
});
