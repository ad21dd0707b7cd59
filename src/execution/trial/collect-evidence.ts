import { getAssertionPaths } from '../../catalog/evals/case.ts';
import { memoize } from '../../core/memoize.ts';
import { truncateOutput } from '../../core/text.ts';
import {
  isTruncationMarker,
  MAX_RECORDED_INPUTS,
  MAX_SAVED_FILE_BYTES,
  MAX_TEXT_BYTES,
  MAX_TOTAL_TEXT_BYTES,
  MIB,
} from '../../record/evidence-limits.ts';
import { createNameMatcher, getToolInputText } from '../../record/file-mentions.ts';
import type { FileReader } from '../../record/saved-files.ts';
import type { WorkspaceFile } from '../../record/trial.ts';
import { DecompressionBudget } from '../documents/decompression-budget.ts';
import { type DocumentText, extractDocumentText } from '../documents/extract-text.ts';
import { detectMediaType, getExpectedDocumentType, isDocumentType } from '../documents/media-type.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { createEventLoopYielder, rethrowDiskFault } from '../sandbox/disk.ts';
import { collectFiles } from '../sandbox/workspace/collect.ts';
import { readWorkspaceFile } from '../sandbox/workspace/read-file.ts';
import type { Snapshot } from '../sandbox/workspace/snapshot.ts';
import { createWrappedSecretMatcher } from '../secrets/redact.ts';
import {
  hasSecretInDocumentText,
  SECRET_REASON,
  type SecretScanner,
  scanFileForSecrets,
} from '../secrets/scan-file.ts';
import { createInputSelector } from './checkout-inputs.ts';
import type { TrialContext, TrialSpec } from './trial.ts';

/** Applies to a trial's written files, and separately to its input images and documents. */
const MAX_TOTAL_SAVED_BYTES = 128 * MIB;

/** What is left of one trial's limits, for either its written files or its inputs. */
const createAllowance = () => ({
  savedBytes: MAX_TOTAL_SAVED_BYTES,
  textLength: MAX_TOTAL_TEXT_BYTES,
  decompression: new DecompressionBudget(),
});
type Allowance = ReturnType<typeof createAllowance>;

const getWrappedSecretMatcher = memoize(createWrappedSecretMatcher);

function createSecretScanner(runtime: Runtime, { grant }: TrialSpec, relayToken?: string): SecretScanner {
  const hasRelayToken = (text: string) => relayToken !== undefined && text.includes(relayToken);
  const hasWrappedSecret = getWrappedSecretMatcher(runtime.redactedValues);
  return {
    containsSecret: (text) => hasRelayToken(text) || runtime.redact(text) !== text,
    containsWrappedSecret: (text) => hasRelayToken(text.replace(/\s+/g, '')) || hasWrappedSecret(text),
    isStrict: Object.keys(grant.secrets).length > 0,
  };
}

/** Returns the file's content, or the reason why it is not read. */
function readWithinLimits({ sandbox }: TrialContext, file: WorkspaceFile, allowance: Allowance): Buffer | string {
  if (file.bytes > MAX_SAVED_FILE_BYTES) return `It is larger than ${MAX_SAVED_FILE_BYTES / MIB} MiB.`;
  if (file.bytes > allowance.savedBytes) return `The trial's files exceed ${MAX_TOTAL_SAVED_BYTES / MIB} MiB in total.`;
  allowance.savedBytes -= file.bytes;
  return (
    readWorkspaceFile(sandbox.host.workspace, file) ??
    'It is a link, or another entry that is not a readable regular file.'
  );
}

/** Extracts the text of a document within `allowance`. `hasSecret` also covers the part that is cut from it. */
async function readDocument(
  { runtime, spec, relaySession }: TrialContext,
  bytes: Buffer,
  mediaType: string,
  allowance: Allowance,
): Promise<DocumentText & { hasSecret?: boolean }> {
  if (allowance.textLength <= 0) return { text: null, cut: true };
  const document = await extractDocumentText(bytes, mediaType, new DecompressionBudget(allowance.decompression));
  if (document.text === null) return document;
  const scanner = createSecretScanner(runtime, spec, relaySession.token);
  const hasSecret = hasSecretInDocumentText(document.text, scanner);
  if (hasSecret && hasSecretInDocumentText(runtime.redact(document.text).replaceAll(relaySession.token, ''), scanner))
    return { text: null, cut: false, hasSecret, unreadableReason: 'It has a secret that cannot be redacted.' };
  const text = truncateOutput(document.text, MAX_TEXT_BYTES);
  allowance.textLength -= text.length;
  return { ...document, text, cut: document.cut || text !== document.text, hasSecret };
}

/** Returns `file` with the text of a document, and with either the `sha256` of its staged bytes or an `unsavedReason`. */
async function stageFile(context: TrialContext, file: WorkspaceFile, allowance: Allowance): Promise<WorkspaceFile> {
  const { runtime, spec, relaySession, stagedFiles } = context;
  const { mediaType, path } = file;
  const bytes = readWithinLimits(context, file, allowance);
  if (typeof bytes === 'string') return { ...file, cut: file.cut || Boolean(mediaType), unsavedReason: bytes };

  const isMislabelled = bytes.length > 0 && !isDocumentType(mediaType) && getExpectedDocumentType(path);
  const { hasSecret, ...document } = isDocumentType(mediaType)
    ? await readDocument(context, bytes, mediaType, allowance)
    : { hasSecret: false };
  const scanner = createSecretScanner(runtime, spec, relaySession.token);
  const unsavedReason = hasSecret
    ? SECRET_REASON
    : await scanFileForSecrets(bytes, scanner, new DecompressionBudget(allowance.decompression));
  return {
    ...file,
    ...document,
    ...(isMislabelled && { text: null, unreadableReason: 'Its content is not in the format of its extension.' }),
    ...(unsavedReason ? { unsavedReason } : { sha256: stagedFiles.add(bytes) }),
  };
}

/** The unchanged text files that the report shows: all of a few, or those of a project that the case or the agent names. */
function selectTextInputs({ spec, evidence }: TrialContext, files: WorkspaceFile[]): WorkspaceFile[] {
  const inputs = files.filter(({ written, mediaType, text, cut }) => !written && !mediaType && text !== null && !cut);
  if (inputs.length <= MAX_RECORDED_INPUTS) return inputs;
  const assertions = spec.case.kind === 'trigger' ? [] : spec.case.assertions;
  const isInCase = createNameMatcher([...spec.case.turns, ...assertions.map(({ text }) => text)].join('\n'));
  const isInCall = createNameMatcher(getToolInputText(evidence.turns));
  return [...new Set([...inputs.filter(isInCase), ...inputs.filter(isInCall)])].slice(0, MAX_RECORDED_INPUTS);
}

/** Stages every written file and the inputs that the report shows. Images and documents come first where a limit applies. */
async function stageFiles(context: TrialContext, files: WorkspaceFile[]): Promise<WorkspaceFile[]> {
  const allowances = { written: createAllowance(), inputs: createAllowance() };
  const yieldToEventLoop = createEventLoopYielder();
  const stagedByFile = new Map<WorkspaceFile, WorkspaceFile>();
  const mediaFiles = files.filter(({ mediaType }) => mediaType);
  const otherFiles = files.filter((file) => file.written && !file.mediaType && !isTruncationMarker(file));
  for (const file of [...mediaFiles, ...otherFiles, ...selectTextInputs(context, files)]) {
    await yieldToEventLoop();
    stagedByFile.set(file, await stageFile(context, file, allowances[file.written ? 'written' : 'inputs']));
  }
  return files.map((file) => stagedByFile.get(file) ?? file);
}

/** Sets `originalText` on the inputs that the agent changed. */
async function addOriginalTexts(context: TrialContext, files: WorkspaceFile[], before: Snapshot): Promise<void> {
  const allowance = createAllowance();
  for (const file of files) {
    const content = file.written ? before.getFile(file.path)?.content : undefined;
    if (typeof content === 'string') file.originalText = content;
    else if (content) {
      const mediaType = detectMediaType(content, file.path) ?? '';
      const { text } = await readDocument(context, content, mediaType, allowance);
      if (text !== null) file.originalText = text;
    }
  }
}

/** Adds the workspace's files to the evidence. `before` is its snapshot from before the agent started. */
export async function collectEvidence(context: TrialContext, before: Snapshot): Promise<void> {
  const { sandbox, spec, evidence, checkout } = context;
  const namedPaths = spec.case.kind === 'trigger' ? [] : getAssertionPaths(spec.case);
  const isRelevant = checkout && createInputSelector(spec.case, evidence.turns);
  const { files, unlistedDirectories, deletedFiles } = await collectFiles(sandbox, before, { namedPaths, isRelevant });
  await addOriginalTexts(context, files, before);
  evidence.files = await stageFiles(context, files).catch(rethrowDiskFault);
  evidence.unlistedDirectories = unlistedDirectories;
  if (checkout) evidence.collectedPaths = namedPaths;
  if (deletedFiles.length > 0) evidence.deletedFiles = deletedFiles;
}

/**
 * Checks the `files` of a cached trial, because this run can have secrets that the earlier one did not. Returns them
 * without the `sha256` of any that holds a secret, or undefined if `readFile` no longer finds one.
 */
export async function recheckSavedFiles(
  runtime: Runtime,
  spec: TrialSpec,
  files: WorkspaceFile[],
  readFile: FileReader,
): Promise<WorkspaceFile[] | undefined> {
  const scanner = createSecretScanner(runtime, spec);
  const trialBudget = new DecompressionBudget();
  const checkedFiles: WorkspaceFile[] = [];
  for (const file of files) {
    const bytes = readFile(file);
    if (file.sha256 && !bytes) return undefined;
    const unsavedReason =
      bytes &&
      (file.mediaType && hasSecretInDocumentText(file.text ?? '', scanner)
        ? SECRET_REASON
        : await scanFileForSecrets(bytes, scanner, new DecompressionBudget(trialBudget)));
    checkedFiles.push(unsavedReason ? { ...file, sha256: undefined, unsavedReason } : file);
  }
  return checkedFiles;
}
