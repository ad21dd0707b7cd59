// How long each report takes to write, and the HTML report to open and search. Needs Chromium on PATH.

import { hash, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { COMMENT_LIMIT } from '../src/github/comment.ts';
import { listTrials } from '../src/record/artifacts.ts';
import { writeOutputFile } from '../src/record/output-files.ts';
import { renderHtml } from '../src/report/html/render.ts';
import { renderJunit } from '../src/report/junit.ts';
import { renderMarkdown } from '../src/report/markdown/summary.ts';
import { createDirectoryReader } from '../src/report/report-format.ts';
import { renderTerminal } from '../src/report/terminal/summary.ts';
import { startBrowser } from '../test/support/browser.ts';
import {
  createAnswerCase,
  createAnswerTrial,
  createList,
  createRunRecord,
  createSkillResult,
} from '../test/support/records.ts';

const REPEATS = 5;

const createText = (length: number, seed: string) =>
  `The <b>"${seed}"</b> line says why.\n`.repeat(length).slice(0, length);

/** About 8 kB: a reply, six tool calls, two files and four assertions. */
function createTrial(seed: string, passed: boolean) {
  const toolCalls = createList(6, () => ({
    name: 'Bash',
    input: createText(150, seed),
    output: createText(350, seed),
    failed: false,
  }));
  const files = createList(2, (index) => ({
    path: `${index}.md`,
    bytes: 1000,
    text: createText(1000, seed),
    cut: false,
    written: true,
  }));
  const evidence = { prompt: createText(200, seed), reply: createText(1200, seed), toolCalls, files };
  return createAnswerTrial([true, passed, passed, passed], { evidence });
}

/** Ten trials per skill, and one skill in 25 fails. */
function createRun(trials: number) {
  const createCase = (skill: number, id: number) =>
    createAnswerCase(`case-${id}`, [createTrial(`seed-${skill}-${id}`, skill % 25 > 0)], {
      without: [createTrial('bare', false)],
    });
  return createRunRecord(
    createList(trials / 10, (index) =>
      createSkillResult(
        `skill-${index}`,
        createList(5, (id) => createCase(index, id)),
      ),
    ),
  );
}

/** Saves a distinct 50 kB file for every tenth trial. With 5,000 trials, that fills the report's limit for files. */
function saveFiles(record, outputDirectory: string) {
  for (const [index, trial] of listTrials(record).entries()) {
    if (index % 10 > 0) continue;
    const content = randomBytes(50_000);
    const sha256 = hash('sha256', content);
    trial.dir = `trials/${index}`;
    trial.evidence.files.push({
      path: 'data.bin',
      bytes: content.length,
      text: null,
      cut: false,
      written: true,
      sha256,
    });
    writeOutputFile(outputDirectory, `${trial.dir}/files/data.bin`, content);
  }
}

async function measureMedian(measure: () => unknown) {
  const durations = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const started = performance.now();
    await measure();
    durations.push(performance.now() - started);
  }
  return Math.round(durations.sort((a, b) => a - b)[REPEATS >> 1]);
}

const directory = mkdtempSync(join(tmpdir(), 'skillgate-bench-'));
const browser = await startBrowser();
const rows = {};
try {
  for (const trials of [50, 500, 5000]) {
    const record = createRun(trials);
    saveFiles(record, directory);
    const file = join(directory, `${trials}.html`);
    const html = renderHtml(record, createDirectoryReader([directory]));
    writeFileSync(file, html);
    const page = await browser.newPage();
    const waitForPaint = () =>
      page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    let searches = 0;
    rows[`${trials} trials`] = {
      'comment ms': await measureMedian(() => renderMarkdown(record, { limit: COMMENT_LIMIT })),
      'terminal ms': await measureMedian(() => renderTerminal(record, { columns: 100, color: true })),
      'JUnit ms': await measureMedian(() => renderJunit(record)),
      'HTML ms': await measureMedian(() => renderHtml(record, createDirectoryReader([directory]))),
      'HTML MB': Number((Buffer.byteLength(html) / 1e6).toFixed(1)),
      'open ms': await measureMedian(() => page.goto(pathToFileURL(file).href).then(waitForPaint)),
      'search ms': await measureMedian(() =>
        page.getByRole('searchbox').fill(`seed-1-${searches++}`).then(waitForPaint),
      ),
    };
    await page.close();
  }
} finally {
  await browser.close();
  rmSync(directory, { recursive: true });
}
console.log(`Medians of ${REPEATS}. The target is 5,000 trials open, to the first painted frame, in under 2,000 ms.`);
console.table(rows);
