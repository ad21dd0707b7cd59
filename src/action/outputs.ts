import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { error, info, setOutput, warning } from '@actions/core';
import type { Skill } from '../catalog/skill.ts';
import { FaultError } from '../core/errors.ts';
import { truncateText } from '../core/text.ts';
import type { Result } from '../github/errors.ts';
import { isBlocking } from '../record/queries.ts';
import type { Diagnostic, RunRecord } from '../record/schema.ts';
import { describeFailures } from '../report/content/failures.ts';
import { sortBySeverity } from '../report/content/results.ts';
import { escapeLogText } from '../report/escape.ts';
import type { TrialFileReader } from '../report/report-format.ts';
import { writeRun } from '../report/write.ts';
import type { ActionContext } from './context.ts';

/** GitHub shows 10 annotations per level and step. One is reserved for the verdict. */
const MAX_ANNOTATIONS_PER_LEVEL = 9;

type Finding = Omit<Diagnostic, 'in'> & { title?: string; endLine?: number };

export function writeAnnotations(findings: Finding[]): void {
  const remainingCounts = { error: MAX_ANNOTATIONS_PER_LEVEL, warning: MAX_ANNOTATIONS_PER_LEVEL };
  for (const { level, file, line, endLine, message, title = 'skillgate' } of findings) {
    if (remainingCounts[level]-- <= 0) continue;
    const writeAnnotation = level === 'error' ? error : warning;
    writeAnnotation(escapeLogText(truncateText(message, 2000)), {
      file: escapeLogText(file),
      startLine: line,
      endLine,
      title: escapeLogText(title),
    });
  }
}

/** The static findings, and each failed case at the line that defines it. Several agents share one annotation. */
export function getAnnotations(record: RunRecord, skills: Skill[]): Finding[] {
  const casesByPath = new Map(skills.map(({ path, cases }) => [path, cases]));
  const failures = sortBySeverity(record.skills).flatMap((skill) =>
    describeFailures(record, skill).flatMap(({ id, summary, points }): Finding[] => {
      const source = casesByPath.get(skill.path)?.find((evalCase) => evalCase.id === id)?.source;
      const level = skill.status !== 'passed' && isBlocking(skill, record) ? 'error' : 'warning';
      const message = [`Case "${id}": ${summary}.`, ...points].join('\n');
      return source ? [{ ...source, level, message, title: truncateText(`skillgate: ${skill.name}`, 100) }] : [];
    }),
  );
  const findings = [...record.skills.flatMap(({ problems }) => problems), ...failures, ...record.problems];
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}

export const logInfo = (text: string) => info(escapeLogText(text));
export const logWarning = (text: string) => warning(escapeLogText(text), { title: 'skillgate' });

export function appendJobSummary({ env }: ActionContext, markdown: string): void {
  if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, `${markdown}\n\n`);
}

/** Returns the cause and remedy of a failed GitHub operation, or an empty list. */
export const getWarnings = (result: Result<unknown>) => (result.ok ? [] : [`${result.cause} ${result.remedy}`]);

/** The directory for the record, the reports and each trial's files. */
export function getOutputDirectory(context: ActionContext): string {
  const inputPath = context.getInput('out');
  return inputPath ? resolve(context.checkout, inputPath) : context.createTemporaryDirectory();
}

/** Writes the record and its reports, and sets their paths as the step's outputs. */
export async function writeReports(
  outputDirectory: string,
  record: RunRecord,
  readFile?: TrialFileReader,
): Promise<void> {
  // The runner starts an Action in the workspace, which holds the checkout.
  const paths = await writeRun(outputDirectory, record, { root: process.cwd(), readFile }).catch((error) => {
    // A record that already reports the unusable directory must still be published.
    if (error instanceof FaultError && record.fault?.kind === error.fault.kind) return undefined;
    throw error;
  });
  if (!paths) return;
  setOutput('record', paths.record);
  setOutput('report', paths.html);
  setOutput('junit', paths.junit);
  setOutput('out', outputDirectory);
}
