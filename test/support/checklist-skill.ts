import { createList } from './records.ts';
import { createSkillFiles } from './repository.ts';

const WORDS = ['alpha', 'beta', 'gamma', 'delta'];

/** A skill of four cases. If the agent replies with the skill's text, `wordCount` of each case's four assertions hold. */
export function createChecklistSkill(name, wordCount, suffix = '') {
  const assertions = WORDS.map((value) => ({ type: 'output_contains', value }));
  const evals = createList(4, (index) => ({ id: `case-${index + 1}`, prompt: `Task ${index + 1}`, assertions }));
  return createSkillFiles(name, evals, `Say: ${WORDS.slice(0, wordCount).join(' ')}. ${suffix}`);
}
