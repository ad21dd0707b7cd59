import { existsSync, readFileSync, rmdirSync, statSync, unlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { parseJson } from '../core/json.ts';
import { isWithin, listDirectory, resolveRealPath } from '../core/paths.ts';
import {
  createConflictFault,
  createOutputFault,
  createSubdirectory,
  isDiskFull,
  writeOutputFile,
} from './output-files.ts';
import { type FileReader, getSavedFilePath, isRegularFile } from './saved-files.ts';
import type { ArmName, RunRecord } from './schema.ts';
import { type Evidence, evidenceSchema, type Trial, type WorkspaceFile } from './trial.ts';

const TRIALS_DIRECTORY = 'trials';
/** Marks a trials directory that skillgate created, and keeps what agents wrote out of git. */
const MARKER = { path: `${TRIALS_DIRECTORY}/.gitignore`, prefix: '# Written by skillgate' };
const TRIAL_DIRECTORY = /^trials\/[^/.][^/]*\/[^/.][^/]*\/[a-z-]+-[\da-f]{8}$/;

/** The trial directories that this process saved. They include those of a diagnosis, which no record refers to. */
const savedDirectories = new Set<string>();

/** Evidence that a fault left incomplete has a different file name, so that it is never graded. */
const getEvidenceFileName = (complete: boolean) => (complete ? 'evidence.json' : 'partial-evidence.json');

const createSlug = (text: string) => text.replace(/^\.|[^\p{L}\p{N}._-]+/gu, '_').slice(0, 60);

export function getTrialDirectory(skill: string, caseId: string, arm: ArmName, id: string): string {
  return posix.join(TRIALS_DIRECTORY, createSlug(skill), createSlug(caseId), `${arm}-${id.slice(-8)}`);
}

/** Every trial that `record` refers to. A trial that is missing here is deleted by `removeUnusedTrials`. */
export function listTrials({ skills }: Pick<RunRecord, 'skills'>): Trial[] {
  return skills
    .flatMap(({ cases, baseCases }) => [...cases, ...(baseCases?.cases ?? [])])
    .flatMap(({ arms }) => arms.flatMap(({ trials }) => trials));
}

/** The entries under `directory` in `out`, to `depth` levels. Symbolic links are listed and not followed. */
function listEntries(outputDirectory: string, directory: string, depth: number): { path: string; isLink: boolean }[] {
  return listDirectory(join(outputDirectory, directory)).flatMap((entry) => {
    const path = posix.join(directory, entry.name);
    const children = depth > 1 && entry.isDirectory() ? listEntries(outputDirectory, path, depth - 1) : [];
    return [{ path, isLink: entry.isSymbolicLink() }, ...children];
  });
}

/** Creates the trials directory, and deletes nothing. Throws if a symbolic link stands where a trial could be saved. */
export function prepareTrialsDirectory(outputDirectory: string): void {
  createSubdirectory(outputDirectory, TRIALS_DIRECTORY);
  const existingEntries = listEntries(outputDirectory, TRIALS_DIRECTORY, 3);
  const link = existingEntries.find(({ isLink }) => isLink);
  if (link) throw createConflictFault(join(outputDirectory, link.path));
  if (existingEntries.length > 0) return;
  writeOutputFile(
    outputDirectory,
    MARKER.path,
    `${MARKER.prefix}, which deletes the trials here that no run record uses.\n*\n`,
  );
}

/** The files that are saved beside `evidence`. Version 0.1.0 set no `sha256`, and saved the text of each written file. */
function listAgentFiles(dir: string, evidence: Evidence): WorkspaceFile[] {
  return evidence.files
    .filter(({ sha256, unsavedReason, written, text }) => sha256 || (!unsavedReason && written && text !== null))
    .filter((file) => getSavedFilePath(dir, file).startsWith(`${dir}/files/`));
}

/** Saves a trial's complete evidence, and the files that `readFile` returns. Returns the size of the evidence in bytes. */
export function saveTrial(
  outputDirectory: string,
  dir: string,
  evidence: Evidence,
  { isComplete, readFile }: { isComplete: boolean; readFile: FileReader },
): number {
  savedDirectories.add(dir);
  const evidencePath = posix.join(dir, getEvidenceFileName(isComplete));
  const writeEvidence = (files: WorkspaceFile[]) =>
    statSync(writeOutputFile(outputDirectory, evidencePath, JSON.stringify({ ...evidence, files }, null, 2))).size;
  try {
    removeWithheldFiles(outputDirectory, dir, evidence);
    // The evidence comes first, because only the files that it lists are ever deleted.
    const size = writeEvidence(evidence.files);
    const rejectedFiles = new Map<WorkspaceFile, WorkspaceFile>();
    for (const file of listAgentFiles(dir, evidence)) {
      const unsavedReason = saveFile(
        outputDirectory,
        getSavedFilePath(dir, file),
        file.sha256 ? readFile(file) : file.text,
      );
      if (unsavedReason) rejectedFiles.set(file, { ...file, sha256: undefined, unsavedReason });
    }
    return rejectedFiles.size > 0 ? writeEvidence(evidence.files.map((file) => rejectedFiles.get(file) ?? file)) : size;
  } catch (error) {
    throw createOutputFault(outputDirectory, error);
  }
}

/** A cached trial replaces its earlier copy, which can hold a file that is now withheld because of a secret. */
function removeWithheldFiles(outputDirectory: string, dir: string, { files }: Evidence): void {
  const withheldPaths = new Set(files.flatMap((file) => (file.unsavedReason ? getSavedFilePath(dir, file) : [])));
  if (withheldPaths.size === 0) return;
  const realOutputDirectory = resolveRealPath(outputDirectory) ?? outputDirectory;
  for (const path of listSavedFiles(realOutputDirectory, dir))
    if (withheldPaths.has(path)) unlinkSync(join(realOutputDirectory, path));
}

/** Returns the reason if the file is not saved. The agent chose its name, which this file system may reject. */
function saveFile(
  outputDirectory: string,
  path: string,
  content: Buffer | string | null | undefined,
): string | undefined {
  if (content === null || content === undefined) return 'Its temporary copy was removed.';
  try {
    writeOutputFile(outputDirectory, path, content);
    return undefined;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return `Its path cannot be created in the output directory (${(error as NodeJS.ErrnoException).code ?? 'EEXIST'}).`;
  }
}

/** The size in bytes of a saved trial's complete evidence, or 0 if it has none. */
export const getSavedEvidenceSize = (outputDirectory: string, dir = '') =>
  statSync(join(outputDirectory, dir, getEvidenceFileName(true)), { throwIfNoEntry: false })?.size ?? 0;

/** A saved trial's evidence, if it has any: by default the complete one. */
export function loadTrial(outputDirectory: string, dir: string, complete = true): Evidence | undefined {
  const file = join(outputDirectory, dir, getEvidenceFileName(complete));
  if (!isWithin(file, outputDirectory) || !existsSync(file)) return undefined;
  return evidenceSchema.safeParse(parseJson(readFileSync(file, 'utf8'))).data;
}

/** The files that `saveTrial` wrote in `dir`, with the evidence last. Any other file there is the user's. */
function listSavedFiles(realOutputDirectory: string, dir: string): string[] {
  if (!TRIAL_DIRECTORY.test(dir)) return [];
  return [true, false].flatMap((complete) => {
    const evidencePath = posix.join(dir, getEvidenceFileName(complete));
    const evidence = isRegularFile(realOutputDirectory, evidencePath) && loadTrial(realOutputDirectory, dir, complete);
    if (!evidence) return [];
    const agentPaths = listAgentFiles(dir, evidence).map((file) => getSavedFilePath(dir, file));
    return [...agentPaths.filter((path) => isRegularFile(realOutputDirectory, path)), evidencePath];
  });
}

/** Copies the trials of `record` that `sourceDirectory` holds into `out`. */
export function copyTrials(sourceDirectory: string, outputDirectory: string, record: RunRecord): void {
  const realSource = resolveRealPath(sourceDirectory);
  if (!realSource) return;
  try {
    for (const path of listTrials(record).flatMap(({ dir }) => listSavedFiles(realSource, dir ?? ''))) {
      writeOutputFile(outputDirectory, path, readFileSync(join(realSource, path)));
    }
  } catch (error) {
    throw createOutputFault(outputDirectory, error);
  }
}

function removeEmptyParents(realOutputDirectory: string, relativePath: string): void {
  try {
    for (let parent = dirname(relativePath); parent !== TRIALS_DIRECTORY; parent = dirname(parent))
      rmdirSync(join(realOutputDirectory, parent));
  } catch {
    // The first directory that is not empty ends the loop.
  }
}

/** Deletes the saved trials of earlier runs that none of `records` uses. A trials directory that the user created is left as it is. */
export function removeUnusedTrials(outputDirectory: string, records: RunRecord[]): void {
  const realOutputDirectory = resolveRealPath(outputDirectory) ?? outputDirectory;
  if (!isRegularFile(realOutputDirectory, MARKER.path)) return;
  if (!readFileSync(join(realOutputDirectory, MARKER.path), 'utf8').startsWith(MARKER.prefix)) return;
  // By the last component, which holds the trial ID: a file system may fold the case of the others.
  const usedDirectories = [...savedDirectories, ...records.flatMap(listTrials).flatMap(({ dir }) => dir ?? [])];
  const usedNames = new Set(usedDirectories.map((dir) => posix.basename(dir)));
  for (const { path: dir } of listEntries(realOutputDirectory, TRIALS_DIRECTORY, 3)) {
    if (usedNames.has(posix.basename(dir))) continue;
    for (const path of listSavedFiles(realOutputDirectory, dir)) {
      unlinkSync(join(realOutputDirectory, path));
      removeEmptyParents(realOutputDirectory, path);
    }
  }
}
