import { stripVTControlCharacters } from 'node:util';
import { distance } from 'fastest-levenshtein';
import type { Evidence } from '../../record/trial.ts';

const KEY = /\b(?:[A-Z][A-Z0-9_]{0,60}_)(?:KEY|APIKEY|KEY_ID|TOKEN|SECRET|PASSWORD|PAT|CREDENTIALS)\b/g;
const CODE_FILE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|php|sh)$/;
const READS_ENVIRONMENT = /\benv\b|environ|getenv|\$\{?[A-Z]/i;

/** Output that quotes a test's title, its source or what it expected. None of it says what happened. */
const QUOTED = [
  /^\s*([✔✓✖✗×▶●❯]|(not )?ok \d|# Subtest|\((pass|fail)\)|(PASS|FAIL)\s|>?\s*\d+\s*\|)/,
  /^\W*expected\b[^:]*:|did not match|\bthrow new\b|\braise \w|skipif\(/i,
];
const ABSENT =
  /\b(not (been )?(set|defined|found|provided|configured)|n't set|unset|missing|required?|requires|needs?|undefined|empty|must be|set|provide|no|without|KeyError)\b/i;
const HARMLESS = /warn|optional|falling back|fall back|continuing|disabled|using (the )?default/i;
const ERROR = /error|exception|fatal|^E\s/i;
const REFUSED = /(?<![\w.:(])40[13](?![\w.])|\(40[13]\)|unauthori[sz]ed|(invalid|missing|no|incorrect) (x-)?api.?key/i;
const SKIP_REPORTED = /\b[1-9]\d* skip|\bskipped:? [1-9]|# SKIP(?!PED)/i;
const SKIP_LINE = /skip|^\s*﹣/i;

/** The source lines that decide on a skip: a line that skips, with its argument, or an `if` just above one. */
const SKIP_GUARDS = /^\s?.*\bif\b.*\n(?:.*\n)??.*skip.*|^.*(?:skip|runIf|\.if\()(?:.*[(:]\n)?.*/gim;
/** The statement that a runner reports as failed: under "falsy value", marked with `>`, or above a caret. */
const FAILED_STATEMENT = /falsy value:\s+.*|^>.*|^.*(?=\n[ |]*\^)/gm;
const PRESENCE_CHECK =
  /assert(?:\.ok)?[( ]([^=,]+?)(?: is not None)?(?:,|\)?;?$)|expect\((.+)\)\.toBe(?:Defined|Truthy)/;

const findKeyNames = (text: string) => text.match(KEY) ?? [];
const splitTruncatedLines = (text: string) => text.split(/\r?\n/).map((line) => line.slice(0, 500));
const getKeyStem = (key: string) =>
  key.replace(/(?<=^|_)(API|KEY|APIKEY|TOKEN|ACCESS|AUTH)(?=_|$)/g, '').replaceAll('_', '');

interface Source {
  text: string;
  /** The keys that it reads from the environment, by their own names and those of the variables that hold them. */
  reads: Map<string, string[]>;
}

function readSource(sourceText: string): Source {
  const lines = splitTruncatedLines(sourceText).filter((line) => !/^\s*(\/\/|#|\/?\*)/.test(line));
  const reads = new Map<string, string[]>();
  for (const line of lines.filter((candidate) => READS_ENVIRONMENT.test(candidate))) {
    const [, variable, value = line] =
      /^\s*(?:(?:export|const|let|var) )*(\w+)(?::[^=]+)? ?=(?!=)(.*)/.exec(line) ?? [];
    for (const key of findKeyNames(value)) reads.set(key, [key]);
    if (variable && findKeyNames(value).length > 0) reads.set(variable, [...findKeyNames(value)]);
  }
  return { text: lines.join('\n'), reads };
}

const findReferencedKeys = (code: string, { reads }: Source) =>
  (code.match(/\w+/g) ?? []).flatMap((word) => reads.get(word) ?? []);

/** A wrong name for `grantedKey` is an error of the skill, which granting another secret would not fix. */
function isMisspelledKey(key: string, grantedKey: string, sources: Source[]): boolean {
  const [stem, grantedStem] = [getKeyStem(key), getKeyStem(grantedKey)];
  const isShort = Math.min(stem.length, grantedStem.length) < 5;
  if (distance(key, grantedKey) <= (isShort ? 1 : 2)) return true;
  const usedSideBySide = sources.some(({ reads }) => reads.has(key) && reads.has(grantedKey));
  return !usedSideBySide && (stem.includes(grantedStem) || grantedStem.includes(stem));
}

function findKeysCausingFailure(output: string, sources: Source[], granted: string[]): string[] {
  const outputLines = output.split('\n').filter((line) => !QUOTED.some((pattern) => pattern.test(line)));
  // Beside a failed assertion or another error, a plain line about a key is only a log message.
  const errors = outputLines.filter((line) => ERROR.test(line));
  const named = (errors.length > 0 ? errors : outputLines)
    .filter((line) => ABSENT.test(line) && !HARMLESS.test(line) && !SKIP_LINE.test(line))
    .flatMap(findKeyNames);

  const checked = (output.match(FAILED_STATEMENT) ?? []).flatMap((statement) => {
    const [, asserted, expected] = PRESENCE_CHECK.exec(statement) ?? [];
    const subject = asserted ?? expected ?? '';
    const isBare = /^\w+$/.test(subject) || READS_ENVIRONMENT.test(subject);
    return isBare ? sources.flatMap((source) => findReferencedKeys(subject, source)) : [];
  });
  if (named.length + checked.length > 0) return [...named, ...checked];

  const refusals = outputLines.filter((line) => REFUSED.test(line)).map((line) => line.toUpperCase());
  const read = [...new Set(sources.flatMap(({ reads }) => [...reads.values()].flat()))];
  // Where a granted key is in use too, it may be the one refused, unless the refusal names the other service.
  const usesGranted = read.some((key) => granted.includes(key));
  return read.filter((key) => refusals.some((line) => !usesGranted || line.includes(getKeyStem(key))));
}

function findKeysCausingSkips(output: string, sources: Source[]): string[] {
  const named = output.split('\n').filter((line) => SKIP_LINE.test(line) && !/^\s*([✔✓]|\(pass\))/.test(line));
  const guarded = sources.flatMap((source) =>
    (source.text.match(SKIP_GUARDS) ?? []).flatMap((guard) => findReferencedKeys(guard, source)),
  );
  return [...named.flatMap(findKeyNames), ...guarded];
}

/**
 * The missing keys that caused the tests to fail or to skip. `granted` names the variables that they received.
 * A mention is not enough: the output has to report the key absent or refused, or a skip has to depend on it.
 */
export function findMissingSecrets({ tests, files }: Pick<Evidence, 'tests' | 'files'>, granted: string[]): string[] {
  if (!tests || tests.result === 'timed-out') return [];
  const output = splitTruncatedLines(stripVTControlCharacters(tests.output)).join('\n');
  if (tests.result === 'passed' && !SKIP_REPORTED.test(output)) return [];

  const sources = files.flatMap(({ path, text }) => (text && CODE_FILE.test(path) ? [readSource(text)] : []));
  const requiredKeys =
    tests.result === 'failed'
      ? findKeysCausingFailure(output, sources, granted)
      : findKeysCausingSkips(output, sources);
  const grantedKeys = granted.flatMap(findKeyNames);
  return [...new Set(requiredKeys)]
    .filter((key) => !granted.includes(key) && !grantedKeys.some((other) => isMisspelledKey(key, other, sources)))
    .sort();
}
