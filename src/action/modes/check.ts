import { setOutput } from '@actions/core';
import { selectSkills } from '../../catalog/changes/select.ts';
import { addEnvironmentWarnings } from '../../catalog/environment-checks.ts';
import { findIgnoredEvals } from '../../catalog/ignored-evals.ts';
import { getAllDiagnostics } from '../../catalog/load.ts';
import { formatCount } from '../../core/text.ts';
import { escapeMarkdown, formatDiagnosticLine } from '../../report/escape.ts';
import { formatFindingCounts, formatFindings, groupFindings } from '../../report/findings.ts';
import type { ActionContext } from '../context.ts';
import { appendJobSummary, logInfo, writeAnnotations } from '../outputs.ts';
import { resolveScope } from '../scope.ts';

const MAX_SUMMARY_FINDINGS = 200;

/** Runs the static checks of the selected skills. It needs no API key and calls no model. */
export async function runCheckMode(context: ActionContext): Promise<number> {
  const scope = await resolveScope(context);
  const selection = await selectSkills(scope);
  // The job that runs the trials can have other programs than this one.
  addEnvironmentWarnings(selection.skills, scope.settings);
  const gitIgnoredFindings = await findIgnoredEvals(scope.root, scope.settings, selection.skills);
  const findings = groupFindings([...getAllDiagnostics(selection), ...gitIgnoredFindings]).flat();
  const hasErrors = findings.some(({ level }) => level === 'error');
  const lines = findings.map(formatDiagnosticLine);
  const summaryLine = `${formatCount(selection.skills.length, 'skill')} checked: ${formatFindingCounts(findings)}`;

  writeAnnotations(findings);
  logInfo([...formatFindings(findings, { showAll: true }), summaryLine].join('\n'));
  const listItems = lines.slice(0, MAX_SUMMARY_FINDINGS).map((line) => `- ${escapeMarkdown(line.slice(0, 1000))}`);
  const omissionNote = lines.length > listItems.length ? ['\nThe log has the rest.'] : [];
  appendJobSummary(context, [`### skillgate: ${summaryLine}`, ...listItems, ...omissionNote].join('\n'));
  setOutput('status', hasErrors ? 'failed' : 'passed');
  return hasErrors ? 1 : 0;
}
