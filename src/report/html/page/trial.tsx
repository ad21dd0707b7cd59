import { Fragment } from 'preact';
import { useContext, useId } from 'preact/hooks';
import { describeFault } from '../../../core/errors.ts';
import { formatCode, formatCount, formatList, formatScore } from '../../../core/text.ts';
import type { CaseResult } from '../../../record/schema.ts';
import type { Trial } from '../../../record/trial.ts';
import { stripControlCharacters } from '../../escape.ts';
import { formatCost, formatDuration } from '../../format.ts';
import { type DisplayStatus, StatusIcon } from './controls.tsx';
import { TrialFilesContext } from './file-content.ts';
import { Files, InputFiles } from './files.tsx';
import { Assertions, Tests } from './grading.tsx';
import { Link, type Selection } from './navigation.tsx';
import { SearchContext } from './search.ts';
import { Message, Text } from './text.tsx';
import { MockCalls, Timeline } from './timeline.tsx';
import { formatTrialReference, selectDefaultTrial, type TrialGroup, type TrialReference } from './trial-references.ts';

function getTrialStatus(trial: Trial): DisplayStatus {
  if (trial.outcome === 'fault') return 'not-measured';
  return trial.passed ? 'passed' : 'failed';
}

/** That no skill was loaded is reported only if the agent decides what to load. */
function describeLoadedSkills(skills: string[] | null, { kind, load }: CaseResult): string | false {
  if (skills?.length) return `loaded ${formatList(skills.map(formatCode), 5)}`;
  return (kind === 'trigger' || load === 'auto') && (skills ? 'loaded no skill' : 'loading unknown');
}

function Outcome({ trial, result, threshold }: { trial: Trial; result: CaseResult; threshold: number }) {
  const { evidence, cached, spent, dir } = trial;
  const reason = trial.outcome === 'fault' ? describeFault(trial.fault) : trial.reason;
  const tokenCount = evidence ? evidence.usage.inputTokens + evidence.usage.outputTokens : 0;
  const facts = [
    trial.outcome === 'graded' && `scored ${formatScore(trial.score, threshold)}`,
    evidence && formatDuration(evidence.durationMs),
    spent.usd === null ? 'cost unknown' : formatCost(spent.usd),
    tokenCount > 0 && formatCount(tokenCount, 'token'),
    cached && 'cached',
    evidence?.ranOutOf && `ran out of ${evidence.ranOutOf}`,
    evidence && describeLoadedSkills(evidence.skillsLoaded, result),
    dir && `saved in \`${dir}\``,
  ];
  return (
    <div>
      <small>
        <Message text={facts.filter(Boolean).join(' · ')} />
      </small>
      {reason && (
        <p class={`callout verbatim ${getTrialStatus(trial)}`}>
          <Message text={reason} />
        </p>
      )}
    </div>
  );
}

interface TrialPaneProps {
  result: CaseResult;
  threshold: number;
  /** The selection of the case. */
  selection: Selection;
  groups: TrialGroup[];
  reference: TrialReference;
  onChange(reference: TrialReference): void;
  /** Undefined for the only pane of a case. */
  onClose?(): void;
}

function PaneHeader({ threshold, selection, groups, reference, onChange, onClose }: TrialPaneProps) {
  const { group, trialIndex } = reference;
  const pattern = useContext(SearchContext);
  const radioName = useId();
  function selectGroup({ currentTarget }: { currentTarget: HTMLSelectElement }) {
    onChange(selectDefaultTrial(groups[currentTarget.selectedIndex] ?? group, pattern));
  }
  // With `autocomplete` on, Back restores the values of controls without an event, and they disagree with the content.
  return (
    <div class="pane-header">
      <h4 class={groups.length > 1 ? 'visually-hidden' : undefined}>
        <Text text={group.label} />
      </h4>
      {groups.length > 1 && (
        <select aria-label="Arm" autocomplete="off" value={group.key} onChange={selectGroup}>
          {groups.map(({ key, label }) => (
            <option key={key} value={key}>
              {stripControlCharacters(label)}
            </option>
          ))}
        </select>
      )}
      <b class="score">{formatScore(group.score, threshold)}</b>
      <span class="pane-actions">
        <Link
          class="permalink"
          to={{ ...selection, trials: [formatTrialReference(reference)] }}
          label="Link to this trial"
        >
          Link
        </Link>
        {onClose && (
          <button type="button" aria-label="Close this trial" onClick={onClose}>
            ×
          </button>
        )}
      </span>
      <fieldset class="chips" aria-label="Trial">
        {group.trials.map((trial, index) => (
          <label key={index}>
            <input
              type="radio"
              name={radioName}
              autocomplete="off"
              checked={index === trialIndex}
              onChange={() => onChange({ group, trialIndex: index })}
            />
            <StatusIcon status={getTrialStatus(trial)} />
            {index + 1}
          </label>
        ))}
      </fieldset>
    </div>
  );
}

/** One column of a case. It always has eight children, which are aligned with those of the adjacent panes. */
export function TrialPane(props: TrialPaneProps) {
  const { result, threshold, reference } = props;
  const trial = reference.group.trials[reference.trialIndex];
  if (!trial) return null;
  return (
    <div class="pane">
      <PaneHeader {...props} />
      <TrialFilesContext.Provider value={trial.evidence?.files ?? []}>
        <Fragment key={formatTrialReference(reference)}>
          <Outcome trial={trial} result={result} threshold={threshold} />
          <Assertions trial={trial} />
          <Tests trial={trial} />
          <Files trial={trial} />
          <InputFiles trial={trial} />
          <Timeline trial={trial} />
          <MockCalls trial={trial} />
        </Fragment>
      </TrialFilesContext.Provider>
    </div>
  );
}
