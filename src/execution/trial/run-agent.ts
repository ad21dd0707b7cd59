import { findInstalledSkill } from '../../catalog/installation.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { truncateOutput } from '../../core/text.ts';
import type { Turn } from '../../record/trial.ts';
import type { StopReason } from '../agents/agent.ts';
import { startActiveTimeout } from '../relay/session.ts';
import { createTaskInputs } from './agent-task.ts';
import { startMocks } from './mocks/start.ts';
import { TrialServices } from './services.ts';
import { SkillLoadError, type TrialContext } from './trial.ts';
import { startUser } from './user/start.ts';

function createAgentFault(
  stopReason: Extract<StopReason, { detail: string }>,
  { runtime, spec, relaySession }: TrialContext,
): Fault {
  const { agent } = spec.target;
  const detail = truncateOutput(runtime.redact(stopReason.detail), 2000);
  const pinnedPackage = agent.program && `${agent.program.package}@${agent.program.version}`;
  switch (stopReason.kind) {
    case 'misconfigured':
      return {
        kind: 'agent',
        cause: `The agent could not start (${detail}).`,
        remedy: pinnedPackage
          ? `Install the version that skillgate is tested with: npm install --global ${pinnedPackage} --allow-scripts=${agent.program?.package}.`
          : 'Correct --agent-command. It runs in the workspace, so give a script by its absolute path, and name it in --readable.',
      };
    case 'denied':
      return {
        kind: 'setup',
        cause: `The agent was denied its tools (${detail}).`,
        remedy: "Remove the rule that denies them, from the case's input files or this machine's managed settings.",
      };
    case 'unequipped':
      return {
        kind: 'agent',
        cause: `The agent ${agent.name} cannot run the case "${spec.case.id}": ${detail}.`,
        remedy: 'Correct the case, or run it with another agent.',
      };
    case 'api-error':
      return (
        relaySession.truncationFault ?? {
          kind: 'agent',
          cause: `The model API did not serve the agent's request (${detail}).`,
          remedy: "Run again. If it stays so, see whether the case's prompt or inputs are the cause.",
        }
      );
    default:
      return (
        relaySession.truncationFault ?? {
          kind: 'agent',
          cause: `The agent crashed (${detail}).`,
          remedy: pinnedPackage
            ? 'Run again.'
            : 'Correct --agent-command; files that it needs must be named in --readable.',
        }
      );
  }
}

/** Runs the agent on the case and records its turns in `context.evidence`. Throws if the result must not be scored. */
export async function runAgent(context: TrialContext): Promise<void> {
  const { runtime, spec, relaySession, env, evidence } = context;
  const { case: evalCase, target, installed } = spec;
  const isTrigger = evalCase.kind === 'trigger';
  const loadedSkills = new Set<string>();
  const stopController = new AbortController();
  using services = new TrialServices(runtime, [
    stopController.signal,
    ...spec.faultControllers.map(({ signal }) => signal),
  ]);
  const startedTurns: Turn[] = [];
  const mocks = await startMocks(context, services, (call) => {
    if (!target.agent.reportsToolCalls) startedTurns.at(-1)?.toolCalls.push(call);
  });
  const user = await startUser(context, services, startedTurns);
  const timeout = startActiveTimeout(relaySession, spec.settings.timeout * 1000);

  function onSkillLoaded(name: string): void {
    const loaded = findInstalledSkill(spec.installation, name);
    if (loaded) loadedSkills.add(loaded.skill.name);
    // A sibling decides nothing, because the agent can still load the skill under test in a later message.
    if (!loaded || loaded !== spec.installation.target) return;
    if (!isTrigger) return;
    relaySession.close();
    stopController.abort();
  }
  relaySession.ended.addEventListener('abort', () => relaySession.fault && stopController.abort());

  const { turns, stopReason } = await target.agent
    .runConversation({
      ...createTaskInputs(spec),
      sandbox: mocks.sandbox,
      user,
      installation: context.installation,
      mcpServers: { ...evalCase.mcpServers, ...mocks.mcpServers },
      mockServerNames: Object.keys(mocks.mcpServers),
      relay: { url: relaySession.url, token: relaySession.token },
      env,
      signal: AbortSignal.any([services.signal, timeout.signal]),
      onSkillLoaded,
      onTurnStart: (turn) => startedTurns.push(turn),
    })
    .finally(timeout.stop);
  evidence.turns = turns;
  evidence.durationMs = timeout.usedMs();
  evidence.skillsLoaded = target.agent.reportsSkillLoads ? [...loadedSkills] : null;

  if (isTrigger && installed && loadedSkills.has(installed.skill.name)) return;
  const abortFault = services.faultController.fault ?? relaySession.fault;
  if (abortFault) throw new FaultError(abortFault);
  if (stopReason.kind === 'unloadable') throw new SkillLoadError(stopReason.detail);
  if ('detail' in stopReason) {
    const fault = createAgentFault(stopReason, context);
    if (stopReason.kind === 'misconfigured') target.faultController.abort(fault);
    throw new FaultError(fault);
  }
  // An agent may treat a truncated response as complete.
  // With a user, a halt may have cancelled a reply after the agent's last turn.
  const mayBeHalted = stopReason.kind === 'stopped' || user !== undefined;
  const interruption =
    relaySession.truncationFault ?? (mayBeHalted && spec.faultControllers.find(({ fault }) => fault)?.fault);
  if (interruption) throw new FaultError(interruption);
  if (stopReason.kind === 'finished' && !target.agent.program && mocks.uncontactedServers.size > 0) {
    throw new FaultError({
      kind: 'agent',
      cause: `The agent command did not connect to the mock MCP server ${[...mocks.uncontactedServers].join(' or ')} of the case "${evalCase.id}".`,
      remedy: 'Make --agent-command use the servers in $SKILLGATE_MCP_CONFIG, or run the case with another agent.',
    });
  }
  if (stopReason.kind === 'stopped') evidence.ranOutOf = 'time';
  if (stopReason.kind === 'out-of-turns' && !isTrigger) evidence.ranOutOf = 'turns';
}
