import { setOutput } from '@actions/core';
import { selectSkills } from '../../catalog/changes/select.ts';
import { describeFault } from '../../core/errors.ts';
import { measureCoverage } from '../../pipelines/coverage/measure.ts';
import type { CoverageRecord } from '../../record/coverage.ts';
import { renderCoverageMarkdown, renderCoverageText } from '../../report/coverage/text.ts';
import { prepareCoverageOutput } from '../../report/coverage/write.ts';
import { MARKDOWN_BYTES } from '../../report/markdown/format.ts';
import { showProgress } from '../../report/terminal/progress.ts';
import type { ActionContext } from '../context.ts';
import { appendJobSummary, getOutputDirectory, logInfo, logWarning, writeAnnotations } from '../outputs.ts';
import { prepareRunner } from '../prepare.ts';
import { resolveScope } from '../scope.ts';

/** One warning for each uncovered section, from its first changed line to its last. */
function getCoverageAnnotations({ skills }: CoverageRecord) {
  return skills
    .flatMap(({ sections }) => sections)
    .filter(({ status }) => status === 'uncovered')
    .map(({ file, line, endLine, heading, changedLines }) => ({
      level: 'warning' as const,
      file,
      line: changedLines?.[0]?.[0] ?? line,
      endLine: changedLines?.at(-1)?.[1] ?? endLine,
      title: 'skillgate coverage',
      message: `No case gets worse without the section "${heading}". Either an eval for it is missing, or its text does nothing.`,
    }));
}

/** Annotates the changed lines that no eval guards. It writes no comment, status, issue or history, and never gates. */
export async function runCoverageMode(context: ActionContext): Promise<number> {
  const scope = await resolveScope(context);
  const selection = await selectSkills(scope);
  const out = getOutputDirectory(context);
  // The runner starts an Action in the workspace, which holds the checkout.
  const writeCoverage = await prepareCoverageOutput(process.cwd(), out);
  const {
    env = context.env,
    secrets = {},
    notes = [],
    cache,
    redact,
  } = await prepareRunner(context, { ...scope, selection });
  for (const note of redact?.(notes) ?? []) logWarning(note);
  const progress = showProgress(process.stdout, env);
  try {
    const { root, settings } = scope;
    const request = { root, settings, env, secrets, selection, out, cacheDir: cache?.dir, signal: context.signal };
    const record = await measureCoverage({ ...request, onProgress: progress.update }).finally(progress.stop);
    const paths = await writeCoverage(record);
    logInfo(renderCoverageText(record, { columns: Infinity, color: false }));
    if (record.fault) logWarning(describeFault(record.fault));
    writeAnnotations(getCoverageAnnotations(record));
    appendJobSummary(context, renderCoverageMarkdown(record, MARKDOWN_BYTES));
    setOutput('record', paths.record);
    setOutput('report', paths.html);
    setOutput('out', out);
    return 0;
  } finally {
    await cache?.save();
  }
}
