import { formatCount } from '../../core/text.ts';
import { estimateRun, type RunEstimate, sumEstimates } from '../../pipelines/run/estimate.ts';
import type { RunRequest } from '../../pipelines/run/request.ts';
import { type Column, createTable, type Table } from '../../report/content/tables.ts';
import { formatAgentLabel, formatCost } from '../../report/format.ts';
import { layoutTable } from '../../report/terminal/table.ts';
import { renderStyledLines, wrapParagraph } from '../../report/terminal/text.ts';
import { layoutCasePreview } from '../../report/terminal/trial-preview.ts';
import type { Invocation } from '../invocation.ts';
import { getTerminalOptions, printJson } from '../output.ts';

/** The limits of the text output. `--json` has no limit. */
const MAX_CASE_ROWS = 60;
const MAX_OBSTACLES = 20;
const MAX_PREVIEWS = 10;

type SkillEstimate = RunEstimate['skills'][number];
type Totals = ReturnType<typeof sumEstimates>;

const TOTAL_COLUMNS: Column<Totals>[] = [
  { head: 'Trials', cell: ({ trials, cached }) => ({ text: `${trials}`, note: cached ? `${cached} cached` : '' }) },
  { head: 'Estimate', cell: ({ estimatedUsd }) => formatCost(estimatedUsd) },
];

/** The columns that identify a skill and its agent. A name that several skills have is replaced by the path. */
function createSkillColumns(skills: SkillEstimate[]): Column<SkillEstimate>[] {
  const hasSeveralAgents = new Set(skills.map(({ agent }) => formatAgentLabel(agent))).size > 1;
  const skillsByName = Map.groupBy(skills, ({ name }) => name);
  const getLabel = ({ name, path }: SkillEstimate) =>
    skillsByName.get(name)?.some((other) => other.path !== path) ? path : name;
  return [
    { head: 'Skill', cell: getLabel },
    { head: 'Agent', cell: ({ agent }) => (hasSeveralAgents ? formatAgentLabel(agent) : undefined), optional: true },
  ];
}

/** One row per case and arm. */
function createCaseTable(skills: SkillEstimate[]): Table {
  const rows = skills.flatMap((skill) => skill.cases.map((plannedCase) => ({ ...skill, ...plannedCase })));
  return createTable<(typeof rows)[number]>(
    [
      ...createSkillColumns(skills),
      { head: 'Case', cell: ({ id }) => id },
      { head: 'Kind', cell: ({ kind }) => kind },
      { head: 'Arm', cell: ({ arm }) => arm },
      ...TOTAL_COLUMNS,
    ],
    rows,
  );
}

/** One row per skill and agent, the most expensive first. */
function createTotalsTable(skills: SkillEstimate[]): Table {
  const rows = skills.map((skill) => ({ ...skill, ...sumEstimates(skill.cases) }));
  return createTable<(typeof rows)[number]>(
    [
      ...createSkillColumns(skills),
      { head: 'Cases', cell: ({ cases }) => `${new Set(cases.map(({ id }) => id)).size}` },
      ...TOTAL_COLUMNS,
    ],
    rows.sort((first, second) => second.estimatedUsd - first.estimatedUsd),
  );
}

function describeEstimate({ trials, laterTrials, cached, estimatedUsd, maxUsd, obstacles }: RunEstimate): string[] {
  const omittedCount = obstacles.length - MAX_OBSTACLES;
  return [
    `The first round would run ${formatCount(trials, 'trial')} and reuse ${cached}. Later rounds would add about ${laterTrials}.`,
    `The estimate for all of them is ${formatCost(estimatedUsd)} of the ${formatCost(maxUsd)} allowed.`,
    ...obstacles.slice(0, MAX_OBSTACLES),
    ...(omittedCount > 0 ? [`--json lists ${formatCount(omittedCount, 'more obstacle')}.`] : []),
  ];
}

/** Prints what `run` would do. It calls no model, and changes no file. */
export async function printDryRun({ flags, env }: Invocation, request: RunRequest): Promise<number> {
  const estimate = await estimateRun(request);
  const maxPreviewCount = flags.json ? Infinity : MAX_PREVIEWS;
  const { previews, omittedCount = 0 } =
    request.settings.case.length > 0
      ? await (await import('../../pipelines/run/preview.ts')).previewCases(request, maxPreviewCount)
      : {};
  if (flags.json) {
    printJson({ ...estimate, previews });
    return 0;
  }

  const skills = estimate.skills.filter(({ cases }) => cases.length > 0);
  const skillCount = new Set(skills.map(({ path }) => path)).size;
  const idleSkillCount = new Set(estimate.skills.map(({ path }) => path)).size - skillCount;
  const showsTotals = skillCount > 1 && skills.flatMap(({ cases }) => cases).length > MAX_CASE_ROWS;
  const notes = [
    showsTotals && `These are the totals of ${formatCount(skillCount, 'skill')}. Name a skill to list its cases.`,
    idleSkillCount > 0 && `No trial would run for ${formatCount(idleSkillCount, 'skill')}.`,
    omittedCount > 0 && `Name a skill or pass --json to see ${formatCount(omittedCount, 'more matching case')}.`,
    ...request.selection.notes,
    ...describeEstimate(estimate),
  ].flatMap((note) => note || []);
  const { columns, color } = getTerminalOptions(process.stdout, env);
  const sections = [
    ...(previews ?? []).map((preview) => layoutCasePreview(preview, columns)),
    layoutTable(showsTotals ? createTotalsTable(skills) : createCaseTable(skills), columns),
    notes.flatMap((note) => wrapParagraph(note, columns)),
  ];
  process.stdout.write(renderStyledLines(sections, color));
  return 0;
}
