import { hash } from 'node:crypto';
import { listTrials } from '../../record/artifacts.ts';
import type { RunRecord } from '../../record/schema.ts';
import type { Trial, WorkspaceFile } from '../../record/trial.ts';
import type { TrialFileReader } from '../report-format.ts';
import { EMBEDDING_LIMITS, type EmbeddedFiles, getPreviewType, hasExactText } from './file-types.ts';

interface Candidate {
  file: WorkspaceFile;
  sha256: string;
  trialDirectory: string;
}

const isHeldAsText = (file: WorkspaceFile) => hasExactText(file) && hash('sha256', file.text ?? '') === file.sha256;

const isPassingTrial = (trial: Trial) => trial.outcome === 'graded' && trial.passed;

/**
 * The saved files that the record does not hold as text, in order of priority: those of failing trials first, then
 * those of skills that did not pass, then written files, then those that have a preview.
 */
function listCandidates(record: RunRecord): Candidate[] {
  const rankedFiles = record.skills.flatMap((skill) =>
    listTrials({ skills: [skill] }).flatMap((trial) =>
      (trial.evidence?.files ?? []).flatMap((file) => {
        if (!file.sha256 || !trial.dir || isHeldAsText(file)) return [];
        const rank =
          8 * Number(isPassingTrial(trial)) +
          4 * Number(skill.status === 'passed') +
          2 * Number(!file.written) +
          Number(getPreviewType(file) === 'source');
        return { file, sha256: file.sha256, trialDirectory: trial.dir, rank };
      }),
    ),
  );
  return rankedFiles.sort((first, second) => first.rank - second.rank);
}

/**
 * Reads the saved files of `record` with `readFile`, within `EMBEDDING_LIMITS`. Identical files are read once.
 * `hasPdf` is true if one of the files that were read is a PDF.
 */
export function collectEmbeddedFiles(record: RunRecord, readFile: TrialFileReader) {
  const files: EmbeddedFiles = { base64Contents: [], omissionReasons: [] };
  let remainingBytes = EMBEDDING_LIMITS.totalBytes;
  let hasPdf = false;

  function readFirstCopy(copies: Candidate[]): Buffer | undefined {
    for (const { file, trialDirectory } of copies) {
      const content = readFile(trialDirectory, file);
      if (content?.length === file.bytes) return content;
    }
    return undefined;
  }

  for (const [sha256, copies] of Map.groupBy(listCandidates(record), (candidate) => candidate.sha256)) {
    const byteCount = copies.reduce((maximum, { file }) => Math.max(maximum, file.bytes), 0);
    const exceededLimit =
      byteCount > EMBEDDING_LIMITS.fileBytes ? 'file-limit' : byteCount > remainingBytes ? 'total-limit' : undefined;
    const content = exceededLimit ? undefined : readFirstCopy(copies);
    if (!content) {
      files.omissionReasons.push([sha256, exceededLimit ?? 'missing']);
      continue;
    }
    files.base64Contents.push([sha256, content.toString('base64')]);
    remainingBytes -= content.length;
    hasPdf ||= copies.some(({ file }) => getPreviewType(file) === 'pdf');
  }
  return { files, hasPdf };
}
