import { formatCount, formatScore } from '../../core/text.ts';
import { getGradedCaseTrials, isMisrouted } from '../../record/queries.ts';
import type { CaseResult, Gate } from '../../record/schema.ts';
import { MIN_BUILD_PASS_RATE } from './scores.ts';

/** How many cases, or failing gates, one line names. */
const MAX_LISTED_ITEMS = 3;

function formatFirstItems(items: string[], separator = ', '): string {
  const more = items.length > MAX_LISTED_ITEMS ? [`and ${items.length - MAX_LISTED_ITEMS} more`] : [];
  return [...items.slice(0, MAX_LISTED_ITEMS), ...more].join(separator);
}

const formatBelowThreshold = (value: number, threshold: number) =>
  `${formatScore(value, threshold)}, below ${threshold}`;

function describeFailedGate(gate: Gate, cases: CaseResult[], threshold: number): string {
  const score = gate.score ?? 0;
  const trials = cases.flatMap(getGradedCaseTrials);
  const failed = trials.filter((trial) => !trial.passed);
  const share = `${failed.length} of ${formatCount(trials.length, 'trial')}`;
  const weakest = cases
    .filter((result) => result.score !== null && result.score < threshold)
    .sort((a, b) => Number(a.score) - Number(b.score));
  const names = formatFirstItems(weakest.map(({ id }) => `"${id}"`));
  switch (gate.kind) {
    case 'build': {
      const name = `build case "${gate.cases[0]}"`;
      if (score >= MIN_BUILD_PASS_RATE)
        return `${name} works, but its tests prove too little: ${formatBelowThreshold(score, threshold)}`;
      const failureReason = failed.findLast((trial) => trial.reason)?.reason?.replace(/\.$/, '');
      return `${name} failed in ${share}${failureReason ? ` (${failureReason})` : ''}`;
    }
    case 'answer':
      if (cases.length === 1) return `answer case ${names} scores ${formatBelowThreshold(score, threshold)}`;
      return `the answer cases score ${formatBelowThreshold(score, threshold)} (weakest: ${names})`;
    case 'should-trigger':
      return `the skill did not load when it should in ${share} (missed: ${names})`;
    case 'should-not-trigger':
      if (cases.some(isMisrouted)) return `the agent did not load the expected skill in ${share} (misrouted: ${names})`;
      return `the skill loaded when it should not in ${share} (false triggers: ${names})`;
  }
}

function describeGates(gates: Gate[], cases: CaseResult[], threshold: number): string {
  const failed = gates.filter(({ status }) => status === 'failed').sort((a, b) => Number(a.score) - Number(b.score));
  if (failed.length > 0) {
    const getGateCases = (gate: Gate) => cases.filter(({ id }) => gate.cases.includes(id));
    const failures = failed.map((gate) => describeFailedGate(gate, getGateCases(gate), threshold));
    return formatFirstItems(failures, '; ');
  }
  const measured = cases.filter(({ trials }) => trials > 0);
  const sampleSize = `${formatCount(measured.length, 'case')}, ${formatCount(measured.flatMap(getGradedCaseTrials).length, 'trial')}`;
  const reached = gates.every(({ score }) => Number(score) >= threshold);
  return `${reached ? `every score reaches ${threshold}` : 'the tests pass'} (${sampleSize})`;
}

/** What a reader must know beside the score. */
function listCaveats(name: string, gates: Gate[], cases: CaseResult[]): string[] {
  const describeCases = (text: string, test: (result: CaseResult) => boolean) => {
    const ids = cases.filter(test).map(({ id }) => `"${id}"`);
    return ids.length > 0 ? [`${text} ${formatFirstItems(ids)}`] : [];
  };
  const wasNotLoaded = (result: CaseResult) =>
    result.load === 'auto' &&
    getGradedCaseTrials(result).some(({ evidence }) => evidence.skillsLoaded?.includes(name) === false);
  const unstableIds = new Set(gates.filter(({ unstable }) => unstable).flatMap((gate) => gate.cases));
  return [
    ...describeCases('the skill was not loaded in', wasNotLoaded),
    ...describeCases("the tests prove nothing, as they also pass without the agent's work, in", (result) =>
      getGradedCaseTrials(result).some(({ passed, evidence }) => passed && evidence.testsPassWithoutAgent),
    ),
    ...describeCases('unstable: too close to call in', ({ id }) => unstableIds.has(id)),
    ...describeCases('not judged:', (result) =>
      getGradedCaseTrials(result).some(({ quality }) => quality?.judged === false),
    ),
    ...describeCases('not measured:', ({ skipped, trials }) => skipped === undefined && trials === 0),
    ...describeCases('left out:', ({ skipped }) => skipped !== undefined),
  ];
}

/** The one line on a skill that passed or failed its gates. */
export function formatReason(name: string, gates: Gate[], cases: CaseResult[], threshold: number): string {
  const line = [describeGates(gates, cases, threshold), ...listCaveats(name, gates, cases)].join('; ');
  return `${line.charAt(0).toUpperCase()}${line.slice(1)}.`;
}
