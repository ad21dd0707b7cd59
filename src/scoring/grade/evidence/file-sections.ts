import { createNameMatcher } from '../../../record/file-mentions.ts';
import type { Evidence, WorkspaceFile } from '../../../record/trial.ts';
import { type AttachmentOptions, DAMAGED_IMAGE, isAttachable, loadAttachments } from './attachments.ts';
import { type PromptSection, quoteName } from './sections.ts';
import type { SkillTraces } from './skill-traces.ts';

/** A workspace with more inputs is a project, of which only the files that the case or the agent names are shown. */
const MAX_UNNAMED_INPUTS = 20;
const MAX_LISTED_INPUTS = 100;
const LOCKFILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|[^/]*\.lockb?|go\.sum)$/;

/** A file that the judge cannot examine completely. */
export interface UnavailableFile {
  file: WorkspaceFile;
  reason: string;
}

export interface FileOptions extends AttachmentOptions {
  assertionText: string;
  /** The prompts, the author's notes and the inputs of the tool calls. */
  referenceText: string;
  /** Selects further inputs to show, such as a build case's tests. */
  isEssential?(path: string): boolean;
}

function describeOrigin({ written, originalText }: WorkspaceFile): string {
  if (!written) return 'provided with the task';
  return originalText === undefined ? 'written by the agent' : 'as the agent changed it';
}

/** Why `file`, which is not attached, cannot be examined completely from its text. */
function findLimitation(file: WorkspaceFile, skipReason: string | undefined): string | undefined {
  if (file.text !== null) return file.mediaType && 'only its text is shown, and not its layout or pictures';
  return skipReason ?? (file.cut ? 'it is beyond the size limits' : 'it is a binary file or a link');
}

/** Selects the files to show, and returns them as sections and attachments. All other files are listed by name. */
export function createFileSections({ files, deletedFiles = [] }: Evidence, traces: SkillTraces, options: FileOptions) {
  const isInAssertion = createNameMatcher(options.assertionText);
  const isReferenced = createNameMatcher(options.referenceText);
  const isSubject = (file: WorkspaceFile) => isInAssertion(file) || options.isEssential?.(file.path) === true;
  const hasFewInputs = files.filter(({ written }) => !written).length <= MAX_UNNAMED_INPUTS;
  const isRelevant = (file: WorkspaceFile) =>
    isSubject(file) || (!LOCKFILE.test(file.path) && (file.written || hasFewInputs || isReferenced(file)));
  const relevantFiles = files.filter(isRelevant).sort((a, b) => Number(a.written) - Number(b.written));

  const getPriority = (file: WorkspaceFile) => 2 * Number(isSubject(file)) + Number(file.written);
  const attachableFiles = relevantFiles.filter(isAttachable).sort((a, b) => getPriority(b) - getPriority(a));
  const { attachments, skipReasons, totalTokens } = loadAttachments(attachableFiles, options);

  const unavailableFiles: UnavailableFile[] = [];
  const sections = relevantFiles.flatMap((file): PromptSection[] => {
    const { path, text, written, originalText, unreadableReason } = file;
    const kind = isSubject(file) ? 'subject' : written ? 'file' : 'input';
    const label = `file ${quoteName(path)}, ${describeOrigin(file)}`;
    const attachment = attachments.get(file);
    if (attachment) return [{ kind: 'subject', label, text: `(See ${attachment.heading.replace(':', '.')})` }];

    const reason = findLimitation(file, unreadableReason ?? skipReasons.get(file));
    // That an image is damaged is a fact about the agent's work, on which the judge can decide.
    if (reason && reason !== DAMAGED_IMAGE) unavailableFiles.push({ file, reason });
    const sizeLabel = reason ? `${label}, ${file.bytes} bytes` : label;
    if (text === null) return [{ kind, label: sizeLabel, text: `(Not shown: ${reason})` }];
    const note = reason ? ` (${reason})` : '';
    const current: PromptSection = { kind, label: label + note, text: traces.stripPaths(text), isCut: file.cut, path };
    if (originalText === undefined) return [current];
    return [
      { kind: 'input', label: `file ${quoteName(path)}, as provided with the task`, text: originalText },
      current,
    ];
  });

  const otherFiles = files.filter((file) => !isRelevant(file)).sort((a, b) => Number(b.written) - Number(a.written));
  const listing = [
    ...otherFiles.slice(0, MAX_LISTED_INPUTS).map((file) => `${quoteName(file.path)} (${describeOrigin(file)})`),
    ...(otherFiles.length > MAX_LISTED_INPUTS ? [`… and ${otherFiles.length - MAX_LISTED_INPUTS} more`] : []),
  ];
  const listings: PromptSection[] = [
    { kind: 'file', label: 'files that the agent deleted', text: deletedFiles.map(quoteName).join('\n') },
    { kind: 'listing', label: 'other files in the workspace, whose contents are not shown', text: listing.join('\n') },
  ];
  return {
    sections: [...sections, ...listings.filter(({ text }) => text !== '')],
    attachments: [...attachments.values()],
    attachmentTokens: totalTokens,
    unavailableFiles,
  };
}
