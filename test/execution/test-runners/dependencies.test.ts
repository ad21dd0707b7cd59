import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInstalledVersions } from '../../../src/execution/test-runners/dependencies.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

function workspaceWith(files) {
  const workspace = createTemporaryDirectory();
  writeFiles(workspace, files);
  return { workspace, versions: (cwd = '.') => readInstalledVersions({ host: { workspace } }, cwd) };
}

test('lists npm and Python packages, those asked for first, and the nearest copy wins', async () => {
  const { versions } = workspaceWith({
    'app/package.json': { dependencies: { zebra: '^2' } },
    'app/node_modules/zebra/package.json': { version: '2.1.0' },
    'app/node_modules/@scope/brought-along/package.json': { version: '0.3.0-beta.1' },
    'node_modules/zebra/package.json': { version: '1.0.0' },
    '.venv/lib/python3.13/site-packages/Typing_Extensions-4.12.2.dist-info/METADATA': '',
  });
  expect(Object.entries(await versions('app'))).toEqual([
    ['zebra', '2.1.0'],
    ['@scope/brought-along', '0.3.0-beta.1'],
    ['typing-extensions', '4.12.2'],
  ]);
});

test('follows a link within the workspace, and none that leaves it', async () => {
  const outside = createTemporaryDirectory();
  writeFiles(outside, { 'package.json': { version: '6.6.6' }, 'lib/p/site-packages/far-1.0.dist-info/A': '' });
  const { workspace, versions } = workspaceWith({ 'node_modules/.store/near/package.json': { version: '1.0.0' } });
  symlinkSync('.store/near', join(workspace, 'node_modules/near'));
  symlinkSync(outside, join(workspace, 'node_modules/far'));
  symlinkSync(outside, join(workspace, '.venv'));
  expect(await versions()).toEqual({ near: '1.0.0' });
});

test('passes over a manifest that is broken, a pipe, or holds no version', async () => {
  const { workspace, versions } = workspaceWith({
    'node_modules/broken/package.json': '{',
    'node_modules/wordy/package.json': { version: 'see <b>this</b>' },
  });
  mkdirSync(join(workspace, 'node_modules/pipe'));
  execFileSync('mkfifo', [join(workspace, 'node_modules/pipe/package.json')]);
  expect(await versions()).toEqual({});
});
