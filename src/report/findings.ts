import { findRule } from '../core/rules.ts';
import { formatCount } from '../core/text.ts';
import type { Diagnostic } from '../record/schema.ts';
import { formatDiagnosticLine } from './escape.ts';

const MAX_WARNINGS_PER_RULE = 10;

const isError = ({ level }: Diagnostic) => level === 'error';

/** Groups findings by rule: errors first, and then the rarest warnings, which a common one would otherwise hide. */
export function groupFindings(findings: Diagnostic[]): Diagnostic[][] {
  const groups = [...Map.groupBy(findings, ({ level, rule }) => `${level} ${rule}`).values()];
  return groups.sort(
    (first, second) => Number(second.some(isError)) - Number(first.some(isError)) || first.length - second.length,
  );
}

/** The lines that `check` prints for `findings`. Unless `showAll` is set, a long group of warnings is shortened. */
export function formatFindings(findings: Diagnostic[], { showAll = false } = {}): string[] {
  return groupFindings(findings).flatMap((group) => {
    const [{ level, rule = 'other' }] = group as [Diagnostic];
    const shown = showAll || level === 'error' ? group : group.slice(0, MAX_WARNINGS_PER_RULE);
    const omittedCount = group.length - shown.length;
    return [
      `${findRule(rule)?.summary ?? 'Other findings'} (${rule}, ${formatCount(group.length, level)})`,
      ...shown.map(formatDiagnosticLine),
      ...(omittedCount > 0
        ? [`… and ${omittedCount} more. --all lists them, and --ignore-rules ${rule} hides them.`]
        : []),
      '',
    ];
  });
}

/** Such as "1 error, 3 warnings". */
export function formatFindingCounts(findings: Diagnostic[]): string {
  const errorCount = findings.filter(isError).length;
  return `${formatCount(errorCount, 'error')}, ${formatCount(findings.length - errorCount, 'warning')}`;
}
