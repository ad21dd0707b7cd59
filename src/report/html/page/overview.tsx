import type { ComponentChildren } from 'preact';
import { formatScore, NONE } from '../../../core/text.ts';
import { getSkillThreshold } from '../../../record/blocking.ts';
import { findLift, findLowestGate } from '../../../record/queries.ts';
import type { Lift, RunRecord, SkillResult } from '../../../record/schema.ts';
import { formatOwnThreshold, getBlockingLabel } from '../../content/blocking.ts';
import { isRegressed } from '../../content/regression.ts';
import { getAgentLabels } from '../../content/results.ts';
import { type Cell, createCasesCell, createChangeCell, createScoreCell } from '../../content/tables.ts';
import { formatAgentLabel, formatArmLabel, formatCost, formatSigned, STATUS_LABELS } from '../../format.ts';
import { LiftChart, ScoreChart, TrendChart } from './charts.tsx';
import { StatusIcon } from './controls.tsx';
import { Link, type Selection } from './navigation.tsx';
import type { SearchResult } from './search.ts';
import { Text } from './text.tsx';

export function Metric({ cell, children }: { cell: Cell; children?: ComponentChildren }) {
  return (
    <div class="metric">
      <b>{cell.text}</b>
      {children}
      {cell.note && <small>{cell.note}</small>}
    </div>
  );
}

interface Column {
  header: string;
  class: string;
  cell(skill: SkillResult): ComponentChildren;
}

function createColumns(record: RunRecord): Column[] {
  const { labels } = record;
  const renderMetric = (cell: Cell | undefined, chart?: ComponentChildren) =>
    cell && <Metric cell={cell}>{chart}</Metric>;
  const renderScore = (skill: SkillResult) => {
    const threshold = getSkillThreshold(skill, record);
    const gate = findLowestGate(skill);
    const interval = gate?.kind === 'build' ? null : gate?.interval;
    const chart = (
      <ScoreChart value={skill.score ?? 0} interval={interval} threshold={threshold} status={skill.status} />
    );
    return renderMetric(createScoreCell(skill, threshold), chart);
  };
  const createLiftRenderer = (arm: Lift['against'], other: string) => (skill: SkillResult) => {
    const lift = findLift(skill, arm);
    return (
      lift &&
      renderMetric(
        { text: formatSigned(lift.lift), note: `${other} ${formatScore(lift.other)}` },
        <LiftChart comparison={lift} />,
      )
    );
  };
  const renderTrend = (skill: SkillResult) =>
    skill.trend &&
    renderMetric(
      createChangeCell(skill) ?? { text: NONE },
      <TrendChart skill={skill} threshold={getSkillThreshold(skill, record)} />,
    );
  return [
    { header: labels ? `Score of ${labels.skill}` : 'Score', class: 'wide', cell: renderScore },
    { header: 'Lift', class: 'charted', cell: createLiftRenderer('no-skill', 'without it') },
    {
      header: labels ? `Against ${formatArmLabel('base', labels)}` : 'Against the base',
      class: 'charted',
      cell: createLiftRenderer('base', labels ? 'which scores' : 'the base scores'),
    },
    { header: 'Trend', class: 'charted', cell: renderTrend },
    {
      header: 'Cases',
      class: 'plain',
      cell: (skill) => renderMetric(createCasesCell(skill, getSkillThreshold(skill, record))),
    },
    { header: 'Cost', class: 'plain', cell: (skill) => renderMetric({ text: formatCost(skill.spent.usd) }) },
  ];
}

interface OverviewProps {
  record: RunRecord;
  rows: SearchResult[];
  formatName(skill: SkillResult): string;
  selectSkill(skill: SkillResult): Selection;
}

export function Overview({ record, rows, formatName, selectSkill }: OverviewProps) {
  const columns = createColumns(record).filter(({ cell }) => rows.some(({ skill }) => cell(skill)));
  const hasSeveralAgents = getAgentLabels(record.skills).length > 1;
  const formatStatus = (skill: SkillResult) =>
    [
      STATUS_LABELS[skill.status],
      isRegressed(skill) && 'regressed',
      skill.unstable && 'unstable',
      skill.draft && 'draft',
      getBlockingLabel(skill, record),
      formatOwnThreshold(skill, record),
      hasSeveralAgents && formatAgentLabel(skill.agent),
    ]
      .filter(Boolean)
      .join(' · ');
  return (
    <table class="overview">
      <caption>
        A dot is a value, its band the 95% interval, and the line across it the threshold or no difference.
      </caption>
      <thead>
        <tr>
          <th scope="col">Skill</th>
          {columns.map(({ header, class: className }) => (
            <th key={header} scope="col" class={className}>
              <Text text={header} />
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ skill }) => (
          <tr key={`${skill.path}\n${formatAgentLabel(skill.agent)}`}>
            <th scope="row">
              <StatusIcon status={skill.status} />
              <Link to={selectSkill(skill)}>
                <Text text={formatName(skill)} />
              </Link>
              <small>
                <Text text={formatStatus(skill)} />
              </small>
            </th>
            {columns.map(({ header, class: className, cell }) => (
              <td key={header} class={className} data-header={header}>
                {cell(skill)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
