import { FaultError } from '../../core/errors.ts';
import { REDACTION } from '../../record/evidence-limits.ts';
import type { Evidence } from '../../record/trial.ts';
import { ASSERTION_TRAITS, type Assertion } from './assertion.ts';
import { findFirstMatch } from './pattern.ts';

export type TypedAssertion = Exclude<Assertion, { type: 'judged' }>;
export type AssertionOutcome = [passed: boolean, evidence: string];

/** The part of a trial's evidence that typed assertions read. */
export interface ObservedEvidence
  extends Pick<
      Evidence,
      'turns' | 'files' | 'commands' | 'skillsLoaded' | 'skillName' | 'unlistedDirectories' | 'prechecks'
    >,
    Partial<Pick<Evidence, 'usage' | 'durationMs' | 'mockCalls' | 'collectedPaths'>> {
  /** Nothing is redacted yet, so text that looks like a redaction is the agent's own. */
  isUnredacted?: boolean;
}

/** The stored evidence cannot decide the grade, and the evidence of a new trial can. */
export class IncompleteEvidenceError extends FaultError {}

export function createIncompleteError({ text }: TypedAssertion, reason: string): IncompleteEvidenceError {
  return new IncompleteEvidenceError({
    kind: 'evals',
    cause: `The assertion "${text}" cannot be decided from a saved trial, because ${reason}.`,
    remedy: 'Run the skill again.',
  });
}

const isRedacted = (text: string, { isUnredacted }: ObservedEvidence) => !isUnredacted && REDACTION.test(text);

/** Throws if a secret was redacted from one of `texts`, on which `assertion` depends. */
export function requireUnredacted(assertion: TypedAssertion, texts: string[], observed: ObservedEvidence): void {
  if (texts.some((text) => isRedacted(text, observed)))
    throw createIncompleteError(assertion, 'a secret was redacted from the text that it examines');
}

/** `index` is that of the first of `texts` that holds the assertion's value, or -1. Throws if a redaction could hide it. */
export function searchTexts(
  assertion: Extract<TypedAssertion, { value: string }>,
  texts: string[],
  observed: ObservedEvidence,
) {
  const { type, value } = assertion;
  const { isRegex } = ASSERTION_TRAITS[type];
  // A literal can be found between redactions. A regular expression can depend on the whole text.
  const getIntactParts = (text: string) => {
    if (!isRedacted(text, observed)) return [text];
    return isRegex ? [] : text.split(REDACTION);
  };
  const parts = texts.flatMap((text, textIndex) => getIntactParts(text).map((part) => ({ part, textIndex })));
  const candidates = parts.map(({ part }) => part);
  const partIndex = isRegex ? findFirstMatch(value, candidates) : candidates.findIndex((part) => part.includes(value));
  const index = parts[partIndex]?.textIndex ?? -1;
  if (index < 0) requireUnredacted(assertion, texts, observed);
  return {
    index,
    found: isRegex ? `matches /${value}/` : `contains "${value}"`,
    absent: isRegex ? `does not match /${value}/` : `does not contain "${value}"`,
  };
}
