import { stripVTControlCharacters } from 'node:util';
import { FaultError } from '../../core/errors.ts';
import { truncateOutput } from '../../core/text.ts';
import type { TestRun } from '../../record/trial.ts';
import type { ExecOptions, Sandbox } from '../sandbox/sandbox.ts';
import { readFiles } from '../sandbox/workspace/collect.ts';
import { parseTestSummary, TEST_FILE } from './parse-output.ts';
import { getSummaryCommand, requiresSummary } from './quiet-runners.ts';

/** The messages of a shell, `env` and Python for a missing program, each with a command that confirms it. */
const MISSING_PROGRAM_ERRORS = [
  {
    pattern: /\b(?:sh: (?:line )?(?:\d+: )?|env: ['‘]?)([\w.+-]+)['’]?: (?:(?:command )?not found|No such file)/g,
    getProbeCommand: (name: string) => `command -v ${name}`,
  },
  {
    pattern: /^\/(?![^\n:]*\/workspace\/)[^\n:]*\/python[\d.]*: No module named (pytest)$/gm,
    getProbeCommand: (name: string) => `"$(command -v python3 || command -v python)" -c 'import ${name}'`,
  },
];

/**
 * Throws where the case's own command names a program that the machine lacks. One that only the agent's files name is
 * a dependency that it forgot. The agent controls `output`, so `fails` runs a command to confirm it.
 */
export async function requireRunner(command: string, output: string, fails: (check: string) => Promise<boolean>) {
  const words = new Set(command.split(/[\s;&|()'"]+/));
  // Under these, the project's own list of dependencies decides what is there.
  const wrapped = /\b(?:(?:uv|poetry|pipenv) run|npx|bunx|(?:npm|pnpm|yarn) exec)\b([^;&|]*)/g;
  const projectPrograms = new Set([...command.matchAll(wrapped)].flatMap(([, rest = '']) => rest.split(/\s+/)));
  for (const { pattern, getProbeCommand } of MISSING_PROGRAM_ERRORS) {
    for (const name of new Set([...output.matchAll(pattern)].map(([, found = '']) => found))) {
      if (!words.has(name) || projectPrograms.has(name) || !(await fails(getProbeCommand(name)))) continue;
      throw new FaultError({
        kind: 'setup',
        cause: `The test command "${command}" needs ${name}, which is not installed.`,
        remedy: 'Install it before skillgate runs, so that it is on PATH.',
      });
    }
  }
}

// A script of bare assertions is a test too, and prints no count. Only its source distinguishes it from an empty file.

const NAMED_AS_CHECK = /(test|spec|check|verif|smoke|e2e).*\.([cm]?[jt]sx?|py|rb|sh|bats|html|feature)$/i;
const CAN_FAIL =
  /\bassert\w* ?[.(]|^[ \t]*assert |(\bexpect|[eE]qual|\bok)\(|\bt\.\w+\(|\b(throw|raise|exit|exitCode)\b|\bset -\w*e/m;
const COMMENTS = /^[ \t]*(\/\/|#|\/?\*).*/gm;

async function readAssertingSources(sandbox: Sandbox, paths: RegExp): Promise<string[]> {
  const files = await readFiles(sandbox, (path) => !path.startsWith('.') && paths.test(path));
  return files.map(({ text }) => text?.replace(COMMENTS, '') ?? '').filter((code) => CAN_FAIL.test(code));
}

/** Whether the workspace has a file that is named like a check and can fail. */
const hasChecks = async (sandbox: Sandbox) => (await readAssertingSources(sandbox, NAMED_AS_CHECK)).length > 0;

/** Whether it has a test file that can fail by itself, with no test declared. */
const hasBareAssertions = async (sandbox: Sandbox) =>
  (await readAssertingSources(sandbox, TEST_FILE)).some((code) => !code.includes('node:test'));

/** Whether a command only runs whatever the agent wrote into package.json. */
const isAgentDefinedCommand = (command: string) =>
  /(^|[;&|]\s*)((npm|pnpm|yarn)( -\S+)*( run)?|bun run)( -\S+)* (t|test)( -\S+)*\s*$/.test(command);

/** Whether the script that npm announced last does nothing but print. */
function isNoOpScript(output: string): boolean {
  const script = [...output.matchAll(/^> (?:\S+ )?test(?: \S+)?\n> (.*)$/gm)].at(-1)?.[1];
  const steps = script?.replace(/"[^"]*"|'[^']*'/g, '').split(/[;&|]+/);
  return steps?.every((step) => /^\s*(echo|printf|true|exit|:)(\s|$)/.test(step)) ?? false;
}

const MAX_OUTPUT_LENGTH = 64_000;

// What the agent installed for the project comes last, so that it cannot shadow a program of the host.
const PREAMBLE = 'exec 2>&1; PATH="$PATH:$PWD/node_modules/.bin:$PWD/.venv/bin"; ';

// Go names its skipped tests only in verbose mode. Its other subcommands ignore this flag.
const VERBOSE_GO = 'export GOFLAGS="$GOFLAGS -test.v=true"; ';

type Command = Pick<ExecOptions, 'cwd' | 'env' | 'signal'> & { command: string };

async function runShell(sandbox: Sandbox, { command, ...execOptions }: Command, prefix = '') {
  const { ended, code, stdout, stderr } = await sandbox.run({
    ...execOptions,
    argv: ['/bin/sh', '-c', PREAMBLE + prefix + command],
  });
  const output = stripVTControlCharacters(stderr + stdout);
  const run: TestRun = {
    command,
    result: ended === 'stopped' ? 'timed-out' : ended === 'exited' && code === 0 ? 'passed' : 'failed',
    output: truncateOutput(output, MAX_OUTPUT_LENGTH) + (ended === 'flooded' ? '\n[stopped: it printed too much]' : ''),
  };
  return { run, output };
}

/** Runs a shell command in the workspace. Its exit code alone decides. */
export async function runCommand(sandbox: Sandbox, command: Command): Promise<TestRun> {
  return (await runShell(sandbox, command)).run;
}

function assertProgramsInSandbox(sandbox: Sandbox, command: Command, output: string): Promise<void> {
  const fails = async (check: string) =>
    (await runCommand(sandbox, { ...command, command: check })).result === 'failed';
  return requireRunner(command.command, output, fails);
}

/** Runs an assertion's command. Throws a FaultError where it failed because a program is missing. */
export async function runCheck(sandbox: Sandbox, command: Command): Promise<TestRun> {
  const { run, output } = await runShell(sandbox, command);
  if (run.result === 'failed') await assertProgramsInSandbox(sandbox, command, output);
  return run;
}

/** Runs a test command. It passes only if it exits 0, reports no failure and, as far as can be told, ran a test. */
export async function runTests(sandbox: Sandbox, command: Command): Promise<TestRun> {
  const { run, output } = await runShell(sandbox, command, VERBOSE_GO);
  if (run.result === 'timed-out') return run;
  await assertProgramsInSandbox(sandbox, command, output);

  const reported = parseTestSummary(output);
  const summaryCommand =
    run.result === 'passed' && !reported.known ? getSummaryCommand(command.command, output) : undefined;
  const counts = summaryCommand
    ? parseTestSummary((await runShell(sandbox, { ...command, command: summaryCommand })).output)
    : reported;
  const { known, passed, wholeFiles, failed, empty } = counts;
  if (failed > 0) return { ...run, result: 'failed' };
  const noTestsRun: TestRun = { ...run, result: 'no-tests' };
  if (run.result === 'failed') return empty && passed === 0 ? noTestsRun : run;
  if (passed > wholeFiles) return run;
  if (known) return wholeFiles > 0 && (await hasBareAssertions(sandbox)) ? run : noTestsRun;
  if (requiresSummary(command.command)) return noTestsRun;
  if (!isAgentDefinedCommand(command.command)) return run;
  return !isNoOpScript(output) && (await hasChecks(sandbox)) ? run : noTestsRun;
}
