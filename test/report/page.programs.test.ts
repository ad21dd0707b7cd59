import { afterAll, describe, expect, test } from 'vitest';
import { startBrowser } from '../support/browser.ts';
import { createHostileRun, HOSTILE } from '../support/hostile.ts';
import * as make from '../support/records.ts';
import {
  expandAll,
  expectEventually,
  hasHorizontalOverflow,
  listAccessibilityViolations,
  openReport,
  PHONE,
  writeReport,
} from '../support/report-page.ts';
import { createSampleRun } from '../support/sample-run.ts';

const browser = await startBrowser();
afterAll(() => browser.close());

const openRecord = (record, options) => openReport(browser, writeReport(record), options);

test('the overview lists failures first, and draws scores, intervals, lift and trend', async () => {
  const page = await openRecord(createSampleRun({ scripted: true }));
  expect(await page.getTexts('h1')).toEqual(['2 of 6 skills failed, 1 not measured (scripted model)']);
  expect((await page.getTexts('.overview a')).slice(0, 3)).toEqual(['weather-client', 'release-notes', 'sql-review']);
  const row = page.getByRole('row', { name: /commit-message/ });
  expect(await row.locator('.chart title').allTextContents()).toEqual([
    expect.stringMatching(/^0\.96, interval 0\.\d\d–1\.00, threshold 0\.65$/),
    expect.stringMatching(/^\+0\.63, interval/),
    'Oldest first: 0.80, 0.85, 0.92, 0.89, 0.96',
  ]);
  const [axis, threshold, dot] = await Promise.all(
    ['.axis', '.tick', 'circle'].map((part) =>
      row.locator(`.wide ${part}`).evaluate((shape) => {
        const { x, width } = shape.getBBox();
        return { center: x + width / 2, width };
      }),
    ),
  );
  expect(threshold.center / axis.width).toBeCloseTo(0.65);
  expect(dot.center / axis.width).toBeCloseTo(0.96);
});

test('the worst case starts open, with its arms side by side and all their evidence', async () => {
  const page = await openRecord(createSampleRun());
  const [head, base] = await page.locator('.skill').first().locator('.pane').all();
  const [left, right] = [await head.boundingBox(), await base.boundingBox()];
  expect(right.y).toBe(left.y);
  expect(right.x).toBeGreaterThan(left.x + left.width);
  expect(await head.textContent()).toMatch(
    /1m 4s · \$0\.02.*no such route.*weather\.js.*turn 1.*Read.*Write.*Bash.*Reply.*turn 2/s,
  );
  await base.getByText('weather.js', { exact: true }).first().click();
  await expectEventually(() => base.textContent()).toContain("get('/v1/current', city)");
});

test('search looks inside trials and files, and opens what it finds', async () => {
  const page = await openRecord(createSampleRun());
  await page.getByRole('searchbox').fill('PROXY drops');
  await expectEventually(() => page.getTexts('mark')).toEqual(['proxy drops']);
  expect(await page.getTexts('h2')).toEqual(['commit-message']);
  await page.getByRole('searchbox').fill("get('/v1/current'");
  await expectEventually(() => page.getTexts('mark')).toHaveLength(2);
  expect(await page.getTexts('h3')).toEqual(['client-with-tests']);
  await page.getByRole('searchbox').fill('.*');
  await expectEventually(() => page.getTexts('[role=status]')).toEqual(['Nothing matches.']);
});

test('filters narrow by status and by agent, and an unknown cost is unknown', async () => {
  const codex = { agent: { name: 'codex', version: null, model: null }, spent: make.createUsage(null) };
  const page = await openRecord(
    make.createRunRecord([
      make.createPassingSkill('a'),
      make.createFailingSkill('a', codex),
      make.createPassingSkill('b', codex),
    ]),
  );
  await page.getByRole('radio', { name: 'passed 2' }).first().check();
  await page.getByRole('combobox', { name: 'Agent' }).selectOption('codex');
  await expectEventually(() => page.getTexts('h2')).toEqual(['b on codex']);
  expect(await page.getTexts('[data-header=Cost]')).toEqual(['unknown']);
});

test('a skill that passes but regressed comes first, expanded, with each gate against the base', async () => {
  const gates = [{ kind: 'answer', cases: ['case-1'], status: 'regressed', head: 0.75, base: 1 }];
  const skills = [
    make.createAnswerSkill('a', 3),
    make.createAnswerSkill('b', 3, { regression: { status: 'regressed', gates } }),
  ];
  const page = await openRecord(make.createRunRecord(skills));
  expect(await page.getTexts('.overview tbody th')).toEqual(['bpassed · regressed', 'apassed']);
  expect(await page.getTexts('.regression td')).toEqual(['1 answer case', '1.00', '0.75', 'regressed']);
});

test('the keyboard alone searches, filters, opens a case and changes its trial', async () => {
  const page = await openRecord(createSampleRun());
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const getFocusedText = () => page.evaluate(() => document.activeElement.textContent);
  await pressKeys('/');
  await page.keyboard.type('skills/');
  expect(await page.getByRole('searchbox').inputValue()).toBe('skills/');
  await pressKeys('Tab', 'ArrowLeft');
  await expectEventually(() => page.getTexts('h2')).toEqual(['search-client', 'commit-message']);
  await pressKeys('Tab', 'Tab', 'Enter');
  await expectEventually(getFocusedText).toMatch(/^commit-message/);
  await page.getByText('explains-why').last().waitFor();
  await pressKeys('Tab', 'Enter');
  await expectEventually(() => page.locator('.pane').first().textContent()).toContain('scored 0.67');
  // The comparison button, the two links, the arm and the close button precede the trials.
  await pressKeys(...Array(6).fill('Tab'), 'ArrowRight');
  await expectEventually(() => page.locator('.pane').first().textContent()).toContain('scored 1.00');
});

test("it follows the system's color scheme, and a button overrides it", async () => {
  const page = await openRecord(createSampleRun(), { colorScheme: 'dark' });
  const getBrightness = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)));
  expect(await getBrightness()).toBeLessThan(50);
  await page.getByRole('button', { name: 'Light or dark' }).click();
  expect(await getBrightness()).toBeGreaterThan(200);
});

test.each([
  ['light', {}],
  ['dark', { colorScheme: 'dark' }],
  ['on a phone', PHONE],
])('expanded, it fits the screen and passes the accessibility rules: %s', async (_, options) => {
  const page = await openRecord(createSampleRun({ scripted: true, weakened: ['It removes a case.'] }), options);
  await expandAll(page);
  expect(await hasHorizontalOverflow(page)).toBe(false);
  expect((await page.locator('.brand b').boundingBox()).height).toBeLessThan(30);
  expect(await listAccessibilityViolations(page)).toEqual([]);
});

test('hostile text in every field is shown as text, runs nothing and breaks no layout', async () => {
  const listTagNames = (page) =>
    page.evaluate(() =>
      [...new Set([...document.querySelectorAll(':not(.markdown *)')].map((element) => element.tagName))].sort(),
    );
  const hostile = await openRecord(createHostileRun(HOSTILE.join('')), PHONE);
  const harmless = await openRecord(createHostileRun('`x`'), PHONE);
  for (const page of [hostile, harmless]) await expandAll(page);
  expect(await listTagNames(hostile)).toEqual(await listTagNames(harmless));
  expect(await hostile.evaluate(() => window.pwned)).toBeUndefined();
  expect(await hostile.locator('pre').first().textContent()).toContain('</script><script>window.pwned=1</script>');
  expect(await hostile.locator('main').textContent()).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
  expect(await hasHorizontalOverflow(hostile)).toBe(false);
});

describe('runs of any size', () => {
  test('a run that never started shows its cause', async () => {
    const page = await openRecord(make.createRunRecord([], { fault: make.OUTAGE }));
    expect(await page.locator('header').textContent()).toMatch(/not measured.*answered 529/);
  });

  test('5,000 trials draw one page, and search still reaches the last', async () => {
    const page = await openRecord(
      make.createRunRecord(make.createList(556, (index) => make.createPassingSkill(`skill-${index}`))),
    );
    expect(await page.locator('header').textContent()).toContain('5004 trials');
    expect(await page.getTexts('h2')).toHaveLength(100);
    await page.getByRole('button', { name: 'Show more' }).first().click();
    await expectEventually(() => page.getTexts('h2')).toHaveLength(400);
    await page.getByRole('searchbox').fill('skill-555');
    await expectEventually(() => page.getTexts('h3')).toEqual(['case-1', 'case-2', 'case-3']);
  });
});
