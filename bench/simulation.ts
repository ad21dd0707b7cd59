// Drives the product's stopping and regression rules with recorded or synthetic trials. The output is deterministic.
// npm run simulate -- DIRECTORY
// npm run simulate [-- verdicts | untuned | reruns | weeks | coverage ...]

import { printCoverageTable } from './simulation/coverage.ts';
import { formatPercent, printTable } from './simulation/table.ts';
import { createTargetRows } from './simulation/targets.ts';
import { createSyntheticSource, simulateReruns, simulateVerdicts, TUNED, UNTUNED } from './simulation/verdicts.ts';
import { DROPPING, HEALTHY, simulateDetection, simulateFalseIssues } from './simulation/weeks.ts';

function printVerdictTable(title: string, populations: typeof UNTUNED, size: number, fixedCounts: number[]) {
  const head = [
    'skills',
    ...fixedCounts.map((trials) => `wrong at ${trials}`),
    'wrong',
    'false reds',
    'trials per case',
  ];
  const rows = Object.entries(populations).map(([name, population]) => {
    const source = createSyntheticSource(population);
    const { wrong, falseRed, trials, rounds, unstable, covered } = simulateVerdicts(source, size);
    const fixedWrong = fixedCounts.map((count) => simulateVerdicts(source, size, { trials: count }).wrong);
    return [
      name,
      ...[...fixedWrong, wrong, falseRed].map(formatPercent),
      trials,
      rounds,
      ...[unstable, covered].map(formatPercent),
    ];
  });
  printTable(`${title}, ${size} skills per row`, [...head, 'rounds', 'unstable', 'interval holds q'], rows);
}

const PARTS: Record<string, () => void | Promise<void>> = {
  coverage: printCoverageTable,
  verdicts: () =>
    printVerdictTable('Targets: 0.6% at 1.9 trials (answer), 4.5% at 2.9 (build)', TUNED, 50_000, [1, 3, 5]),
  untuned: () => printVerdictTable('Populations that the rule was not tuned to', UNTUNED, 10_000, [3]),
  reruns: () =>
    printTable(
      'Passes within 10 re-runs, 2000 skills per row',
      ['skills', 'q', '--trials', 'first run', 'adding trials', 'without stored trials'],
      Object.entries(TUNED).flatMap(([name, population]) =>
        [[0.4], [0.55], [0.55, 1], [0.8]].map(([quality, trials]) => {
          const { first, stored, afresh } = simulateReruns(population, quality, 10, 2000, trials);
          return [name, quality, `${trials ?? 'adaptive'}`, ...[first, stored, afresh].map(formatPercent)];
        }),
      ),
    ),
  weeks: () => {
    printTable(
      'False issues for 20 unchanged skills, mean of 10 years. Target: 1 where trials score in 0.72-1',
      ['skills', 'issues per year', 'weekly trials per case'],
      Object.entries(HEALTHY).map(([name, healthy]) => [name, ...Object.values(simulateFalseIssues(healthy, 10))]),
    );
    printTable(
      'A lasting drop from 0.95 to 0.70, 500 skills per row. Target: 90% within three weeks',
      ['skills', 'weeks of history', 'filed in week 1', 'filed by week 3', 'trials per case in week 1'],
      Object.entries(DROPPING).flatMap(([name, atLevel]) =>
        [3, 12].map((weeks) => {
          const { first, withinThree, trials } = simulateDetection(atLevel, weeks, 500);
          return [name, `${weeks}`, formatPercent(first), formatPercent(withinThree), trials];
        }),
      ),
    );
  },
};

async function printTargetTable(directory: string): Promise<void> {
  const head = ['measure', 'without history', 'with history', 'target'];
  printTable(`The trials in ${directory}, replayed through the product's rules`, head, createTargetRows(directory));
  await printCoverageTable(directory);
}

const args = process.argv.slice(2);
try {
  for (const arg of args.length > 0 ? args : Object.keys(PARTS)) {
    if (Object.hasOwn(PARTS, arg)) await PARTS[arg]();
    else await printTargetTable(arg);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
