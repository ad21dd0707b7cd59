import { FaultError } from '../../core/errors.ts';
import { isExcluded, isTruncationMarker } from '../../record/evidence-limits.ts';
import type { WorkspaceFile } from '../../record/trial.ts';
import { ASSERTION_TRAITS } from './assertion.ts';
import {
  type AssertionOutcome,
  createIncompleteError,
  type ObservedEvidence,
  requireUnredacted,
  searchTexts,
  type TypedAssertion,
} from './outcome.ts';
import { PathPattern } from './path-pattern.ts';

export type FileAssertion = Extract<TypedAssertion, { path: string }>;

const SKILLS_DIRECTORY = /^\.(claude|agents)\/skills$/;

/** An empty file has a text, so an entry with no text and no size is a link, a special file or a directory. */
const isNonRegular = ({ text, bytes }: WorkspaceFile) => text === null && bytes === 0;

function createUndecidableError({ type }: FileAssertion, reason: string): FaultError {
  return new FaultError({
    kind: 'evals',
    cause: `${reason}, so ${type} cannot be decided.`,
    remedy: 'Narrow its path, or check it with command_succeeds.',
  });
}

/**
 * Those of the unlisted `directories` that `assertion` applies to. A dependency is not the agent's work, so a wildcard
 * alone does not select one, except to prove that a path is absent.
 */
export function selectDirectories(assertion: FileAssertion, directories: string[] = []): string[] {
  const pattern = new PathPattern(assertion.path);
  const provesAbsence = (directory: string) =>
    assertion.type === 'file_not_exists' && !SKILLS_DIRECTORY.test(directory);
  return directories.filter(
    (directory) => pattern.canMatchUnder(directory) && (provesAbsence(directory) || pattern.namesDirectory(directory)),
  );
}

/** Throws if a file that matches `pattern` can be missing from `observed.files`. */
function requireCompleteListing(assertion: FileAssertion, pattern: PathPattern, observed: ObservedEvidence): void {
  const { files, unlistedDirectories } = observed;
  if (files.some((file) => pattern.isExactly(file.path) && !isNonRegular(file))) return;
  requireUnredacted(assertion, [...files.map(({ path }) => path), ...(unlistedDirectories ?? [])], observed);
  const isUnlisted = unlistedDirectories
    ? selectDirectories(assertion, unlistedDirectories).length > 0
    : isExcluded(assertion.path);
  if (isUnlisted || observed.collectedPaths?.includes(assertion.path) === false)
    throw createIncompleteError(assertion, `the files at ${assertion.path} were not collected`);
  if (files.some(isTruncationMarker))
    throw createUndecidableError(assertion, 'The workspace has too many files to be listed whole');
  const opaque = files
    .filter(isNonRegular)
    .find(({ path, cut }) => (cut ? path === '.' || pattern.canMatchUnder(path) : pattern.canMatchThrough(path)));
  if (opaque) throw createUndecidableError(assertion, `${opaque.path} is a link or an unreadable directory`);
}

function describeUnread(file: WorkspaceFile): string {
  if (isNonRegular(file)) return `${file.path} is a link or another entry that is not a regular file`;
  if (file.unreadableReason) return `${file.path} has no readable text (${file.unreadableReason})`;
  if (file.mediaType && !file.cut) return `${file.path} is an image or a document without text`;
  if (file.mediaType) return `Only a part of the text of ${file.path} could be extracted`;
  return file.cut ? `${file.path} is too large to be collected whole` : `${file.path} is a binary file`;
}

export function checkFileExists(assertion: FileAssertion, observed: ObservedEvidence): AssertionOutcome {
  const { negated = false } = ASSERTION_TRAITS[assertion.type];
  const pattern = new PathPattern(assertion.path);
  const file = observed.files.find((entry) => !isTruncationMarker(entry) && pattern.matchesAncestor(entry.path));
  if (file) {
    requireUnredacted(assertion, [file.path], observed);
    return [!negated, `${file.path} exists.`];
  }
  requireCompleteListing(assertion, pattern, observed);
  return [negated, `There is no ${assertion.path}.`];
}

export function checkFileContent(
  assertion: Extract<FileAssertion, { value: string }>,
  observed: ObservedEvidence,
): AssertionOutcome {
  const { negated = false } = ASSERTION_TRAITS[assertion.type];
  const pattern = new PathPattern(assertion.path);
  const files = pattern.selectFiles(observed.files);
  const textFiles = files.filter(({ text }) => text !== null);
  const texts = textFiles.map(({ text }) => text ?? '');
  const { index, found, absent } = searchTexts(assertion, texts, observed);
  if (index >= 0) return [!negated, `${textFiles[index]?.path} ${found}.`];
  requireCompleteListing(assertion, pattern, observed);
  const unread = files.find(({ text, cut }) => cut || text === null);
  if (unread) throw createUndecidableError(assertion, describeUnread(unread));
  return files.length === 0 ? [false, `There is no ${assertion.path}.`] : [negated, `${assertion.path} ${absent}.`];
}
