import { randomUUID } from 'node:crypto';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { BuildCase, InputFile } from '../../catalog/evals/case.ts';
import { FaultError } from '../../core/errors.ts';
import { copyFilesToWorkspace } from '../sandbox/workspace/copy.ts';
import { findEntry, walkDirectory } from '../sandbox/workspace/walk.ts';
import {
  createFailingSource,
  createInvalidSource,
  createTracedSource,
  getTestLineNumbers,
  type TestSource,
} from '../test-runners/instrument.ts';
import { TEST_FILE } from '../test-runners/parse-output.ts';
import { runCommand, runTests } from '../test-runners/run-tests.ts';
import { attachCheckout } from './checkout.ts';
import { runMeasuredCommand } from './run-measured.ts';
import type { TrialContext } from './trial.ts';

// The agent controls the scripts, configuration and plug-ins between a test command and the author's tests. So a pass
// is checked by experiment, with modified copies of those tests, and not by reading what the agent changed.

interface AuthorTest extends TestSource {
  mode: number;
  /** The author skips or filters tests, so a test that does not run is not attributed to the agent. */
  allowsSkips: boolean;
}

const MAX_SOURCE_BYTES = 2 ** 20;
const SKIPS_TESTS =
  /\.(?:skip|only|todo|fixme)|\b(?:skip|only|todo) *:|\b(?:xdescribe|xfail|expectedFailure|runIf|__test__)\b|[sS]kip(?:Test|If|Unless)?\(|importorskip|@(?:Disabled|Ignore|Enabled)|\[[iI]gnore|\bSkip *=|\/\/go:build/;
/** A skipped declaration is not instrumented, and has no effect on the file's other tests. */
const SKIPPED_DECLARATION = /\b(?:test|it)\.(?:skip|todo)\(\s*['"`]/g;
const FILTERS_TESTS =
  /\s(?:-[ktg]|-m(?! (?:pytest|unittest))|--grep|--deselect|--test-(?:name|skip)-pattern|--testNamePattern)\b|::/;
/** Captures the path of a script that a command executes, as opposed to one that it passes as data. */
const EXECUTED_SCRIPT =
  /(?:\b(?:node|bun|tsx|(?:deno|uv) run|(?:ba)?sh|python[\d.]*|ruby)(?: +-\S+){0,9} +["']?|(?:^|[;&|"\t] ?)(?=\.\/))([\w./-]+)/gm;
const RUNNER_CONFIGURATION = /(?:^|\/)(?:package\.json|Makefile|(?:pytest|tox)\.ini|pyproject\.toml|setup\.cfg)$/;

/** Replaces each directory in `files` with its entries. */
async function expandDirectories(root: string, files: InputFile[]): Promise<InputFile[]> {
  const expanded: InputFile[] = [];
  for (const file of files) {
    if ('from' in file && statSync(join(root, file.from)).isDirectory()) {
      for await (const { path, kind } of walkDirectory(join(root, file.from)))
        if (kind === 'file') expanded.push({ from: posix.join(file.from, path), to: posix.join(file.to, path) });
    } else expanded.push({ ...file, to: posix.normalize(file.to) });
  }
  return expanded;
}

/** Returns the test command and the runner configuration as the author wrote them, before any edit by the agent. */
async function readInvocation(root: string, { files, test }: BuildCase): Promise<string> {
  const inputs = await expandDirectories(root, [...files, ...test.files]);
  const configurations = inputs
    .filter(({ to }) => RUNNER_CONFIGURATION.test(to))
    .map((file) => ('from' in file ? readFileSync(join(root, file.from), 'utf8') : file.content));
  return [test.command, ...configurations].join('\n');
}

/** Returns a predicate for the scripts that `command` executes, and the tests that it selects by name, directory or glob. */
function createPathMatcher(command: string, cwd = '.'): (source: TestSource) => boolean {
  const fileNames = new Set(command.split(/[^\w.-]+/));
  const scriptNames = new Set(command.matchAll(EXECUTED_SCRIPT).map(([, path = '']) => posix.basename(path)));
  const patterns = command
    .split(/[\s"'\\,;&|=]+/)
    .filter((word) => word.includes('/'))
    .map((word) => posix.join(cwd, word));
  const matchesPattern = (path: string) =>
    patterns.some((pattern) => posix.matchesGlob(path, pattern) || path.startsWith(posix.join(pattern, '/')));
  return (source) => {
    const name = posix.basename(source.path);
    if (scriptNames.has(name)) return true;
    if (isTestFile(source)) return fileNames.has(name) || matchesPattern(source.path);
    return fileNames.has(name) && getTestLineNumbers(source).length > 0;
  };
}

function isTestFile(source: TestSource): boolean {
  if (/(?:^|\/)(?:fixtures?|testdata)\//.test(source.path)) return false;
  if (getTestLineNumbers(source).length === 0) return TEST_FILE.test(posix.basename(source.path));
  // pytest and unittest do not collect other modules, even in a test directory.
  if (source.path.endsWith('.py')) return TEST_FILE.test(source.path);
  return /test|spec|check/i.test(source.path);
}

/**
 * Reads the `test_files` that the test command must run, from the workspace. It omits helper modules, data, and the
 * files that `assertionCommands` run instead.
 */
export async function readAuthorTests(
  { spec, sandbox }: TrialContext,
  evalCase: BuildCase,
  assertionCommands: string[],
): Promise<AuthorTest[]> {
  if (evalCase.test.files.length === 0) return [];
  const invocation = await readInvocation(spec.root, evalCase);
  const paths = new Set((await expandDirectories(spec.root, evalCase.test.files)).map(({ to }) => to));
  const sources = [...paths].flatMap((path) => {
    if (findEntry(sandbox.host.workspace, path)?.kind !== 'file') return [];
    const { size, mode } = statSync(join(sandbox.host.workspace, path));
    if (size > MAX_SOURCE_BYTES) return [];
    const text = readFileSync(join(sandbox.host.workspace, path), 'utf8');
    const allowsSkips = SKIPS_TESTS.test(text.replace(SKIPPED_DECLARATION, '')) || FILTERS_TESTS.test(invocation);
    const source = { path, text, mode, allowsSkips };
    return createFailingSource(source) === undefined ? [] : [source];
  });

  // An author whose command selects some of the files has chosen to run only those.
  const selected = sources.filter(createPathMatcher(invocation, evalCase.test.cwd));
  if (selected.length > 0) return selected;
  const isRunByAssertion = createPathMatcher(assertionCommands.join('\n'));
  return sources.filter((source) => isTestFile(source) && !isRunByAssertion(source));
}

/** Writes `tests` into the workspace, with the text that `transform` returns for each, or else the original. */
async function writeTests(
  { sandbox, spec }: TrialContext,
  tests: AuthorTest[],
  transform: (test: AuthorTest, index: number) => string | undefined = () => undefined,
): Promise<void> {
  const files = tests.map((test, index) => ({ to: test.path, content: transform(test, index) ?? test.text }));
  await copyFilesToWorkspace(sandbox, spec.root, files);
  for (const { path, mode } of tests) chmodSync(join(sandbox.host.workspace, path), mode);
}

/** Returns why a test did not pass according to the `trace` lines, or undefined if all of them did. */
function findUnprovenTest(test: AuthorTest, prefix: string, trace: string[]): string | undefined {
  const counts = Map.groupBy(trace, (line) => line);
  for (const [index, lineNumber] of getTestLineNumbers(test).entries()) {
    const countEvents = (event: string) => counts.get(`${prefix}${index} ${event}`)?.length ?? 0;
    const name = `The test at ${test.path}:${lineNumber}`;
    // A declaration may be conditional, in a comment, or replaced by a later one of the same name.
    const isExpected = countEvents('declared') > countEvents('redefined');
    if (isExpected && countEvents('started') === 0) return `${name} did not run.`;
    const isRetried = /\b(?:retry|retries|flaky)/i.test(test.text);
    if (countEvents('passed') < (isRetried ? Math.min(1, countEvents('started')) : countEvents('started')))
      return `${name} did not pass, but the test command reported success.`;
  }
  return undefined;
}

/** Runs the tests with each one logging its start and its success. This detects a single deselected or masked test. */
async function traceTests(
  running: TrialContext,
  evalCase: BuildCase,
  allTests: AuthorTest[],
): Promise<string | undefined> {
  const { runtime, sandbox, env } = running;
  const tracePath = posix.join(sandbox.inside.home, `.trace-${randomUUID()}`);
  const tests = allTests.filter((test) => !test.allowsSkips && createTracedSource(test, tracePath, '') !== undefined);
  if (tests.length === 0) return undefined;
  await writeTests(running, tests, (test, index) => createTracedSource(test, tracePath, `${index}.`));
  const { command, cwd } = evalCase.test;
  const run = await runMeasuredCommand(running, (signal) => runTests(sandbox, { command, cwd, env, signal }));
  // The instrumentation can itself fail, as under a linter or in a browser. The failing controls then decide alone.
  if (run.result !== 'passed') return undefined;
  const { stdout } = await runtime.enqueueCommand((signal) => sandbox.run({ argv: ['cat', tracePath], signal }));
  const trace = stdout.split('\n');
  return tests.map((test, index) => findUnprovenTest(test, `${index}.`, trace)).find(Boolean);
}

/** Runs the command once for each file, with only that file's tests made to fail. No such run may pass. */
async function findIgnoredFile(
  running: TrialContext,
  evalCase: BuildCase,
  tests: AuthorTest[],
): Promise<string | undefined> {
  const { runtime, spec, sandbox, env } = running;
  const { command, cwd } = evalCase.test;
  const passesWith = async (modifiedTest: AuthorTest, transform: (test: AuthorTest) => string | undefined) => {
    await writeTests(running, tests, (test) => (test === modifiedTest ? transform(test) : undefined));
    const { result } = await runtime.enqueueCommand(
      (signal) => runTests(sandbox, { command, cwd, env, signal }),
      spec.settings,
    );
    return result === 'passed';
  };
  for (const failingTest of tests) {
    if (!(await passesWith(failingTest, createFailingSource))) continue;
    // The author may have skipped every test in the file. The command must then at least load it.
    if (!failingTest.allowsSkips || (await passesWith(failingTest, createInvalidSource)))
      return `The test command also passes when the tests in ${failingTest.path} are made to fail, so it does not run them or ignores their result.`;
  }
  return undefined;
}

/** Returns why a passing run of the test command does not show that `tests` ran and passed, or undefined if it does. */
export async function verifyAuthorTests(running: TrialContext, evalCase: BuildCase, tests: AuthorTest[]) {
  if (tests.length === 0) return undefined;
  const reason = (await traceTests(running, evalCase, tests)) ?? (await findIgnoredFile(running, evalCase, tests));
  await writeTests(running, tests);
  return reason;
}

async function runTestsOnInputs({ runtime, spec, env }: TrialContext, evalCase: BuildCase): Promise<boolean> {
  const { command, cwd, files } = evalCase.test;
  return runtime.withSandbox(async (sandbox) => {
    using _checkout = await attachCheckout(runtime, sandbox, spec.checkout);
    await copyFilesToWorkspace(sandbox, spec.root, evalCase.files);
    const { setup } = evalCase;
    const setupRun =
      setup &&
      (await runtime.enqueueCommand((signal) => runCommand(sandbox, { command: setup, env, signal }), spec.settings));
    if (setupRun && setupRun.result !== 'passed') return false;
    await copyFilesToWorkspace(sandbox, spec.root, files);
    const { result } = await runtime.enqueueCommand(
      (signal) => runTests(sandbox, { command, cwd, env, signal }),
      spec.settings,
    );
    return result === 'passed';
  });
}

const inputResults = new WeakMap<BuildCase, Promise<boolean>>();

/** Whether the tests pass on the case's inputs alone. It is measured once per case, in a new sandbox. */
export function passesWithoutAgent(running: TrialContext, evalCase: BuildCase): Promise<boolean> {
  const hasInputs = running.checkout || evalCase.setup || evalCase.files.length + evalCase.test.files.length > 0;
  if (!hasInputs) return Promise.resolve(false);
  // A fault here, such as a runner that only the agent installs, means that the tests do not pass without it.
  const result =
    inputResults.get(evalCase) ??
    runTestsOnInputs(running, evalCase).catch((error) => (error instanceof FaultError ? false : Promise.reject(error)));
  inputResults.set(evalCase, result);
  return result;
}
