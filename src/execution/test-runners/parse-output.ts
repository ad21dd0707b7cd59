import { posix } from 'node:path';

/** A path that some runner collects as a test without being told to. */
export const TEST_FILE = new RegExp(
  [
    /[._-](test|spec)\.[cm]?[jt]sx?$/,
    /(^|\/)(test(-[^/]*)?|spec)\.[cm]?[jt]sx?$/,
    /(^|\/)(test|__tests__)\/.*\.[cm]?[jt]sx?$/,
    /(^|\/)test(s|_[^/]*)?\.py$/,
    /_(test|spec)\.(py|go|rb)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/**
 * How to read a runner's output. Each pattern is tried on every line. A match counts as the
 * number that it captures, and otherwise as one.
 */
interface Runner {
  /** Shows that this runner ran. */
  ran: RegExp;
  passed: RegExp;
  failed: RegExp;
  /** Counted among `passed`, but not run. */
  skipped?: RegExp;
  /** It found nothing to run, which some runners report as a failure. */
  empty?: RegExp;
}

const RUNNERS: Record<string, Runner> = {
  'node, tape': {
    ran: /^[#ℹ] tests \d+$/,
    passed: /^[#ℹ] pass +(\d+)$/,
    failed: /^[#ℹ] (?:fail|cancelled) +(\d+)$/,
    empty: /^Could not find '.*'$/,
  },
  bun: {
    ran: /^bun test v\d|^Ran \d+ tests? across \d+ files?/,
    passed: /^ *(\d+) pass$/,
    failed: /^ *(\d+) (?:fail|errors?)$/,
    empty: /^No tests found!|^error: 0 test files matching|^The following filters did not match any test files/,
  },
  vitest: {
    ran: /^ *RUN +v\d|^ *Test Files +\d/,
    passed: /^ *Tests {2}.*?\b(\d+) passed/,
    failed: /^ *(?:Tests|Test Files|Errors) {2}(\d+) (?:failed|errors?)/,
    empty: /^No test files found/,
  },
  jest: {
    ran: /^Test Suites: .*\d+ total$/,
    passed: /^Tests: .*?\b(\d+) passed.* total$/,
    failed: /^(?:Tests|Test Suites): +(\d+) failed/,
    empty: /^No tests found, exiting with code/,
  },
  mocha: {
    ran: /^ {2}\d+ passing \(\d+\w+\)$/,
    passed: /^ {2}(\d+) passing \(/,
    failed: /^ {2}(\d+) failing$/,
    empty: /^Error: No test files found/,
  },
  pytest: {
    ran: /^=+ test session starts =+$|^[=\s]*(?:\d+ [a-z]+(?:, )?)*\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|tests? collected) in [\d.]+s|^[.sxXFE]+ +\[100%\]$/,
    passed: /^[=\s]*(?:\d+ [a-z]+, )*(\d+) passed(?:, \d+ [a-z ]+)* in [\d.]+s|^[sxXFE]*\.[.sxXFE]* +\[ *\d+%\]$/,
    failed:
      /^[=\s]*(?:\d+ [a-z ]+, )*(\d+) (?:failed|errors?)(?:, \d+ [a-z ]+)* in [\d.]+s|^[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$/,
    empty: /^[=\s]*(?:no tests ran|\d+ skipped|\d+ deselected) in [\d.]+s/,
  },
  unittest: {
    ran: /^Ran \d+ tests? in [\d.]+s$/,
    passed: /^Ran (\d+) tests? in [\d.]+s$/,
    failed: /^FAILED \((?:failures|errors|unexpected successes)=\d+/,
    skipped: /^OK \(.*?skipped=(\d+)/,
    empty: /^NO TESTS RAN/,
  },
  go: {
    ran: /^(?:ok {2}|FAIL|\? {3})\t\S+|^\{"Time":.*"Action":"\w+","Package":/,
    passed: /^ok {2}\t\S+\t(?!.*\[no tests to run\])|^\{"Time":.*"Action":"pass",.*"Test":/,
    failed: /^FAIL\t\S+|^\{"Time":.*"Action":"fail",/,
    empty: /^go: warning: ".*" matched no packages|^no Go files in /,
  },
  'cargo, deno': {
    ran: /^(?:test result: \w+\.|ok \||FAILED \|) \d+ passed/,
    passed: /^(?:test result: \w+\.|ok \|) (\d+) passed/,
    failed: /^(?:test result: FAILED\.|FAILED \|) \d+ passed/,
    empty: /^error: No test modules found/,
  },
  maven: {
    ran: /^(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+/,
    passed: /^(?:\[\w+\] )?Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: \d+/,
    failed: /^(?:\[\w+\] )?Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])/,
    skipped: /^(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: (\d+)/,
  },
  // VSTest's one-line and detailed summaries, and those of the terminal logger and Microsoft.Testing.Platform.
  dotnet: {
    ran: /^\w+! +- Failed: +\d+, Passed: |^Total tests: \d+$|^Test (?:run )?summary: /,
    passed: /^(?:\w+! +- Failed: +\d+, Passed:|Test summary: .* succeeded:| +Passed:| +succeeded:) +(\d+)/,
    failed: /^(?:\w+! +- Failed:|Test summary: .* failed:| +Failed:| +failed:) +(\d+)/,
    empty: /^No test (?:is available in|matches the given testcase filter) /,
  },
  playwright: {
    ran: /^Running \d+ tests? using \d+ workers?/,
    passed: /^ {2}(\d+) (?:passed \(|flaky$)/,
    failed: /^ {2}(\d+) failed$/,
  },
  rspec: {
    ran: /^\d+ examples?, \d+ failures?/,
    passed: /^(\d+) examples?, \d+ failures?/,
    failed: /^\d+ examples?, (\d+) failures?/,
    skipped: /^\d+ examples?, \d+ failures?, (\d+) pending/,
  },
  minitest: {
    ran: /^\d+ runs, \d+ assertions, /,
    passed: /^(\d+) runs, \d+ assertions, /,
    failed: /^\d+ runs, \d+ assertions, (\d+) failures/,
    skipped: /^\d+ runs, \d+ assertions, .* (\d+) skips$/,
  },
};

/** What the runners in an output reported. */
interface TestSummary {
  /** Whether a runner that we know ran at all. */
  known: boolean;
  passed: number;
  /** How many of `passed` are files in which Node found no test, and which it counts as one. */
  wholeFiles: number;
  failed: number;
  empty: boolean;
}

/** No summary line is longer. The limit bounds the time that a pattern can take on untrusted output. */
const MAX_LINE_LENGTH = 400;

const NODE_PASS = /^(?:ok \d+ -|✔) (\S+)(?: \([\d.]+ms\))?$/;

const GO_RESULT = /^(?: *|\{.*"Output":" *)--- (PASS|SKIP): (\S+) \(/;

/** Go reports `ok` for a package, and PASS for a parent test, even when every test inside it was skipped. */
function hasOnlySkippedGoTests(lines: string[]): boolean {
  const results = lines.map((line) => GO_RESULT.exec(line)).filter((match) => match !== null);
  const parents = new Set(results.map(([, , name = '']) => posix.dirname(name)));
  return results.length > 0 && results.every(([, status, name = '']) => status === 'SKIP' || parents.has(name));
}

export function parseTestSummary(output: string): TestSummary {
  const lines = output.split(/\r?\n|\r/).filter((line) => line && line.length <= MAX_LINE_LENGTH);
  const countMatches = (pattern?: RegExp) =>
    lines.reduce((sum, line) => {
      const match = pattern?.exec(line);
      return match ? sum + Number(match[1] ?? 1) : sum;
    }, 0);
  const wholeFiles = lines.filter((line) => TEST_FILE.test(NODE_PASS.exec(line)?.[1] ?? '')).length;
  const total: TestSummary = { known: false, passed: 0, wholeFiles, failed: 0, empty: false };
  for (const runner of Object.values(RUNNERS)) {
    const isAllSkipped = runner === RUNNERS.go && hasOnlySkippedGoTests(lines);
    const empty = isAllSkipped || countMatches(runner.empty) > 0;
    if (!empty && countMatches(runner.ran) === 0) continue;
    total.known = true;
    total.empty ||= empty;
    if (!isAllSkipped) total.passed += Math.max(0, countMatches(runner.passed) - countMatches(runner.skipped));
    total.failed += countMatches(runner.failed);
  }
  return total;
}
