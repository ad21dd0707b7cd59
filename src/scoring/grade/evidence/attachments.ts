import { imageSize } from 'image-size';
import type { Attachment } from '../../../execution/runtime/model-backends/backend.ts';
import type { FileReader } from '../../../record/saved-files.ts';
import type { WorkspaceFile } from '../../../record/trial.ts';
import { estimateTokens } from './tokens.ts';

const PDF = 'application/pdf';
/** The API's limits. It accepts 5 MB per image and 32 MB per request in base64, and smaller images beyond 20. */
const LIMITS = { count: 20, imageBytes: 3_750_000, imagePixels: 8000, totalBytes: 20_000_000 };
/** Leaves the rest of the request's tokens to the text. */
const MAX_TOTAL_TOKENS = 55_000;
/** The API scales an image down to about this many tokens. */
const MAX_IMAGE_TOKENS = 4800;
const PIXELS_PER_TOKEN = 750;
/** The API sends each page of a PDF as an image, in addition to its text. */
const PDF_PAGE_TOKENS = 2000;
const HEADING_TOKENS = 20;

export const DAMAGED_IMAGE = 'the image is damaged';

export const isImage = ({ mediaType }: WorkspaceFile) => mediaType?.startsWith('image/') === true;
export const isAttachable = (file: WorkspaceFile) => isImage(file) || file.mediaType === PDF;

/** Returns the estimated tokens, or the reason why the API would reject the image. */
function measureImage(bytes: Buffer): number | string {
  if (bytes.length > LIMITS.imageBytes) return `the image is larger than ${LIMITS.imageBytes / 1e6} MB`;
  try {
    const { width, height } = imageSize(bytes);
    if (Math.max(width, height) > LIMITS.imagePixels)
      return `the image is over ${LIMITS.imagePixels} pixels wide or high`;
    return Math.min(MAX_IMAGE_TOKENS, Math.ceil((width * height) / PIXELS_PER_TOKEN));
  } catch {
    return DAMAGED_IMAGE;
  }
}

function measurePdf({ pageCount, text, unreadableReason }: WorkspaceFile): number | string {
  if (pageCount === undefined) return unreadableReason ?? 'its number of pages is unknown';
  return pageCount * PDF_PAGE_TOKENS + estimateTokens(text ?? '');
}

export interface AttachmentOptions {
  readFile?: FileReader;
  /** Set if the judge takes no attachments: the reason. */
  unsupportedReason?: string;
}

/** Loads the images and PDFs in `files` that fit the limits, in order. For each other one, gives the reason. */
export function loadAttachments(files: WorkspaceFile[], { readFile, unsupportedReason }: AttachmentOptions) {
  const attachments = new Map<WorkspaceFile, Attachment>();
  const skipReasons = new Map<WorkspaceFile, string>();
  const overLimit = 'the images and PDFs of the trial exceed the limits of one request';
  let [totalBytes, totalTokens] = [0, 0];

  function loadAttachment(file: WorkspaceFile): Attachment | string {
    if (unsupportedReason) return unsupportedReason;
    if (attachments.size === LIMITS.count || totalBytes + file.bytes > LIMITS.totalBytes) return overLimit;
    const bytes = readFile?.(file);
    if (!bytes) return file.unsavedReason ?? 'its bytes were not saved';
    const measurement = isImage(file) ? measureImage(bytes) : measurePdf(file);
    if (typeof measurement === 'string') return measurement;
    const estimatedTokens = measurement + HEADING_TOKENS;
    if (totalTokens + estimatedTokens > MAX_TOTAL_TOKENS) return overLimit;
    totalBytes += bytes.length;
    totalTokens += estimatedTokens;
    const { mediaType = '', sha256 = '' } = file;
    return { heading: `Attachment ${attachments.size + 1}:`, mediaType, sha256, bytes, estimatedTokens };
  }

  for (const file of files) {
    const result = loadAttachment(file);
    if (typeof result === 'string') skipReasons.set(file, result);
    else attachments.set(file, result);
  }
  return { attachments, skipReasons, totalTokens };
}
