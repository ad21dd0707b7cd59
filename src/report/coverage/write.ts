import { COVERAGE_FILE, type CoverageRecord } from '../../record/coverage.ts';
import { acquireOutputDirectory, commitOutputDirectory } from '../../record/output-directory.ts';
import { writeOutputFile } from '../../record/output-files.ts';
import { renderCoverageHtml } from './html.ts';

const COVERAGE_FILES = {
  record: { fileName: COVERAGE_FILE, isOwnContent: (text: string) => text.startsWith('{"coverageVersion":') },
  html: {
    fileName: 'coverage.html',
    isOwnContent: (text: string) => text.includes('<title>skillgate coverage</title>'),
  },
};

/**
 * Checks that `outputDirectory` can take the coverage files without replacing a file of the user's, and returns the
 * function that writes them. The files of the last run stay. `root` is the checkout. Both steps throw a FaultError.
 */
export async function prepareCoverageOutput(root: string, outputDirectory: string) {
  await acquireOutputDirectory(root, outputDirectory, COVERAGE_FILES);
  return (record: CoverageRecord) =>
    commitOutputDirectory(outputDirectory, async () => ({
      record: writeOutputFile(outputDirectory, COVERAGE_FILES.record.fileName, JSON.stringify(record)),
      html: writeOutputFile(outputDirectory, COVERAGE_FILES.html.fileName, renderCoverageHtml(record)),
    }));
}
