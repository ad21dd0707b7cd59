// Some runners exit 0 without a summary, whether their tests passed, were skipped or do not exist.

const ENDS_WITH_MAVEN = /(?:^|[\s;&|/])mvnw?(?= )[^;&|]* (?:test|verify)(?: [^;&|]*)?$/;
const ENDS_WITH_DOTNET = /(?:^|[\s;&|/])dotnet test(?: [^;&|]*)?$/;
const NODE_QUIET_REPORTER = /--test-reporter[= ]["']?(?:dot|junit)\b/;
const DOT_LINE = /^\.+$/m;

const PRINT_MAVEN_REPORTS =
  "find . \\( -path '*/surefire-reports/*.txt' -o -path '*/failsafe-reports/*.txt' \\) -type f -exec cat {} +";

/** Whether `command` ends with a runner that leaves a summary whenever it runs a test. */
export function requiresSummary(command: string): boolean {
  return [ENDS_WITH_MAVEN, ENDS_WITH_DOTNET].some((pattern) => pattern.test(command.trim()));
}

/** Returns a shell command that prints the summary missing from `output`, for the runners that can provide one. */
export function getSummaryCommand(command: string, output: string): string | undefined {
  if (ENDS_WITH_MAVEN.test(command.trim())) return PRINT_MAVEN_REPORTS;
  // npm prints the script that it runs.
  const invocation = `${command}\n${output}`;
  const hasOnlyDots = DOT_LINE.test(output) && /^[.\s]+$/.test(output) && /\b(?:node|npm|pnpm|yarn)\b/.test(command);
  if (!NODE_QUIET_REPORTER.test(invocation) && !hasOnlyDots) return undefined;
  // With several reporters, Node requires one destination for each.
  const destinationCount = invocation.includes('--test-reporter-destination') ? 1 : 2;
  const destinations = ' --test-reporter-destination=stdout'.repeat(destinationCount);
  return `export NODE_OPTIONS="$NODE_OPTIONS --test-reporter=spec${destinations}"; { ${command}\n} | sed 's/^[.X]*//'`;
}
