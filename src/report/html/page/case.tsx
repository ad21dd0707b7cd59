import { useContext, useMemo } from 'preact/hooks';
import { formatScore } from '../../../core/text.ts';
import { getSkillThreshold } from '../../../record/blocking.ts';
import type { CaseStatus } from '../../../record/queries.ts';
import type { CaseResult, RunRecord, SkillResult } from '../../../record/schema.ts';
import { formatRerunCommand } from '../../content/failures.ts';
import { getCaveats } from '../../content/notices.ts';
import { formatPassCount } from '../../content/results.ts';
import { formatArmLabel, formatSigned } from '../../format.ts';
import { CopyableCommand, Disclosure, StatusIcon, useResettableState } from './controls.tsx';
import { Link, NavigationContext, type Selection } from './navigation.tsx';
import { SearchContext } from './search.ts';
import { Message, Text, TextBlock } from './text.tsx';
import { TrialPane } from './trial.tsx';
import {
  formatTrialReference,
  listTrialGroups,
  parseTrialReference,
  selectDefaultTrial,
  selectUnusedTrial,
  type TrialReference,
} from './trial-references.ts';

const MAX_PANES = 3;

interface CaseProps {
  record: RunRecord;
  skill: SkillResult;
  result: CaseResult;
}

/** The pass rate of each assertion in the `skill` arm and in each other arm. With one trial per arm it adds nothing. */
function PassRateTables({ record, skill, result }: CaseProps) {
  if (result.arms.every(({ trials }) => trials.length < 2)) return null;
  const tables = skill.lifts.map(({ against, cases }) => {
    const assertions = cases.find(({ id }) => id === result.id)?.assertions ?? [];
    const headers = [
      'Pass rate',
      formatArmLabel('skill', record.labels),
      formatArmLabel(against, record.labels),
      'Difference',
    ];
    return (
      assertions.length > 0 && (
        <table key={against} class="pass-rates">
          <thead>
            <tr>
              {headers.map((header) => (
                <th key={header} scope="col">
                  <Text text={header} />
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {assertions.map(({ text, skill: skillRate, other: otherRate, lift }) => (
              <tr key={text}>
                <td>
                  <Text text={text} />
                </td>
                <td>{formatScore(skillRate)}</td>
                <td>{formatScore(otherRate)}</td>
                <td>{formatSigned(lift)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )
    );
  });
  return <>{tables}</>;
}

function formatCaseFacts({ record, result }: CaseProps): string {
  const { kind, shouldTrigger, trials, repeats, arms } = result;
  const otherArms = arms.filter(({ arm, score }) => arm !== 'skill' && score !== null);
  return [
    kind === 'trigger' ? `should ${shouldTrigger ? '' : 'not '}trigger` : kind,
    ...(trials ? [`${formatPassCount(result)} trials passed`] : []),
    ...(repeats
      ? [`pass@${repeats.k} ${formatScore(repeats.passAtK)}`, `pass^${repeats.k} ${formatScore(repeats.passPowK)}`]
      : []),
    ...otherArms.map(({ arm, score }) => `${formatArmLabel(arm, record.labels)}: ${formatScore(score)}`),
  ].join(' · ');
}

function CaseSummary({ status, ...props }: CaseProps & { status: CaseStatus }) {
  const { record, skill, result } = props;
  return (
    <>
      <StatusIcon status={status} />
      <h3>
        <Text text={result.name && result.name !== result.id ? `${result.id}: ${result.name}` : result.id} />
      </h3>
      <small>
        <Text text={formatCaseFacts(props)} />
      </small>
      <b class="score">
        {getCaveats(skill, [result]).map(({ label, explanation }) => (
          <span key={label} class="tag" title={explanation}>
            {label}
          </span>
        ))}
        {formatScore(result.score, getSkillThreshold(skill, record))}
      </b>
    </>
  );
}

interface CaseSectionProps extends CaseProps {
  status: CaseStatus;
  selection: Selection;
  /** Set if a link points to this case. */
  target?: Selection;
  startsExpanded: boolean;
}

export function CaseSection({ status, selection, target, startsExpanded, ...props }: CaseSectionProps) {
  const { record, skill, result } = props;
  const { saveSelection } = useContext(NavigationContext);
  const pattern = useContext(SearchContext);
  const groups = useMemo(() => listTrialGroups(record, skill, result), [record, skill, result]);
  const requestedTrials = target?.trials ?? [];
  const linkedPanes = requestedTrials.flatMap((text) => parseTrialReference(groups, text) ?? []);
  const [panes, setPanes] = useResettableState(
    () =>
      linkedPanes.length > 0
        ? linkedPanes.slice(0, MAX_PANES)
        : groups.filter(({ isOtherAgent }) => !isOtherAgent).map((group) => selectDefaultTrial(group, pattern)),
    [groups, target, pattern],
  );
  const selectPanes = (references: TrialReference[]) => ({
    ...selection,
    trials: references.map(formatTrialReference),
  });
  function updatePanes(references: TrialReference[]) {
    setPanes(references);
    saveSelection(selectPanes(references));
  }

  function renderContent() {
    const unusedTrial = panes.length < MAX_PANES && selectUnusedTrial(groups, panes);
    const isCurrentCase = selection.case !== undefined;
    return (
      <div class="case-content">
        <div class="toolbar">
          {unusedTrial && (
            <button type="button" onClick={() => updatePanes([...panes, unusedTrial])}>
              Compare with another trial
            </button>
          )}
          <Link class="permalink" to={selectPanes(panes)}>
            Link to this case
          </Link>
        </div>
        {linkedPanes.length < requestedTrials.length && (
          <p class="callout not-measured">This case does not have every trial in the link.</p>
        )}
        {result.expectedOutput && (
          <div class="expected-output">
            <small class="entry-label">Expected output</small>
            <TextBlock text={result.expectedOutput} isProse />
          </div>
        )}
        {result.skipped === undefined ? (
          panes.length === 0 && <p class="muted">No trial ran.</p>
        ) : (
          <p>
            <Message text={`Left out of the score: ${result.skipped}`} />
          </p>
        )}
        <div class="panes">
          {panes.map((reference, index) => (
            <TrialPane
              key={index}
              {...{ result, selection, groups, reference }}
              threshold={getSkillThreshold(skill, record)}
              onChange={(nextReference) => updatePanes(panes.with(index, nextReference))}
              onClose={panes.length > 1 ? () => updatePanes(panes.toSpliced(index, 1)) : undefined}
            />
          ))}
        </div>
        {isCurrentCase && result.skipped === undefined && (
          <>
            <PassRateTables {...props} />
            <CopyableCommand command={formatRerunCommand(record, skill, result.id)} />
          </>
        )}
      </div>
    );
  }

  const skillSelection = { skill: selection.skill, agent: selection.agent };
  return (
    <Disclosure
      class="case"
      {...{ startsExpanded, target }}
      summary={<CaseSummary {...props} status={status} />}
      onUserToggle={(isExpanded) => saveSelection(isExpanded ? selectPanes(panes) : skillSelection)}
    >
      {renderContent}
    </Disclosure>
  );
}
