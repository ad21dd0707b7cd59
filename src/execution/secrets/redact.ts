import { OMISSION_MARKER } from '../../core/text.ts';

/** A shorter value cannot be distinguished from ordinary text. */
const MIN_SECRET_LENGTH = 4;
/** A switch in an env file. Redacting it would garble the judge's evidence, and withhold most files that hold code. */
const BOOLEAN_VALUE = /^(true|false)$/i;
/** A shorter line of a value, or a shorter encoding, would match by chance. */
const MIN_PART_LENGTH = 8;

/** One encoding of a secret. */
interface SecretEncoding {
  text: string;
  /** Tools wrap it at any column. */
  wraps: boolean;
}

const escapeAll = (text: string, special: RegExp, write: (code: number) => string) =>
  text.replace(special, (character) => write(character.charCodeAt(0)));

function getEscapedForms(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const url = encodeURIComponent(Buffer.from(value).toString());
  const strictUrl = escapeAll(url, /[!'()*]/g, (code) => `%${code.toString(16).toUpperCase()}`);
  const xml = value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    value,
    json,
    JSON.stringify(json).slice(1, -1),
    json.replaceAll('/', '\\/'),
    escapeAll(json, /[^ -~]/g, (code) => `\\u${code.toString(16).padStart(4, '0')}`),
    url,
    url.replace(/%../g, (code) => code.toLowerCase()),
    encodeURI(Buffer.from(value).toString()),
    strictUrl,
    strictUrl.replaceAll('%2F', '/'),
    strictUrl.replaceAll('%20', '+'),
    new URLSearchParams({ v: value }).toString().slice(2),
    xml,
    xml.replaceAll('"', '&quot;').replaceAll("'", '&apos;'),
  ];
}

/** In a longer text, such as `user:secret`, the value starts at any of three offsets and its edges blend in. */
function getBinaryEncodings(value: string): string[] {
  const bytes = Buffer.from(value);
  const alignedEncodings = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const base64 = [bytes.toString('base64'), ...alignedEncodings];
  const hex = bytes.toString('hex');
  return [...base64, ...base64.map((text) => text.replaceAll('+', '-').replaceAll('/', '_')), hex, hex.toUpperCase()];
}

function getSecretEncodings(secret: string): SecretEncoding[] {
  const value = secret.trim();
  if (value.length < MIN_SECRET_LENGTH || BOOLEAN_VALUE.test(value)) return [];
  const lines = value.split(/[\r\n]+/).map((line) => line.trim());
  const plain = [value, ...lines.filter((line) => line.length >= MIN_PART_LENGTH)].flatMap(getEscapedForms);
  return [
    ...[...new Set(plain)].map((text) => ({ text, wraps: false })),
    ...[...new Set(getBinaryEncodings(value))]
      .filter((text) => text.length >= MIN_PART_LENGTH)
      .map((text) => ({ text, wraps: true })),
  ];
}

/** Fields that only skillgate fills, with a word from a fixed list or an identifier that others look up. */
const OWN_FIELDS = new Set(
  'outcome result status kind by ranOutOf level in arm load against effect changed id dir digest commit plan startedAt at skillsLoaded skillName taskDigest sha256 mediaType'.split(
    ' ',
  ),
);

/** A value of this length cannot be one of those words, so it is also redacted from those fields and from keys. */
const MIN_UNAMBIGUOUS_LENGTH = 20;

/** A long encoding is matched in chunks, so that a part of it is also redacted. */
const CHUNK_LENGTH = 128;

const LINE_BREAK = /\r?\n|\\n/g;

type Needle = SecretEncoding & { name: string };

function createNeedles(name: string, { text, wraps }: SecretEncoding): Needle[] {
  const count = Math.ceil(text.length / CHUNK_LENGTH);
  return Array.from({ length: count }, (_, index) => ({
    name,
    wraps,
    text:
      index === count - 1 ? text.slice(-CHUNK_LENGTH) : text.slice(index * CHUNK_LENGTH, (index + 1) * CHUNK_LENGTH),
  }));
}

/** Maps each index of `text` without its line breaks to the index in `text`. */
function mapUnwrappedIndexes(text: string): Uint32Array {
  const indexes = new Uint32Array(text.length);
  let [count, offset] = [0, 0];
  for (const { 0: lineBreak, index } of `${text}\n`.matchAll(LINE_BREAK)) {
    while (offset < index) indexes[count++] = offset++;
    offset += lineBreak.length;
  }
  return indexes;
}

function findOccurrences(text: string, needles: Needle[]) {
  const unwrapped = text.replace(LINE_BREAK, '');
  let indexes: Uint32Array | undefined;
  const found: { name: string; start: number; end: number }[] = [];
  for (const { name, text: needle, wraps } of needles) {
    const searched = wraps ? unwrapped : text;
    for (let offset = searched.indexOf(needle); offset >= 0; offset = searched.indexOf(needle, offset + 1)) {
      if (wraps) indexes ??= mapUnwrappedIndexes(text);
      const getOriginalIndex = (index: number) => (wraps ? indexes?.[index] : undefined) ?? index;
      const [start, end, last] = [
        getOriginalIndex(offset),
        getOriginalIndex(offset + needle.length - 1) + 1,
        found.at(-1),
      ];
      if (last && last.start <= start && start < last.end) last.end = Math.max(last.end, end);
      else found.push({ name, start, end });
    }
  }
  return found.sort((a, b) => a.start - b.start);
}

/** The length of the longest part of a needle, short of the whole, for which `isMatch` holds. */
function findLongestPartLength(needles: Needle[], isMatch: (text: string, length: number) => boolean): number {
  let longest = 0;
  for (const { text } of needles)
    for (let length = longest + 1; length < text.length; length++) if (isMatch(text, length)) longest = length;
  return longest;
}

function createTextRedactor(needles: Needle[]): (text: string) => string {
  const redactPart = (part: string, index: number, parts: string[]) => {
    // The part of a secret that is adjacent to an omission marker is removed.
    let consumedLength =
      index > 0 ? findLongestPartLength(needles, (text, length) => part.startsWith(text.slice(-length))) : 0;
    const trailingLength =
      index < parts.length - 1
        ? findLongestPartLength(needles, (text, length) => part.endsWith(text.slice(0, length)))
        : 0;
    let result = '';
    for (const { name, start, end } of findOccurrences(part, needles)) {
      if (start > consumedLength || result === '') result += `${part.slice(consumedLength, start)}[secret ${name}]`;
      consumedLength = Math.max(consumedLength, end);
    }
    return result + part.slice(consumedLength, part.length - trailingLength);
  };
  const shortest = Math.min(OMISSION_MARKER.length, ...needles.map(({ text }) => text.length));
  return (text) => (text.length < shortest ? text : text.split(OMISSION_MARKER).map(redactPart).join(OMISSION_MARKER));
}

/**
 * Returns a test for a secret that whitespace interrupts, as a document's layout can at any character. Short values
 * are left out, because adjacent words spell them by chance: "in force" has "info".
 */
export function createWrappedSecretMatcher(secrets: Record<string, string>): (text: string) => boolean {
  const redact = createRedactor(
    Object.fromEntries(Object.entries(secrets).filter(([, value]) => value.trim().length >= MIN_PART_LENGTH)),
  );
  return (text) => {
    const joinedText = text.replace(/\s+/g, '');
    return redact(joinedText) !== joinedText;
  };
}

/** Returns a function that copies a JSON value without the secrets' values, in any of their common encodings. */
export function createRedactor(secrets: Record<string, string>): <T>(value: T) => T {
  const needles = Object.entries(secrets).flatMap(([name, value]) =>
    getSecretEncodings(value).flatMap((encoding) => createNeedles(name, encoding)),
  );
  if (needles.length === 0) return (value) => value;
  const redactText = createTextRedactor(needles);
  const redactStructure = createTextRedactor(needles.filter(({ text }) => text.length >= MIN_UNAMBIGUOUS_LENGTH));

  function redact(value: unknown, isOwnField: boolean): unknown {
    if (typeof value === 'string') return isOwnField ? redactStructure(value) : redactText(value);
    if (Array.isArray(value)) return value.map((item) => redact(item, isOwnField));
    if (typeof value !== 'object' || value === null) return value;
    // A skill's name and path identify it; a file's path and a tool's name come from the agent.
    const isOwn = (key: string) => OWN_FIELDS.has(key) || ('digest' in value && (key === 'name' || key === 'path'));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [redactStructure(key), redact(item, isOwn(key))]),
    );
  }
  return <T>(value: T) => redact(value, false) as T;
}
