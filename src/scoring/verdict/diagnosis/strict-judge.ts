import { formatCode, formatCount, formatScore, truncateText } from '../../../core/text.ts';
import type { Gate, SkillResult } from '../../../record/schema.ts';
import type { GradedTrial } from '../../../record/trial.ts';
import { computeMean, roundScore } from '../statistics.ts';
import { type DiagnosisInputs, getTrialsOfCases } from './evidence.ts';

const MAX_LISTED_DISAGREEMENTS = 3;

/** A trial with either the stronger judge's `grade`, or the `error` that prevented one. */
export interface RegradedTrial {
  caseId: string;
  trial: GradedTrial;
  grade?: Pick<GradedTrial, 'score' | 'checks'>;
  error?: string;
}

/** The trials of a failed gate, graded again by `strongerModel`. */
export interface SecondGrading {
  strongerModel: string;
  threshold: number;
  trials: RegradedTrial[];
}

const computeGateScore = (scoresByCase: number[][]) => roundScore(computeMean(scoresByCase.map(computeMean)));

/** Finds the failed gate that would have passed if the judge had passed every assertion that it decided. */
export function findGateFailedByJudge(result: SkillResult, gates: Gate[], threshold: number): Gate | undefined {
  // A trial with a `reason` failed before the judge was asked.
  const getBestScore = ({ checks, score, reason }: GradedTrial) =>
    reason ? score : computeMean(checks.map(({ by, passed }) => Number(passed || by === 'judge')));
  return gates.find(({ kind, cases }) => {
    const bestScores = cases.map((id) => getTrialsOfCases(result, [id]).map(getBestScore));
    return kind === 'answer' && computeGateScore(bestScores.filter(({ length }) => length > 0)) >= threshold;
  });
}

function describeDisagreements({ trials, strongerModel }: SecondGrading): string[] {
  const disagreements = trials.flatMap(({ caseId, trial, grade }) =>
    (grade?.checks ?? [])
      .filter(({ text, passed }) => passed && trial.checks.some((check) => check.text === text && !check.passed))
      .map(({ text, evidence }) => ({ caseId, text, evidence })),
  );
  return [...Map.groupBy(disagreements, ({ caseId, text }) => `${formatCode(caseId)}, “${truncateText(text, 200)}”`)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_LISTED_DISAGREEMENTS)
    .map(([label, group]) => {
      const explanation = truncateText(group[0]?.evidence ?? '', 300);
      return `${label}: only ${strongerModel} passes it in ${formatCount(group.length, 'trial')}. ${explanation}`;
    });
}

/** Whether the stronger judge passes the gate, and the evidence for a diagnosis. */
export function summarizeSecondGrading(grading: SecondGrading): DiagnosisInputs['strongerJudge'] {
  const { strongerModel, threshold, trials } = grading;
  const error = trials.find((trial) => trial.error)?.error;
  if (error)
    return {
      model: strongerModel,
      passes: false,
      evidence: [`A stronger judge, ${strongerModel}, could not check the verdicts. ${error}`],
    };
  const trialsByCase = [...Map.groupBy(trials, ({ caseId }) => caseId).values()];
  const score = computeGateScore(trialsByCase.map((group) => group.flatMap(({ grade }) => grade?.score ?? [])));
  const passes = score >= threshold;
  const outcome = `${passes ? 'passes' : 'also fails'} the same ${formatCount(trials.length, 'trial')}`;
  const summary = `A stronger judge, ${strongerModel}, ${outcome}, with a score of ${formatScore(score, threshold)}.`;
  return { model: strongerModel, passes, evidence: [summary, ...(passes ? describeDisagreements(grading) : [])] };
}
