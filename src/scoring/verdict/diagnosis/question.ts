import type { Case } from '../../../catalog/evals/case.ts';
import { formatCode, formatCount, truncateText } from '../../../core/text.ts';
import { getGradedCaseTrials } from '../../../record/queries.ts';
import { findQuestions, getPendingQuestions, NO_ANSWER, QUESTION_TOOL } from '../../../record/questions.ts';
import type { Diagnosis, SkillResult } from '../../../record/schema.ts';
import type { GradedTrial } from '../../../record/trial.ts';

/** A reply ends on a question if it asks one within this many characters of its end. */
const ENDING_LENGTH = 600;

/** Agents often end finished work with an offer of more. A request for approval is not such an offer. */
const OFFER =
  /^\W*(?:would you (?:also )?like|(?:do you )?(?:also )?want me to|(?:should|shall) I also|need (?:any|me))\b/i;
const APPROVAL = /\b(?:proceed|go ahead|continue)\b/i;

/** These diagnoses do not name a cause that a question could not explain. */
const REPLACEABLE_KINDS: Diagnosis['kind'][] = ['undecided', 'unstable', 'already-broken'];

/** Returns the question that the trial ended on, or that the question tool got no answer to. */
function findUnansweredQuestion({ evidence: { turns, ranOutOf } }: GradedTrial): string | undefined {
  const lastTurn = turns.at(-1);
  if (ranOutOf || !lastTurn) return undefined;
  const { reply } = lastTurn;
  const finalQuestion = findQuestions(reply).find(
    ({ sentence }) =>
      reply.lastIndexOf(sentence) + sentence.length >= reply.length - ENDING_LENGTH &&
      (!OFFER.test(sentence) || APPROVAL.test(sentence)),
  );
  const toolCall = turns
    .flatMap(({ toolCalls }) => toolCalls)
    .find(({ name, failed, output }) => name === QUESTION_TOOL && (failed || output.includes(NO_ANSWER)));
  if (finalQuestion || !toolCall) return finalQuestion?.sentence ?? getPendingQuestions(lastTurn)[0];
  // The record may hold only a part of the input, which is then not valid JSON.
  const questions = [...toolCall.input.matchAll(/"question":"((?:[^"\\]|\\.)*)/g)].map(([, question]) => question);
  return questions.find((question) => toolCall.output.includes(`${question}"="${NO_ANSWER}`)) ?? questions[0];
}

/** Returns the change to `evalCase` that answers `question`. Its code is valid in both JSON and YAML. */
function formatRemedy({ user, source }: Case, question: string, trial: GradedTrial): string {
  const match = /[\p{L}\p{N}]{1,30}(?: [\p{L}\p{N}]{1,30}){0,4}/u.exec(question)?.[0] ?? '.';
  const answer = `{ "match": "${match}", "reply": "YOUR ANSWER" }`;
  const file = formatCode(source.file);
  if (!user)
    return `Add this to the case in ${file}: \`"user": { "answers": [${answer}], "brief": "WHAT THE USER KNOWS" }\``;
  const replyCount = trial.evidence.turns.reduce(
    (count, { isSimulated, toolCalls }) =>
      count +
      Number(isSimulated ?? false) +
      toolCalls.filter(({ name, output }) => name === QUESTION_TOOL && output).length,
    0,
  );
  return replyCount >= user.maxTurns
    ? `The user reached its \`max_turns\` of ${user.maxTurns}. Raise it in ${file}.`
    : `Add this to the case's \`user.answers\` in ${file}: \`${answer}\``;
}

/**
 * Returns the `question` diagnosis if most failed trials of `result` have an unanswered question. If `diagnosis` already
 * names a cause, or fewer trials have one, the questions are only added to its evidence.
 */
export function addQuestionDiagnosis(diagnosis: Diagnosis, result: SkillResult, cases: Case[]): Diagnosis {
  const failedIds = new Set(result.gates.flatMap((gate) => (gate.status === 'failed' ? gate.cases : [])));
  const findings = result.cases
    .filter(({ id }) => failedIds.has(id))
    .map((caseResult) => {
      const evalCase = cases.find(({ id }) => id === caseResult.id);
      const failedTrials = getGradedCaseTrials(caseResult).filter(({ passed }) => !passed);
      const askingTrials = caseResult.kind === 'trigger' ? [] : failedTrials.filter(findUnansweredQuestion);
      const [trial] = askingTrials;
      const question = trial && findUnansweredQuestion(trial);
      const lines =
        evalCase && trial && question
          ? [
              `In ${formatCode(evalCase.id)}, ${askingTrials.length} of ${formatCount(failedTrials.length, 'failed trial')} had an unanswered question: “${truncateText(question, 200)}”`,
              formatRemedy(evalCase, question, trial),
            ]
          : [];
      return { lines, failedCount: failedTrials.length, askingCount: askingTrials.length };
    });
  const evidence = [...findings.flatMap(({ lines }) => lines), ...diagnosis.evidence];
  const isMajority = findings.reduce((sum, { askingCount, failedCount }) => sum + 2 * askingCount - failedCount, 0) > 0;
  if (!isMajority || !REPLACEABLE_KINDS.includes(diagnosis.kind)) return { ...diagnosis, evidence };
  return {
    kind: 'question',
    summary:
      'The agent ended on a question that the case does not answer. Answer it under `user`, or change the skill so that it does not ask.',
    evidence,
  };
}
