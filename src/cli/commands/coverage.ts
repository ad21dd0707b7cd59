import { relative } from 'node:path';
import { selectSkills } from '../../catalog/changes/select.ts';
import { removeAbandonedDirectories } from '../../core/temporary-directory.ts';
import { formatCount } from '../../core/text.ts';
import { measureCoverage } from '../../pipelines/coverage/measure.ts';
import { estimateCoverage } from '../../pipelines/coverage/plan.ts';
import type { RunRequest } from '../../pipelines/run/request.ts';
import { createTable } from '../../report/content/tables.ts';
import { renderCoverageText } from '../../report/coverage/text.ts';
import { prepareCoverageOutput } from '../../report/coverage/write.ts';
import { formatCost } from '../../report/format.ts';
import { showProgress } from '../../report/terminal/progress.ts';
import { layoutTable } from '../../report/terminal/table.ts';
import { renderStyledLines, wrapParagraph } from '../../report/terminal/text.ts';
import type { Invocation } from '../invocation.ts';
import { getTerminalOptions, printJson } from '../output.ts';
import { createRunRequest } from '../request.ts';

async function printEstimate({ flags, env }: Invocation, request: RunRequest): Promise<void> {
  const estimate = await estimateCoverage(request);
  if (flags.json) return void printJson(estimate);
  const { columns } = getTerminalOptions(process.stdout, env);
  const table = createTable(
    [
      { head: 'Skill', cell: ({ name }) => name },
      { head: 'Sections', cell: ({ sectionCount }) => `${sectionCount}` },
      { head: 'Cases', cell: ({ cases }) => `${cases.length}` },
      { head: 'Trials', cell: ({ trials }) => `${trials}` },
      { head: 'Estimate', cell: ({ estimatedUsd }) => formatCost(estimatedUsd) },
    ],
    estimate.skills,
  );
  const notes = [
    `Coverage would run about ${formatCount(estimate.trials, 'trial')}, at an estimated ${formatCost(estimate.estimatedUsd)} of the ${formatCost(estimate.maxUsd)} allowed. Trials that an earlier coverage run has cached are free, and are not subtracted here.`,
    ...estimate.obstacles,
  ];
  const noteLines = notes.flatMap((note) => wrapParagraph(note, columns));
  process.stdout.write(renderStyledLines([layoutTable(table, columns), noteLines], false));
}

export async function runCoverageCommand(invocation: Invocation): Promise<number> {
  const { root, cwd, env, settings, args: names, flags } = invocation;
  const base = typeof flags.base === 'string' ? flags.base : undefined;
  const request = {
    ...createRunRequest(invocation),
    selection: await selectSkills({ root, cwd, settings, names, base }),
  };
  if (flags.dryRun) {
    await printEstimate(invocation, { ...request, onProgress() {} });
    return 0;
  }
  await removeAbandonedDirectories();
  const writeCoverage = await prepareCoverageOutput(root, request.out);
  const progress = showProgress(process.stderr, env);
  const record = await measureCoverage({ ...request, onProgress: progress.update }).finally(progress.stop);
  const { html } = await writeCoverage(record);
  const stream = flags.json ? process.stderr : process.stdout;
  const reportPath = html.startsWith(`${cwd}/`) ? relative(cwd, html) : html;
  stream.write(renderCoverageText(record, getTerminalOptions(stream, env), reportPath));
  if (flags.json) printJson(record);
  // No result changes the exit code. Only a fault that prevented every trial does.
  return record.fault && record.skills.every(({ trials }) => trials === 0) ? 3 : 0;
}
