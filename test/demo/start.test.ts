import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import which from 'which';
import { copyProject } from '../support/bundle.ts';
import { createCleanEnvironment, projectRoot } from '../support/cli.ts';
import { createTemporaryDirectory } from '../support/repository.ts';

/** A PATH with Node, git and a shell's basics: no bubblewrap, Python or uv. */
function barePath() {
  const dir = createTemporaryDirectory();
  symlinkSync(process.execPath, join(dir, 'node'));
  for (const name of ['npm', 'git', 'sh', 'bash', 'env', 'cat', 'cp', 'mkdir'])
    symlinkSync(which.sync(name), join(dir, name));
  return dir;
}

test('npm start passes every example that the machine can run, and says that the model is scripted', async () => {
  const [projectDirectory, out] = [createTemporaryDirectory(), createTemporaryDirectory()];
  copyProject(projectDirectory, ['package.json', 'demo', 'skills', 'src']);
  symlinkSync(join(projectRoot, 'node_modules'), join(projectDirectory, 'node_modules'));
  const { exitCode, all } = await execa('npm', ['start', '--', '--out', out, '--trials', '1'], {
    cwd: projectDirectory,
    env: createCleanEnvironment({ PATH: barePath() }),
    extendEnv: false,
    reject: false,
    all: true,
  });
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/Python example is left out.*A scripted model answered/s);
  const record = JSON.parse(readFileSync(join(out, 'run.json'), 'utf8'));
  expect(record.scripted).toBe(true);
  expect(record.skills.map(({ name, status, agent }) => [name, status, agent.name])).toEqual([
    ['build-triage', 'passed', 'claude'],
    ['commit-message', 'passed', 'claude'],
    ['expense-workbook', 'passed', 'claude'],
    ['skillgate-evals', 'passed', 'claude'],
    ['weather-client', 'passed', 'claude'],
  ]);
});
