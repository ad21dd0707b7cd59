import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitMarkdown } from '../../../src/catalog/skills/sections.ts';
import { classifySection } from '../../../src/scoring/verdict/coverage/classify.ts';
import { searchSections } from '../../../src/scoring/verdict/coverage/search.ts';

/** Searches a noise-free case that scores 0 when every section of any of `dependencies` is removed. */
async function classifyAll(sectionCount, dependencies, { maxTrials = Infinity, wasRead = () => true } = {}) {
  const sections = Array.from({ length: sectionCount }, (_, index) => index);
  let trialCount = 0;
  const result = await searchSections({
    sections,
    checksNoSkill: true,
    inspectIntact: () => ({ prior: { squares: 0.3, maxSquares: 0.6 }, wasRead }),
    async measure(removal, count) {
      if (++trialCount > maxTrials) return undefined;
      const isRemoved = (section) => removal === 'no-skill' || removal.includes(section);
      return Array(count).fill(dependencies.some((dependency) => dependency.every(isRemoved)) ? 0 : 1);
    },
  });
  return sections.map((section) => classifySection(section, new Map([['case', result]])));
}

const skills = fc
  .integer({ min: 1, max: 30 })
  .chain((sectionCount) =>
    fc.tuple(fc.constant(sectionCount), fc.uniqueArray(fc.nat(sectionCount - 1), { maxLength: 5 })),
  );

test('exactly the needed sections are covered, even if the transcripts miss that they were read', async () => {
  const property = fc.asyncProperty(skills, fc.boolean(), async ([sectionCount, needed], isMisled) => {
    const wasRead = (section) => !isMisled || section !== needed[0];
    const results = await classifyAll(
      sectionCount,
      needed.map((section) => [section]),
      { wasRead },
    );
    expect(results.map(({ status }) => status)).toEqual(
      results.map((_, section) => (needed.includes(section) ? 'covered' : 'uncovered')),
    );
  });
  await fc.assert(property, { seed: 17, numRuns: 60 });
});

test('an interrupted search gives no wrong status', async () => {
  const property = fc.asyncProperty(skills, fc.nat(20), async ([sectionCount, needed], maxTrials) => {
    const results = await classifyAll(
      sectionCount,
      needed.map((section) => [section]),
      { maxTrials },
    );
    for (const [section, { status }] of results.entries()) {
      expect(status).not.toBe(needed.includes(section) ? 'uncovered' : 'covered');
    }
  });
  await fc.assert(property, { seed: 17, numRuns: 60 });
});

test('two sections that say the same thing are paired, and neither is called uncovered', async () => {
  const pairs = fc.uniqueArray(fc.nat(19), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(pairs, async ([first, second, needed]) => {
    const results = await classifyAll(20, [[first, second], [needed]]);
    expect([results[first], results[second], results[needed]]).toMatchObject([
      { status: 'inconclusive', partner: second },
      { status: 'inconclusive', partner: first },
      { status: 'covered' },
    ]);
    expect(results.filter(({ status }) => status === 'uncovered')).toHaveLength(17);
  });
  await fc.assert(property, { seed: 17, numRuns: 100 });
});

test('Markdown is split at real headings only', () => {
  const text =
    '---\nname: a\n# comment\n---\nIntro\n\n# Title\n## `One` ##\n~~~\n# code\n~~~\n\nTwo\n---\n> # quoted\n';
  expect(splitMarkdown(text)).toEqual([
    { line: 5, endLine: 5, heading: '' },
    { line: 8, endLine: 11, heading: '`One`' },
    { line: 13, endLine: 15, heading: 'Two' },
  ]);
});
