import { evaluateAssertion } from '../../catalog/assertions/evaluate.ts';
import { IncompleteEvidenceError } from '../../catalog/assertions/outcome.ts';
import type { AnswerCase, BuildCase, Case, TriggerCase } from '../../catalog/evals/case.ts';
import { type Fault, FaultError } from '../../core/errors.ts';
import { type AssertionResult, type Evidence, type GradedTrial, NO_USAGE, type Usage } from '../../record/trial.ts';
import { MIN_BUILD_PASS_RATE } from '../verdict/scores.ts';
import { type JudgedTrial, type JudgingContext, judgeTrial } from './judged-assertions.ts';

const UNJUDGED_BUILD_SCORE = 0.85;
const MAX_WEAK_TEST_SCORE = 0.84;

const TEST_FAILURES = { failed: 'The tests failed.', 'timed-out': 'The tests timed out.', 'no-tests': 'No test ran.' };

/** `spent` is the judge's. `needsNewTrial` marks a fault that the evidence of a new trial may not have. */
export type Grade = { spent: Usage; needsNewTrial?: boolean } & (
  | Pick<GradedTrial, 'outcome' | 'score' | 'passed' | 'reason' | 'checks' | 'quality'>
  | { outcome: 'fault'; fault: Fault }
);

export interface GradingContext extends JudgingContext {
  threshold: number;
}

const createFailedGrade = (reason: string, checks: AssertionResult[] = []): Grade => ({
  outcome: 'graded',
  score: 0,
  passed: false,
  reason,
  checks,
  spent: NO_USAGE,
});

/** Returns the results in the order of the assertions. A sentence is included only if `judgedResults` has its result. */
function getAssertionResults(
  { assertions }: AnswerCase | BuildCase,
  evidence: Evidence,
  judgedResults?: JudgedTrial['results'],
): AssertionResult[] {
  return assertions.flatMap((assertion) =>
    assertion.type === 'judged' ? (judgedResults?.get(assertion) ?? []) : evaluateAssertion(assertion, evidence),
  );
}

function gradeTrigger(
  { id, shouldTrigger, expectedSibling }: TriggerCase,
  evidence: Evidence,
  context: GradingContext,
): Grade {
  const { skillsLoaded, skillName: skill = context.skill, ranOutOf } = evidence;
  // An agent that timed out could still have loaded the skill, so neither outcome is known.
  if (ranOutOf && !skillsLoaded?.includes(skill)) {
    throw new IncompleteEvidenceError({
      kind: 'agent',
      cause: `A trial of "${id}" timed out before it showed whether the agent loads the skill.`,
      remedy: 'Run again, or raise --timeout.',
    });
  }
  if (expectedSibling && skillsLoaded && ![skill, expectedSibling].some((name) => skillsLoaded.includes(name)))
    return createFailedGrade(
      `The agent loaded ${skillsLoaded.join(' and ') || 'no skill'} instead of ${expectedSibling}.`,
    );
  if (skillsLoaded?.includes(skill) === shouldTrigger)
    return { outcome: 'graded', score: 1, passed: true, checks: [], spent: NO_USAGE };
  if (!shouldTrigger) return createFailedGrade('The agent loaded the skill, and should not have.');
  return createFailedGrade(
    skillsLoaded?.length
      ? `The agent loaded ${skillsLoaded.join(' and ')} instead.`
      : 'The agent did not load the skill.',
  );
}

async function gradeAnswer(evalCase: AnswerCase, evidence: Evidence, context: GradingContext): Promise<Grade> {
  const { judge, threshold } = context;
  const typedResults = getAssertionResults(evalCase, evidence);
  const failedCommand = evalCase.assertions
    .filter((assertion) => assertion.type === 'command_succeeds')
    .find((assertion) => !evaluateAssertion(assertion, evidence).passed);
  if (failedCommand?.outputPatterns) return createFailedGrade(`"${failedCommand.text}" does not hold.`, typedResults);
  if (failedCommand) {
    const commandForms = [failedCommand.value, judge.runtime.redact(failedCommand.value)];
    const result = evidence.commands.find(({ command }) => commandForms.includes(command))?.result ?? 'failed';
    return createFailedGrade(`The command ${failedCommand.value} ${result.replace('-', ' ')}.`, typedResults);
  }
  // The formats that have expectations on mocks abort a run that breaks one.
  const brokenExpectation = evalCase.assertions
    .filter((assertion) => assertion.type === 'mock_calls')
    .map((assertion) => evaluateAssertion(assertion, evidence))
    .find(({ passed }) => !passed);
  if (brokenExpectation) return createFailedGrade(brokenExpectation.evidence, typedResults);

  const { results, fault, spent } = await judgeTrial(evalCase, evidence, context);
  if (fault) return { outcome: 'fault', fault, spent };
  const checks = getAssertionResults(evalCase, evidence, results);
  const score = checks.filter(({ passed }) => passed).length / checks.length;
  return { outcome: 'graded', score, passed: score >= threshold, checks, spent };
}

/** Why passing tests prove little, if they do. */
function describeWeakTests({ wrongKeyTests, testsPassWithoutAgent }: Evidence): string | undefined {
  if (wrongKeyTests?.result === 'passed')
    return 'The tests also pass with wrong values for the secrets, so they never depended on the service.';
  return testsPassWithoutAgent
    ? "The tests also pass without the agent's work, so they prove nothing about it."
    : undefined;
}

async function gradeBuild(evalCase: BuildCase, evidence: Evidence, context: GradingContext): Promise<Grade> {
  const typedResults = getAssertionResults(evalCase, evidence);
  const result = evidence.tests?.result ?? 'no-tests';
  if (result !== 'passed') return createFailedGrade(evidence.tests?.reason ?? TEST_FAILURES[result], typedResults);
  if (typedResults.some(({ passed }) => !passed))
    return createFailedGrade('The tests passed, but a typed assertion does not hold.', typedResults);

  const { results, answer, fault, spent } = await judgeTrial(evalCase, evidence, context);
  const ignoresKeys = evidence.wrongKeyTests?.result === 'passed';
  return {
    outcome: 'graded',
    score: Math.min(
      ignoresKeys ? MAX_WEAK_TEST_SCORE : 1,
      Math.max(MIN_BUILD_PASS_RATE, answer?.score ?? UNJUDGED_BUILD_SCORE),
    ),
    passed: true,
    // Judged assertions do not affect a build's score, so an undecided one is only reported.
    reason: describeWeakTests(evidence) ?? (answer && fault?.cause),
    checks: getAssertionResults(evalCase, evidence, results),
    quality: { judged: answer !== undefined, reasoning: answer?.assessment ?? fault?.cause ?? '' },
    spent,
  };
}

async function gradeEvidence(evalCase: Case, evidence: Evidence, context: GradingContext): Promise<Grade> {
  try {
    if (evalCase.kind === 'trigger') return gradeTrigger(evalCase, evidence, context);
    if (evidence.ranOutOf) return createFailedGrade(`The agent ran out of ${evidence.ranOutOf}.`);
    if (evalCase.kind === 'build') return await gradeBuild(evalCase, evidence, context);
    return await gradeAnswer(evalCase, evidence, context);
  } catch (error) {
    if (!(error instanceof FaultError)) throw error;
    const needsNewTrial = error instanceof IncompleteEvidenceError;
    return { outcome: 'fault', fault: error.fault, spent: NO_USAGE, ...(needsNewTrial && { needsNewTrial }) };
  }
}

/** Scores a trial by its evidence alone, with at most one request to the judge. */
export async function gradeTrial(evalCase: Case, evidence: Evidence, context: GradingContext): Promise<Grade> {
  const grade = await gradeEvidence(evalCase, evidence, context);
  const fault = evidence.missingResource;
  // A missing resource cannot be the reason why the agent loaded a skill.
  const isFalseTrigger = evalCase.kind === 'trigger' && !evalCase.shouldTrigger;
  if (!fault || isFalseTrigger || grade.outcome === 'fault' || grade.passed) return grade;
  return { outcome: 'fault', fault, spent: grade.spent, needsNewTrial: true };
}
