import { findFirstError, type Skill } from '../catalog/skill.ts';
import { findMissingKeyFault, resolveAgentConfigs } from '../execution/agents/index.ts';
import { applyProviderSetting } from '../execution/providers/services/index.ts';
import { classifyCredentials } from '../execution/secrets/grants.ts';
import { createRedactor } from '../execution/secrets/redact.ts';
import { getShardAssignment } from '../pipelines/shards/plan.ts';
import { type RestoredCache, restoreCache } from './cache.ts';
import { type ActionContext, readSecretsInput } from './context.ts';
import { installPrograms } from './install.ts';
import type { ResolvedScope } from './scope.ts';

const getRunnableCases = (skill: Skill) =>
  findFirstError(skill) ? [] : skill.cases.filter(({ skipped }) => skipped === undefined);

/** Returns the agents that have a credential and this job's skills that have a runnable case, or undefined if no trial can run. */
export function getPendingTrials(scope: ResolvedScope, env: NodeJS.ProcessEnv) {
  const agents = resolveAgentConfigs(scope.settings).flatMap((agentConfig) =>
    findMissingKeyFault(applyProviderSetting(env, scope.settings.provider), agentConfig) ? [] : agentConfig.agent,
  );
  const skills = getShardAssignment(scope).skills.filter((skill) => getRunnableCases(skill).length > 0);
  return agents.length > 0 && skills.length > 0 ? { agents, skills } : undefined;
}

interface PreparedRunner {
  env?: NodeJS.ProcessEnv;
  secrets?: Record<string, string>;
  notes?: string[];
  cache?: RestoredCache;
  redact?: ReturnType<typeof createRedactor>;
}

/** Reads the secrets, installs the programs and restores the cache that the trials need. */
export async function prepareRunner(context: ActionContext, scope: ResolvedScope): Promise<PreparedRunner> {
  const { settings } = scope;
  const secrets = readSecretsInput(context, settings);
  const providers = resolveAgentConfigs(settings).map(({ agent }) => agent.provider);
  const redact = createRedactor(
    classifyCredentials(applyProviderSetting(context.env, settings.provider), secrets, providers).confidential,
  );
  const pendingTrials = getPendingTrials(scope, { ...secrets, ...context.env });
  if (!pendingTrials) return { secrets, redact };
  const { agents, skills } = pendingTrials;
  const paths = skills.map(({ path }) => path);
  const [installed, cache] = await Promise.all([
    installPrograms(context, { agents, cases: skills.flatMap(getRunnableCases), sandbox: !settings['no-sandbox'] }),
    restoreCache(context, settings, paths),
  ]);
  return { ...installed, secrets, redact, cache };
}
