import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { PROGRAMS } from '../../support/registry.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';
import { createTestSandbox } from '../../support/sandbox.ts';

/** A machine in a folder. A value that starts with `->` is a link, and one with `#!` a program. */
function machine(files) {
  const dir = createTemporaryDirectory();
  for (const [path, text] of Object.entries({ 'checkout/secret': 'CANARY', 'home/.netrc': 'CANARY', ...files })) {
    const target = join(dir, path);
    mkdirSync(dirname(target), { recursive: true });
    if (text.startsWith('->')) symlinkSync(text.slice(2).replace('@', dir), target);
    else writeFiles(dir, { [path]: text.replaceAll('@', dir) });
    if (text.startsWith('#!')) chmodSync(target, 0o755);
  }
  const open = (dirs, { home = 'home', root = 'checkout', ...options } = {}) => {
    const PATH = [...dirs.map((one) => join(dir, one)), '/usr/bin', '/bin'].join(':');
    return createTestSandbox({
      confined: true,
      root: join(dir, root),
      env: { PATH, HOME: join(dir, home) },
      ...options,
    });
  };
  return { dir, open, search: `grep -rls CANARY ${dir}` };
}

const reads = (path) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${path}"`;

describe('a toolchain works, and what lies around it stays out of reach', () => {
  it.each([
    [
      'the tool cache',
      'cache/node/24/x64/bin',
      {
        'cache/node/24/x64/bin/tool': reads('../lib/data'),
        'cache/node/24/x64/lib/data': 'works',
        'cache/node/24/x64/etc/npmrc': '_authToken=CANARY',
      },
    ],
    [
      'a tool cache entry without bin',
      'cache/uv/x64',
      { 'cache/uv/x64/tool': reads('data'), 'cache/uv/x64/data': 'works' },
    ],
    [
      'nvm',
      'home/.nvm/versions/node/v24/bin',
      {
        'home/.nvm/versions/node/v24/bin/tool': '->../lib/node_modules/tool/cli',
        'home/.nvm/versions/node/v24/lib/node_modules/tool/cli': reads('data'),
        'home/.nvm/versions/node/v24/lib/node_modules/tool/data': 'works',
      },
    ],
    [
      'pipx, in ~/.local/bin',
      'home/.local/bin',
      {
        'home/.local/bin/tool': '->@/home/.local/share/pipx/venvs/tool/bin/tool',
        'home/.local/share/pipx/venvs/tool/bin/tool': reads('../lib/data'),
        'home/.local/share/pipx/venvs/tool/lib/data': 'works',
        'home/.local/share/keyrings/login': 'CANARY',
      },
    ],
    ['~/bin', 'home/bin', { 'home/bin/tool': '#!/bin/sh\necho works', 'home/lib/notes': 'CANARY' }],
    [
      'cargo',
      'home/.cargo/bin',
      { 'home/.cargo/bin/tool': '#!/bin/sh\necho works', 'home/.cargo/credentials.toml': 'CANARY' },
    ],
    [
      'pyenv',
      'home/.pyenv/shims',
      {
        'home/.pyenv/shims/tool': reads('../versions/3/lib/data'),
        'home/.pyenv/versions/3/lib/data': 'works',
        'home/.pyenv/versions/3/pip.conf': 'CANARY',
      },
    ],
    [
      'conda',
      'home/conda/bin',
      {
        'home/conda/bin/tool': reads('../ssl/data'),
        'home/conda/ssl/data': 'works',
        'home/conda/conda-meta/history': '',
        'home/conda/.condarc': 'CANARY',
      },
    ],
    [
      'node_modules/.bin in the checkout',
      'checkout/node_modules/.bin',
      {
        'checkout/node_modules/.bin/tool': '->../tool/cli',
        'checkout/node_modules/tool/cli': reads('data'),
        'checkout/node_modules/tool/data': 'works',
        'checkout/node_modules/workspace': '->..',
        'checkout/node_modules/.bin/own': '->../../secret',
      },
    ],
    [
      'a virtual environment in the checkout',
      'checkout/.venv/bin',
      {
        'checkout/.venv/bin/tool': reads('../lib/data'),
        'checkout/.venv/lib/data': 'works',
        'checkout/.venv/pyvenv.cfg': '',
      },
    ],
    [
      'a folder that PATH reaches through a link',
      'current/bin',
      {
        current: '->v2',
        'v2/bin/tool': reads('../lib/data'),
        'v2/lib/data': 'works',
      },
    ],
    [
      'a Python that uv installed',
      'nothing',
      {
        'home/.local/share/uv/python/cpython-3.13/bin/tool': reads('../lib/data'),
        'home/.local/share/uv/python/cpython-3.13/lib/data': 'works',
        'home/.local/share/uv/credentials/credentials.toml': 'CANARY',
      },
    ],
  ])('%s', async (_, onPath, files) => {
    const { open, search, dir } = machine(files);
    const sandbox = await open([onPath, 'checkout', 'home', '.']);
    expect(await sandbox.output('tool')).toBe('works');
    expect(await sandbox.output(search)).toBe('');
    expect(await sandbox.output(`touch "$(command -v tool)"; touch ${dir}/new`)).toMatch(/Read-only.*\n.*Read-only/);
    expect(await (await open([onPath], { confined: false })).output(search)).toContain('checkout/secret');
  });
});

it.each([
  ['a link to a data file', { 'checkout/node_modules/.bin/key': '->@/home/.ssh/key' }],
  ['a link to a directory', { 'checkout/node_modules/.bin': '->@/home/.ssh' }],
])('a PATH entry in the checkout does not expose the host through %s', async (_, links) => {
  const { open, search } = machine({ 'home/.ssh/key': 'CANARY', ...links });
  expect(await (await open(['checkout/node_modules/.bin'])).output(search)).toBe('');
});

it('imports what pip installed for the user', async () => {
  const HOME = createTemporaryDirectory();
  const env = { HOME, PATH: `${HOME}/.local/bin:${PROGRAMS}:/usr/bin` };
  const packages = execFileSync(`${PROGRAMS}/python`, ['-c', 'import site; print(site.USER_SITE)'], { env });
  writeFiles(`${packages}`.trim(), { 'mine.py': 'print("works")' });
  mkdirSync(join(HOME, '.local/bin'));
  expect(await (await createTestSandbox({ confined: true, env })).output('python -c "import mine"')).toBe('works');
});

it("hides the checkout, home, cache and other trials where they lie inside a toolchain's folder", async () => {
  const { dir, open, search } = machine({
    'kit/bin/tool': reads('../share/deep/data'),
    'kit/share/deep/data': 'works',
    'kit/share/deep/checkout/skills/a/evals/evals.json': 'CANARY',
    'kit/share/deep/home/.netrc': 'CANARY',
    'kit/share/cache/entry': 'CANARY',
    'kit/share/tmp/.keep': '',
  });
  vi.stubEnv('TMPDIR', join(dir, 'kit/share/tmp'));
  onTestFinished(vi.unstubAllEnvs);
  const written = [join(dir, 'kit/share/cache'), join(dir, 'kit/share/out')];
  const sandbox = await open(['kit/bin'], { root: 'kit/share/deep/checkout', home: 'kit/share/deep/home', written });
  const other = await sandbox.sandboxFactory.openSandbox();
  writeFiles(other.host.workspace, { answer: 'CANARY' });
  writeFiles(dir, { 'kit/share/out/run.json': 'CANARY' });
  expect(await sandbox.output(`tool; ${search}`)).toBe('works');
});

describe('readable', () => {
  const files = { 'checkout/tools/agent.sh': 'works', 'checkout/tools/evals.json': 'CANARY' };

  it('shows a path read-only, but no eval file in it', async () => {
    const { dir, open, search } = machine(files);
    const sandbox = await open([], { readable: ['tools'], hidden: ['tools/evals.json'] });
    expect(await sandbox.output(`cat ${dir}/checkout/tools/agent.sh; ${search}`)).toBe('works');
    expect(await sandbox.output(`rm ${dir}/checkout/tools/agent.sh`)).toContain('Read-only');
  });

  it.each([
    ['tols', 'does not exist'],
    ['/', 'holds the trials'],
    ['/tmp', 'holds the trials'],
  ])('refuses %s', async (path, cause) => {
    await expect(machine(files).open([], { readable: [path] })).rejects.toThrow(cause);
  });
});

it('gives each box a /tmp of its own, which lasts from one command to the next', async () => {
  const [one, other] = [await createTestSandbox({ confined: true }), await createTestSandbox({ confined: true })];
  await one.sh('echo mine > /tmp/note');
  expect(await one.output('cat /tmp/note')).toBe('mine');
  expect(await other.output('cat /tmp/note')).toContain('No such file');
});
