import type { McpServer } from '../../../catalog/evals/case.ts';
import { FaultError } from '../../../core/errors.ts';
import type { ToolCall } from '../../../record/trial.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { TrialServices } from '../services.ts';
import type { TrialContext } from '../trial.ts';
import { MockCallLog } from './call-log.ts';
import { createCommandHandler, installShims } from './commands.ts';

/** The shims and the agents' launchers run through these programs. */
const REQUIRED_PROGRAMS = ['bash', 'sh', 'env', 'node'];

interface RunningMocks {
  /** The trial's sandbox, with the mocked commands first on PATH. */
  sandbox: Sandbox;
  mcpServers: Record<string, McpServer>;
  /** The mock servers that have received no request, not even the client's handshake. */
  uncontactedServers: Set<string>;
}

function assertMockable({ spec }: TrialContext): void {
  const requiredPrograms = [...REQUIRED_PROGRAMS, spec.target.agent.program?.command];
  const mock = spec.case.commandMocks?.find(({ command }) => requiredPrograms.includes(command));
  if (!mock) return;
  throw new FaultError({
    kind: 'evals',
    cause: `The case "${spec.case.id}" mocks the command ${mock.command}, which is needed to run the agent.`,
    remedy: `In ${spec.case.source.file}, remove that mock, or mock a command that it would run.`,
  });
}

/** Starts the case's command mocks and MCP mocks. Their calls are appended to `evidence.mockCalls`. */
export async function startMocks(
  context: TrialContext,
  services: TrialServices,
  onMcpCall: (call: ToolCall) => void,
): Promise<RunningMocks> {
  const { commandMocks = [], mcpMocks = {} } = context.spec.case;
  const serverNames = Object.keys(mcpMocks);
  const mocks: RunningMocks = { sandbox: context.sandbox, mcpServers: {}, uncontactedServers: new Set(serverNames) };
  if (commandMocks.length + serverNames.length === 0) return mocks;

  assertMockable(context);
  const log = new MockCallLog();
  context.evidence.mockCalls = log.calls;
  if (commandMocks.length > 0) {
    const url = await services.serve(createCommandHandler(commandMocks, log));
    mocks.sandbox = await installShims(context.sandbox, commandMocks, url, context.spec.target.agent.shellVariable);
  }
  for (const [name, tools] of Object.entries(mcpMocks)) {
    const { createMcpMockHandler } = await import('./mcp.ts');
    const handler = createMcpMockHandler(name, tools, { log, onCall: onMcpCall, onError: services.handleError });
    const url = await services.serve((request) => {
      mocks.uncontactedServers.delete(name);
      return handler(request);
    });
    mocks.mcpServers[name] = { url, headers: {} };
  }
  return mocks;
}
