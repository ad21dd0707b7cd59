import { type PairedTestResult, runPairedTest } from '../paired-test.ts';
import { computeMean, computeSum } from '../statistics.ts';
import type { DispersionEvidence } from '../variance.ts';

// Finds the sections that one case depends on, by a noisy binary search. The sections are put in a fixed order, and a
// trial removes a prefix of them. The shortest prefix that lowers the score ends in a section that the case needs.
// A trial of that section alone confirms it, and the search repeats with that section kept.

/** The smallest loss of score that coverage sets out to find. */
export const SOUGHT_DROP = 0.3;

/** The number of standard errors by which a drop must exceed 0, or stay below `SOUGHT_DROP`. */
const CONFIRMING_ERRORS = 1.65;
const EXCLUDING_ERRORS = 1.3;
/** The probability at which the search tests its best candidate alone. */
const CONFIRMATION_PROBABILITY = 0.45;
/** The prior probability that a case needs none of the remaining sections. */
const IDLE_PROBABILITY = 0.6;
/** The prior weight of a section that no transcript shows the agent to have read. Other sections have 1. */
const UNREAD_WEIGHT = 0.02;
/** The most trials of one version of the skill. */
const MAX_REPEATS = 5;

/** The sections to remove, in the order of the search, or the whole skill. */
export type Removal<Section> = Section[] | 'no-skill';

export interface SearchOptions<Section> {
  sections: Section[];
  /** Whether the case is run without the skill first. That is worthwhile only if `sections` are the whole skill. */
  checksNoSkill: boolean;
  /**
   * The scores of the first `trialCount` trials of a version, or undefined if they cannot be measured. The search is
   * deterministic, so a second search that gets the same scores asks for the same trials.
   */
  measure(removal: Removal<Section>, trialCount: number): Promise<number[] | undefined>;
  /** Called after the first trials of the intact skill. */
  inspectIntact(): { prior: DispersionEvidence; wasRead(section: Section): boolean };
}

/** `duplicate`: the case gets worse only if `partner` is removed too. A section that is left out is undecided. */
type Finding<Section> = { kind: 'needed' | 'idle' } | { kind: 'duplicate'; partner: Section };

export interface SearchResult<Section> {
  /** `failing`: the intact skill scores too low for a drop to show. `holds`: the case does as well without the skill. */
  outcome: 'searched' | 'failing' | 'holds' | 'interrupted';
  findings: Map<Section, Finding<Section>>;
}

class SearchInterrupted extends Error {}

const computeDensity = (deviation: number, spread: number) => Math.exp(-((deviation / spread) ** 2) / 2);

/** The most trials that the search for one of `candidateCount` sections may take. */
const getTrialLimit = (candidateCount: number) => 8 + 3 * Math.ceil(Math.log2(candidateCount + 1));

class CaseSearch<Section> {
  readonly findings = new Map<Section, Finding<Section>>();
  readonly #options: SearchOptions<Section>;
  readonly #versions = new Map<string, { removal: Removal<Section>; scores: number[] }>();
  readonly #sectionIndexes: Map<Section, number>;
  #prior?: DispersionEvidence;
  #wasRead = (_section: Section) => true;
  /** The number of further trials that may be spent before the next finding. */
  #remainingTrials = 0;

  constructor(options: SearchOptions<Section>) {
    this.#options = options;
    this.#sectionIndexes = new Map(options.sections.map((section, index) => [section, index]));
  }

  async run(): Promise<SearchResult<Section>['outcome']> {
    const { sections, checksNoSkill, inspectIntact } = this.#options;
    await this.#addTrials([], 2);
    ({ prior: this.#prior, wasRead: this.#wasRead } = inspectIntact());
    if (computeMean(this.#getScores([])) < SOUGHT_DROP) return 'failing';
    if (checksNoSkill && (await this.#holdsWithoutSkill())) {
      this.#markIdle(sections);
      return 'holds';
    }
    // Unread sections come first, so that every trial removes them and they are checked at no cost.
    let candidates = sections.toSorted((left, right) => Number(this.#wasRead(left)) - Number(this.#wasRead(right)));
    let idleProbability = checksNoSkill ? 0.05 : IDLE_PROBABILITY;
    while (candidates.length > 0) {
      this.#remainingTrials = getTrialLimit(candidates.length);
      const resolvedSection = await this.#resolveNextSection(candidates, idleProbability);
      if (resolvedSection === undefined) break;
      candidates = candidates.filter((section) => section !== resolvedSection);
      idleProbability = IDLE_PROBABILITY;
    }
    return 'searched';
  }

  /** Marks as idle each undecided section that is part of a removal for which the sought drop is ruled out. */
  markIdleSections(): void {
    const harmlessVersions = [...this.#versions.values()].filter(
      ({ removal, scores }) =>
        scores.length > 0 && removal !== 'no-skill' && this.#compare(scores).outcome === 'not-dropped',
    );
    for (const { removal } of harmlessVersions) this.#markIdle(removal as Section[]);
  }

  #markIdle(sections: Section[]): void {
    for (const section of sections) if (!this.findings.has(section)) this.findings.set(section, { kind: 'idle' });
  }

  #getScores(removal: Removal<Section>): number[] {
    const key =
      removal === 'no-skill'
        ? removal
        : removal
            .map((section) => this.#sectionIndexes.get(section))
            .sort()
            .join();
    const version = this.#versions.get(key) ?? { removal, scores: [] };
    this.#versions.set(key, version);
    return version.scores;
  }

  async #addTrials(removal: Removal<Section>, count = 1): Promise<void> {
    const scores = this.#getScores(removal);
    const measuredScores = await this.#options.measure(removal, scores.length + count);
    if (!measuredScores) throw new SearchInterrupted();
    scores.push(...measuredScores.slice(scores.length));
    this.#remainingTrials -= count;
  }

  #compare(scores: number[]): PairedTestResult {
    const result = runPairedTest([{ head: scores, base: this.#getScores([]) }], { prior: this.#prior });
    const drop = result.base - result.head;
    const isDropped = drop >= SOUGHT_DROP / 2 && drop >= CONFIRMING_ERRORS * result.standardError;
    const isRuledOut = drop < SOUGHT_DROP / 2 && SOUGHT_DROP - drop >= EXCLUDING_ERRORS * result.standardError;
    return { ...result, outcome: isDropped ? 'dropped' : isRuledOut ? 'not-dropped' : 'undecided' };
  }

  /** Adds a trial to the side of the comparison that has fewer: `removal`, or the intact skill. */
  #refine(removal: Removal<Section>): Promise<void> {
    const hasFewerTrials = this.#getScores(removal).length < this.#getScores([]).length;
    return this.#addTrials(hasFewerTrials ? removal : []);
  }

  /** Adds trials until the paired test decides, or `removal` has `MAX_REPEATS`. */
  async #testRemoval(removal: Removal<Section>): Promise<PairedTestResult['outcome']> {
    const scores = this.#getScores(removal);
    for (;;) {
      const outcome = scores.length > 0 ? this.#compare(scores).outcome : 'undecided';
      if (outcome !== 'undecided' || scores.length >= MAX_REPEATS) return outcome;
      await this.#refine(removal);
    }
  }

  /** A probable drop needs no confirmation here, because the search would correct the mistake. */
  async #holdsWithoutSkill(): Promise<boolean> {
    const scores = this.#getScores('no-skill');
    while (scores.length < MAX_REPEATS) {
      await this.#refine('no-skill');
      const { outcome, base, head } = this.#compare(scores);
      if (outcome === 'not-dropped') return true;
      if (base - head >= SOUGHT_DROP / 2) break;
    }
    return false;
  }

  /** How much likelier `scores` are if the removal costs at least `SOUGHT_DROP` than if it costs nothing. */
  #computeLikelihoodRatio(scores: number[]): number {
    if (scores.length === 0) return 1;
    const { base, head, standardError } = this.#compare(scores);
    const drops = [0, 0.1, 0.2, 0.4, 0.6].map((excess) => Math.min(base, SOUGHT_DROP + excess));
    const spread = Math.max(0.05, standardError);
    // The floor keeps one outlier from ruling out a section for good.
    const floor = 0.02 ** scores.length;
    const dropDensity = computeMean(drops.map((drop) => computeDensity(base - head - drop, spread)));
    return (dropDensity + floor) / (computeDensity(Math.max(0, base - head), spread) + floor);
  }

  /**
   * For each of `candidates`, the probability that it is the first whose removal lowers the score, given that
   * `background` is removed too. The last element is the probability that none is.
   */
  #computePosterior(candidates: Section[], background: Section[], idleProbability: number): number[] {
    const priorWeights = candidates.map((section) => (this.#wasRead(section) ? 1 : UNREAD_WEIGHT));
    const priorScale = (1 - idleProbability) / Math.max(1, computeSum(priorWeights));
    const measuredLengths = new Set(
      [...this.#versions.values()].map(({ removal }) => removal.length - background.length),
    );
    const weights = [idleProbability];
    let likelihoodRatio = 1;
    for (let index = candidates.length - 1; index >= 0; index--) {
      if (measuredLengths.has(index + 1)) {
        likelihoodRatio *= this.#computeLikelihoodRatio(
          this.#getScores([...background, ...candidates.slice(0, index + 1)]),
        );
      }
      weights.unshift((priorWeights[index] ?? 0) * priorScale * likelihoodRatio);
    }
    const totalWeight = computeSum(weights);
    return weights.map((weight) => weight / totalWeight);
  }

  /** Bisects until one index is probable, and returns it. `candidates.length` stands for no section. */
  async #locate(candidates: Section[], background: Section[], idleProbability: number): Promise<number | undefined> {
    while (this.#remainingTrials > 0) {
      const posterior = this.#computePosterior(candidates, background, idleProbability);
      const bestIndex = posterior.indexOf(Math.max(...posterior));
      if ((posterior[bestIndex] ?? 0) >= CONFIRMATION_PROBABILITY) return bestIndex;
      let cumulative = 0;
      const distances = candidates.map((_, index) => {
        cumulative += posterior[index] ?? 0;
        return Math.abs(cumulative - 0.5);
      });
      await this.#refine([...background, ...candidates.slice(0, distances.indexOf(Math.min(...distances)) + 1)]);
    }
    return undefined;
  }

  /** Finds the next section that the case needs, alone or with a partner. Undefined if there is none to find. */
  async #resolveNextSection(candidates: Section[], idleProbability: number): Promise<Section | undefined> {
    while (this.#remainingTrials > 0) {
      const index = await this.#locate(candidates, [], idleProbability);
      if (index === undefined) return undefined;
      const section = candidates[index];
      const prefix = candidates.slice(0, index + 1);
      const prefixScores = this.#getScores(prefix);
      if (section === undefined) {
        const isDecided = prefixScores.length > 0 && this.#compare(prefixScores).outcome === 'not-dropped';
        if (isDecided || prefixScores.length >= MAX_REPEATS) return undefined;
        await this.#refine(prefix);
        continue;
      }
      const outcome = await this.#testRemoval([section]);
      if (outcome === 'dropped') this.findings.set(section, { kind: 'needed' });
      if (outcome !== 'not-dropped') return section;
      // The section is not needed alone. Either the bisection went wrong, or an earlier section says the same.
      const unrepeated = this.#findUnrepeated([], candidates, index);
      if (unrepeated) await this.#addTrials(unrepeated);
      else {
        await this.#findPartner(section, candidates.slice(0, index));
        return section;
      }
    }
    return undefined;
  }

  async #findPartner(section: Section, candidates: Section[]): Promise<void> {
    if (candidates.length === 0) return;
    this.#remainingTrials = getTrialLimit(candidates.length);
    while (this.#remainingTrials > 0) {
      const index = (await this.#locate(candidates, [section], 0.05)) ?? candidates.length;
      const partner = candidates[index];
      if (partner === undefined) return;
      const outcome = await this.#testRemoval([section, partner]);
      if (outcome === 'dropped' && (await this.#testRemoval([partner])) === 'not-dropped') {
        this.findings.set(section, { kind: 'duplicate', partner });
        this.findings.set(partner, { kind: 'duplicate', partner: section });
      }
      if (outcome !== 'not-dropped') return;
      const unrepeated = this.#findUnrepeated([section], candidates, index);
      if (!unrepeated) return;
      await this.#addTrials(unrepeated);
    }
  }

  /** The prefix that ends at `index`, or the one before it, if it has too few trials to rule out a wrong bisection. */
  #findUnrepeated(background: Section[], candidates: Section[], index: number): Section[] | undefined {
    const [prefix, shorterPrefix] = [index + 1, index].map((length) => [...background, ...candidates.slice(0, length)]);
    return [1, 2]
      .flatMap((count) => [prefix, shorterPrefix].filter((removal = []) => this.#getScores(removal).length < count))
      .at(0);
  }
}

/** The mean number of trials that a case takes, as fitted to simulations of 8 to 20 sections. */
export const estimateSearchTrials = (sectionCount: number) => Math.ceil(3 * Math.log2(sectionCount + 1));

export async function searchSections<Section>(options: SearchOptions<Section>): Promise<SearchResult<Section>> {
  const search = new CaseSearch(options);
  const outcome = await search.run().catch((error) => {
    if (error instanceof SearchInterrupted) return 'interrupted' as const;
    throw error;
  });
  if (outcome !== 'failing') search.markIdleSections();
  return { outcome, findings: search.findings };
}
