import { Document, isSeq, type Node } from 'yaml';
import * as z from 'zod';

/** The instructions for an answer case that every drafting request gives the model. */
export const TASK_RULES = `- The agent starts in an empty directory, with no keys and nobody to ask. Put all that it needs in the prompt.
- Never repeat the skill's rules in a prompt: the agent would then pass without the skill.
- An assertion is one claim about the outcome, which a stranger who has not read the skill can check from the reply and \
the written files alone. Spell out the rule itself, not "follows the skill". No assertion may hold for an empty reply.
- An id is a few lower-case words joined by hyphens.`;

export const tasksSchema = z.array(z.object({ id: z.string(), prompt: z.string(), assertions: z.array(z.string()) }));

export interface DraftCase {
  id: string;
  prompt: string;
  assertions?: string[];
  should_trigger?: boolean;
  /** Written above the case. */
  comment?: string;
}

const MAX_ID_LENGTH = 60;

/** Trims `texts`, and removes the empty ones and the duplicates. */
export const normalizeTexts = (texts: string[]) => [...new Set(texts.map((text) => text.trim()).filter(Boolean))];

function normalizeId(id: string): string {
  const words = id.toLowerCase().match(/[a-z\d]+/g) ?? ['task'];
  return words.join('-').slice(0, MAX_ID_LENGTH);
}

/** The tasks of a model's answer that have both a prompt and an assertion. */
export function createAnswerCases(tasks: z.infer<typeof tasksSchema>): DraftCase[] {
  return tasks
    .map(({ id, prompt, assertions }) => ({
      id: normalizeId(id),
      prompt: prompt.trim(),
      assertions: normalizeTexts(assertions),
    }))
    .filter(({ prompt, assertions }) => prompt && assertions.length > 0);
}

/** A line break or a control character would end the comment, and let the rest of `text` be parsed as YAML. */
const formatCommentLine = (text: string) => ` ${text.replace(/[\s\p{Cc}]+/gu, ' ')}`;

/** An eval file in which every case is a draft. Each id gets a suffix if it is in `reservedIds` or is a duplicate. */
export function renderDraftFile(cases: DraftCase[], origin: string, reservedIds: string[] = []): string {
  const usedIds = new Set(reservedIds);
  const evals = cases.map(({ comment, ...draftCase }) => {
    let { id } = draftCase;
    for (let suffix = 2; usedIds.has(id); suffix++) id = `${draftCase.id}-${suffix}`;
    usedIds.add(id);
    return { ...draftCase, id };
  });
  const document = new Document({ draft: true, evals }, { aliasDuplicateObjects: false });
  document.commentBefore = [
    origin,
    'While "draft: true" is set, the cases in this file run and are reported, but do not block a merge.',
    'Review them, then delete that line. To promote only one case, add "draft: false" to it.',
  ]
    .map(formatCommentLine)
    .join('\n');
  const caseList = document.get('evals');
  for (const [index, node] of isSeq<Node>(caseList) ? caseList.items.entries() : []) {
    const comment = cases[index]?.comment;
    if (comment) node.commentBefore = formatCommentLine(comment);
    node.spaceBefore = index > 0;
  }
  return document.toString({ lineWidth: 120 });
}
