import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/cli.ts';

const PAGES = globSync(['*.md', 'docs/*.md'], { cwd: projectRoot });

const readProse = (page: string) => readFileSync(join(projectRoot, page), 'utf8').replace(/^```.*?^```/gms, '');

/** The anchors that GitHub generates for the headings of `page`. */
const listAnchors = (page: string) =>
  [...readProse(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every relative link of the manual leads to a file and a heading, and every page is linked', () => {
  const links = PAGES.flatMap((page) =>
    [...readProse(page).matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  const brokenLinks = links.filter(
    ({ target, anchor }) => !existsSync(join(projectRoot, target)) || (anchor && !listAnchors(target).includes(anchor)),
  );
  expect(brokenLinks).toEqual([]);
  const unlinkedPages = PAGES.filter((page) => !links.some((link) => link.target === page && link.page !== page));
  expect(unlinkedPages).toEqual(['README.md']);
});

test('no page has the markers of a merge conflict', () => {
  expect(PAGES.filter((page) => /^(<{7}|>{7}) /m.test(readFileSync(join(projectRoot, page), 'utf8')))).toEqual([]);
});
