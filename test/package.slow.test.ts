import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { copyProject } from './support/bundle.ts';
import { createCleanEnvironment, SANDBOX_FLAGS } from './support/cli.ts';
import { startModel } from './support/model.ts';
import { createRepository, createTemporaryDirectory } from './support/repository.ts';
import { createJudgedCase, createProject } from './support/trials.ts';

const PACKAGE_PATHS = ['package.json', 'package-lock.json', 'action.yml', 'schemas'];

const npm = (cwd, ...args) =>
  execa('npm', [...args, '--offline', '--no-audit', '--no-fund'], {
    cwd,
    env: createCleanEnvironment(),
    extendEnv: false,
  });

async function tarball() {
  const [sourceDirectory, dir] = [createTemporaryDirectory(), createTemporaryDirectory()];
  copyProject(sourceDirectory, PACKAGE_PATHS);
  await npm(sourceDirectory, 'pack', '--pack-destination', dir);
  return join(dir, readdirSync(dir)[0]);
}

function gitUrl() {
  const { dir, commit } = createRepository();
  copyProject(dir, PACKAGE_PATHS);
  commit();
  return `git+file://${dir}`;
}

test.each([
  ['npm pack', tarball],
  ['a git URL', gitUrl],
])('installed from %s, with nothing else to fetch, it runs a skill', async (_, source) => {
  const prefix = createTemporaryDirectory();
  await npm(prefix, 'install', '--global', '--allow-git=root', '--prefix', prefix, await source());
  const api = await startModel();
  const { stdout } = await execa(join(prefix, 'bin/skillgate'), ['run', '--json', '--trials', '1', ...SANDBOX_FLAGS], {
    cwd: createProject([createJudgedCase('a')]).dir,
    env: createCleanEnvironment(api.env),
    extendEnv: false,
  });
  expect(JSON.parse(stdout).skills).toMatchObject([{ status: 'passed', score: 1 }]);
});
