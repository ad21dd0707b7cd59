import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listDirectory } from '../core/paths.ts';
import { readVerifiedFile } from '../record/saved-files.ts';
import type { RunRecord } from '../record/schema.ts';
import { collectEmbeddedFiles } from '../report/html/embed-files.ts';
import { createDirectoryReader, type TrialFileReader } from '../report/report-format.ts';

// The job that merges the records does not download the trials, so each shard hands over the files that the HTML report
// embeds. They are named by their hashes, because an artifact rejects some file names and omits hidden files.

const DIRECTORY_PREFIX = 'report-files-';

/** `artifactId` is unique to the shard and its attempt, because all artifacts are unpacked into one directory. */
export function writeReportFiles(
  handoverDirectory: string,
  artifactId: string,
  record: RunRecord,
  outputDirectory: string,
) {
  const directory = join(handoverDirectory, DIRECTORY_PREFIX + artifactId);
  mkdirSync(directory);
  const { files } = collectEmbeddedFiles(record, createDirectoryReader([outputDirectory]));
  for (const [sha256, base64] of files.base64Contents) writeFileSync(join(directory, sha256), base64, 'base64');
}

/** Returns a reader of the files that `writeReportFiles` wrote in any shard. */
export function createReceivedFileReader(receivedDirectory: string): TrialFileReader {
  const pathsByHash = new Map(
    listDirectory(receivedDirectory)
      .filter(({ name }) => name.startsWith(DIRECTORY_PREFIX))
      .flatMap(({ name: parent }) =>
        listDirectory(join(receivedDirectory, parent)).map(({ name }) => [name, join(parent, name)] as const),
      ),
  );
  return (_, { sha256 = '' }) => {
    const path = pathsByHash.get(sha256);
    return path === undefined ? undefined : readVerifiedFile(receivedDirectory, path, sha256);
  };
}
