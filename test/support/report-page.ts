import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { expect, onTestFinished } from 'vitest';
import { renderHtml } from '../../src/report/html/render.ts';
import { createTemporaryDirectory } from './repository.ts';

export const PHONE = { viewport: { width: 360, height: 740 } };

export const expectEventually = (readValue) => expect.poll(readValue, { timeout: 20_000 });

/** Writes the report of `record` and returns its URL. */
export function writeReport(record) {
  const path = join(createTemporaryDirectory(), 'report.html');
  writeFileSync(path, renderHtml(record));
  return pathToFileURL(path).href;
}

/** Opens `url`. The test fails if the page throws, logs, opens a dialog or makes a request, unless `ignoredEvents` matches. */
export async function openReport(browser, url, { ignoredEvents = /^$/, ...options } = {}) {
  const page = await browser.newPage(options);
  const events = [];
  page.on('request', (request) => /^(data|blob):/.test(request.url()) || events.push(request.url()));
  for (const type of ['console', 'pageerror', 'dialog', 'popup']) {
    page.on(type, (event) => events.push(`${type}: ${event.text?.() ?? event}`));
  }
  onTestFinished(async () => {
    await page.close();
    expect(events.filter((event) => event !== url.split('#')[0] && !ignoredEvents.test(event))).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, { getTexts: (selector) => page.locator(selector).allTextContents() });
}

/** Expands skills, then their cases, then tool calls and files. */
export async function expandAll(page) {
  for (const level of ['skill', 'case', 'item']) {
    await page
      .locator(`.${level}:not([open])`)
      .evaluateAll((disclosures) => disclosures.map((disclosure) => disclosure.toggleAttribute('open')));
    await expectEventually(() => page.locator(`.${level} > summary:only-child`).count()).toBe(0);
  }
}

export const hasHorizontalOverflow = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

export const isInViewport = (locator) =>
  locator.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });

export async function listAccessibilityViolations(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, iframes: false }));
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}
