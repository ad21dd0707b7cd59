import { formatCount, formatList, formatScore, NONE, truncateText } from '../../core/text.ts';
import { getSkillThreshold } from '../../record/blocking.ts';
import { findLift, findLowestGate, getCaseStatus } from '../../record/queries.ts';
import type { CaseResult, Lift, RunRecord, SkillResult, Status } from '../../record/schema.ts';
import { addUsage } from '../../record/trial.ts';
import { formatAgentLabel, formatArmLabel, formatCost, formatRange, formatSigned, STATUS_LABELS } from '../format.ts';
import { formatOwnThreshold, getBlockingLabel } from './blocking.ts';
import { getCaveats } from './notices.ts';
import { formatOmittedCases } from './partial-run.ts';
import { createDisplayNames, formatPassCount, getAgentLabels, groupResultsBySkill } from './results.ts';

export interface Cell {
  text: string;
  /** A qualification of `text`, which is rendered smaller or on a separate line. */
  note?: string;
  status?: Status;
}

export interface Table {
  head: string[];
  rows: Cell[][];
}

export interface Column<Row> {
  head: string;
  cell(row: Row): string | Cell | undefined;
  /** The column is omitted if all its cells are empty. */
  optional?: boolean;
}

export function createTable<Row>(columns: Column<Row>[], rows: Row[]): Table {
  const visibleColumns = columns
    .map(({ head, cell, optional }) => ({ head, optional, cells: rows.map(cell) }))
    .filter(({ optional, cells }) => !optional || cells.some(Boolean));
  const convertToCell = (value: string | Cell | undefined) =>
    typeof value === 'object' ? value : { text: value || NONE };
  return {
    head: visibleColumns.map(({ head }) => truncateText(head, 60)),
    rows: rows.map((_, index) => visibleColumns.map(({ cells }) => convertToCell(cells[index]))),
  };
}

export const formatCellText = ({ text, note }: Cell) => (note ? `${text} (${note})` : text);

const joinParts = (parts: (string | false | null | undefined)[], separator = ', ') =>
  parts.filter(Boolean).join(separator);

function createStatusCell(skill: SkillResult, record: RunRecord): Cell {
  const { status, unstable, draft } = skill;
  const notes = [
    unstable && 'unstable',
    draft && 'draft',
    getBlockingLabel(skill, record),
    formatOwnThreshold(skill, record),
  ];
  return { text: STATUS_LABELS[status], note: joinParts(notes) || undefined, status };
}

export function createScoreCell(skill: SkillResult, threshold: number): Cell | undefined {
  if (skill.score === null) return undefined;
  const gate = findLowestGate(skill);
  const buildCases = skill.cases.filter(({ kind, trials }) => kind === 'build' && trials > 0);
  const passCounts = buildCases.toSorted((a, b) => (a.passRate ?? 0) - (b.passRate ?? 0)).map(formatPassCount);
  const note = joinParts([
    // A build gate's interval is around its pass rate, not its score.
    gate?.kind !== 'build' && gate?.interval && formatRange(gate.interval),
    passCounts.length > 0 && `tests passed ${formatList(passCounts, 4)}`,
    ...getCaveats(skill).map(({ label }) => label),
  ]);
  return { text: formatScore(skill.score, threshold), note };
}

export function createChangeCell({ trend }: SkillResult): Cell | undefined {
  if (trend?.incomparable) return { text: NONE, note: `${trend.incomparable} changed` };
  if (!trend || trend.change === null) return undefined;
  if (!trend.beyondNoise) return { text: formatSigned(trend.change) };
  return { text: `${formatSigned(trend.change)}\u00a0${trend.change < 0 ? '▼' : '▲'}`, note: 'beyond noise' };
}

/** A lift is over the cases that ran in both arms, so where their mean is not the skill's score, it is given too. */
function createComparisonCell(skill: SkillResult, arm: Lift['against']): Cell | undefined {
  const lift = findLift(skill, arm);
  if (!lift) return undefined;
  const [meanLabel, liftLabel] = arm === 'base' ? ['now', 'difference'] : ['with it', 'lift'];
  const mean = formatScore(lift.skill) !== formatScore(skill.score) && `${meanLabel} ${formatScore(lift.skill)}`;
  return { text: formatScore(lift.other), note: joinParts([mean, `${liftLabel} ${formatSigned(lift.lift)}`]) };
}

export function createCasesCell(skill: SkillResult, threshold: number): Cell | undefined {
  const statuses = skill.cases.map((result) => getCaseStatus(result, skill, threshold));
  const countByStatus = (status: string) => statuses.filter((caseStatus) => caseStatus === status).length;
  const runnableCount = statuses.length - countByStatus('skipped');
  if (statuses.length === 0) return undefined;
  const draftCount = skill.draft
    ? 0
    : skill.cases.filter(({ draft, skipped }) => draft && skipped === undefined).length;
  const isMeasured = countByStatus('not-measured') < runnableCount;
  const note = joinParts([
    isMeasured && countByStatus('not-measured') > 0 && `${countByStatus('not-measured')} not measured`,
    draftCount > 0 && formatCount(draftCount, 'draft'),
    countByStatus('skipped') > 0 && `${countByStatus('skipped')} skipped`,
    formatOmittedCases(skill),
  ]);
  return { text: isMeasured ? `${countByStatus('passed')}/${runnableCount}` : `${runnableCount}`, note };
}

/** Combines all the columns of one agent's result in one cell. */
function createAgentCell(skill: SkillResult, record: RunRecord): Cell {
  const threshold = getSkillThreshold(skill, record);
  const formatLabeledCell = (label: string, cell: Cell | undefined) => cell && `${label} ${formatCellText(cell)}`;
  const [status, scoreCell] = [createStatusCell(skill, record), createScoreCell(skill, threshold)];
  const notes = [
    status.note,
    scoreCell?.note,
    formatLabeledCell('change', createChangeCell(skill)),
    formatLabeledCell('base', createComparisonCell(skill, 'base')),
    formatLabeledCell('without', createComparisonCell(skill, 'no-skill')),
    formatLabeledCell('cases', createCasesCell(skill, threshold)),
    skill.cases.length > 0 && `cost ${formatCost(skill.spent.usd)}`,
  ];
  return { ...status, text: joinParts([status.text, scoreCell?.text], ' '), note: joinParts(notes, ' · ') };
}

/** One row per skill, the worst first. With several agents or models, each has a column. */
export function createScoreTable(record: RunRecord): Table {
  type Row = [SkillResult, ...SkillResult[]];
  const { labels } = record;
  const names = createDisplayNames(record.skills);
  const agents = getAgentLabels(record.skills);
  const singleAgentColumns: Column<Row>[] = [
    { head: 'Status', cell: ([skill]) => createStatusCell(skill, record) },
    {
      head: labels ? `Score of ${labels.skill}` : 'Score',
      cell: ([skill]) => createScoreCell(skill, getSkillThreshold(skill, record)),
    },
    { head: 'Change', cell: ([skill]) => createChangeCell(skill), optional: true },
    { head: formatArmLabel('base', labels), cell: ([skill]) => createComparisonCell(skill, 'base'), optional: true },
    {
      head: formatArmLabel('no-skill', labels),
      cell: ([skill]) => createComparisonCell(skill, 'no-skill'),
      optional: !!labels,
    },
    { head: 'Cases', cell: ([skill]) => createCasesCell(skill, getSkillThreshold(skill, record)) },
    { head: 'Trials', cell: ([{ cases }]) => String(cases.reduce((sum, { trials }) => sum + trials, 0)) },
  ];
  const agentColumns = agents.map((head) => ({
    head,
    cell: (row: Row) =>
      row.filter(({ agent }) => formatAgentLabel(agent) === head).map((result) => createAgentCell(result, record))[0],
  }));
  return createTable<Row>(
    [
      { head: 'Skill', cell: ([skill]) => names.skill(skill) },
      ...(agents.length > 1 ? agentColumns : singleAgentColumns),
      { head: 'Cost', cell: (row) => formatCost(addUsage(row.map(({ spent }) => spent)).usd) },
    ],
    groupResultsBySkill(record.skills),
  );
}

/** One row per case that has a graded trial and that `isIncluded` accepts. */
export function createCaseTable(record: RunRecord, skills: SkillResult[], isIncluded = (_: CaseResult) => true): Table {
  const { labels } = record;
  const names = createDisplayNames(record.skills);
  const rows = skills.flatMap((skill) =>
    skill.cases.filter((result) => result.trials > 0 && isIncluded(result)).map((result) => ({ skill, result })),
  );
  const createArmColumn = (name: Lift['against']): Column<(typeof rows)[number]> => ({
    head: formatArmLabel(name, labels),
    cell: ({ result }) =>
      result.arms.filter((armResult) => armResult.arm === name).map((armResult) => formatScore(armResult.score))[0],
    optional: true,
  });
  const createCaseScoreCell = (result: CaseResult, skill: SkillResult): Cell => ({
    text: formatScore(result.score, getSkillThreshold(skill, record)),
    note: joinParts(getCaveats(skill, [result]).map(({ label }) => label)),
  });
  return createTable(
    [
      { head: 'Case', cell: ({ result }) => truncateText(result.id, 100) },
      { head: 'Skill', cell: ({ skill }) => (skills.length > 1 ? names.result(skill) : undefined), optional: true },
      {
        head: labels ? `Score of ${labels.skill}` : 'Score',
        cell: ({ result, skill }) => createCaseScoreCell(result, skill),
      },
      createArmColumn('base'),
      createArmColumn('no-skill'),
      { head: 'Trials passed', cell: ({ result }) => formatPassCount(result) },
      { head: 'k', cell: ({ result }) => result.repeats && `${result.repeats.k}`, optional: true },
      { head: 'pass@k', cell: ({ result }) => result.repeats && formatScore(result.repeats.passAtK), optional: true },
      { head: 'pass^k', cell: ({ result }) => result.repeats && formatScore(result.repeats.passPowK), optional: true },
    ],
    rows,
  );
}
