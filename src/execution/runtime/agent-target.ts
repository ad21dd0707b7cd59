import { FaultError } from '../../core/errors.ts';
import { FaultController } from '../../core/fault-controller.ts';
import type { AgentInfo } from '../../record/schema.ts';
import type { AgentConfig } from '../agents/index.ts';
import { describeExit } from '../agents/session.ts';
import type { Runtime } from './runtime.ts';

const VERSION_TIMEOUT_MS = 60_000;
const NOT_FOUND_EXIT_CODE = 127;

/** An agent and model, with their state in one run. */
export interface AgentTarget extends AgentConfig {
  /** The version is null until the agent has been looked up, and for a command agent. */
  info: AgentInfo;
  /** Stops this target's trials: its key, its model or its program does not work. */
  faultController: FaultController;
}

export function createAgentTarget(agentConfig: AgentConfig): AgentTarget {
  const info = { name: agentConfig.agent.name, version: null, model: agentConfig.model || null };
  return { ...agentConfig, info, faultController: new FaultController() };
}

/** Records the agent's version in `info`. Throws a FaultError if the sandbox or the agent does not start. */
export async function probeAgent(runtime: Runtime, { agent, info }: AgentTarget): Promise<void> {
  await runtime.getSandboxFactory();
  if (!agent.program) return;
  const { command, package: name, version } = agent.program;
  const signal = AbortSignal.any([runtime.faultController.signal, AbortSignal.timeout(VERSION_TIMEOUT_MS)]);
  // Every run waits for this command, and with `onLine` it needs no FIFOs.
  const outputLines: string[] = [];
  const exit = await runtime.withSandbox((sandbox) =>
    sandbox.run({ argv: [command, '--version'], signal, onLine: (line) => outputLines.push(line) }),
  );
  if (exit.code === 0) {
    info.version = /\d+\.\d+(?:[\w.-]*\w)?/.exec(outputLines.join('\n'))?.[0] ?? null;
    return;
  }
  const isAbsent = exit.code === NOT_FOUND_EXIT_CODE && exit.stderr.includes(`${command}: `);
  throw new FaultError(
    runtime.faultController.fault ?? {
      kind: 'agent',
      cause: isAbsent
        ? `The agent is not installed: there is no ${command} on PATH.`
        : `The agent does not start (${command} --version: ${describeExit(exit).slice(0, 1000)}).`,
      remedy: `Install it with npm install --global ${name}@${version} --allow-scripts=${name}.`,
    },
  );
}
