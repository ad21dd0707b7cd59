// Peak memory of a run whose trials each write 15 MiB of text. Usage: node bench/memory.ts [trial count] [path of cli.js]
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { createScriptedVerdict } from '../demo/scripted-judge.ts';
import { startScriptedModel } from '../demo/scripted-model.ts';

const JUDGE_DELAY_MS = 2000;
const AGENT = 'yes 0123456789 | head -c 1048576 > 0; for n in $(seq 14); do cp 0 $n; done; echo finished';

const [trialCount = '60', cliPath = 'dist/cli.js'] = process.argv.slice(2);
const directory = mkdtempSync(join(tmpdir(), 'skillgate-bench-'));
const model = await startScriptedModel((request) => setTimeout(JUDGE_DELAY_MS, createScriptedVerdict(request)));
try {
  const skillDirectory = join(directory, 'skills/large');
  const evals = [{ id: 'write', prompt: 'Write the files', assertions: ['The files are complete'] }];
  mkdirSync(join(skillDirectory, 'evals'), { recursive: true });
  writeFileSync(join(skillDirectory, 'SKILL.md'), '---\nname: large\ndescription: Writes files.\n---\nWrite.\n');
  writeFileSync(join(skillDirectory, 'evals/evals.json'), JSON.stringify({ evals }));
  const [probePath, resultPath] = [join(directory, 'probe.cjs'), join(directory, 'max-rss')];
  writeFileSync(
    probePath,
    `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(resultPath)}, '' + process.resourceUsage().maxRSS));`,
  );
  const flags = ['--trials', trialCount, '--baseline', 'none', '--concurrency', '4', '--no-cache', '--no-sandbox'];
  await execa(process.execPath, ['-r', probePath, resolve(cliPath), 'run', '--agent-command', AGENT, ...flags], {
    cwd: directory,
    env: { PATH: process.env.PATH, HOME: directory, ...model.env },
    extendEnv: false,
  });
  console.log(`${trialCount} trials: ${Math.round(Number(readFileSync(resultPath, 'utf8')) / 1024)} MiB at the peak`);
} finally {
  model.close();
  rmSync(directory, { recursive: true, force: true });
}
