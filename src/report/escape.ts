import { formatDiagnostic } from '../record/queries.ts';
import type { Diagnostic } from '../record/schema.ts';

// Names, replies, test output and the judge's reasoning are untrusted. These functions escape them for each output format.

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal escapes start with one
const ANSI_ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;
/** Control characters except tab and newline, lone surrogates, noncharacters, and bidirectional or zero-width marks. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\p{Cs}\u200b\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/gu;

export function stripControlCharacters(text: string): string {
  return text
    .replace(ANSI_ESCAPES, '')
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(UNPRINTABLE, '');
}

export const collapseWhitespace = (text: string) => stripControlCharacters(text).replace(/\s+/g, ' ').trim();

/** CI runners execute `::command` at the start of a line, and `##[command]` or `##vso[command]` anywhere in one. */
export function escapeLogText(text: string): string {
  return stripControlCharacters(text)
    .replace(/^((?:[^\S\n]|\p{Cf})*:)(?=\p{Cf}*:)/gmu, '$1 ')
    .replace(/(#\p{Cf}*#[a-z\p{Cf}]*)\[/giu, '$1 [');
}

/** Serializes `value` as JSON, with Unicode escapes for the characters that a terminal or a CI runner would interpret. */
export function escapeJsonText(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /#(?=#)|[\x7f-\x9f\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const escapeXml = (text: string) =>
  stripControlCharacters(text).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? character);
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** An HTML comment identifies skillgate's comments and issues, so not even a code span may contain one. */
const escapeCommentStart = (text: string) => text.replaceAll('<!--', '<! --');

const renderCodeSpan = (text: string) => `\`${escapeCommentStart(text).replaceAll('`', "'")}\``;

export function renderCodeBlock(text: string, language: 'text' | 'sh' = 'text'): string {
  const body = escapeCommentStart(stripControlCharacters(text)).trimEnd();
  // Parsers cap the length of a fence, so a longer run is broken up.
  const escapedBody = body.replace(/`{20}/g, '$& ');
  const maxBacktickCount = (escapedBody.match(/`+/g) ?? []).reduce(
    (maxLength, run) => Math.max(maxLength, run.length),
    2,
  );
  const fence = '`'.repeat(maxBacktickCount + 1);
  return `${fence}${language}\n${escapedBody}\n${fence}`;
}

/** What GitHub turns into a mention, reference, link, emoji or formula after parsing, when escapes are already gone. */
const AUTOLINK_PATTERN = /@|#\d|gh-\d|:\/\/|www\.|:[\w+-]+:|\$(?![\w{])/i;

function escapeWord(word: string): string {
  const [, prefix = '', stem = '', suffix = ''] = /^([("']{0,3})(.*?)([.,;:!?)"']{0,3})$/.exec(word) ?? [];
  if (/^`[^`]+`$/.test(stem)) return prefix + renderCodeSpan(stem.slice(1, -1)) + suffix;
  // GitHub creates no link in a code span, and unlike a zero-width space, a code span does not alter copied text.
  if (AUTOLINK_PATTERN.test(word)) return prefix + renderCodeSpan(stem) + suffix;
  return word.replace(/[\\`*[\]|~#]|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, '\\$&').replace(/[&<>]/g, escapeXml);
}

const escapeInlineText = (text: string) => collapseWhitespace(text).replace(/(?:`[^`]+`|\S)+/g, escapeWord);

/** One line of GitHub Markdown that renders `text` literally, except for its code spans. */
export const escapeMarkdown = (text: string) =>
  escapeInlineText(text).replace(/^(\d+(?=[.)](?: |$))|(?=[-+=:]))/, '$1\\');

/** A table splits at a pipe even inside code, and parsers disagree on how to escape one there. */
export const escapeTableCell = (text: string) => escapeInlineText(text.replaceAll('|', '¦'));

/** Code inside an HTML element, where Markdown is not parsed. */
export const renderHtmlCode = (text: string) => `<code>${escapeXml(collapseWhitespace(text))}</code>`;

export const formatDiagnosticLine = (diagnostic: Diagnostic) =>
  collapseWhitespace(formatDiagnostic({ ...diagnostic, message: `${diagnostic.level}: ${diagnostic.message}` }));
