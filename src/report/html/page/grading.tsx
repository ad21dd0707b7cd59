import { formatCount } from '../../../core/text.ts';
import type { TestRun, Trial } from '../../../record/trial.ts';
import { TEST_RESULTS } from '../../content/failures.ts';
import { StatusIcon } from './controls.tsx';
import { Item, TrialSection } from './item.tsx';
import { Message, Text } from './text.tsx';

export function Assertions({ trial }: { trial: Trial }) {
  const assertionResults = trial.outcome === 'graded' ? trial.checks : [];
  return (
    <TrialSection title="Assertions" isEmpty={assertionResults.length === 0}>
      <ul class="assertions">
        {assertionResults.map(({ text, by, passed, evidence }, index) => (
          <li key={index}>
            <StatusIcon status={passed ? 'passed' : 'failed'} />
            <span>
              <Text text={text} />
            </span>
            <small class="verbatim">
              {by === 'judge' ? <Text text={`Judge: ${evidence}`} /> : <Message text={`Code: ${evidence}`} />}
            </small>
          </li>
        ))}
      </ul>
    </TrialSection>
  );
}

function TestRunItem({ run, isFailed, suffix = '' }: { run: TestRun; isFailed: boolean; suffix?: string }) {
  const description = TEST_RESULTS[run.result] + suffix;
  return <Item name={run.command} texts={[run.output]} startsExpanded={isFailed} {...{ description, isFailed }} />;
}

export function Tests({ trial }: { trial: Trial }) {
  const { tests, wrongKeyTests, commands = [], dependencies = {} } = trial.evidence ?? {};
  const quality = trial.outcome === 'graded' ? trial.quality : undefined;
  const runs = tests ? [tests, ...commands] : commands;
  const versions = Object.entries(dependencies).map((entry) => entry.join(' '));
  return (
    <TrialSection title="Tests" isEmpty={runs.length === 0}>
      {runs.map((run, index) => (
        <TestRunItem key={index} run={run} isFailed={run.result !== 'passed'} />
      ))}
      {wrongKeyTests && (
        <TestRunItem run={wrongKeyTests} isFailed={wrongKeyTests.result === 'passed'} suffix=" with wrong keys" />
      )}
      {versions.length > 0 && (
        <Item name="installed" description={formatCount(versions.length, 'package')} texts={[versions.join('\n')]} />
      )}
      {quality && (
        <small class="verbatim">
          <Text text={`${quality.judged ? 'Judge:' : 'Not judged.'} ${quality.reasoning}`} />
        </small>
      )}
    </TrialSection>
  );
}
