import { formatCount, formatScore, truncateText } from '../../core/text.ts';
import { type History, type HistoryEntry, isMeasuredAlike } from '../../record/history.ts';
import type { Status } from '../../record/schema.ts';
import { compareBySeverity, groupBy } from '../content/results.ts';
import { createTable } from '../content/tables.ts';
import { formatAgentLabel, formatRunDate, formatSigned, SCRIPTED, STATUS_LABELS } from '../format.ts';
import * as md from './blocks.ts';

/** The badge's name on the results branch, beside `RESULTS.md`. */
export const BADGE_FILE = 'badge.svg';

const BARS = '▁▂▃▄▅▆▇█';

/** Each series with its latest result, the worst first. */
function getLatestResults({ skills }: History) {
  return skills
    .flatMap((series) => series.results.slice(-1).map((latest) => ({ ...series, latest })))
    .toSorted((a, b) => compareBySeverity(a.latest, b.latest) || a.path.localeCompare(b.path, 'en'));
}
type LatestResult = ReturnType<typeof getLatestResults>[number];

const filterScoredResults = (results: HistoryEntry[]) => results.filter(({ score }) => score !== null);

/** The scores that were measured in the same way as the newest score. */
function listComparableScores(results: HistoryEntry[]): number[] {
  const scored = filterScoredResults(results);
  const newest = scored.at(-1);
  return scored.filter((result) => newest && isMeasuredAlike(result, newest)).map(({ score }) => Number(score));
}

function formatChange({ results, latest }: LatestResult): string | undefined {
  const previousResult = filterScoredResults(results.slice(0, -1)).at(-1);
  if (latest.score === null || !previousResult || !isMeasuredAlike(previousResult, latest)) return undefined;
  return formatSigned(latest.score - Number(previousResult.score));
}

/** The date of the first run with the current digest. Undefined if the history has no other digest. */
function formatLastEdit({ results, latest }: LatestResult): string | undefined {
  const previousDigestIndex = results.findLastIndex(({ digest }) => digest !== '' && digest !== latest.digest);
  const firstResult = previousDigestIndex < 0 || latest.digest === '' ? undefined : results[previousDigestIndex + 1];
  return firstResult && formatRunDate(firstResult);
}

/** The text and status of the badge. A skill counts once, with its worst agent's status. */
function summarizeHistory(history: History): { text: string; status: Status; scripted: boolean } {
  const rows = getLatestResults(history);
  const skills = [...groupBy(rows, ({ path }) => path).values()].map(([{ latest }]) => latest);
  const gatedSkills = skills.filter(({ status }) => status !== 'no-evals');
  const passedCount = gatedSkills.filter(({ status }) => status === 'passed').length;
  const scripted = rows.some(({ latest }) => latest.scripted);
  const text = gatedSkills.length ? `${passedCount}/${gatedSkills.length} passing` : 'no evals';
  return { text: `${text}${scripted ? ' (scripted)' : ''}`, status: gatedSkills[0]?.status ?? 'no-evals', scripted };
}

/** `RESULTS.md`: each skill's score, trend and last change. */
export function renderResults(history: History): string {
  const rows = getLatestResults(history);
  const getAgentLabel = ({ agent, latest }: LatestResult) =>
    truncateText(formatAgentLabel({ name: agent, model: latest.model }), 100);
  const hasSeveralAgents = new Set(rows.map(getAgentLabel)).size > 1;
  const rowsByName = groupBy(rows, ({ name }) => name);
  const getDisplayName = ({ name, path }: LatestResult) =>
    rowsByName.get(name)?.some((other) => other.path !== path) ? path : name;
  const getBarCharacter = (value: number) => BARS[Math.round(value * (BARS.length - 1))];
  const { text, scripted } = summarizeHistory(history);
  const table = createTable<LatestResult>(
    [
      { head: 'Skill', cell: (row) => truncateText(getDisplayName(row), 100) },
      { head: 'Agent', cell: (row) => (hasSeveralAgents ? getAgentLabel(row) : undefined), optional: true },
      {
        head: 'Status',
        cell: ({ latest: { status, dropped } }) => ({
          text: STATUS_LABELS[status],
          note: dropped && 'dropped beyond noise',
          status,
        }),
      },
      { head: 'Score', cell: ({ latest }) => formatScore(latest.score) },
      { head: 'Change', cell: formatChange },
      { head: 'Trend', cell: ({ results }) => listComparableScores(results).slice(-12).map(getBarCharacter).join('') },
      { head: 'Last run', cell: ({ latest }) => formatRunDate(latest) },
      { head: 'Skill last changed', cell: formatLastEdit },
    ],
    rows,
  );
  return `${md.joinBlocks([
    '# Skill results',
    `![skills: ${text}](${BADGE_FILE})`,
    scripted && md.renderAlert('NOTE', SCRIPTED),
    md.renderTable(table) || 'No skill has been evaluated yet.',
    `<sub>${formatCount(new Set(rows.map(({ path }) => path)).size, 'skill')} on the default branch. Change is from the score before; the trend runs from 0 to 1, oldest first. skillgate writes this file anew on every run.</sub>`,
  ])}\n`;
}

const BADGE_COLORS: Record<Status, string> = {
  failed: '#cf222e',
  'not-measured': '#9a6700',
  'no-evals': '#6e7781',
  passed: '#1a7f37',
};

/** An SVG image. It needs no badge service, so it works in a private repository too. */
export function renderBadge(history: History): string {
  const { text, status } = summarizeHistory(history);
  // `textLength` fits the text to these widths in whatever font the reader has.
  const [labelWidth, statusWidth] = [40, Math.round(text.length * 6.2) + 12];
  const renderText = (content: string, x: number, width: number) =>
    `<text x="${x + 6}" y="14" textLength="${width - 12}" lengthAdjust="spacingAndGlyphs">${content}</text>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${labelWidth + statusWidth}" height="20" role="img" aria-label="skills: ${text}">
<clipPath id="round"><rect width="${labelWidth + statusWidth}" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)"><rect width="${labelWidth}" height="20" fill="#555"/><rect x="${labelWidth}" width="${statusWidth}" height="20" fill="${BADGE_COLORS[status]}"/></g>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">${renderText('skills', 0, labelWidth)}${renderText(text, labelWidth, statusWidth)}</g>
</svg>
`;
}
