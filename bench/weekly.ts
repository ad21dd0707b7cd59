// A weekly run of a large repository, through the built Action's plan, merge and gate: `node bench/weekly.ts [skills]`.
// GitHub is the tests' fake server on loopback. No agent runs: the shards' trials are synthetic.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { readPlan, writeShardRecord } from '../src/action/artifacts.ts';
import { COMMENT_LIMIT } from '../src/github/comment.ts';
import type { History } from '../src/record/history.ts';
import { readRecord } from '../src/record/read.ts';
import { renderMarkdown } from '../src/report/markdown/summary.ts';
import { appendRun } from '../src/scoring/verdict/history/append.ts';
import { computeMean, computeSum } from '../src/scoring/verdict/statistics.ts';
import { startGitHub } from '../test/support/github.ts';
import {
  createAnswerCase,
  createAnswerTrial,
  createList,
  createRunRecord,
  createSkillResult,
} from '../test/support/records.ts';
import { generateRepository } from './generated-repository.ts';
import { createSeededRandom } from './simulation/skills.ts';

const SKILLS = Number(process.argv[2] ?? 500);
const [CASES, FAILING, WEEKS, REPEATS] = [10, 20, 12, 5];

const random = createSeededRandom(5);
const sampleLogNormal = (sigma: number) =>
  Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));

/** A trial of the median skill takes 20 s. Skills differ about tenfold, and one skill's weeks by about 15%. */
const typicalDurationsMs = new Map(
  createList(SKILLS, (index) => [`skill-${index + 1}`, 20_000 * sampleLogNormal(0.6)]),
);

function createMeasuredSkill(name: string, fails = false) {
  const evidence = {
    durationMs: typicalDurationsMs.get(name) * sampleLogNormal(0.15),
    reply: 'A line of the reply.\n'.repeat(100),
  };
  const trial = (passCount: number) =>
    createAnswerTrial(
      [0, 1, 2, 3].map((index) => index < passCount),
      { evidence },
    );
  const cases = createList(CASES, (index) =>
    createAnswerCase(`case-${index + 1}`, [trial(fails ? 1 : 4), trial(fails ? 1 : 4)], { without: [trial(0)] }),
  );
  return { ...createSkillResult(name, cases), seconds: (3 * CASES * evidence.durationMs) / 1000 };
}

const temporaryDirectory = mkdtempSync(join(tmpdir(), 'skillgate-bench-'));
const root = generateRepository({ skills: SKILLS, cases: CASES });
const github = await startGitHub();

async function runActionMode(inputs: Record<string, string>) {
  const files = {
    GITHUB_OUTPUT: join(temporaryDirectory, 'output'),
    GITHUB_STEP_SUMMARY: join(temporaryDirectory, 'summary'),
  };
  for (const file of Object.values(files)) writeFileSync(file, '');
  const inputEntries = Object.entries({ 'github-token': github.token, 'anthropic-api-key': 'made-up', ...inputs });
  const env = {
    ...files,
    ...Object.fromEntries(inputEntries.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    PATH: process.env.PATH,
    GITHUB_EVENT_NAME: 'schedule',
    GITHUB_WORKSPACE: root,
    GITHUB_REPOSITORY: github.repository,
    GITHUB_API_URL: github.url,
    ANTHROPIC_BASE_URL: github.url,
    RUNNER_TEMP: temporaryDirectory,
  };
  github.requests.length = 0;
  const entry = new URL('../dist/action.js', import.meta.url);
  const done = await execa(process.execPath, [entry.pathname], { env, extendEnv: false, reject: false, all: true });
  if (done.exitCode !== (inputs.mode === 'gate' ? 1 : 0) || done.all.includes('::warning')) throw new Error(done.all);
  return {
    seconds: done.durationMs / 1000,
    requests: github.requests.length,
    handover: /^handover<<.*\n(.*)/m.exec(readFileSync(files.GITHUB_OUTPUT, 'utf8'))?.[1],
    summary: readFileSync(files.GITHUB_STEP_SUMMARY),
  };
}

const bytes = (text: string | Buffer) => `${Buffer.byteLength(text).toLocaleString('en')} bytes`;
const formatExcessOverMean = (seconds: number[]) =>
  `${(100 * (Math.max(...seconds) / computeMean(seconds) - 1)).toFixed(1)}%`;

try {
  let history: History | undefined;
  for (let week = 0; week < WEEKS; week++) {
    const startedAt = new Date(Date.UTC(2026, 8, 1 + 7 * week)).toISOString();
    history = appendRun(
      history,
      createRunRecord(
        [...typicalDurationsMs.keys()].map((name) => createMeasuredSkill(name)),
        { startedAt },
      ),
    );
  }
  github.commit({ 'history.json': JSON.stringify(history) });

  const plans = [];
  // One dollar per case covers every skill, so that none is deferred.
  const planInputs = { mode: 'plan', 'max-cost': String(SKILLS * CASES) };
  for (let repeat = 0; repeat < REPEATS; repeat++) plans.push(await runActionMode(planInputs));
  const plan = plans.sort((a, b) => a.seconds - b.seconds)[(REPEATS - 1) / 2];
  const { shards, fingerprint } = readPlan(plan.handover);

  const failing = new Set([...typicalDurationsMs.keys()].slice(0, FAILING));
  const results = shards.map(({ skills }) => skills.map(({ name }) => createMeasuredSkill(name, failing.has(name))));
  for (const [at, skills] of results.entries()) {
    const shard = { index: at + 1, total: shards.length, plan: fingerprint };
    writeShardRecord(plan.handover, createRunRecord(skills, { shard }));
  }
  const directories = { received: plan.handover, out: join(temporaryDirectory, 'merged') };
  const merge = await runActionMode({ mode: 'merge', ...directories });
  const gate = await runActionMode({ mode: 'gate', ...directories });
  if (github.invalid.length > 0) throw new Error(github.invalid.join('\n'));

  const recorded = new Map(
    history.skills.map(({ name, results }) => [name, computeMean(results.map((entry) => entry.seconds))]),
  );
  const sumByShard = (getSeconds) => results.map((skills) => computeSum(skills.map(getSeconds)));
  const longestIssue = github.issues.map(({ body }) => body).sort((a, b) => b.length - a.length)[0];
  console.table({
    'skills, cases': `${SKILLS}, ${SKILLS * CASES}`,
    [`plan step, median of ${REPEATS} (target 2 s)`]: `${plan.seconds.toFixed(2)} s`,
    shards: shards.length,
    'slowest shard over the mean, by recorded durations (target 10%)': formatExcessOverMean(
      sumByShard((entry) => recorded.get(entry.name)),
    ),
    "the same, by the next week's durations": formatExcessOverMean(sumByShard((entry) => entry.seconds)),
    'merge step': `${merge.seconds.toFixed(2)} s`,
    'gate step': `${gate.seconds.toFixed(2)} s`,
    'job summary (limit 1,048,576)': bytes(gate.summary),
    'as a comment (limit 65,536)': bytes(renderMarkdown(await readRecord(directories.out), { limit: COMMENT_LIMIT })),
    'longest issue (limit 65,536)': bytes(longestIssue),
    'history.json': bytes(github.files()['history.json']),
    'issues opened': github.issues.length,
    'API requests (target 100)': plan.requests + merge.requests + gate.requests,
  });
} finally {
  github.close();
  for (const directory of [temporaryDirectory, root]) rmSync(directory, { recursive: true, force: true });
}
