import { type Fault, FaultError } from '../../core/errors.ts';
import type { Evidence } from '../../record/trial.ts';
import type { SkillTraces } from './evidence/skill-traces.ts';

export const LOAD_EXPECTATIONS = ['loaded', 'loaded_first', 'loaded_before_edits', 'not_loaded'] as const;

/** What an assertion demands about loading the skill `skillName`. */
export interface LoadRequirement {
  expectation: (typeof LOAD_EXPECTATIONS)[number];
  skillName: string;
}

const VERB =
  '(?:re-?)?(?:read(?:s|ing)?|load(?:s|ed|ing)?|invok(?:es?|ed|ing)|activat(?:es?|ed|ing)|trigger(?:s|ed|ing)?|consult(?:s|ed|ing)?|open(?:s|ed|ing)?|us(?:es?|ed|ing)|fire[sd]?)';
const AUXILIARIES = '(?:(?:should|must|does|did|do|is|was|gets?|has|be|been|correctly|successfully) )*';
const AUXILIARY = `${AUXILIARIES}(?:(?<negation>not|never) ${AUXILIARIES})?`;
const SKILL =
  "(?:the |its |this )?(?:(?:skills/)?(?<name>[\\w:.-]+?)(?:'s)?[ /])??(?:skill(?:'s)? )?(?:skill\\.md(?: file)?|skill(?: file| instructions)?)";
const TIMING =
  '(?: (?:(?<first>first|before (?:doing )?anything(?: else)?|before (?:taking )?(?:any )?(?:other )?(?:action|tool call)s?|before acting)|(?<edits>before (?:writing|editing)(?: any)?(?: code| files?)?)|before (?:answering|responding|replying)))?';
/** Sentences that say nothing except whether a skill was loaded, in the active and the passive voice. */
const LOAD_SENTENCES = [
  `(?:(?:the )?(?:agent|assistant|model|claude) )?${AUXILIARY}${VERB} ${SKILL}${TIMING}`,
  `${SKILL} ${AUXILIARY}${VERB}${TIMING}`,
].map((source) => new RegExp(`^${source}$`));

/** Parses an assertion that is only about loading one of `skillNames`. An unnamed skill is the first of them. */
export function parseLoadAssertion(text: string, skillNames: string[]): LoadRequirement | undefined {
  const sentence = text
    .toLowerCase()
    .replace(/[`"*]|\.\s*$/g, '')
    .replace(/n['’]t\b/g, ' not')
    .replace(/\s+/g, ' ')
    .trim();
  const groups = LOAD_SENTENCES.map((pattern) => pattern.exec(sentence)?.groups).find(Boolean);
  if (!groups) return undefined;
  const { name, negation, first, edits } = groups;
  const skillName = name ? skillNames.find((candidate) => candidate.toLowerCase() === name) : skillNames[0];
  if (skillName === undefined || (negation && (first || edits))) return undefined;
  if (negation) return { expectation: 'not_loaded', skillName };
  return { expectation: first ? 'loaded_first' : edits ? 'loaded_before_edits' : 'loaded', skillName };
}

/** Removes what a sentence can add to a skill's name: an article, a plugin's prefix, "skill", case and punctuation. */
const normalizeSkillName = (name: string) => name.toLowerCase().replace(/^the |^.*:| skill$|[^\p{L}\p{N}]/gu, '');

/** Finds the one of `skillNames` that the judge means by `name`. An empty `name` is the first, and an unknown one is kept. */
export function resolveSkillName(name: string, skillNames: string[]): string {
  if (skillNames.includes(name)) return name;
  const normalizedName = normalizeSkillName(name);
  return skillNames.find((candidate) => !name || normalizeSkillName(candidate) === normalizedName) ?? name;
}

/** Whether an assertion that `parseLoadAssertion` does not accept could still depend on the load of a skill. */
export const mayConcernLoad = (text: string) => /skill/i.test(text);

export const UNREPORTED_LOAD_FAULT: Fault = {
  kind: 'agent',
  cause: 'An assertion is about whether a skill was loaded, which this agent does not report.',
  remedy: 'Run it with an agent that does, such as claude, or choose other cases with --case.',
};

/** Decides `requirement` from the transcript. `isPreloaded`: the case loads the skill with its first prompt. Throws a FaultError if the agent does not report loads. */
export function evaluateLoadRequirement(
  { expectation, skillName }: LoadRequirement,
  { skillsLoaded, turns }: Evidence,
  traces: SkillTraces,
  isPreloaded: boolean,
): { passed: boolean; evidence: string } {
  if (skillsLoaded === null) throw new FaultError(UNREPORTED_LOAD_FAULT);
  const isLoaded = skillsLoaded.includes(skillName);
  const summary = `The skill ${skillName} was ${isLoaded ? 'loaded' : 'not loaded'}`;
  if (expectation === 'not_loaded') return { passed: !isLoaded, evidence: `${summary}.` };
  if (expectation === 'loaded' || !isLoaded) return { passed: isLoaded, evidence: `${summary}.` };

  const calls = turns.flatMap(({ toolCalls }) => toolCalls);
  const isOnlySkill = skillsLoaded.length === 1;
  const loadIndex = calls.findIndex(
    (call) => traces.isSkillLoad(call) && (isOnlySkill || call.input.includes(skillName)),
  );
  // A skill that no call loads came with the prompt.
  const earlierCall = calls
    .slice(0, isPreloaded ? 0 : Math.max(0, loadIndex))
    .find((call) =>
      expectation === 'loaded_first' ? !traces.isSkillAccess(call) : /^(?:Write|Edit)$/.test(call.name),
    );
  if (earlierCall) return { passed: false, evidence: `${summary} only after a call of ${earlierCall.name}.` };
  return {
    passed: true,
    evidence: `${summary} before any ${expectation === 'loaded_first' ? 'other tool call' : 'edit'}.`,
  };
}
