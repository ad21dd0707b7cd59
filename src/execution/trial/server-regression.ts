import { mkdtemp } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';
import * as z from 'zod';
import { loadBaseRevisions } from '../../catalog/changes/base-revision.ts';
import { hashRevision } from '../../catalog/dependency-set.ts';
import { planInstallation } from '../../catalog/installation.ts';
import type { SkillRevision } from '../../catalog/skill.ts';
import { parseJson } from '../../core/json.ts';
import { expandMcpServers } from '../agents/tools.ts';
import { installSkills } from './install-skills.ts';
import type { TrialContext } from './trial.ts';

/** Claude Code's default timeout for the start of an MCP server. */
const START_TIMEOUT_MS = 30_000;

const INITIALIZE_REQUEST = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'skillgate', version: '1' } },
});
const responseSchema = z.object({ id: z.literal(1), result: z.object({}) });

const EXIT_MARKER = 'skillgate: the server exited';
/** Keeps stdin open, because a server may exit at its end before it has answered. */
const START_SCRIPT = `cd "$1" && shift && { cat; sleep 60; } | { "$@"; echo; echo '${EXIT_MARKER}'; }`;

/** Whether the plugin server `name` of `revision` answers `initialize`. It runs outside the workspace, which is evidence. */
async function canStartServer(
  { runtime, spec, sandbox, env }: TrialContext,
  revision: SkillRevision,
  directory: string,
  name: string,
): Promise<boolean> {
  const hostHome = await mkdtemp(join(sandbox.host.home, '.server-'));
  const home = posix.join(sandbox.inside.home, basename(hostHome));
  const installation = await installSkills(
    { ...sandbox, host: { ...sandbox.host, home: hostHome }, inside: { ...sandbox.inside, home } },
    spec.target.agent,
    planInstallation(revision, spec.case, { directory, omitsSkill: false, triggerSiblings: [] }),
  );
  const server = expandMcpServers({ installation, mcpServers: {}, env })[name];
  if (!server || !('command' in server)) return false;
  const stopController = new AbortController();
  let hasAnswered = false;
  await runtime.enqueueCommand((signal) =>
    sandbox.run({
      argv: ['/bin/sh', '-c', START_SCRIPT, 'sh', home, server.command, ...server.args],
      env: { ...env, ...server.env },
      input: `${INITIALIZE_REQUEST}\n`,
      signal: AbortSignal.any([signal, stopController.signal, AbortSignal.timeout(START_TIMEOUT_MS)]),
      onLine(line) {
        hasAnswered ||= responseSchema.safeParse(parseJson(line)).success;
        if (hasAnswered || line === EXIT_MARKER) stopController.abort();
      },
    }),
  );
  return hasAnswered;
}

/** Whether the change broke the plugin's MCP server `name`: in the same sandbox, it starts at the base and not now. */
export async function isServerBrokenByChange(context: TrialContext, name: string): Promise<boolean> {
  const { root, selection } = context.runtime.request;
  const { installed, case: evalCase } = context.spec;
  if (!installed || evalCase.kind === 'trigger') return false;
  const base = await loadBaseRevisions(root, selection?.base).of(installed.skill);
  if (!base || hashRevision(base) === hashRevision(installed)) return false;
  const { directory } = installed;
  return (
    (await canStartServer(context, base, directory, name)) &&
    !(await canStartServer(context, installed, directory, name))
  );
}
