import { OMISSION_MARKER } from '../../../core/text.ts';
import type { JudgeRequest } from '../../../execution/runtime/model-backends/backend.ts';

const isLowercase = (code: number) => code >= 0x61 && code <= 0x7a;
const isUppercase = (code: number) => code >= 0x41 && code <= 0x5a;
const isDigit = (code: number) => code >= 0x30 && code <= 0x39;

const MAX_WORD_LENGTH = 12;

/** Whether more lowercase letters precede `index` than a word has. Such text splits into many more tokens. */
function isInLongLetterRun(text: string, index: number): boolean {
  let length = 0;
  while (length < MAX_WORD_LENGTH && isLowercase(text.charCodeAt(index - length - 1))) length++;
  return length === MAX_WORD_LENGTH;
}

/** The estimated tokens of the UTF-16 code unit at `index`. It errs on the high side for numbers, hashes and base64. */
function getTokenWeight(text: string, index: number): number {
  const code = text.charCodeAt(index);
  const previousCode = text.charCodeAt(index - 1);
  if (isLowercase(code) && isInLongLetterRun(text, index)) return 0.7;
  if (isLowercase(code)) return isDigit(previousCode) ? 1.2 : isUppercase(previousCode) ? 0.5 : 0.3;
  if (isUppercase(code)) return isLowercase(previousCode) || isDigit(previousCode) ? 1.2 : 0.6;
  if (isDigit(code)) return isDigit(previousCode) ? 0.5 : 1.2;
  if (code === 0x20) return 0.15;
  if (code < 0x80) return code === previousCode ? 0.5 : 1;
  return code < 0x800 ? 1 : 2;
}

/** Estimates the tokens of `text` without a tokenizer, which the judge's providers do not all publish. */
export function estimateTokens(text: string): number {
  let tokenCount = 0;
  for (let index = 0; index < text.length; index++) tokenCount += getTokenWeight(text, index);
  return Math.ceil(tokenCount);
}

export function estimateRequestTokens({ system, prompt, attachments = [] }: JudgeRequest): number {
  return attachments.reduce((sum, { estimatedTokens }) => sum + estimatedTokens, estimateTokens(system + prompt));
}

const MARKER_TOKENS = estimateTokens(OMISSION_MARKER);

/** Removes the middle of `text`, which must have more than `maxTokens`, so that it has at most that many. */
export function truncateToTokens(text: string, maxTokens: number): string {
  const tokensPerEnd = (maxTokens - MARKER_TOKENS) / 2 - 2;
  let [headEnd, tailStart] = [0, text.length];
  for (let tokenCount = 0; tokenCount < tokensPerEnd;) tokenCount += getTokenWeight(text, headEnd++);
  for (let tokenCount = 0; tokenCount < tokensPerEnd;) tokenCount += getTokenWeight(text, --tailStart);
  return (text.slice(0, headEnd) + OMISSION_MARKER + text.slice(tailStart)).toWellFormed();
}
