import { type Answer, getAnswerSchema, type ModelRequest } from './scripted-model.ts';

export interface JudgePolicy {
  /** Whether `assertion` passes, given the whole `judgePrompt`. */
  holds?: (assertion: string, judgePrompt: string) => boolean;
  /** The score of a build trial's passing tests. */
  quality?: number;
}

/** Answers a judge's request in its JSON Schema. By default every assertion passes. */
export function createScriptedVerdict(
  request: ModelRequest,
  { holds = () => true, quality = 0.95 }: JudgePolicy = {},
): Answer {
  const fields = Object.keys(getAnswerSchema(request.body)?.properties ?? {});
  const createFieldValue = (field: string) => {
    if (field === 'score') return quality;
    if (field === 'assessment') return 'Scripted assessment.';
    const assertionText = new RegExp(`^${field}: (.*)$`, 'm').exec(request.text)?.[1] ?? '';
    return { evidence: 'Scripted evidence.', pass: holds(assertionText, request.text) };
  };
  return { text: JSON.stringify(Object.fromEntries(fields.map((field) => [field, createFieldValue(field)]))) };
}
