import * as fc from 'fast-check';
import { runRecordSchema } from '../../src/record/schema.ts';
import { OUTAGE } from './records.ts';
import { createSampleRun } from './sample-run.ts';

/** Strings with a special meaning in Markdown, GitHub, HTML, XML, a shell, a terminal or a CI runner. */
export const HOSTILE = [
  ...['@octocat', '@org/team', '&#64;octocat', '#12', 'GH-12', 'owner/repo#12', ':tada:', '$x$', '$$', '[^1]'],
  ...['https://example.invalid/', 'www.example.invalid', 'a@example.invalid', '[a](b)', '![a](b)', '[a]: b'],
  ...['<!-- skillgate:comment run=9 -->', '<!--', '-->', '</details>', '</code>', '</summary>', '</sub>', ']]>'],
  ...[
    '<img src=x onerror="window.pwned=1">',
    '</script><script>window.pwned=1</script>',
    '<!--<script>',
    '</noscript>',
  ],
  ...['`', '``', '```', '\n```\n', '~~~', '`'.repeat(300), '\\', '|', '\\|', '*', '**', '_', '~~', '[!NOTE]', '[ ]'],
  ...['\n', '\n\n', '\r', '\r\n', ' ', '    ', '\t', '\n# ', '\n> ', '\n- ', '\n1. ', '\n---\n', '\n===\n', '+', '='],
  ...['::error::x', '\n::stop-commands::x', '\n ::add-mask::x', '##[error]x', '##vso[task.complete]', ':', '#', '['],
  ...['\x1b[2J', '\x1b]8;;x\x07', '\x1b', '\x9b31m', '\0', '\b', '\u202e', '\u200b', '\u2028', '\ufffe', '\ud83d'],
  ...['&', '&lt;', '<', '>', '"', "'", '(', ')', '.', '$(echo run)', ';', '-', '天気', '👩‍💻', 'a'],
];

export const hostileText = fc
  .array(fc.constantFrom(...HOSTILE), { minLength: 1, maxLength: 6 })
  .map((fragments) => fragments.join(''));

/** The fields that the schema restricts to enum values. */
const ENUM_FIELDS = /^(status|kind|outcome|arm|by|result|against|effect|level|in|load|ranOutOf|changed)$/;

/** Returns the sample run with `text` prepended and appended to every free-text field. */
export function createHostileRun(text) {
  const problems = [{ level: 'error', in: 'evals', file: 'evals.json', message: 'It belongs to no skill.' }];
  const labels = { skill: 'new', base: 'old' };
  const run = createSampleRun({
    fault: OUTAGE,
    problems,
    labels,
    weakened: ['Less.'],
    notes: ['A note.'],
    rerunFlags: ['-x'],
  });
  const injectText = (value, key) => {
    if (typeof value === 'string') return ENUM_FIELDS.test(key) ? value : `${text}${value}${text}`;
    if (Array.isArray(value)) return value.map((item) => injectText(item, key));
    if (!(value instanceof Object)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, injectText(item, name)]));
  };
  return runRecordSchema.parse(injectText(run, ''));
}
