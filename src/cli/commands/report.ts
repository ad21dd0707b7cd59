import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { mergeRecords } from '../../pipelines/shards/merge.ts';
import { copyTrials } from '../../record/artifacts.ts';
import { acquireTrialsDirectory } from '../../record/output-directory.ts';
import { getRecordDirectory, readRecords } from '../../record/read.ts';
import { FORMAT_CHOICES, REPORT_FORMATS } from '../../report/formats.ts';
import { createDirectoryReader } from '../../report/report-format.ts';
import { writeRun } from '../../report/write.ts';
import { getRunExitCode } from '../../scoring/verdict/decide.ts';
import { getDefaultOutputDirectory, type Invocation } from '../invocation.ts';
import { printRecord } from '../output.ts';

function selectRenderer({ format, json }: Invocation['flags']) {
  if (format === undefined) return undefined;
  if (json) throw new UsageError('--json and --format both print to stdout. Pass one, or write all with --out.');
  const [, reportFormat] = Object.entries(REPORT_FORMATS).find(([name]) => name === format) ?? [];
  if (!reportFormat) throw new UsageError(`There is no format "${format}". Use ${FORMAT_CHOICES}.`);
  return reportFormat.render;
}

const resolveDirectory = (path: string) => (existsSync(path) ? realpathSync(path) : resolve(path));

export async function runReportCommand({
  root,
  cwd,
  args: positionalArguments,
  flags,
  settings,
  env,
}: Invocation): Promise<number> {
  const recordPaths =
    positionalArguments.length > 0 ? positionalArguments : [relative(cwd, getDefaultOutputDirectory(root)) || '.'];
  const render = selectRenderer(flags);
  const { records, faults } = await readRecords(recordPaths);
  const mergedRecord = mergeRecords(records, { faults });

  const { out } = settings;
  const directories = recordPaths.map((path) => resolveDirectory(getRecordDirectory(path)));
  const isInPlace = out !== undefined && directories.includes(resolveDirectory(out));
  if (isInPlace && (recordPaths.length > 1 || faults.length > 0 || records[0]?.shard)) {
    throw new UsageError(`--out ${out} would overwrite a record that is being merged. Name another directory.`);
  }
  if (out && !isInPlace) {
    // The trials are copied too, so that the merged run can be graded again.
    await acquireTrialsDirectory(root, out, REPORT_FORMATS);
    for (const directory of directories) copyTrials(directory, out, mergedRecord);
  }
  const reportPath = out && (await writeRun(out, mergedRecord, { root })).html;

  if (render) process.stdout.write(render(mergedRecord, createDirectoryReader(directories)));
  else printRecord(mergedRecord, { json: flags.json === true, env, reportPath });
  return getRunExitCode(mergedRecord);
}
