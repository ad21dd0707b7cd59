import { setOutput } from '@actions/core';
import type { Fault } from '../../core/errors.ts';
import { getFailOnFields } from '../../pipelines/run/run-record.ts';
import { addUnselectedSkills } from '../../pipelines/schedule/record.ts';
import { mergeRecords } from '../../pipelines/shards/merge.ts';
import { readRecords } from '../../record/read.ts';
import type { RunRecord } from '../../record/schema.ts';
import { getRunExitCode } from '../../scoring/verdict/decide.ts';
import { findLatestRecord, getReceivedDirectory, readPlan, type ShardPlan } from '../artifacts.ts';
import type { ActionContext } from '../context.ts';
import { getOutputDirectory, writeReports } from '../outputs.ts';
import { createReceivedFileReader } from '../report-files.ts';

const NO_PLAN: Fault = {
  kind: 'shard',
  cause: 'The plan job left no plan.',
  remedy: 'See why that job failed or was cancelled, and run all jobs again.',
};

async function mergeShardRecords(
  receivedDirectory: string,
  plan: ShardPlan | undefined,
  shardsResult = 'success',
): Promise<RunRecord> {
  const shards = plan?.shards ?? [];
  const indexes = shards.length > 0 ? shards.map((_, index) => index + 1) : [0];
  const recordPaths = indexes.flatMap((index) => findLatestRecord(receivedDirectory, index) ?? []);
  const { records, faults } = await readRecords(recordPaths);
  if (!plan && recordPaths.length === 0) faults.push(NO_PLAN);
  const expected = { plan: plan?.fingerprint, shards, faults };
  const record = mergeRecords(records, expected);
  if (getRunExitCode(record) !== 0 || shards.length === 0 || shardsResult === 'success') return record;

  // The green records may be left from an earlier attempt of that job.
  const cause = `A shard's job ended as "${shardsResult}".`;
  return mergeRecords(records, { ...expected, faults: [{ kind: 'shard', cause, remedy: 'Run it again.' }] });
}

/** Makes one record of the shards', so that the workflow can upload its report before the gate links to it. */
export async function runMergeMode(context: ActionContext): Promise<number> {
  const receivedDirectory = getReceivedDirectory(context);
  const plan = readPlan(receivedDirectory);
  const mergedRecord = await mergeShardRecords(receivedDirectory, plan, context.getInput('shards-result'));
  const record = plan?.schedule ? addUnselectedSkills(mergedRecord, plan.schedule) : mergedRecord;
  // The history knows a run by this time.
  await writeReports(
    getOutputDirectory(context),
    // Only the plan knows `fail-on` if no shard left a record.
    { ...record, ...(plan && { startedAt: plan.startedAt, ...getFailOnFields(plan.settings) }) },
    createReceivedFileReader(receivedDirectory),
  );
  setOutput('skills', record.skills.length + (record.deferred?.length ?? 0));
  return 0;
}
