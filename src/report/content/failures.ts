import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatList, formatScore, truncateMiddle, truncateText } from '../../core/text.ts';
import { getSkillThreshold } from '../../record/blocking.ts';
import { getCaseStatus, getGradedCaseTrials, getTrials, isMisrouted } from '../../record/queries.ts';
import type { CaseResult, RunRecord, SkillResult } from '../../record/schema.ts';
import type { Evidence, GradedTrial, TestRun } from '../../record/trial.ts';
import { stripControlCharacters } from '../escape.ts';
import { groupBy } from './results.ts';

const escapeAsHex = (text: string) =>
  Array.from(new TextEncoder().encode(text), (byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');

function quoteShellWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  // Reports escape these characters, which would change the command, so they are written as hexadecimal escapes.
  if (stripControlCharacters(word) !== word || /[\t\n]|<!--|##|`{20}/.test(word))
    return `$'${word.replace(/[^\w ./-]+/g, escapeAsHex)}'`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Keeps only this result's agent and model, unless `--judge-model` is set, which may need another agent. */
function getRerunFlags(
  { rerunFlags, skills }: Pick<RunRecord, 'rerunFlags' | 'skills'>,
  { path, agent }: SkillResult,
): string[] {
  if (skills.filter((candidate) => candidate.path === path).length < 2 || rerunFlags.includes('--judge-model'))
    return rerunFlags;
  const isCommand = agent.name === 'command';
  const omittedFlags = ['--agent', '--model', ...(isCommand ? [] : ['--agent-command'])];
  const otherFlags = rerunFlags.filter(
    (word, index) => !omittedFlags.includes(word) && !omittedFlags.includes(rerunFlags[index - 1] ?? ''),
  );
  return [
    ...(isCommand ? [] : ['--agent', agent.name]),
    ...(agent.model ? ['--model', agent.model] : []),
    ...otherFlags,
  ];
}

/** The command that runs a skill, or one of its cases, the way this run did. */
export function formatRerunCommand(
  record: Pick<RunRecord, 'rerunFlags' | 'skills' | 'compared'>,
  skill: SkillResult,
  caseId?: string,
): string {
  const path = skill.path.replace(/^-/, './-');
  const command = record.compared ? ['compare', ...record.compared] : ['run'];
  const caseFlags = caseId === undefined ? [] : ['--case', caseId];
  return ['skillgate', ...command, path, ...caseFlags, ...getRerunFlags(record, skill)].map(quoteShellWord).join(' ');
}

/** Why one case failed or has no score, for the comment, the issue, JUnit and the terminal. */
export interface Failure {
  id: string;
  /** Contains no untrusted text, so it needs no escaping. */
  summary: string;
  points: string[];
  excerpts: { label: string; text: string }[];
  command: string;
}

export const TEST_RESULTS: Record<TestRun['result'], string> = {
  passed: 'passed',
  failed: 'failed',
  'timed-out': 'timed out',
  'no-tests': 'ran no test',
};

function formatSummary(result: CaseResult, failedTrials: number, threshold: number): string {
  if (result.score === null) return 'not measured';
  const trialRatio = `${failedTrials} of ${formatCount(result.trials, 'trial')}`;
  if (isMisrouted(result)) return `misrouted in ${trialRatio}`;
  if (result.kind === 'trigger') return `${result.shouldTrigger ? 'missed' : 'false trigger'} in ${trialRatio}`;
  return `scored ${formatScore(result.score, threshold)}${failedTrials ? `, ${trialRatio} failed` : ''}`;
}

function describeFailedAssertions(trials: GradedTrial[]): string[] {
  const failedChecks = trials.flatMap(({ checks }) => checks.filter((check) => !check.passed));
  return [...groupBy(failedChecks, ({ text }) => text)].map(([text, matchingChecks]) => {
    const frequency = trials.length > 1 ? ` in ${matchingChecks.length} of ${trials.length} trials` : '';
    return `“${truncateText(text, 300)}” did not hold${frequency}: ${matchingChecks[0].evidence}`;
  });
}

/** The lines that an excerpt omits: Node's internal stack frames, TAP metadata and blank lines. */
const IRRELEVANT_LINES = /^.*[( ]node:[\w/]+:\d+:\d+\)?\n|^ +(?:---|\.\.\.|duration_ms: .*)\n|^# Subtest: .*\n|^\n/gm;

function getExcerpts(result: CaseResult, { evidence }: GradedTrial): Failure['excerpts'] {
  if (result.kind === 'trigger') return [{ label: 'Prompt', text: evidence.turns[0]?.prompt ?? '' }];
  const runs = [...(evidence.tests ? [evidence.tests] : []), ...evidence.commands]
    .filter((run) => run.result !== 'passed')
    .slice(0, 2)
    .map((run) => ({
      label: `${formatCode(run.command)} ${TEST_RESULTS[run.result]}`,
      text: run.output.replace(IRRELEVANT_LINES, ''),
    }));
  return runs.length ? runs : [{ label: 'Reply', text: evidence.turns.at(-1)?.reply ?? '' }];
}

const MAX_FAILED_CALLS = 5;

/** Lists the first failed tool calls of a trial, which often explain a failure that the reply does not. */
function getFailedCallExcerpts(evidence: Evidence | undefined): Failure['excerpts'] {
  const failedCalls = evidence?.turns.flatMap(({ toolCalls }) => toolCalls.filter(({ failed }) => failed)) ?? [];
  if (failedCalls.length === 0) return [];
  const formatLine = (text: string) => truncateMiddle(text.trim(), 240).replace(/\s+/g, ' ');
  const entries = failedCalls.map(({ name, input, output }) => `${name} ${formatLine(input)}\n  ${formatLine(output)}`);
  const distinctEntries = [...new Set(entries)];
  const omittedCount = distinctEntries.length - MAX_FAILED_CALLS;
  const lines = [
    ...distinctEntries.slice(0, MAX_FAILED_CALLS),
    ...(omittedCount > 0 ? [`… and ${omittedCount} more`] : []),
  ];
  return [{ label: formatCount(failedCalls.length, 'failed tool call'), text: lines.join('\n') }];
}

/** Names the calls of mocked commands and MCP tools that no mock matched in `trials`. */
function describeUnmatchedCalls(trials: GradedTrial[]): string[] {
  const mockCalls = trials.flatMap(({ evidence }) => evidence.mockCalls ?? []);
  const calls = new Set(
    mockCalls.flatMap(({ call, matched }) => (matched ? [] : formatCode(call.replace(/\s+/g, ' ')))),
  );
  return calls.size > 0 ? [`No mock matched ${formatList([...calls], MAX_FAILED_CALLS)}.`] : [];
}

export function describeFailure(record: RunRecord, skill: SkillResult, result: CaseResult): Failure {
  const gradedTrials = getGradedCaseTrials(result);
  const failedTrials = gradedTrials.filter((trial) => !trial.passed);
  const [worstTrial] = gradedTrials.toSorted((a, b) => a.score - b.score);
  const checks = describeFailedAssertions(gradedTrials);
  // From the trial whose reply is shown if it has any, and otherwise from another trial that did not pass.
  const failedCallExcerpts = [
    worstTrial,
    ...getTrials(result).filter((trial) => trial.outcome === 'fault' || !trial.passed),
  ]
    .flatMap((trial) => getFailedCallExcerpts(trial?.evidence))
    .slice(0, 1);
  const points = [
    ...getTrials(result).flatMap((trial) => (trial.outcome === 'fault' ? [describeFault(trial.fault)] : [])),
    ...(failedTrials.length ? failedTrials : gradedTrials).flatMap((trial) => trial.reason ?? []),
    ...describeUnmatchedCalls(failedTrials.length ? failedTrials : gradedTrials),
    ...checks,
    ...(worstTrial?.quality?.judged ? [`The judge on the tests: ${worstTrial.quality.reasoning}`] : []),
  ];
  return {
    id: result.id,
    summary: `${formatSummary(result, failedTrials.length, getSkillThreshold(skill, record))}${result.draft ? ' (draft)' : ''}`,
    points: [...new Set(points)],
    excerpts: [...(worstTrial ? getExcerpts(result, worstTrial) : []), ...failedCallExcerpts].filter(
      ({ text }) => text.trim() !== '',
    ),
    command: formatRerunCommand(record, skill, result.id),
  };
}

/** A skill's failed cases, the lowest first, then those with a fault that the skill's reason does not name. */
export function describeFailures(record: RunRecord, skill: SkillResult): Failure[] {
  const hasOwnFault = (result: CaseResult) =>
    getTrials(result).some((trial) => trial.outcome === 'fault' && !skill.reason.includes(trial.fault.cause));
  return skill.cases
    .filter(
      (result) =>
        getCaseStatus(result, skill, getSkillThreshold(skill, record)) === 'failed' ||
        (result.score === null && hasOwnFault(result)),
    )
    .toSorted((a, b) => (a.score ?? 1) - (b.score ?? 1))
    .map((result) => describeFailure(record, skill, result));
}
