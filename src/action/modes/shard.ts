import { setOutput } from '@actions/core';
import { selectSkills } from '../../catalog/changes/select.ts';
import { ensureCommit } from '../../catalog/git/fetch.ts';
import { UsageError } from '../../core/errors.ts';
import { isBlockedByFault } from '../../record/blocking.ts';
import { renderTerminal } from '../../report/terminal/summary.ts';
import { resolveSettings } from '../../settings/load.ts';
import { getReceivedDirectory, readPlan, writeShardRecord } from '../artifacts.ts';
import type { ActionContext } from '../context.ts';
import { runEvaluation } from '../evaluate.ts';
import { writeReports } from '../outputs.ts';
import { writeReportFiles } from '../report-files.ts';
import { getRepositoryRoot } from '../scope.ts';

/** Runs one shard of the plan. Only the gate job publishes results. */
export async function runShardMode(context: ActionContext): Promise<number> {
  const plan = readPlan(getReceivedDirectory(context));
  if (!plan) throw new UsageError('The plan did not reach this shard. Run all jobs again.');
  const root = await getRepositoryRoot(context);
  if (plan.base) await ensureCommit(root, plan.base, context.github);
  // `plan.settings` already includes the values of the dispatch form.
  const settings = resolveSettings(plan.settings, { shard: context.getInput('shard') });
  const scope = { ...plan, root, settings };
  // Files that the setup command wrote to the checkout would otherwise select more skills.
  const plannedPaths = new Set(plan.shards.flatMap(({ skills }) => skills.map(({ path }) => path)));
  const fullSelection = await selectSkills(scope);
  const selection = { ...fullSelection, skills: fullSelection.skills.filter(({ path }) => plannedPaths.has(path)) };

  return runEvaluation(context, { ...scope, selection }, async (record, outputDirectory) => {
    const handoverDirectory = context.createTemporaryDirectory();
    writeShardRecord(handoverDirectory, record, context.run.attempt);
    setOutput('handover', handoverDirectory);
    // Of two artifacts with one name, download-artifact may take the earlier attempt's.
    const artifactId = `attempt-${context.run.attempt}-shard-${settings.shard?.index}`;
    setOutput('id', artifactId);
    setOutput('status', record.status);
    await writeReports(outputDirectory, record);
    writeReportFiles(handoverDirectory, artifactId, record, outputDirectory);
    process.stdout.write(renderTerminal(record, { columns: Infinity, color: false }));
    // A failed skill is a valid result. The job fails only if a measurement is missing, so "Re-run failed jobs" repeats only that work.
    return isBlockedByFault(record) ? 3 : 0;
  });
}
