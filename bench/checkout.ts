// Times trials with `workspace: repository`. Usage: npm run bench:checkout [FILE_COUNT]
// Each added cost is a difference between two runs, so its wall-clock time is valid only on an idle machine.

import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateRepository } from './generated-repository.ts';
import { CLI_PATH } from './timing.ts';

const FILES_PER_DIRECTORY = 20;
const fileCount = Number(process.argv[2] ?? 20_000);
const root = generateRepository({ skills: 1 });
const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, GIT_CONFIG_NOSYSTEM: '1' };

function addProjectFiles(): void {
  for (let index = 0; index < fileCount; index++) {
    const directory = join(root, 'src', `module-${Math.floor(index / FILES_PER_DIRECTORY)}`);
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, `${index}.ts`), `export const value${index} = ${index};\n`.repeat(70));
  }
  const evalCase = {
    workspace: 'repository',
    prompt: 'echo >> src/module-0/0.ts; echo Done',
    assertions: [{ type: 'output_contains', value: 'Done' }],
  };
  writeFileSync(join(root, 'skills/skill-1/evals/evals.json'), JSON.stringify({ evals: [evalCase] }));
  execFileSync('git', ['-c', 'core.bigFileThreshold=1', 'add', '--all'], { cwd: root, env });
}

/** The wall-clock and CPU seconds of one run, including its child processes. */
function measureRun(trialCount: number, concurrency: number): number[] {
  const flags = `--agent-command sh --baseline none --no-cache --trials ${trialCount} --concurrency ${concurrency}`;
  const script = `TIMEFORMAT='%R %U %S'; { time "$@" run ${flags} &>/dev/null; } 2>&1`;
  const output = execFileSync('bash', ['--norc', '-c', script, 'bash', process.execPath, CLI_PATH], { cwd: root, env });
  const [wallSeconds = 0, userSeconds = 0, systemSeconds = 0] = String(output).split(' ').map(Number);
  return [wallSeconds, userSeconds + systemSeconds];
}

try {
  addProjectFiles();
  const singleRun = measureRun(1, 1);
  const getAddedSeconds = (trialCount: number, concurrency: number) =>
    measureRun(trialCount, concurrency).map((seconds, index) => (seconds - (singleRun[index] ?? 0)) / (trialCount - 1));
  const rows = Object.entries({
    'a run of one trial': singleRun,
    'each further trial in a reused checkout': getAddedSeconds(7, 1),
    'each further trial in a new checkout': getAddedSeconds(3, 3),
  });
  console.log(`Node ${process.versions.node}; ${fileCount} files; a trial includes its set-up, evidence and clean-up`);
  console.table(rows.map(([name, [wall, cpu]]) => ({ name, 'wall s': wall?.toFixed(2), 'CPU s': cpu?.toFixed(2) })));
} finally {
  rmSync(root, { recursive: true, force: true });
}
