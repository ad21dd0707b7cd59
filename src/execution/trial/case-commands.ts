import { type AnswerCase, type BuildCase, getAssertionCommands } from '../../catalog/evals/case.ts';
import { FaultError } from '../../core/errors.ts';
import { collectFiles } from '../sandbox/workspace/collect.ts';
import { copyFilesToWorkspace } from '../sandbox/workspace/copy.ts';
import { Snapshot } from '../sandbox/workspace/snapshot.ts';
import { findSecretFault } from '../secrets/grants.ts';
import { readInstalledVersions } from '../test-runners/dependencies.ts';
import { findMissingSecrets } from '../test-runners/missing-secrets.ts';
import { runCheck, runTests } from '../test-runners/run-tests.ts';
import { passesWithoutAgent, readAuthorTests, verifyAuthorTests } from './control-runs.ts';
import { runMeasuredCommand } from './run-measured.ts';
import { writeTranscriptFile } from './transcript-file.ts';
import type { TrialContext } from './trial.ts';

const WRONG_VALUE = 'skillgate-wrong-value-0123456789abcdef';

/** Copies in the case's own tests, and adds them to the evidence for the judge. The agent never saw them. */
async function addOwnTests({ spec, sandbox, evidence, checkout }: TrialContext, { test }: BuildCase): Promise<void> {
  if (test.files.length === 0) return;
  const before = await Snapshot.create(sandbox, checkout);
  await copyFilesToWorkspace(sandbox, spec.root, test.files);
  const addedFiles = (await collectFiles(sandbox, before)).files.filter(({ written }) => written);
  const keptFiles = evidence.files.filter(({ path }) => !addedFiles.some((file) => file.path === path));
  evidence.files = [...keptFiles, ...addedFiles.map((file) => ({ ...file, written: false }))];
}

async function runCaseTests(context: TrialContext, evalCase: BuildCase): Promise<void> {
  const { runtime, sandbox, env, evidence } = context;
  const { command, cwd } = evalCase.test;
  await runMeasuredCommand(context, async (signal) => {
    evidence.tests = await runTests(sandbox, { command, cwd, env, signal });
    return evidence.tests;
  });
  evidence.dependencies = await readInstalledVersions(sandbox, cwd);

  const missingSecrets = findMissingSecrets(evidence, Object.keys(env));
  if (missingSecrets.length > 0)
    throw new FaultError(
      findSecretFault(runtime.credentials, `The tests of "${evalCase.id}" need`, missingSecrets, evalCase),
    );
}

/** Tests that pass with wrong values for the case's secrets never depended on the service behind them. */
async function testWithWrongKeys(
  { runtime, spec, sandbox, relaySession, evidence }: TrialContext,
  evalCase: BuildCase,
): Promise<void> {
  const names = Object.keys(spec.grant.secrets);
  const usedSecrets = evalCase.secrets === 'granted' ? names.length > 0 : evalCase.secrets.length > 0;
  if (!evalCase.wrongKeyCheck || !usedSecrets || evidence.tests?.result !== 'passed') return;
  const env = {
    ...Object.fromEntries(names.map((name) => [name, WRONG_VALUE])),
    ...relaySession.getEnvironment(WRONG_VALUE),
  };
  const { command, cwd } = evalCase.test;
  evidence.wrongKeyTests = await runtime.enqueueCommand(
    (signal) => runTests(sandbox, { command, cwd, env, signal }),
    spec.settings,
  );
}

/** Runs a case's tests and commands on what the agent left, and adds their results to the evidence. */
export async function runCaseCommands(context: TrialContext, evalCase: AnswerCase | BuildCase): Promise<void> {
  const { sandbox, env, evidence } = context;
  const runCommands = async () => {
    for (const command of getAssertionCommands(evalCase)) {
      await runMeasuredCommand(context, async (signal) => {
        const run = await runCheck(sandbox, {
          command,
          env: { ...env, SKILLGATE_TRANSCRIPT: writeTranscriptFile(sandbox, evidence.turns) },
          signal,
        });
        evidence.commands.push(run);
        return run;
      });
    }
  };
  if (evalCase.kind !== 'build') {
    if (evalCase.gradingFiles) await copyFilesToWorkspace(sandbox, context.spec.root, evalCase.gradingFiles);
    return runCommands();
  }

  await addOwnTests(context, evalCase);
  // Read before any of the agent's scripts can run and overwrite them.
  const authorTests = await readAuthorTests(context, evalCase, getAssertionCommands(evalCase));
  await runCaseTests(context, evalCase);
  await runCommands();
  if (evidence.tests?.result !== 'passed') return;

  const reason = await verifyAuthorTests(context, evalCase, authorTests);
  if (reason) {
    evidence.tests = { ...evidence.tests, result: 'failed', reason };
    return;
  }
  await testWithWrongKeys(context, evalCase);
  if (await passesWithoutAgent(context, evalCase)) evidence.testsPassWithoutAgent = true;
}
