import type { ReportFile } from '../record/output-directory.ts';
import { readSavedFile } from '../record/saved-files.ts';
import type { RunRecord } from '../record/schema.ts';
import type { WorkspaceFile } from '../record/trial.ts';

/** Returns the saved bytes of a trial's file, or undefined if they are not available. */
export type TrialFileReader = (trialDirectory: string, file: WorkspaceFile) => Buffer | undefined;

export interface ReportFormat extends ReportFile {
  render(record: RunRecord, readFile: TrialFileReader): string;
}

/** Returns a reader of the trials that are saved in any of `outputDirectories`. */
export const createDirectoryReader =
  (outputDirectories: string[]): TrialFileReader =>
  (trialDirectory, file) =>
    outputDirectories
      .values()
      .map((outputDirectory) => readSavedFile(outputDirectory, trialDirectory, file))
      .find(Boolean);
