import type { Fault } from '../../core/errors.ts';
import { truncateText } from '../../core/text.ts';
import { findMissingKeyFault } from '../../execution/agents/index.ts';
import { type AgentTarget, probeAgent } from '../../execution/runtime/agent-target.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import { type CheckOutcome, createFaultOutcome } from '../../record/doctor.ts';
import { formatAgentLabel } from '../../report/format.ts';
import type { Judge } from '../../scoring/grade/judge/judge.ts';
import { judgeTrial } from '../../scoring/grade/judged-assertions.ts';
import { RESULT_FILE, type SampleTrial } from './sample-trial.ts';

const MAX_QUOTE_LENGTH = 300;

export const isCredentialFault = (fault?: Fault): fault is Fault => fault?.kind === 'key' || fault?.kind === 'credit';

export async function checkAgent(runtime: Runtime, target: AgentTarget): Promise<CheckOutcome> {
  await probeAgent(runtime, target);
  const { agent, info } = target;
  const testedVersion = agent.program?.version;
  const versionNote = info.version === testedVersion ? '' : ` skillgate is tested with version ${testedVersion}.`;
  return { status: 'passed', detail: `${agent.name} ${info.version ?? '(unknown version)'} starts.${versionNote}` };
}

/** Only a response of the API proves a credential. `trial` is undefined if none could run. */
export function checkCredentials({ credentials }: Runtime, target: AgentTarget, trial?: SampleTrial): CheckOutcome {
  const fault = findMissingKeyFault(credentials.env, target) ?? (isCredentialFault(trial?.fault) && trial.fault);
  if (fault) return createFaultOutcome(fault);
  const credentialName = target.agent.provider.findCredential(credentials.env)?.name;
  return trial && (!trial.fault || trial.evidence.usage.outputTokens > 0)
    ? { status: 'passed', detail: `The model API accepted ${credentialName}.` }
    : { status: 'not-run', detail: `skillgate found ${credentialName}, but no model call has tested it.` };
}

export function checkTrial({ request }: Runtime, { info }: AgentTarget, trial: SampleTrial): CheckOutcome {
  const { evidence, fault, hasResultFile } = trial;
  const label = formatAgentLabel(info);
  if (fault) return createFaultOutcome(fault);
  if (evidence.ranOutOf) {
    const limit = evidence.ranOutOf === 'time' ? `${request.settings.timeout} seconds` : 'its limit on turns';
    return {
      status: 'failed',
      detail: `${label} did not finish a task of one shell command within ${limit}.`,
      remedy: 'Raise --timeout if this machine or the model is slow, or choose another --model.',
    };
  }
  if (hasResultFile) return { status: 'passed', detail: `${label} followed a skill, and wrote a file.` };
  const failedCall = evidence.turns.flatMap(({ toolCalls }) => toolCalls).find(({ failed }) => failed);
  if (failedCall) {
    return {
      status: 'failed',
      detail: `The ${failedCall.name} tool of ${label} failed (${truncateText(failedCall.output.trim(), MAX_QUOTE_LENGTH)}).`,
      remedy: 'Correct what the tool reports. If it names a path that the sandbox hides, grant it with --readable.',
    };
  }
  const reply = truncateText(evidence.turns.at(-1)?.reply.trim() ?? '', MAX_QUOTE_LENGTH);
  return {
    status: 'warning',
    detail: `${label} replied "${reply}", but did not write ${RESULT_FILE} as the skill instructs.`,
    remedy: 'Check that the agent reads skills, and that the model and any gateway support tool calls.',
  };
}

export async function checkJudge(judge: Judge, trial: SampleTrial): Promise<CheckOutcome> {
  const { evalCase, evidence, skillName, expectedVerdicts } = trial;
  const { model } = judge.backend;
  const { results, fault } = await judgeTrial(evalCase, evidence, { judge, skill: skillName });
  if (fault) return createFaultOutcome(fault);
  const misjudgedResult = evalCase.assertions
    .map((assertion) => results.get(assertion))
    .find((result, index) => result?.passed !== expectedVerdicts[index]);
  if (!misjudgedResult) return { status: 'passed', detail: `${model} graded the trial correctly.` };
  return {
    status: 'warning',
    detail: `${model} responds, but wrongly ${misjudgedResult.passed ? 'passed' : 'failed'} the assertion "${misjudgedResult.text}".`,
    remedy: 'Choose a more capable --judge-model.',
  };
}
