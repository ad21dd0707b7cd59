import { getAssertionCommands } from '../../catalog/evals/case.ts';
import { readInstructions } from '../../catalog/skill-references.ts';
import { FaultError } from '../../core/errors.ts';
import { RELAY_TOKEN_REDACTION } from '../../record/evidence-limits.ts';
import { type Evidence, NO_USAGE } from '../../record/trial.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Snapshot } from '../sandbox/workspace/snapshot.ts';
import { runCaseCommands } from './case-commands.ts';
import { attachCheckout } from './checkout.ts';
import { collectEvidence } from './collect-evidence.ts';
import { installSkills } from './install-skills.ts';
import { assertTestPrograms, findInlineCommandFault, findMissingResource } from './missing-resources.ts';
import { reportBlockedServices } from './network-faults.ts';
import { precheckUnlistedFiles, redactEvidence } from './precheck.ts';
import { copySkillsForCommandAgent, linkProjectPaths } from './project-links.ts';
import { runAgent } from './run-agent.ts';
import { StagedFiles } from './staged-files.ts';
import { SkillLoadError, type TrialContext, type TrialExecution, type TrialSpec } from './trial.ts';
import { prepareWorkspace } from './workspace.ts';

async function runAgentWithSkills(context: TrialContext): Promise<void> {
  const { case: evalCase, installation, installed } = context.spec;
  const skills = [installation.subject, ...installation.siblings.map(({ skill }) => skill)];
  const instructions = evalCase.kind === 'trigger' ? [] : skills.flatMap((skill) => readInstructions(skill));
  await using _copies = await copySkillsForCommandAgent(context);
  await using _links = await linkProjectPaths(context, [...evalCase.turns, ...instructions.map(({ text }) => text)]);
  try {
    await runAgent(context);
  } catch (error) {
    const fault = error instanceof SkillLoadError && (await findInlineCommandFault(context, error.message));
    throw fault ? new FaultError(fault) : error;
  }
  if (installed) context.evidence.missingResource = await findMissingResource(context);
}

async function executeTrial(context: TrialContext, onStarted: () => void): Promise<void> {
  const { sandbox, spec, evidence } = context;
  if (spec.case.setup || spec.checkout) onStarted();
  using checkout = await attachCheckout(context.runtime, sandbox, spec.checkout);
  context.checkout = checkout;
  await prepareWorkspace(context);
  await assertTestPrograms(context);
  context.installation = await installSkills(sandbox, spec.target.agent, spec.installation);
  if (spec.case.kind === 'trigger') return runAgentWithSkills(context);
  const before = await Snapshot.create(sandbox, checkout);
  await runAgentWithSkills(context);
  await collectEvidence(context, before);
  if (evidence.ranOutOf) return;
  await precheckUnlistedFiles(sandbox, spec.case, evidence);
  const testCommands = spec.case.kind === 'build' ? [spec.case.test.command] : [];
  await using _links = await linkProjectPaths(context, [...testCommands, ...getAssertionCommands(spec.case)]);
  await runCaseCommands(context, spec.case);
}

/** Runs the agent on a case in a new sandbox, then the case's commands. `onStarted` is called after its start-up. */
export async function runTrial(runtime: Runtime, spec: TrialSpec, onStarted: () => void): Promise<TrialExecution> {
  const { agent, model, faultController } = spec.target;
  const evidence: Evidence = {
    turns: [],
    skillsLoaded: null,
    skillName: spec.installed?.skill.name,
    files: [],
    commands: [],
    durationMs: 0,
    usage: NO_USAGE,
    scripted: false,
  };
  const relaySession = await runtime.openRelaySession({
    providers: [...new Set([agent.provider, ...spec.grant.providers])],
    model,
    maxUsd: spec.settings['max-trial-cost'],
    onCall: onStarted,
    onLastingFault: (fault) => faultController.abort(fault),
  });
  const env = { ...spec.case.env, ...spec.grant.secrets, ...relaySession.getEnvironment() };
  const stagedFiles = new StagedFiles();
  const failure: Pick<TrialExecution, 'fault' | 'skillLoadError'> = {};
  try {
    await runtime.withSandbox((sandbox) => {
      const context = { runtime, spec, sandbox, relaySession, env, evidence, stagedFiles };
      return reportBlockedServices(context, () => executeTrial(context, onStarted));
    });
  } catch (error) {
    if (error instanceof FaultError) failure.fault = error.fault;
    else if (error instanceof SkillLoadError) {
      failure.skillLoadError = error.message;
      failure.fault = {
        kind: 'setup',
        cause: `The skill cannot be loaded: ${error.message}.`,
        remedy: 'Correct its SKILL.md.',
      };
    } else if (error instanceof Error && 'syscall' in error) {
      failure.fault = {
        kind: 'setup',
        cause: `A trial of "${spec.case.id}" could not use a file (${error.message}).`,
        remedy: 'Correct its name or its permissions, then run again.',
      };
    } else throw error;
  } finally {
    relaySession.close();
  }
  const { usage } = relaySession.budget;
  // A command agent that made no call here may have paid for some elsewhere.
  evidence.usage = agent.program || usage.calls > 0 ? usage : { ...usage, usd: null };
  evidence.scripted = relaySession.scripted;
  const redact = <T>(value: T): T =>
    runtime.redact(JSON.parse(JSON.stringify(value).replaceAll(relaySession.token, RELAY_TOKEN_REDACTION)));
  return {
    ...redact(failure),
    stagedFiles,
    evidence: redactEvidence(evidence, spec.case, { redact, isUnredacted: true }),
  };
}
