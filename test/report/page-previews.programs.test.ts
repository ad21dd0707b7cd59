import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { writeOutputFile } from '../../src/record/output-files.ts';
import { truncateEvidence } from '../../src/record/truncate-evidence.ts';
import { startBrowser } from '../support/browser.ts';
import { runCli } from '../support/cli.ts';
import { createDeliverables, createMarkdown } from '../support/deliverables.ts';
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
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../support/repository.ts';

const browser = await startBrowser();
afterAll(() => browser.close());

/** Counts TCP connections, so that it also detects a preconnect, which is not a request. */
async function startConnectionCounter() {
  const counter = { url: '', connectionCount: 0 };
  const server = createServer((socket) => {
    counter.connectionCount++;
    socket.destroy();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(counter, { url: `http://127.0.0.1:${server.address().port}` });
}

async function createPng() {
  const page = await browser.newPage({ viewport: { width: 320, height: 120 } });
  await page.setContent('<body style="background: linear-gradient(90deg, teal, gold)"><h1>Revenue</h1>');
  return page.screenshot().finally(() => page.close());
}

/** Runs a case whose agent writes `files` and replies with `analysis.md`. Returns the URL of the report. */
async function runAgentThatWrites(files) {
  const evalCase = {
    id: 'q3',
    name: 'Quarterly numbers',
    prompt: 'Write the report.',
    expected_output: 'A report with one table.',
    assertions: [{ type: 'output_contains', value: 'a missing phrase' }],
  };
  const { dir } = createRepository(createSkillFiles('reports', [evalCase]));
  const sourceDirectory = createTemporaryDirectory();
  for (const [path, content] of Object.entries(files)) writeOutputFile(sourceDirectory, path, content);
  const agentFlags = [
    '--agent-command',
    `cp -R ${sourceDirectory}/. . && cat analysis.md`,
    '--readable',
    sourceDirectory,
  ];
  const { stdout, stderr, exitCode } = await runCli(dir, ['run', ...agentFlags, '--trials', '1', '--baseline', 'none']);
  expect(exitCode, stdout + stderr).toBe(1);
  return pathToFileURL(join(dir, '.skillgate/report.html')).href;
}

const locateFile = (page, path) => page.locator('.item').filter({ has: page.getByText(path, { exact: true }) });

test('input files are shown and downloadable, stored once for all trials, and never with a secret', async () => {
  const [table, secret] = ['region,revenue\nNorthumbria,41\n', 'made-up-key-0123456789abcdef'];
  const modules = make.createList(30, (index) => ({ path: `src/m${index}.js`, content: `// module ${index}` }));
  const evalCase = {
    id: 'sum',
    prompt: 'Sum n.csv as m7.js does, with key.txt.',
    files: [
      { path: 'n.csv', content: table },
      { path: 'key.txt', content: `key=${secret}` },
      'files/photo.png',
      ...modules,
    ],
    assertions: [{ type: 'output_contains', value: 'a missing phrase' }],
  };
  const { dir } = createRepository({
    ...createSkillFiles('reports', [evalCase]),
    'skills/reports/evals/files/photo.png': await createPng(),
  });
  const flags = ['--agent-command', 'echo done', '--trials', '2', '--baseline', 'none', '--secret', 'API_KEY'];
  await runCli(dir, ['run', ...flags], { API_KEY: secret });
  const reportPath = join(dir, '.skillgate/report.html');
  const html = readFileSync(reportPath, 'utf8');
  expect([btoa(table), 'Northumbria', secret].map((text) => html.split(text).length - 1)).toEqual([1, 0, 0]);

  const page = await openReport(browser, pathToFileURL(reportPath).href);
  await expandAll(page);
  const section = page.locator('.trial-section', { hasText: 'Input files' });
  const paths = await section.locator('.item > summary code').allTextContents();
  expect(paths).toEqual(['key.txt', 'n.csv', 'photo.png', 'src/m7.js']);
  expect(await locateFile(page, 'n.csv').locator('td').allTextContents()).toContain('Northumbria');
  expect(await locateFile(page, 'key.txt').textContent()).toContain('key=[secret API_KEY]');
  expect(await locateFile(page, 'src/m7.js').textContent()).toContain('// module 7');
  await expectEventually(() => section.locator('img').evaluate((image) => image.naturalWidth)).toBe(320);
  expect(await section.getByRole('button', { name: 'Download' }).count()).toBe(3);
});

test('every type of file that an agent writes is shown and downloadable, runs no script and opens no connection', async () => {
  const counter = await startConnectionCounter();
  const files = await createDeliverables(counter.url, await createPng());
  const url = await runAgentThatWrites(files);
  // Chromium reports what it blocks in the preview: the fetches of its CSS, and its form.
  const ignoredEvents = new RegExp(`Content Security Policy|Blocked form submission|^${counter.url}/(import|css)$`);
  const page = await openReport(browser, url, { ignoredEvents });
  await expandAll(page);
  const getCells = (path) => locateFile(page, path).locator('th, td').allTextContents();
  const getImageWidths = (path) =>
    locateFile(page, path)
      .locator('img')
      .evaluateAll((images) => images.map(({ naturalWidth }) => naturalWidth));

  expect(await page.getTexts('h3, .expected-output pre')).toEqual([
    'q3: Quarterly numbers',
    'A report with one table.',
  ]);
  expect(await getCells('analysis.md')).toEqual(['Region', 'Revenue', 'EMEA', '1,200', 'APAC', '800']);
  await expectEventually(() => Promise.all(['analysis.md', 'out/chart.png', 'logo.svg'].map(getImageWidths))).toEqual([
    [320],
    [320],
    [120],
  ]);
  const markup = expect.stringContaining('<img src=x onerror="');
  expect(await getCells('latin1.csv')).toEqual(['city', 'note', 'Zürich', markup, 'Oslo', '12']);
  expect(await getCells('budget.xlsx')).toEqual([
    ...['Row', 'A', 'B', 'C'],
    ...['1', 'Two\nlines', '', markup],
    ...['2', '6', '7', '=A2*B2 → 42'],
  ]);
  expect(await getCells('memo.docx')).toEqual(['Owner', 'Due', 'Billing', 'Friday']);
  expect(await locateFile(page, 'memo.docx').textContent()).toContain('Memo2*3*4 <img');
  expect(await locateFile(page, 'nested.md').locator('strong').last().textContent()).toBe('deep');
  expect(await getImageWidths('repeated.md')).toHaveLength(50);
  await locateFile(page, 'damaged.png').getByText('could not decode').waitFor();
  await locateFile(page, 'damaged.pdf').getByText('could not be rendered').waitFor();

  const getTopEdgeColor = () =>
    page
      .locator('canvas[aria-busy=false]')
      .evaluate((canvas) => [...canvas.getContext('2d').getImageData(10, 10, 1, 1).data]);
  expect(await getTopEdgeColor()).toEqual([255, 0, 0, 255]);
  await page.getByRole('button', { name: 'Next page' }).click();
  await expectEventually(getTopEdgeColor).toEqual([0, 0, 255, 255]);

  const frame = page.frameLocator('iframe');
  for (const text of ['Details', 'SVG link', 'Send']) await frame.getByText(text).click();
  expect(await frame.locator('h1').evaluate((heading) => getComputedStyle(heading).color)).toBe('rgb(0, 128, 128)');
  expect(await frame.locator('#chart').evaluate((image) => image.naturalWidth)).toBe(320);
  expect(await page.locator('iframe').getAttribute('sandbox')).toBe('');

  for (const path of ['latin1.csv', 'out/index.html', 'out/chart.png', 'memo.docx']) {
    const downloadEvent = page.waitForEvent('download');
    await locateFile(page, path).getByRole('button', { name: 'Download' }).click();
    const download = await downloadEvent;
    expect(download.suggestedFilename()).toBe(path.split('/').at(-1));
    expect(readFileSync(await download.path()).equals(Buffer.from(files[path])), path).toBe(true);
  }

  expect(await listAccessibilityViolations(page)).toEqual([]);
  await page.setViewportSize(PHONE.viewport);
  expect(await hasHorizontalOverflow(page)).toBe(false);
  expect(await page.locator('a:not([href^="#"])').count()).toBe(0);
  expect(await page.evaluate(() => window.pwned)).toBeUndefined();
  expect(counter.connectionCount).toBe(0);
});

async function openTrial(evidence, options) {
  const trial = make.createAnswerTrial([false], { evidence, ...options });
  trial.evidence = truncateEvidence(trial.evidence);
  const record = make.createRunRecord([make.createSkillResult('s', [make.createAnswerCase('c', [trial])])]);
  return openReport(browser, writeReport(record));
}

test("a long reply is rendered at its full height with its source a click away, and the judge's evidence is verbatim", async () => {
  const reply = createMarkdown('https://example.invalid').repeat(8);
  const evidence = 'It has:\n```js\nconst name = `a`;\n  run();\n```\nand `b`.';
  const page = await openTrial({ reply }, { checks: [{ text: 'Has code', by: 'judge', passed: false, evidence }] });
  expect(await page.locator('.assertions small').innerText()).toBe(`Judge: ${evidence}`);
  expect(await page.locator('.reply table').count()).toBe(8);
  expect((await page.locator('.reply').boundingBox()).height).toBeGreaterThan(2000);
  await page.getByRole('button', { name: 'Source' }).click();
  await expectEventually(() => page.getTexts('.reply pre')).toEqual([reply]);
});

test('the timeline has every entry in order, and 121 written files and a deleted one are accounted for', async () => {
  const createCall = (name, fields) => ({ name, input: '{"path":"a"}', output: 'ok', failed: false, ...fields });
  const page = await openTrial({
    turns: [
      {
        prompt: 'Start.',
        messages: [
          { text: 'My plan', callCount: 0 },
          { text: 'Found it', callCount: 2, parentCall: 0 },
        ],
        toolCalls: [createCall('Agent'), createCall('Read', { parentCall: 0 }), createCall('Bash', { failed: true })],
        reply: 'Which project?',
      },
      { prompt: 'Billing', isSimulated: true, toolCalls: [], reply: 'Filed.' },
    ],
    mockCalls: [{ kind: 'command', call: 'gh run list', output: '', matched: false }],
    files: make.createList(121, (index) => ({ path: `${index}.txt`, bytes: 1, text: 'x', cut: false, written: true })),
    deletedFiles: ['old.txt'],
  });
  const entries = await Promise.all(
    (await page.locator('.timeline > li').all()).map(async (item) =>
      `${await item.getAttribute('class')}: ${(await item.allInnerTexts())[0]}`.replace(/\s+/g, ' '),
    ),
  );
  expect(entries).toEqual([
    'user: Prompt, turn 1 Start.',
    'message: Message Source My plan',
    'tool: Agent a',
    'tool subagent: subagent 1.1 Read a',
    'message subagent: Message Source Found it',
    'tool failed: Bash failed · a',
    'reply: Reply Source Which project?',
    'user: Simulated user, turn 2 Billing',
    'reply: Reply Source Filed.',
  ]);
  await page.getByRole('button', { name: '50 of 100 files' }).click();
  await expectEventually(() => page.locator('.pane').textContent()).toMatch(
    /121 files written.*99\.txt.*omits 21 more written files.*old\.txtdeleted.*no mock matched · gh run list/s,
  );
});

test('a file that the report does not hold has the reason, and no download', async () => {
  const createFile = (path, fields) => ({ path, bytes: 9, text: null, cut: false, written: true, ...fields });
  const files = [
    createFile('large.png', { bytes: 11e6, sha256: 'a' }),
    createFile('lost.png', { sha256: 'b' }),
    createFile('key.zip', { unsavedReason: 'It has a secret.' }),
  ];
  const page = await openTrial({ files }, { dir: 'trials/s/c/skill-00000000' });
  await expandAll(page);
  expect(await page.getTexts('.file-preview')).toEqual([
    expect.stringContaining('exceeds 10 MB'),
    expect.stringContaining('was not available'),
    'The file was not saved. It has a secret.',
  ]);
  expect(await page.getByRole('button', { name: 'Download' }).count()).toBe(0);
});
