import { findFirstMatch } from '../../../catalog/assertions/pattern.ts';
import type { SimulatedUser } from '../../../catalog/evals/mocks.ts';
import { findQuestions, getPendingQuestions, NO_ANSWER, type Question } from '../../../record/questions.ts';
import type { Turn } from '../../../record/trial.ts';
import type { ToolQuestion } from '../../agents/claude/question-tool.ts';

/** Asks a model to answer `question` as the user whom `brief` describes. Undefined means that it needs no reply. */
export type GenerateReply = (brief: string, turns: Turn[], question: string) => Promise<string | undefined>;

const formatToolQuestion = ({ question, header, options = [] }: ToolQuestion) =>
  [
    header ? `${header}: ${question}` : question,
    ...options.map(({ label, description }) => (description ? `- ${label}: ${description}` : `- ${label}`)),
  ].join('\n');

/** Answers the agent's questions in one trial: from the fixed answers first, and otherwise through a model. */
export class UserSimulator {
  readonly #user: SimulatedUser;
  readonly #generateReply: GenerateReply;
  #replyCount = 0;

  constructor(user: SimulatedUser, generateReply: GenerateReply) {
    this.#user = user;
    this.#generateReply = generateReply;
  }

  /** Returns the reply to the last of `turns`, or undefined if it asks nothing that this user answers. */
  async replyToMessage(turns: Turn[]): Promise<string | undefined> {
    const turn = turns.at(-1);
    if (!turn) return undefined;
    const pendingQuestions = getPendingQuestions(turn);
    const message = [...new Set([...pendingQuestions, turn.reply])].join('\n\n');
    const questions = [
      ...pendingQuestions.map((text) => ({ sentence: text, context: text })),
      ...findQuestions(turn.reply),
    ];
    if (questions.length === 0 || this.#replyCount >= this.#user.maxTurns) return undefined;
    const reply = await this.#answer(questions, turns, message);
    if (reply !== undefined) this.#replyCount += 1;
    return reply;
  }

  /** Returns an answer for each question of one call of the question tool, by the question's text. */
  async answerToolQuestions(turns: Turn[], questions: ToolQuestion[]): Promise<Record<string, string>> {
    const canReply = this.#replyCount < this.#user.maxTurns;
    this.#replyCount += 1;
    const answers: [string, string][] = [];
    for (const toolQuestion of questions) {
      const context = formatToolQuestion(toolQuestion);
      const sentence = toolQuestion.question;
      const answer = canReply ? await this.#answer([{ sentence, context }], turns, context) : undefined;
      answers.push([sentence, answer ?? NO_ANSWER]);
    }
    return Object.fromEntries(answers);
  }

  async #answer(questions: Question[], turns: Turn[], message: string): Promise<string | undefined> {
    const { brief } = this.#user;
    return (
      this.#findFixedReply(questions.map(({ sentence }) => sentence)) ??
      this.#findFixedReply(questions.map(({ context }) => context)) ??
      (brief ? await this.#generateReply(brief, turns, message) : undefined)
    );
  }

  /** Joins the first matching answer for each of `texts`, so that one message can ask several questions. */
  #findFixedReply(texts: string[]): string | undefined {
    const replies = [...new Set(texts)].flatMap(
      (text) => this.#user.answers.find(({ match }) => findFirstMatch(`(?i)${match}`, [text]) === 0)?.reply ?? [],
    );
    return replies.length > 0 ? [...new Set(replies)].join('\n\n') : undefined;
  }
}
