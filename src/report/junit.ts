import { describeFault } from '../core/errors.ts';
import { formatScore, truncateMiddle, truncateText } from '../core/text.ts';
import { getBlockingStatus, getSkillThreshold, hasBlockingFault } from '../record/blocking.ts';
import { findCaseGate, getCaseStatus, getTrials, isBlocking } from '../record/queries.ts';
import type { CaseResult, RunRecord, SkillResult } from '../record/schema.ts';
import { describeBlockingSkill } from './content/blocking.ts';
import { describeFailure, formatRerunCommand } from './content/failures.ts';
import { getSkillNotices } from './content/notices.ts';
import { createDisplayNames, explainStatus, getDiagnosisEvidence } from './content/results.ts';
import { collapseWhitespace, escapeXml } from './escape.ts';
import { formatAgentLabel, SCRIPTED } from './format.ts';
import type { ReportFormat } from './report-format.ts';

interface TestCase {
  name: string;
  durationMs: number;
  /** A test with `system-out` counts as passed. */
  outcome?: { tag: 'failure' | 'error' | 'skipped' | 'system-out'; message: string; text: string };
}

function renderElement(tag: string, attributes: Record<string, string | number>, content = ''): string {
  const attributeTexts = Object.entries(attributes).map(
    ([name, value]) => ` ${name}="${escapeXml(collapseWhitespace(String(value)))}"`,
  );
  return `<${tag}${attributeTexts.join('')}${content ? `>${content}</${tag}>` : '/>'}`;
}

const joinChildren = (children: string[]) => `\n${children.join('\n')}\n`;

function computeTotals(tests: TestCase[], durationMs = tests.reduce((sum, test) => sum + test.durationMs, 0)) {
  const countByTag = (tag: string) => tests.filter(({ outcome }) => outcome?.tag === tag).length;
  return {
    tests: tests.length,
    failures: countByTag('failure'),
    errors: countByTag('error'),
    time: (durationMs / 1000).toFixed(3),
  };
}

function createCaseTest(record: RunRecord, skill: SkillResult, result: CaseResult): TestCase {
  const test = {
    name: result.id,
    durationMs: getTrials(result).reduce((sum, trial) => sum + (trial.evidence?.durationMs ?? 0), 0),
  };
  const status = getCaseStatus(result, skill, getSkillThreshold(skill, record));
  if (status === 'passed') return test;
  if (status === 'skipped') return { ...test, outcome: { tag: 'skipped', message: result.skipped ?? '', text: '' } };

  const { summary, points, excerpts, command } = describeFailure(record, skill, result);
  const excerptTexts = excerpts.map(({ label, text }) => `${label}:\n${truncateMiddle(text, 4000)}`);
  const text = [summary, ...points, ...excerptTexts, `Run this case again: ${command}`].join('\n');
  if (status === 'not-measured') {
    const tag = isBlocking(skill, record) && !result.draft ? 'error' : 'skipped';
    return { ...test, outcome: { tag, message: points[0] ?? skill.reason, text } };
  }
  // Answer and trigger cases are gated by their mean, so a case with a low score is a failure only if its gate fails.
  const tag =
    findCaseGate(result, skill)?.status === 'failed' && getBlockingStatus(skill, record) === 'failed'
      ? 'failure'
      : 'system-out';
  return { ...test, outcome: { tag, message: summary, text } };
}

const BLOCKING_TAGS = { failed: 'failure', 'not-measured': 'error' } as const;

/** A test for the skill's status if no case has that status, for example if it cannot be loaded or has no evals. */
function createStatusTests(record: RunRecord, skill: SkillResult, tests: TestCase[]): TestCase[] {
  const blockingStatus = getBlockingStatus(skill, record);
  if (skill.status === 'passed' && !blockingStatus) return [];
  const tag = blockingStatus ? BLOCKING_TAGS[blockingStatus] : 'skipped';
  if (tests.some(({ outcome }) => outcome?.tag === tag)) return [];
  const text = `${skill.reason}\nRun it again: ${formatRerunCommand(record, skill)}`;
  return [
    {
      name: skill.name,
      durationMs: 0,
      outcome: { tag, message: describeBlockingSkill(skill, record) ?? explainStatus(skill), text },
    },
  ];
}

interface Suite {
  name: string;
  tests: TestCase[];
  properties: Record<string, string>;
  output: string[];
}

function renderSuite({ name, tests, properties, output }: Suite, record: RunRecord): string {
  const label = record.scripted ? `${name} (scripted model)` : name;
  const cases = tests.map(({ name, durationMs, outcome }) => {
    const message = outcome?.tag === 'system-out' ? undefined : { message: truncateText(outcome?.message ?? '', 1000) };
    const content = outcome && renderElement(outcome.tag, { ...message }, escapeXml(outcome.text));
    return renderElement('testcase', { name, classname: label, time: (durationMs / 1000).toFixed(3) }, content);
  });
  const skippedCount = tests.filter(({ outcome }) => outcome?.tag === 'skipped').length;
  return renderElement(
    'testsuite',
    { name: label, ...computeTotals(tests), skipped: skippedCount, timestamp: record.startedAt.slice(0, 19) },
    joinChildren([
      renderElement(
        'properties',
        {},
        joinChildren(Object.entries(properties).map(([name, value]) => renderElement('property', { name, value }))),
      ),
      ...cases,
      renderElement('system-out', {}, escapeXml([...(record.scripted ? [SCRIPTED] : []), ...output].join('\n'))),
    ]),
  );
}

/** A suite for each skill and agent, and a test for each case. A suite fails exactly when its skill blocks. */
export function renderJunit(record: RunRecord): string {
  const names = createDisplayNames(record.skills);
  const suites = record.skills.map((skill): Suite => {
    // The cases of a skill that cannot be loaded never ran: that is one failure, not an error for each.
    const executedCases = skill.status === 'failed' && skill.score === null ? [] : skill.cases;
    const tests = executedCases.map((result) => createCaseTest(record, skill, result));
    return {
      name: names.result(skill),
      tests: [...tests, ...createStatusTests(record, skill, tests)],
      properties: {
        path: skill.path,
        agent: formatAgentLabel(skill.agent),
        status: skill.status,
        ...(skill.score !== null && { score: formatScore(skill.score, getSkillThreshold(skill, record)) }),
        threshold: String(getSkillThreshold(skill, record)),
        cost: skill.spent.usd?.toFixed(4) ?? 'unknown',
      },
      output: [
        explainStatus(skill),
        ...getDiagnosisEvidence(skill),
        ...getSkillNotices(skill, record).map(({ text }) => text),
      ],
    };
  });
  if (record.fault) {
    const outcome = {
      tag: hasBlockingFault(record) ? ('error' as const) : ('skipped' as const),
      message: record.fault.cause,
      text: describeFault(record.fault),
    };
    const properties = { fault: record.fault.kind };
    suites.push({ name: 'skillgate', tests: [{ name: 'run', durationMs: 0, outcome }], properties, output: [] });
  }
  if (record.blockingWeakened?.length) {
    const text = record.blockingWeakened.join('\n');
    const outcome = { tag: 'failure' as const, message: 'The change weakens the gate.', text };
    const properties = { 'fail-on': 'weakened-evals' };
    suites.push({
      name: 'skillgate',
      tests: [{ name: 'weakened-evals', durationMs: 0, outcome }],
      properties,
      output: [],
    });
  }
  const rootAttributes = {
    name: 'skillgate',
    ...computeTotals(
      suites.flatMap(({ tests }) => tests),
      record.durationMs,
    ),
  };
  const root = renderElement(
    'testsuites',
    rootAttributes,
    joinChildren(suites.map((suite) => renderSuite(suite, record))),
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root}\n`;
}

export const JUNIT_FORMAT: ReportFormat = {
  fileName: 'junit.xml',
  isOwnContent: (text) => /^<\?xml[^>]*>\s*<testsuites name="skillgate"/.test(text),
  render: renderJunit,
};
