import { hashJson } from '../../../core/hash.ts';
import { truncateText } from '../../../core/text.ts';
import { estimateTokens, truncateToTokens } from './tokens.ts';

/**
 * The kinds of section, in the order in which they are cut. A kind is never cut below its number of tokens, so that a
 * large deliverable cannot displace the whole transcript.
 */
const RESERVED_TOKENS = { log: 0, listing: 1000, tool: 8000, message: 3000, input: 6000, file: 8000, subject: 0 };

/** One labeled part of the judge's prompt. `subject` covers the prompts, the replies and the files that assertions name. */
export interface PromptSection {
  kind: keyof typeof RESERVED_TOKENS;
  label: string;
  text: string;
  /** `text` is already truncated. */
  isCut?: boolean;
  /** Set if the section holds the content of this workspace file. */
  path?: string;
}

/** A shorter excerpt would say nothing, so the section is omitted instead. */
const MIN_EXCERPT_TOKENS = 60;
const BOUNDARY_TOKENS = 20;
const CUT_NOTE = ' (too long: we left out its middle, the agent did not)';
/** Covers `CUT_NOTE`, and the notices for omitted sections. */
const NOTE_TOKENS = estimateTokens(CUT_NOTE);
const OMISSION_NOTICE_TOKENS = 50;

interface MeasuredSection extends PromptSection {
  textTokens: number;
  headingTokens: number;
  /** The limit for `text`. Undefined if the section is omitted. */
  maxTokens: number | undefined;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Quotes text from the agent, such as a file name, so that it stays inside the one line of a label. */
export const quoteName = (name: string) =>
  JSON.stringify(truncateText(name, 200)).replace(
    /[<>\u0085\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** The largest limit under which `sizes` sum to at most `budget`. Short texts stay whole, and long ones share the rest. */
function computeEqualShare(sizes: number[], budget: number): number {
  let remaining = budget;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = remaining / (sizes.length - index);
    if (size > share) return share;
    remaining -= size;
  }
  return Infinity;
}

/** Sets the `maxTokens` of each of `sections`. If there are too many for an excerpt of each, the middle ones are omitted. */
function fitSections(sections: MeasuredSection[], budget: number): void {
  const fromBothEnds = sections.map(
    (_, index) => sections.at(index % 2 === 0 ? index / 2 : -(index + 1) / 2) as MeasuredSection,
  );
  const keptSections: MeasuredSection[] = [];
  let minimumTokens = 0;
  for (const section of fromBothEnds) {
    minimumTokens += section.headingTokens + NOTE_TOKENS + Math.min(section.textTokens, MIN_EXCERPT_TOKENS);
    if (minimumTokens <= budget) keptSections.push(section);
    else section.maxTokens = undefined;
  }
  const textBudget = budget - sum(keptSections.map(({ headingTokens }) => headingTokens + NOTE_TOKENS));
  const share = computeEqualShare(
    keptSections.map(({ textTokens }) => textTokens),
    textBudget,
  );
  for (const section of keptSections) section.maxTokens = share;
}

function fitToLimit(sections: PromptSection[], maxTokens: number): MeasuredSection[] {
  const measured = sections.map((section) => ({
    ...section,
    textTokens: estimateTokens(section.text),
    headingTokens: BOUNDARY_TOKENS + estimateTokens(section.label) + (section.isCut ? NOTE_TOKENS : 0),
    maxTokens: Infinity,
  }));
  const countTokens = (group: MeasuredSection[]) =>
    sum(group.map((section) => section.textTokens + section.headingTokens));
  let excessTokens = countTokens(measured) - maxTokens;
  if (excessTokens <= 0) return measured;

  excessTokens += Object.keys(RESERVED_TOKENS).length * OMISSION_NOTICE_TOKENS;
  for (const [kind, reservedTokens] of Object.entries(RESERVED_TOKENS)) {
    const group = measured.filter((section) => section.kind === kind);
    const groupTokens = countTokens(group);
    const budget = Math.max(reservedTokens, groupTokens - excessTokens);
    if (budget >= groupTokens) continue;
    fitSections(group, budget);
    excessTokens -= groupTokens - budget;
  }
  return measured;
}

const KIND_DESCRIPTIONS: Record<PromptSection['kind'], string> = {
  log: 'installation logs',
  listing: 'file listings',
  tool: 'tool calls and results',
  message: 'messages of the agent',
  input: 'input files',
  file: 'written files',
  subject: 'requests, replies and files',
};

/**
 * Formats `sections` within `maxTokens`, and declares every cut. The boundary lines hold a hash of all the sections, so
 * no section can contain one. `cutPaths` are the files that are not shown whole.
 */
export function formatPromptSections(sections: PromptSection[], maxTokens: number) {
  const tag = hashJson(sections).slice(0, 12);
  const formatBoundary = (label: string) => `<<<${tag} ${label}>>>`;
  const fitted = fitToLimit(sections, maxTokens);
  const isTruncated = ({ textTokens, maxTokens = 0 }: MeasuredSection) => textTokens > maxTokens;

  const blocks = fitted.flatMap((section) => {
    if (section.maxTokens === undefined) return [];
    const text = isTruncated(section) ? truncateToTokens(section.text, section.maxTokens) : section.text;
    return `${formatBoundary(section.label + (section.isCut || isTruncated(section) ? CUT_NOTE : ''))}\n${text}`;
  });
  const omitted = Map.groupBy(
    fitted.filter((section) => section.maxTokens === undefined),
    ({ kind }) => kind,
  );
  const notices = [...omitted].map(([kind, { length }]) =>
    formatBoundary(`too long: we left out ${length} exhibits of ${KIND_DESCRIPTIONS[kind]}`),
  );
  const introduction = `Each exhibit starts at a line that begins with <<<${tag} and ends at the next such line. No other line is a boundary.`;
  return {
    text: [introduction, ...blocks, ...notices, formatBoundary('end of the exhibits')].join('\n').toWellFormed(),
    cutPaths: fitted.flatMap((section) => ((section.isCut || isTruncated(section)) && section.path) || []),
  };
}
