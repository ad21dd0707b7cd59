/** Replaces the omitted middle of a text. The redactor searches for parts of secrets on both sides of it. */
export const OMISSION_MARKER = '\n[… too long: the middle is left out here …]\n';

/** `text`, or `limit` characters of its head and tail. */
export function truncateOutput(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return (
    text.slice(0, limit / 2).replace(/[\ud800-\udbff]$/, '') +
    OMISSION_MARKER +
    text.slice(-limit / 2).replace(/^[\udc00-\udfff]/, '')
  );
}

/** Decodes and joins `head` and `tail`, without the incomplete UTF-8 sequences at their inner ends. */
export function joinHeadAndTail(head: Buffer, tail: Buffer): string {
  return head.toString().replace(/\ufffd$/, '') + OMISSION_MARKER + tail.toString().replace(/^\ufffd{1,3}/, '');
}

export const NONE = '–';

/** Rounds to two decimals, or to more if rounding would move `value` across `threshold`. */
export function formatScore(value: number | null | undefined, threshold = 0): string {
  if (value === null || value === undefined) return NONE;
  const digits = [2, 3, 4].find((digitCount) => Number(value.toFixed(digitCount)) >= threshold === value >= threshold);
  return value.toFixed(digits ?? 9);
}

export const formatCount = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function truncateText(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Keeps both ends: test runners print the first failure early and the totals last. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = text.slice(0, length / 3).replace(/\n.{0,200}$/, '');
  const tail = text.slice((-2 * length) / 3).replace(/^.{0,200}\n/, '');
  return `${head}\n[… ${formatCount(text.length - head.length - tail.length, 'character')} left out …]\n${tail}`;
}

/** Quotes `name` for a sentence. Each report format renders text between backticks as code. */
export const formatCode = (name: string) => `\`${truncateText(name, 100).replaceAll('`', "'")}\``;

/** The first `maxCount` items, and the number of omitted items. */
export function formatList(items: string[], maxCount = 3): string {
  const omittedCount = items.length - maxCount;
  return omittedCount > 0 ? `${items.slice(0, maxCount).join(', ')} and ${omittedCount} more` : items.join(', ');
}
