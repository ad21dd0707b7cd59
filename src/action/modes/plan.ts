import { randomUUID } from 'node:crypto';
import { setOutput } from '@actions/core';
import { formatCount } from '../../core/text.ts';
import { planShards } from '../../pipelines/shards/plan.ts';
import { writePlan, writeShardRecord } from '../artifacts.ts';
import type { ActionContext } from '../context.ts';
import { runEvaluation } from '../evaluate.ts';
import { logInfo } from '../outputs.ts';
import { getPendingTrials } from '../prepare.ts';
import { hasOidcInput } from '../provider-inputs.ts';
import { createUsageErrorRecord } from '../publish.ts';
import { resolveSelection } from '../scope.ts';

/** Resolves to the number of shards. If no trial can run, it computes the verdict itself and resolves to 0. */
async function createPlan(context: ActionContext, handoverDirectory: string): Promise<number> {
  const scope = await resolveSelection(context);
  const { root, selection, ...sharedScope } = scope;
  const planFields = { ...sharedScope, startedAt: new Date().toISOString() };
  if (!getPendingTrials(scope, context.env)) {
    await runEvaluation(context, scope, async (record) => writeShardRecord(handoverDirectory, record));
    writePlan(handoverDirectory, { ...planFields, shards: [] });
    return 0;
  }
  const shardPlan = planShards(selection.skills, scope);
  const shards = shardPlan.shards.map(({ skills }) => ({ skills: skills.map(({ name, path }) => ({ name, path })) }));
  writePlan(handoverDirectory, { ...planFields, fingerprint: shardPlan.plan, shards });
  const deferredCount = scope.schedule?.deferred.length;
  const deferredSuffix = deferredCount ? `, ${deferredCount} deferred` : '';
  logInfo(
    `${formatCount(selection.skills.length, 'skill')} in ${formatCount(shards.length, 'shard')}${deferredSuffix}`,
  );
  return shards.length;
}

/** Assigns the selected skills to shards. */
export async function runPlanMode(context: ActionContext): Promise<number> {
  const handoverDirectory = context.createTemporaryDirectory();
  setOutput('handover', handoverDirectory);
  // New for each attempt, so that running all jobs again never downloads an earlier attempt's records.
  setOutput('id', randomUUID().slice(0, 8));
  const length = await createPlan(context, handoverDirectory).catch((error) => {
    writeShardRecord(handoverDirectory, createUsageErrorRecord(error));
    throw error;
  });
  const matrix = Array.from({ length }, (_, index) => `${index + 1}/${length}`);
  setOutput('shards', matrix);
  setOutput('oidc', hasOidcInput());
  return 0;
}
