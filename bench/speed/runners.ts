import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Anthropic from '@anthropic-ai/sdk';
import { execa } from 'execa';
import { stringify } from 'yaml';
import type { RunRecord } from '../../src/record/schema.ts';
import { getPrompt, JUDGED } from '../generated-repository.ts';

export const CASES = 4;
const MODEL = 'claude-sonnet-5-6';
const root = fileURLToPath(new URL('../..', import.meta.url));

interface Bench {
  /** The generated repository. */
  dir: string;
  /** An empty directory, which is also HOME. */
  scratch: string;
  model: { ANTHROPIC_BASE_URL: string; ANTHROPIC_API_KEY: string };
}

/** Prepares its files, and returns the part that is timed. */
export type Runner<T = unknown> = (bench: Bench) => () => Promise<T>;

function startProgram({ scratch, model }: Bench, cwd: string, [program, ...args]: [string, ...string[]], more = {}) {
  const PATH = [dirname(process.execPath), join(root, 'node_modules/.bin'), '/usr/bin', '/bin'].join(delimiter);
  const env = { PATH, HOME: scratch, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', ...model, ...more };
  return execa(program, args, { cwd, env, extendEnv: false, stdin: 'ignore' });
}

const listSkillNames = ({ dir }: Bench) => readdirSync(join(dir, 'skills'));
const listPrompts = (name: string) => Array.from({ length: CASES }, (_, index) => getPrompt(name, index));

function copySkill({ dir }: Bench, name: string, to: string): void {
  cpSync(join(dir, 'skills', name), join(to, name), { recursive: true, filter: (path) => !path.endsWith('evals') });
}

function writeFile(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** At its default settings, so in the sandbox. */
export const skillgate: Runner<{ verdicts: string; peakMb: number }> = (bench) => {
  const [hook, peak] = [join(bench.scratch, 'peak.cjs'), join(bench.scratch, 'peak.txt')];
  const onExit = `require('fs').writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS))`;
  writeFile(hook, `process.on('exit', () => ${onExit});`);
  return async () => {
    const cli = [process.execPath, '--require', hook, join(root, 'dist/cli.js')] as const;
    const { skills } = JSON.parse(
      (await startProgram(bench, bench.dir, [...cli, 'run', '--json'])).stdout,
    ) as RunRecord;
    const verdicts = skills.map(({ status, score }) => `${status} ${score}`).join();
    return { verdicts, peakMb: Number(readFileSync(peak, 'utf8')) / 1024 };
  };
};

/** `claude plugin eval` at its best: a process for each skill, eight runs at once in each, one run a case. */
export const peer: Runner = (bench) => {
  const plugins = listSkillNames(bench).map((name) => {
    const plugin = join(bench.scratch, name);
    writeFile(join(plugin, '.claude-plugin/plugin.json'), JSON.stringify({ name }));
    copySkill(bench, name, join(plugin, 'skills'));
    for (const [index, prompt] of listPrompts(name).entries()) {
      const graders = JUDGED.map((criteria, graderIndex) => ({ type: 'llm', name: `grader-${graderIndex}`, criteria }));
      const task = { schema_version: '1.1', name: `case-${index}`, execution: { prompt }, graders };
      writeFile(join(plugin, `evals/case-${index}/case.yaml`), stringify(task));
    }
    return plugin;
  });
  const flags = ['--trust-plugin', '--no-publish', '-j', '8', '--runs', '1', '--model', MODEL];
  return () =>
    Promise.all(plugins.map((plugin) => startProgram(bench, plugin, ['claude', 'plugin', 'eval', '.', ...flags])));
};

/** Bare CLI runs with no sandbox, relay or report, all at once, each followed by one call to the judge. */
export const floor: Runner = (bench) => {
  const trials = listSkillNames(bench).flatMap((name) =>
    listPrompts(name).flatMap((prompt) =>
      [true, false].map((withSkill) => {
        const cwd = mkdtempSync(join(bench.scratch, 'trial-'));
        if (withSkill) copySkill(bench, name, join(cwd, '.claude/skills'));
        return { cwd, prompt: withSkill ? `/${name} ${prompt}` : prompt };
      }),
    ),
  );
  const flags = [
    ...['--output-format', 'stream-json', '--verbose', '--model', MODEL, '--strict-mcp-config'],
    ...['--setting-sources', 'project', '--settings', '{"disableBundledSkills":true}'],
    ...['--tools', 'Bash,Read,Write,Edit,Glob,Grep,Skill'],
  ];
  const judge = new Anthropic({
    baseURL: bench.model.ANTHROPIC_BASE_URL,
    apiKey: bench.model.ANTHROPIC_API_KEY,
    authToken: null,
  });
  const run = async ({ cwd, prompt }: (typeof trials)[number]) => {
    const { stdout: content } = await startProgram(bench, cwd, ['claude', '-p', prompt, ...flags], {
      HOME: `${cwd}-home`,
    });
    await judge.messages.create({ model: 'claude-haiku-5-5', max_tokens: 1000, messages: [{ role: 'user', content }] });
  };
  return () => Promise.all(trials.map(run));
};
