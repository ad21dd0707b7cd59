import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createBinDirectory } from '../../action/registry.ts';
import { claude, codex, copilot, gemini } from '../../support/agents.ts';
import { createCleanEnvironment, projectRoot } from '../../support/cli.ts';
import { getCheck, getStatuses, startDoctorModel } from '../../support/doctor.ts';
import { createTemporaryDirectory } from '../../support/repository.ts';

/** Unlike `runCli`, this never adds a flag that weakens the isolation. */
async function runDoctor(flags, env = {}) {
  const { stdout } = await execa(
    process.execPath,
    [join(projectRoot, '.build/dist/cli.js'), 'doctor', '--json', ...flags],
    { cwd: createTemporaryDirectory(), env: createCleanEnvironment(env), extendEnv: false, reject: false },
  );
  return JSON.parse(stdout);
}

test.each([claude, codex, copilot, gemini])('every check passes with $name in a private network', async (agent) => {
  const report = await runDoctor(agent.flags, (await startDoctorModel(agent)).env);
  expect(report.checks).toMatchObject(Array(6).fill({ status: 'passed' }));
});

test('a missing bubblewrap fails the sandbox, and a missing pasta fails only the network', async () => {
  const withoutBubblewrap = await runDoctor([], { PATH: createBinDirectory('sh') });
  expect(getStatuses(withoutBubblewrap)).toMatchObject({ sandbox: 'failed', network: 'not-run', agent: 'not-run' });
  expect(getCheck(withoutBubblewrap, 'sandbox').remedy).toContain('apt-get install bubblewrap');

  const withoutPasta = await runDoctor([], { PATH: createBinDirectory('sh', 'bwrap') });
  expect(getStatuses(withoutPasta)).toMatchObject({ sandbox: 'passed', network: 'failed', agent: 'not-run' });
  expect(getCheck(withoutPasta, 'network').remedy).toContain('apt-get install passt');
});
