import { findMissingKeyFault } from '../../execution/agents/index.ts';
import { type AgentTarget, createAgentTarget } from '../../execution/runtime/agent-target.ts';
import { Runtime, type RuntimeOptions } from '../../execution/runtime/runtime.ts';
import {
  type CheckOutcome,
  createFaultOutcome,
  type DoctorCheck,
  type DoctorReport,
  isUsable,
} from '../../record/doctor.ts';
import { formatAgentLabel } from '../../report/format.ts';
import { Judge } from '../../scoring/grade/judge/judge.ts';
import { catchFault, checkNetwork, checkSandbox } from './isolation-checks.ts';
import { checkAgent, checkCredentials, checkJudge, checkTrial, isCredentialFault } from './model-checks.ts';
import { runSampleTrial, type SampleTrial } from './sample-trial.ts';

/** Adds a check to the report, and returns it. */
type RecordCheck = (name: DoctorCheck['name'], outcome: CheckOutcome, agent?: string) => DoctorCheck;

const findBlockingCheck = (checks: DoctorCheck[]) => checks.find((check) => !isUsable(check));

const createBlockedOutcome = (name: DoctorCheck['name']): CheckOutcome => ({
  status: 'not-run',
  detail: `It requires the ${name} check to pass.`,
});

async function runUnlessBlocked(prerequisites: DoctorCheck[], check: () => Promise<CheckOutcome>) {
  const blockingCheck = findBlockingCheck(prerequisites);
  return blockingCheck ? createBlockedOutcome(blockingCheck.name) : catchFault(check());
}

/** Records the checks of one agent and model. Returns its trial if the judge can grade it. */
async function runAgentChecks(
  runtime: Runtime,
  target: AgentTarget,
  isolationChecks: DoctorCheck[],
  recordCheck: RecordCheck,
): Promise<SampleTrial | undefined> {
  const label = formatAgentLabel(target.info);
  // A command agent has no version to query and needs no key, so only its trial can test it.
  const hasProgram = target.agent.program !== undefined;
  const prerequisites = [...isolationChecks];
  if (hasProgram)
    prerequisites.push(
      recordCheck('agent', await runUnlessBlocked(isolationChecks, () => checkAgent(runtime, target)), label),
    );

  const blockingCheck = findBlockingCheck(prerequisites);
  const canRun = !blockingCheck && !findMissingKeyFault(runtime.credentials.env, target);
  const trial = canRun ? await runSampleTrial(runtime, target) : undefined;
  if (hasProgram) recordCheck('credentials', checkCredentials(runtime, target, trial), label);
  const outcome =
    !trial || (hasProgram && isCredentialFault(trial.fault))
      ? createBlockedOutcome(blockingCheck?.name ?? 'credentials')
      : checkTrial(runtime, target, trial);
  return isUsable(recordCheck('trial', outcome, label)) ? trial : undefined;
}

/** Checks everything that a run needs, with one trial for each agent and model. `onCheck` receives each result. */
export async function runDoctorChecks(
  options: RuntimeOptions,
  onCheck: (check: DoctorCheck) => void,
): Promise<DoctorReport> {
  const startedAt = Date.now();
  const runtime = new Runtime(options);
  const judge = new Judge(runtime);
  const checks: DoctorCheck[] = [];
  const recordCheck: RecordCheck = (name, outcome, agent) => {
    const check = runtime.redact({ name, agent, ...outcome });
    checks.push(check);
    onCheck(check);
    return check;
  };
  try {
    const sandboxCheck = recordCheck('sandbox', await catchFault(checkSandbox(runtime)));
    const networkCheck = recordCheck('network', await runUnlessBlocked([sandboxCheck], () => checkNetwork(runtime)));
    const trials: (SampleTrial | undefined)[] = [];
    for (const agentConfig of runtime.agentConfigs)
      trials.push(
        await runAgentChecks(runtime, createAgentTarget(agentConfig), [sandboxCheck, networkCheck], recordCheck),
      );

    const trial = trials.find((candidate) => candidate !== undefined);
    const { provider, fault } = judge.backend;
    // The credentials check has already reported a missing key that the judge shares with an agent.
    const isKeyShared = runtime.agentConfigs.some(({ agent }) => agent.program && agent.provider === provider);
    if (fault && !isKeyShared) recordCheck('judge', createFaultOutcome(fault));
    else recordCheck('judge', trial ? await catchFault(checkJudge(judge, trial)) : createBlockedOutcome('trial'));
    return {
      status: checks.every(isUsable) ? 'passed' : 'failed',
      checks,
      spent: runtime.spent,
      scripted: judge.scripted || trials.some((candidate) => candidate?.evidence.scripted),
      durationMs: Date.now() - startedAt,
    };
  } finally {
    await runtime.close();
  }
}
