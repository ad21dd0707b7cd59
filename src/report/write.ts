import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { listTrials, removeUnusedTrials } from '../record/artifacts.ts';
import { acquireOutputDirectory, commitOutputDirectory, PREVIOUS_RECORD_FILE } from '../record/output-directory.ts';
import { writeOutputFile } from '../record/output-files.ts';
import { RECORD_FILE, readRecord, readRecords } from '../record/read.ts';
import type { RunRecord } from '../record/schema.ts';
import { REPORT_FORMATS } from './formats.ts';
import { createDirectoryReader, type TrialFileReader } from './report-format.ts';

const hasGradedTrial = (record: RunRecord) => listTrials(record).some(({ outcome }) => outcome === 'graded');

/** Whether `record` graded nothing, as in a run with no key, and would replace a record that did. */
async function wouldDiscardResults(outputDirectory: string, record: RunRecord): Promise<boolean> {
  return !hasGradedTrial(record) && (await readRecords([outputDirectory])).records.some(hasGradedTrial);
}

/** Deletes the trials that neither `record` nor the previous record uses. Those that remain only take up space. */
async function pruneTrials(outputDirectory: string, record: RunRecord): Promise<void> {
  const previousPath = join(outputDirectory, PREVIOUS_RECORD_FILE);
  try {
    removeUnusedTrials(outputDirectory, existsSync(previousPath) ? [record, await readRecord(previousPath)] : [record]);
  } catch {
    // The previous record is unreadable, or a trial cannot be deleted. The next run tries again.
  }
}

/**
 * Writes the run record and its reports, and returns their paths. Throws a FaultError if a write fails. `root` is the
 * checkout. With `keepPrevious`, the record that is replaced is always kept as `run.previous.json`. `readFile` is
 * needed only if the trials' files are not in `directory`.
 */
export async function writeRun(
  directory: string,
  record: RunRecord,
  options: { root: string; keepPrevious?: boolean; readFile?: TrialFileReader },
) {
  const outputDirectory = resolve(directory);
  const json = JSON.stringify(record);
  const reports = Object.entries(REPORT_FORMATS).map(([name, { fileName, render }]) => ({
    name,
    fileName,
    content: render(record, options.readFile ?? createDirectoryReader([outputDirectory])),
  }));
  await acquireOutputDirectory(options.root, outputDirectory, REPORT_FORMATS);
  return commitOutputDirectory(outputDirectory, async (isExclusive) => {
    const recordPath = join(outputDirectory, RECORD_FILE);
    if (existsSync(recordPath) && (options.keepPrevious || (await wouldDiscardResults(outputDirectory, record)))) {
      writeOutputFile(outputDirectory, PREVIOUS_RECORD_FILE, readFileSync(recordPath));
    }
    const paths = Object.fromEntries([
      ['record', writeOutputFile(directory, RECORD_FILE, json)],
      ...reports.map(({ name, fileName, content }) => [name, writeOutputFile(directory, fileName, content)]),
    ]) as Record<'record' | keyof typeof REPORT_FORMATS, string>;
    // Last, so that a run that is killed at any point leaves a record with all its trials.
    if (isExclusive) await pruneTrials(outputDirectory, record);
    return paths;
  });
}
