import type { Fault } from '../../core/errors.ts';
import { formatCode, formatList, truncateText } from '../../core/text.ts';
import type { Verification } from '../../record/schema.ts';

type Verdict = Pick<Verification, 'status' | 'reason' | 'fault'>;

/** Patterns of an error line, from the most specific to the least. */
const ERROR_LINE_PATTERNS = [
  /^(E {2,}\S|([\w.]*(Error|Exception)|error)( \[\w+\])?: [^|>])/,
  /^(not ok \d|[✖✗×] |FAIL|\(fail\))/,
  /error|fail/i,
];

function findErrorLine(output: string, patterns: RegExp[]): string | undefined {
  const lines = output.split('\n').map((line) => truncateText(line.trim(), 200));
  return patterns.map((pattern) => lines.find((line) => pattern.test(line))).find(Boolean);
}

export function createUnverifiedResult(fault: Fault): Verdict {
  return { status: 'not-measured', reason: `Cannot verify. ${fault.cause} ${fault.remedy}`, fault };
}

export function decideVerification(runs: Verification['runs']): Verdict {
  const formatRun = ({ command, cwd }: Verification['runs'][number]) => `${formatCode(command)} in ${formatCode(cwd)}`;
  const failedRun = runs.find(({ result }) => result === 'failed' || result === 'timed-out');
  if (failedRun) {
    const line = failedRun.result === 'failed' && findErrorLine(failedRun.output, ERROR_LINE_PATTERNS);
    const verb = failedRun.result === 'failed' ? 'fail' : 'time out';
    return {
      status: 'failed',
      reason: `The reference tests ${verb} at ${formatRun(failedRun)}${line ? `: ${line}` : '.'}`,
    };
  }
  const emptyRun = runs.find(({ result }) => result === 'no-tests');
  if (emptyRun)
    return createUnverifiedResult({
      kind: 'setup',
      cause: `${formatRun(emptyRun)} ran no test.`,
      remedy: 'Add one that is not skipped.',
    });
  return { status: 'passed', reason: `The reference tests pass (${formatList(runs.map(formatRun))}).` };
}
