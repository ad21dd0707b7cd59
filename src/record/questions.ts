import { parseJson } from '../core/json.ts';
import type { Turn } from './trial.ts';

/** The tool for asking the user, by Claude Code's name. Gemini CLI has none when it runs without a terminal. */
export const QUESTION_TOOL = 'AskUserQuestion';

/** The question tool's answer when the simulated user has none. */
export const NO_ANSWER = 'I have no answer to that question.';

/** A question for the user is near the end of a message, and the limit bounds the time to search for it. */
const MAX_SEARCHED_CHARACTERS = 20_000;

const CODE_FENCE = /^\s*(`{3,}|~{3,})/;
const LIST_ITEM = /^\s*(?:[-*•|]|\(?\w{1,2}[.)])\s/;
/** Punctuation inside inline code does not end a sentence. */
const SENTENCE = /(?:`[^`]*`|.)+?(?:(?<=[.!?][*_"'”)]{0,3})(?=\s)|(?<=[。！？؟])|$)/gs;

/** A question mark that ends a sentence, unlike the one in `a?.b` or in a URL's query. */
const QUESTION_MARK = /\?(?=[*_"'”)\]]{0,3}(?:\s|$))|[？؟]/;
const REQUEST =
  /\b(?:please (?:provide|confirm|specify|clarify|choose|select|pick|share|send|paste|tell|approve|answer|reply)|(?:let me know|tell me) (?:which|what|where|when|who|how|whether|the|your)|(?:reply|respond|answer) with|I(?:'ll| will)? need (?:to know|you to|your)|(?:waiting for|awaiting) your)\b/i;
/** An offer of further help, which needs no reply. */
const COURTESY =
  /\b(?:anything else|any (?:other|more|further) questions|(?:does|did) (?:that|this) help|let me know (?:what you think|how it goes))\b/i;

const isQuestion = (sentence: string) =>
  (QUESTION_MARK.test(sentence) || REQUEST.test(sentence)) && !COURTESY.test(sentence);

/** Returns the lines of a Markdown `message`, without code blocks and block quotes. */
function getProseLines(message: string): string[] {
  let openFence: string | undefined;
  return message.split('\n').filter((line) => {
    const fence = CODE_FENCE.exec(line)?.[1];
    if (openFence === undefined) {
      openFence = fence;
      return fence === undefined && !line.trimStart().startsWith('>');
    }
    if (fence?.startsWith(openFence)) openFence = undefined;
    return false;
  });
}

/** Returns the questions of `turn` that a question tool asked without waiting for the answer, as that of Codex does. */
export const getPendingQuestions = ({ toolCalls }: Turn): string[] =>
  toolCalls.flatMap(({ name, input, output }) =>
    name === QUESTION_TOOL && !output ? (Object(parseJson(input)).question ?? []) : [],
  );

export interface Question {
  /** The sentence that asks. */
  sentence: string;
  /** The sentence's paragraph, and the list that follows it. */
  context: string;
}

/** Returns the questions and the requests for input in an agent's `message`, in order. */
export function findQuestions(message: string): Question[] {
  const prose = getProseLines(message).join('\n').slice(-MAX_SEARCHED_CHARACTERS);
  const paragraphs = prose.split(/\n[ \t\r]*\n/).filter((paragraph) => paragraph.trim());
  return paragraphs.flatMap((paragraph, index) => {
    const nextParagraph = paragraphs[index + 1] ?? '';
    const context = LIST_ITEM.test(nextParagraph) ? `${paragraph}\n${nextParagraph}` : paragraph;
    return paragraph
      .split('\n')
      .flatMap((line) => line.match(SENTENCE) ?? [])
      .filter((sentence) => isQuestion(sentence.replace(/`[^`]*`/g, 'code')))
      .map((sentence) => ({ sentence: sentence.trim(), context }));
  });
}
