import { createUnchangedSource, simulateChanges } from './changes.ts';
import { createAblatedSource, createPoolSource, createSuiteSource, loadDotnet, loadGke } from './recorded.ts';
import { formatPercent } from './table.ts';
import { createSyntheticSource, simulateVerdicts, TUNED } from './verdicts.ts';
import { DROPPING, HEALTHY, simulateDetection, simulateFalseIssues } from './weeks.ts';

const HISTORY_LENGTHS = [0, 6];
const RUN_COUNT = 20_000;
const CHANGE_COUNT = 3000;
const STORED_BASE_COUNT = 3;

/** One row for each target: the measure, its value without and with history, and the target. */
export function createTargetRows(directory: string): string[][] {
  const gke = loadGke(directory);
  const datasets = [
    { name: 'gke', source: createSuiteSource(gke.skillPools), target: 'at most 1.5, 0.1%' },
    { name: 'dotnet without timeouts', source: createPoolSource(loadDotnet(directory)), target: 'at most 2.0, 0.5%' },
    { name: 'synthetic answers', source: createSyntheticSource(TUNED.answer), target: 'at most 1.9, 0.6%' },
  ].map((dataset) => {
    const simulateUnchanged = (storedBaseCount: number) =>
      HISTORY_LENGTHS.map((historyLength) =>
        simulateChanges(createUnchangedSource(dataset.source), CHANGE_COUNT, { historyLength, storedBaseCount }),
      );
    return {
      ...dataset,
      verdicts: HISTORY_LENGTHS.map((historyLength) => simulateVerdicts(dataset.source, RUN_COUNT, { historyLength })),
      fixedWrong: simulateVerdicts(dataset.source, RUN_COUNT, { trials: 3 }).wrong,
      unchanged: simulateUnchanged(0),
      storedBase: simulateUnchanged(STORED_BASE_COUNT),
    };
  });
  const ablated = HISTORY_LENGTHS.map((historyLength) =>
    simulateChanges(createAblatedSource(gke), CHANGE_COUNT, { historyLength }),
  );
  const weekly = simulateFalseIssues(HEALTHY['build, passes 95% of trials'], 10);
  const detection = simulateDetection(DROPPING['build, pass share'], 12, 1000);

  return [
    ...datasets.map(({ name, verdicts, target, fixedWrong }) => [
      `${name}: trials per case, and wrong verdicts (${formatPercent(fixedWrong)} at 3 fixed trials)`,
      ...verdicts.map(({ trials, wrong }) => `${trials.toFixed(2)}, ${formatPercent(wrong)}`),
      target,
    ]),
    ...datasets.map(({ name, verdicts }) => [
      `${name}: how often the 95% interval holds`,
      ...verdicts.map(({ covered }) => formatPercent(covered)),
      '93-99%',
    ]),
    [
      `gke, half of the cases without the skill (a mean drop of ${ablated[0].drop.toFixed(2)}): regression confirmed`,
      ...ablated.map(({ regressed }) => formatPercent(regressed)),
      'at least 90%',
    ],
    ...datasets.map(({ name, unchanged }) => [
      `${name}: false regressions on an unchanged skill`,
      ...unchanged.map(({ regressed }) => formatPercent(regressed)),
      'at most 1%',
    ]),
    ...datasets.map(({ name, storedBase }) => [
      `${name}: new trials per case for an unchanged skill with ${STORED_BASE_COUNT} stored base trials`,
      ...storedBase.map(({ newTrials }) => newTrials.toFixed(2)),
      'at most 1.5',
    ]),
    [
      'weekly trials for a build case that passes 95% of its trials, over a year',
      '',
      weekly.trials.toFixed(2),
      'at most 6',
    ],
    [
      'its lasting drop to 70% after 12 weeks is caught within three weeks',
      '',
      formatPercent(detection.withinThree),
      'at least 90%',
    ],
  ];
}
