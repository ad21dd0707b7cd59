import { execFileSync } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { parse } from 'parse5';
import { describe, expect, test } from 'vitest';
import { formatRerunCommand } from '../../src/report/content/failures.ts';
import { escapeMarkdown, renderCodeBlock } from '../../src/report/escape.ts';
import { renderHtml } from '../../src/report/html/render.ts';
import { renderJunit } from '../../src/report/junit.ts';
import { renderResults } from '../../src/report/markdown/history.ts';
import { renderIssue, renderRunIssue } from '../../src/report/markdown/issue.ts';
import { renderMarkdown } from '../../src/report/markdown/summary.ts';
import { renderTerminal } from '../../src/report/terminal/summary.ts';
import { appendRun } from '../../src/scoring/verdict/history/append.ts';
import { createHostileRun, HOSTILE, hostileText } from '../support/hostile.ts';
import { getNodeText, listNodes, readMarkdown, readXml } from '../support/markup.ts';

const assertForAnyText = (numRuns, check, examples = []) =>
  fc.assert(
    fc.property(hostileText, (text) => void check(text)),
    { seed: 8, numRuns, examples },
  );

const listElements = (root) =>
  listNodes(root)
    .filter(({ nodeName }) => nodeName !== '#text' && nodeName !== 'code')
    .map(({ nodeName, attrs = [] }) => [nodeName, ...attrs.map(({ name }) => name)].join(' '));

/** GitHub links mentions and references in the parsed text, everywhere but in code. */
function expectNothingLinked(markdown, root) {
  expect(getNodeText(root, ['code'])).not.toMatch(/@|#\d|gh-\d|:\/\/|www\.|:tada:|\$x\$|\$\$/i);
  expect(markdown).not.toContain('<!--');
}

describe('Markdown', () => {
  test('any text stays one paragraph that links nothing', async () => {
    const check = (text) => {
      const markdown = escapeMarkdown(text);
      const { root } = readMarkdown(markdown);
      expect(listElements(root)).toEqual(['#document-fragment', ...(markdown ? ['p'] : [])]);
      expectNothingLinked(markdown, root);
    };
    await assertForAnyText(
      1000,
      check,
      HOSTILE.map((text) => [text]),
    );
  });

  test('any text stays within its code block', async () => {
    await assertForAnyText(500, (text) => {
      const { root } = readMarkdown(`${renderCodeBlock(text)}\n\nafter`);
      expect(listElements(root)).toEqual(['#document-fragment', 'pre', 'p']);
    });
  });

  test.each([
    'a_b *c* [d](e) <f> & g | h \\ ~i~',
    '1. Mail a@example.invalid, see #12 (https://example.invalid/a_b).',
    '- costs $5 or $6',
    `KEY=\${{ secrets.KEY }}`,
  ])('the reader sees exactly what was written: %s', (text) => {
    expect(readMarkdown(escapeMarkdown(text)).text).toBe(text);
  });

  test.each([
    ['the comment', (run) => renderMarkdown(run, { limit: 1e6 })],
    ["a skill's issue", (run) => renderIssue(run, [run.skills[1]], { limit: 1e6 }).body],
    ["a run's issue", (run) => renderRunIssue(run).body],
    ['RESULTS.md', (run) => renderResults(appendRun(undefined, run))],
  ])('hostile text in every field adds no element or link to %s', async (_, render) => {
    const harmless = listElements(readMarkdown(render(createHostileRun('x'))).root);
    // Truncated texts would no longer distinguish the skills.
    await fc.assert(
      fc.property(
        hostileText.filter(({ length }) => length < 80),
        (text) => {
          const markdown = render(createHostileRun(text));
          const { root } = readMarkdown(markdown);
          expect(listElements(root)).toEqual(harmless);
          expectNothingLinked(markdown, root);
        },
      ),
      { seed: 8, numRuns: 40 },
    );
  });
});

test('hostile text in every field leaves JUnit well-formed, with the same elements', async () => {
  const listTags = ({ tag, children }) => [tag, ...children.flatMap(listTags)];
  const harmless = listTags(readXml(renderJunit(createHostileRun('x'))));
  await assertForAnyText(100, (text) =>
    expect(listTags(readXml(renderJunit(createHostileRun(text))))).toEqual(harmless),
  );
});

test('hostile text in every field stays data in the HTML report', async () => {
  const harmless = listElements(parse(renderHtml(createHostileRun('x'))));
  await assertForAnyText(40, (text) => {
    const run = createHostileRun(text);
    const page = parse(renderHtml(run));
    expect(listElements(page)).toEqual(harmless);
    expect(JSON.parse(getNodeText(listNodes(page).find(({ nodeName }) => nodeName === 'script')))).toEqual(run);
  });
});

test('hostile text in every field gives the terminal no escape and the CI runner no command, wherever lines wrap', async () => {
  const check = (text, columns) => {
    const plain = renderTerminal(createHostileRun(text), { columns, color: false, reportPath: text });
    expect(plain).not.toMatch(/[^\P{Cc}\n]|\u202e|^\s*::|##[a-z]*\[/mu);
    expect(
      stripVTControlCharacters(renderTerminal(createHostileRun(text), { columns, color: true, reportPath: text })),
    ).toBe(plain);
  };
  await fc.assert(fc.property(hostileText, fc.constantFrom(20, 47, 120, Infinity), check), { seed: 8, numRuns: 80 });
});

test('the command that runs a case again gives a shell exactly its id, also when copied from a comment', async () => {
  // No argument can hold a NUL or half a character.
  const ids = (await fc.sample(hostileText, { seed: 8, numRuns: 300 })).filter((id) => !/[\0\p{Cs}]/u.test(id));
  const copied = (id) =>
    readMarkdown(renderCodeBlock(formatRerunCommand({ rerunFlags: [], skills: [] }, { path: 'a b' }, id), 'sh')).text;
  const input = `skillgate() { printf '%s\\0' "$#" "$4"; }\n${ids.map(copied).join('')}`;
  const received = execFileSync('bash', { input, encoding: 'utf8', env: { PATH: process.env.PATH } });
  expect(received.split('\0').slice(0, -1)).toEqual(ids.flatMap((id) => ['4', id]));
});
