import { filterScoredCases } from '../../catalog/evals/case.ts';
import { findFirstError, type Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { type GatedRun, getMergeStatus, getWorstStatus } from '../../record/blocking.ts';
import type { HistoryEntry } from '../../record/history.ts';
import { formatDiagnostic } from '../../record/queries.ts';
import type { AgentInfo, CaseResult, Gate, RunRecord, SkillResult, Status } from '../../record/schema.ts';
import { addUsage } from '../../record/trial.ts';
import { decideGate } from './gate.ts';
import { createSamplesWithHistory } from './history/baseline.ts';
import { computeTrend } from './history/trend.ts';
import { computeLifts } from './lift.ts';
import { formatReason } from './reason.ts';
import { type CaseTrials, createCaseResult, findTrialFault } from './scores.ts';
import { planNextTrials } from './stopping-rule.ts';

interface Evaluation {
  skill: Pick<Skill, 'name' | 'path' | 'evalFiles' | 'problems'>;
  agent: AgentInfo;
  digest: string;
  cases: CaseTrials[];
  threshold: number;
  /** The fixed number of trials per case, if there is one. */
  trials?: number;
  requireEvals: boolean;
  /** What kept trials from running. It matters only to the gates that need more trials. */
  fault?: Fault;
  previousResults?: HistoryEntry[];
}

type Verdict = Pick<SkillResult, 'status' | 'score' | 'reason' | 'fault'>;

const NO_TRIALS: Fault = { kind: 'interrupted', cause: 'A case has no trials.', remedy: 'Run the skill again.' };

export function createUnmeasuredVerdict(fault: Fault): Verdict {
  return { status: 'not-measured', score: null, reason: `${fault.cause} ${fault.remedy}`, fault };
}

/** The verdict on a skill whose status does not depend on trials. */
function decideWithoutTrials({ skill, cases, requireEvals }: Evaluation): Verdict | undefined {
  const [skillLoadError, unreadable] = [findFirstError(skill, 'skill'), findFirstError(skill, 'evals')];
  if (skillLoadError)
    return { status: 'failed', score: null, reason: `The skill cannot be loaded. ${formatDiagnostic(skillLoadError)}` };
  if (unreadable)
    return createUnmeasuredVerdict({
      kind: 'evals',
      cause: 'Its evals cannot be read.',
      remedy: formatDiagnostic(unreadable),
    });
  if (skill.evalFiles.length === 0) {
    const requirementNote = requireEvals ? ', and require-evals is set' : '';
    return {
      status: 'no-evals',
      score: null,
      reason: `It has no evals${requirementNote}. "skillgate init" starts some.`,
    };
  }
  if (cases.some((entry) => entry.case.skipped === undefined)) return undefined;
  const firstCase = cases[0]?.case;
  const cause = firstCase
    ? `No case can run. "${firstCase.id}": ${firstCase.skipped?.replace(/\.?$/, '.')}`
    : 'It has no cases.';
  return createUnmeasuredVerdict({ kind: 'evals', cause, remedy: `Add a case that can run to ${skill.evalFiles[0]}.` });
}

function decideFromGates(
  { skill, cases, threshold, fault }: Evaluation,
  gates: Gate[],
  results: CaseResult[],
): Verdict {
  const failed = gates.some(({ status }) => status === 'failed');
  const unmeasuredIds = new Set(gates.filter(({ status }) => status === 'not-measured').flatMap((gate) => gate.cases));
  if (!failed && unmeasuredIds.size > 0) {
    const faults = cases
      .filter((entry) => unmeasuredIds.has(entry.case.id))
      .map(({ arms }) => findTrialFault(arms.skill));
    return createUnmeasuredVerdict(faults.find(Boolean) ?? fault ?? NO_TRIALS);
  }
  return {
    status: failed ? 'failed' : 'passed',
    score: Math.min(...gates.flatMap(({ score }) => score ?? [])),
    reason: formatReason(skill.name, gates, results, threshold),
  };
}

export function decideSkill(evaluation: Evaluation): SkillResult {
  const { skill, agent, digest, cases, threshold, trials, fault, previousResults } = evaluation;
  const scoredCases = filterScoredCases(cases);
  const scoredEvaluation = { ...evaluation, cases: scoredCases };
  const earlyVerdict = decideWithoutTrials(scoredEvaluation);
  const samples = earlyVerdict ? [] : createSamplesWithHistory(cases, previousResults);
  const gates = samples.map((sample) => {
    const stopped =
      fault !== undefined && planNextTrials(sample.cases, { threshold, trials, previousResults }).length > 0;
    return decideGate(sample, { threshold, trials, stopped });
  });
  const results = cases.map(createCaseResult);
  const verdict = earlyVerdict ?? decideFromGates(scoredEvaluation, gates, scoredCases.map(createCaseResult));
  // Under require-evals a skill must be gated by something, so its drafts gate if it has nothing else.
  const isDraft = scoredCases[0]?.case.draft && !evaluation.requireEvals && !findFirstError(skill);
  return {
    name: skill.name,
    path: skill.path,
    agent,
    digest,
    ...verdict,
    ...(isDraft && { draft: true }),
    reason: verdict.reason.replace(/\s+/g, ' '),
    unstable: verdict.score !== null && gates.some(({ status, unstable }) => unstable && status === verdict.status),
    gates,
    lifts: computeLifts(scoredCases),
    trend: computeTrend({ ...verdict, agent, digest }, samples, previousResults ?? []),
    problems: skill.problems,
    spent: addUsage(results.flatMap(({ arms }) => arms.flatMap((arm) => arm.trials.map(({ spent }) => spent)))),
    cases: results,
  };
}

/** The worst of the skills' statuses and of the verdict on the merge, so that a run that blocks is never `passed`. */
export function getRunStatus(record: GatedRun): Status {
  const [worstStatus, mergeStatus] = [getWorstStatus(record), getMergeStatus(record)];
  return worstStatus === 'failed' || mergeStatus === 'passed' ? worstStatus : mergeStatus;
}

/** The exit code of a run, which follows `fail-on`. */
export const getRunExitCode = (record: GatedRun) => getExitCode({ status: getMergeStatus(record) });

export function getExitCode({ status }: Pick<RunRecord, 'status'>): 0 | 1 | 3 {
  return ({ passed: 0, 'no-evals': 0, failed: 1, 'not-measured': 3 } as const)[status];
}

/** What the weekly run files an issue for: below the threshold, or a confirmed drop. Never `not-measured`. */
export function hasRegressed({ status, trend, draft }: Pick<SkillResult, 'status' | 'trend' | 'draft'>): boolean {
  if (draft) return false;
  return status === 'failed' || (status === 'passed' && trend?.dropped === true);
}
