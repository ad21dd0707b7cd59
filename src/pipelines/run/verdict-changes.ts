import { formatCount } from '../../core/text.ts';
import type { Trial } from '../../record/trial.ts';

type VerdictPair = [before: boolean, after: boolean];

function describePairs(pairs: VerdictPair[], noun: string): string {
  const changedPairs = pairs.filter(([before, after]) => before !== after);
  const passCount = changedPairs.filter(([, after]) => after).length;
  const directions =
    changedPairs.length > 0 ? ` (${passCount} to pass, ${changedPairs.length - passCount} to fail)` : '';
  return `${changedPairs.length} of ${formatCount(pairs.length, noun)} changed${directions}`;
}

/** Counts the verdicts that grading again changed. Only trials and assertions that were graded both times count. */
export function describeVerdictChanges(trialPairs: [before: Trial, after: Trial][]): string {
  const gradedPairs = trialPairs.flatMap(([before, after]) =>
    before.outcome === 'graded' && after.outcome === 'graded' ? { before, after } : [],
  );
  const assertionPairs = gradedPairs.flatMap(({ before, after }) => {
    const previousVerdicts = new Map(before.checks.map(({ text, passed }) => [text, passed]));
    return after.checks.flatMap(({ text, passed }): VerdictPair[] => {
      const previousVerdict = previousVerdicts.get(text);
      return previousVerdict === undefined ? [] : [[previousVerdict, passed]];
    });
  });
  const verdictPairs = gradedPairs.map(({ before, after }): VerdictPair => [before.passed, after.passed]);
  return `${describePairs(assertionPairs, 'assertion verdict')}, and ${describePairs(verdictPairs, 'trial verdict')}.`;
}
