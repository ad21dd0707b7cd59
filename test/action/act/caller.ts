import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { actionNodePath } from '../../support/action.ts';
import { copyProject } from '../../support/bundle.ts';
import { createCleanEnvironment, projectRoot } from '../../support/cli.ts';
import { createRepository, createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const WORKFLOW = '.github/workflows/skills.yml';
const STAND_INS = ['checkout@v7', 'upload-artifact@v7', 'download-artifact@v8'];

/** What a user gets as skillgate/skillgate@v1. */
function release() {
  const repo = createRepository();
  copyProject(repo.dir, ['action.yml', 'package.json', '.github/workflows/skillgate.yml']);
  repo.git('tag', 'v1', repo.commit());
  return repo.dir;
}

/** A repository of its own with the workflow that users paste, and `play`, which runs an event in it under act. */
export function createCallerRepository(files, inputs) {
  const pasted = readFileSync(join(projectRoot, 'src/pipelines/init/workflow.yml'), 'utf8');
  const repo = createRepository({
    ...files,
    [WORKFLOW]: inputs ? `${pasted}    with: ${JSON.stringify(inputs)}\n` : pasted,
  });
  const [remotes, skillgate] = [createTemporaryDirectory(), release()];
  for (const [name, dir] of [
    ['acme/skills', repo.dir],
    ['skillgate/skillgate', skillgate],
  ]) {
    mkdirSync(join(remotes, name, '..'));
    symlinkSync(dir, join(remotes, name));
  }

  const node = [process.execPath, join(import.meta.dirname, 'enclosed.ts')];
  const enclosure = ['--user', '--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const env = createCleanEnvironment();
  // act runs an Action with the first `node` on PATH.
  env.PATH = `${dirname(actionNodePath)}:${env.PATH}:/usr/sbin`;
  const enclosed = execa('unshare', [...enclosure, ...node], { cwd: projectRoot, env, extendEnv: false, ipc: true });
  onTestFinished(async () => {
    enclosed.nodeChildProcess.disconnect();
    await enclosed;
  });

  let lastRunId = 0;
  async function play(event, { keyless = false, runId = ++lastRunId, lose = '' } = {}) {
    const [dir, artifacts] = [createTemporaryDirectory(), createTemporaryDirectory()];
    const repository = { full_name: 'acme/skills', default_branch: 'main' };
    writeFiles(dir, { 'event.json': { repository, ...event.payload } });
    const variables = {
      REMOTES: remotes,
      ARTIFACTS: artifacts,
      LOSE_ARTIFACT: lose,
      GITHUB_REPOSITORY: 'acme/skills',
      GITHUB_REF: event.ref,
      SHA_REF: event.sha,
      GITHUB_RUN_ID: runId,
      GITHUB_WORKFLOW_REF: `acme/skills/${WORKFLOW}@${event.ref}`,
      RUNNER_ENVIRONMENT: 'self-hosted',
    };
    const local = [
      `skillgate/skillgate@v1=${skillgate}`,
      ...STAND_INS.map((name) => `actions/${name}=${join(import.meta.dirname, name.split('@')[0])}`),
    ];
    const args = [
      event.name,
      ...['--eventpath', join(dir, 'event.json'), '--platform', 'ubuntu-latest=-self-hosted'],
      ...['--action-offline-mode', '--no-skip-checkout', '--container-daemon-socket', '-'],
      ...['--cache-server-addr', '127.0.0.1', '--artifact-server-addr', '127.0.0.1'],
      ...local.flatMap((one) => ['--local-repository', one]),
      ...Object.entries(variables).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ];
    const [run] = await Promise.all([
      enclosed.getOneMessage(),
      enclosed.sendMessage({ args, cwd: repo.dir, pull: event.pull, keyless }),
    ]);
    expect(run.invalid).toEqual([]);
    const ended = [...run.log.matchAll(/^\[.*\/([\w-]+) *\] 🏁 +Job (\w+)/gm)];
    return {
      ...run,
      jobs: Object.fromEntries(ended.map(([, job, result]) => [job, result])),
      artifacts: readdirSync(artifacts),
    };
  }
  return { repo, play };
}
