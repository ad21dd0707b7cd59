import { afterAll, expect, test } from 'vitest';
import { truncateEvidence } from '../../src/record/truncate-evidence.ts';
import { startBrowser } from '../support/browser.ts';
import * as make from '../support/records.ts';
import { expectEventually, isInViewport, openReport, PHONE, writeReport } from '../support/report-page.ts';

const browser = await startBrowser();
afterAll(() => browser.close());

const createTrial = (reply) => make.createAnswerTrial([true], { evidence: { reply } });

function createSkill(name, options) {
  const prefix = options?.agent.name ?? name;
  const trials = make.createList(3, (index) => createTrial(`${prefix} reply ${index + 1}`));
  const evalCase = make.createAnswerCase('a & b/ü', trials, { without: [createTrial('baseline reply')] });
  return make.createSkillResult(name, [make.createAnswerCase('first', trials), evalCase], options);
}

const createRun = (skillCount) =>
  make.createRunRecord(make.createList(skillCount, (index) => createSkill(`s${index}`)));
const getReplies = (page) => page.getTexts('.reply .markdown');

test('a reload, a shared address and Back all restore the case and the trial, past the first page of skills', async () => {
  const url = writeReport(createRun(120));
  const page = await openReport(browser, url);
  await page.locator('.show-more').first().click();
  await page.getByRole('link', { name: 's110', exact: true }).click();
  await page.getByRole('heading', { name: 'a & b/ü' }).click();
  await page.getByRole('radio', { name: 'passed 2' }).last().check();
  const selectedUrl = `${url}#skill=s110&case=a+%26+b%2F%C3%BC&trial=skill.2&trial=no-skill.1`;
  expect(page.url()).toBe(selectedUrl);

  async function expectSelectedView(currentPage) {
    await expectEventually(() => getReplies(currentPage)).toEqual(['s110 reply 2', 'baseline reply']);
    expect(await currentPage.getTexts('.pane label:has(:checked)')).toEqual(['2', '1']);
    await expectEventually(() => isInViewport(currentPage.locator('.case[open] h3'))).toBe(true);
  }
  await page.reload();
  await expectSelectedView(page);
  await page.goto('about:blank');
  await page.goBack();
  await expectSelectedView(page);
  await page.getByRole('link', { name: 's3', exact: true }).click();
  await expectEventually(() => page.getTexts('.skill[open] h2')).toEqual(['s3']);
  await page.goBack();
  await expectSelectedView(page);
  await expectSelectedView(await openReport(browser, selectedUrl, PHONE));
});

test('any trials of a case can be side by side, across arms and agents, and each has a link', async () => {
  const codex = { agent: { name: 'codex', version: null, model: null } };
  const url = writeReport(make.createRunRecord([createSkill('s'), createSkill('s', codex)]));
  const page = await openReport(browser, `${url}#skill=s&case=a+%26+b/ü&trial=skill.1`);
  await page.getByRole('button', { name: 'Compare with another trial' }).click();
  await expectEventually(() => getReplies(page)).toEqual(['s reply 1', 's reply 2']);
  await page.getByRole('combobox', { name: 'Arm' }).last().selectOption('With the skill on codex');
  await page.getByRole('radio', { name: 'passed 3' }).last().check();
  await page.reload();
  await expectEventually(() => getReplies(page)).toEqual(['s reply 1', 'codex reply 3']);
  await page.getByRole('link', { name: 'Link to this trial' }).last().click();
  await expectEventually(() => getReplies(page)).toEqual(['codex reply 3']);
  await page.goBack();
  await page.getByRole('button', { name: 'Close this trial' }).last().click();
  await expectEventually(() => getReplies(page)).toEqual(['s reply 1']);

  for (const [fragment, message] of [
    ['skill=s&case=removed', 'does not have the skill or case'],
    ['skill=s&case=first&trial=skill.9&trial=%', 'does not have every trial'],
  ]) {
    await page.goto(`${url}#${fragment}`);
    await page.getByText(message).waitFor();
  }
});

test.each([
  ['a desktop', {}],
  ['a phone', PHONE],
])('the search scrolls to a match in a long reply, and reports truncated text, on %s', async (_, options) => {
  const createReply = (word, lineCount) =>
    `${'A line.\n\n'.repeat(lineCount)}${word}${'\n\nA line.'.repeat(lineCount)}`;
  const trials = [createTrial(createReply('needle in **bold**', 1100)), createTrial(createReply('omitted-word', 3000))];
  for (const trial of trials) trial.evidence = truncateEvidence(trial.evidence);
  const record = make.createRunRecord([make.createSkillResult('s', [make.createAnswerCase('long', trials)])]);
  const page = await openReport(browser, writeReport(record), options);
  // The second query spans markup, so only the source has it.
  for (const query of ['needle', 'in **bold']) {
    await page.getByRole('searchbox').fill(query);
    await expectEventually(() => page.getTexts('mark.current')).toEqual([query]);
    expect(await isInViewport(page.locator('mark'))).toBe(true);
    expect(await isInViewport(page.getByRole('searchbox'))).toBe(true);
  }
  await page.getByRole('searchbox').fill('omitted-word');
  await page.reload();
  await expectEventually(() => page.locator('main').textContent()).toMatch(/Nothing matches.*texts are truncated/);
});

test('40 skills are all listed, and the keyboard continues at the first skill of the next page', async () => {
  const page = await openReport(browser, writeReport(createRun(40)));
  expect([(await page.getTexts('.overview a')).length, (await page.getTexts('h2')).length]).toEqual([40, 40]);

  const longPage = await openReport(browser, writeReport(createRun(101)));
  await longPage.getByRole('button', { name: '100 of 101 skill results shown' }).last().press('Enter');
  await longPage.keyboard.press('Tab');
  expect(await longPage.evaluate(() => document.activeElement.textContent)).toMatch(/^s100/);
});
