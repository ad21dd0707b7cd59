import { posix } from 'node:path';
import type { Case } from '../../catalog/evals/case.ts';
import { getInstallDirectoryName, type Skill, type SkillRevision } from '../../catalog/skill.ts';
import { FaultError } from '../../core/errors.ts';
import { formatCode } from '../../core/text.ts';
import type { RelaySession } from '../../execution/relay/session.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import type { Sandbox } from '../../execution/sandbox/sandbox.ts';
import { readFiles } from '../../execution/sandbox/workspace/collect.ts';
import { copyFilesToWorkspace } from '../../execution/sandbox/workspace/copy.ts';
import { findSecretFault, resolveSecretGrant } from '../../execution/secrets/grants.ts';
import { readInstalledVersions } from '../../execution/test-runners/dependencies.ts';
import { findMissingSecrets } from '../../execution/test-runners/missing-secrets.ts';
import { requireRunner, runCommand, runTests } from '../../execution/test-runners/run-tests.ts';
import { runMeasuredCommand } from '../../execution/trial/run-measured.ts';
import type { Verification } from '../../record/schema.ts';
import type { TestRun } from '../../record/trial.ts';
import { applySkillSettings, getSkillSettings, type Settings } from '../../settings/schema.ts';
import { findSuites, getUnpinnedFiles, type TestSuite } from './detect-suites.ts';
import { createUnverifiedResult, decideVerification } from './result.ts';

type Observations = Pick<Verification, 'runs' | 'dependencies'>;

const SECRET_FAULT_PREFIX = 'The reference tests need';

/** The reference tests do what the build cases ask for, so they need the same secrets. */
function getRequestedSecrets(settings: Settings, skill: Skill): Case['secrets'] {
  const secretLists = skill.cases.filter(({ kind }) => kind === 'build').map(({ secrets }) => secrets);
  const configuredSecrets = getSkillSettings(settings, skill).secrets;
  if (!configuredSecrets && (secretLists.length === 0 || secretLists.includes('granted'))) return 'granted';
  return [...new Set([configuredSecrets ?? [], ...secretLists.filter((list) => list !== 'granted')].flat())];
}

async function runSuites(
  runtime: Runtime,
  { root, skill }: SkillRevision,
  suites: TestSuite[],
  {
    sandbox,
    relaySession,
    env,
    observations,
  }: { sandbox: Sandbox; relaySession?: RelaySession; env: Record<string, string>; observations: Observations },
): Promise<void> {
  // The same directory depth as in a trial, so that `../` links stay inside the workspace.
  const skillDirectory = posix.join('reference/skills', getInstallDirectoryName(skill));
  await copyFilesToWorkspace(
    sandbox,
    root,
    getUnpinnedFiles(skill).map(({ from, to }) => ({ from, to: posix.join(skillDirectory, to) })),
    'omit',
  );
  const files = await readFiles(sandbox);

  const spec = { settings: applySkillSettings(runtime.request.settings, skill) };
  for (const suite of suites) {
    const cwd = posix.join(skillDirectory, suite.cwd);
    const runStep = (start: (signal: AbortSignal) => Promise<TestRun>) =>
      runMeasuredCommand({ runtime, spec, sandbox, relaySession, env }, async (signal) => {
        const run = await start(signal);
        observations.runs.push({ ...run, cwd: suite.cwd });
        return run;
      });
    const { install, test } = suite;
    // The install command gets no secret, because it runs the scripts of unpinned packages.
    const installRun = install && (await runStep((signal) => runCommand(sandbox, { command: install, cwd, signal })));
    if (installRun && installRun.result !== 'passed') {
      await requireRunner(installRun.command, installRun.output, async () => true);
      continue;
    }
    const testRun = await runStep((signal) => runTests(sandbox, { command: test, cwd, env, signal }));
    Object.assign(observations.dependencies, await readInstalledVersions(sandbox, cwd));
    const suiteFiles = files.filter(({ path }) => path.startsWith(posix.join(cwd, '/')));
    const missing = findMissingSecrets({ tests: testRun, files: suiteFiles }, Object.keys(env));
    if (missing.length > 0) throw new FaultError(findSecretFault(runtime.credentials, SECRET_FAULT_PREFIX, missing));
  }
}

async function runReferenceTests(runtime: Runtime, revision: SkillRevision, observations: Observations): Promise<void> {
  const { credentials, request } = runtime;
  const { root, skill } = revision;
  const suites = findSuites(root, skill, request);
  if (suites.length === 0) {
    throw new FaultError({
      kind: 'setup',
      cause: `${formatCode(posix.join(skill.path, 'assets'))} has no package.json or pyproject.toml with tests.`,
      remedy: 'Add one, or name a command as "verify" under per-skill in skillgate.yaml.',
    });
  }
  const { secrets, missing } = resolveSecretGrant(
    credentials,
    request.settings,
    skill,
    getRequestedSecrets(request.settings, skill),
  );
  if (missing.length > 0) throw new FaultError(findSecretFault(credentials, SECRET_FAULT_PREFIX, missing));

  const providers = credentials.providers.filter((provider) => provider.findCredential(credentials.env));
  const relaySession =
    providers.length > 0
      ? await runtime.openRelaySession({
          providers,
          maxUsd: applySkillSettings(request.settings, skill)['max-trial-cost'],
        })
      : undefined;
  const env = { ...secrets, ...relaySession?.getEnvironment() };
  await runtime
    .withSandbox((sandbox) => runSuites(runtime, revision, suites, { sandbox, relaySession, env, observations }))
    .finally(() => {
      relaySession?.close();
      if (relaySession)
        for (const run of observations.runs) run.output = run.output.replaceAll(relaySession.token, '[relay token]');
    });
}

/** Runs a seed skill's own reference tests in a new sandbox. Any fault gives the result "cannot verify". */
export async function verifySkill(runtime: Runtime, revision: SkillRevision): Promise<Verification> {
  const { name, path } = revision.skill;
  const observations: Observations = { runs: [], dependencies: {} };
  const fault = await runtime.queues.builds
    .add(async () => runtime.faultController.fault ?? runReferenceTests(runtime, revision, observations))
    .catch((error) => (error instanceof FaultError ? error.fault : Promise.reject(error)));
  // Redacted first, because the reason quotes a truncated line of the output.
  const { runs, dependencies } = runtime.redact(observations);
  return {
    name,
    path,
    ...(fault ? createUnverifiedResult(runtime.redact(fault)) : decideVerification(runs)),
    runs,
    dependencies,
  };
}
