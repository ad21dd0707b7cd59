import { useContext } from 'preact/hooks';
import { formatCount, formatScore } from '../../../core/text.ts';
import { getSkillThreshold } from '../../../record/blocking.ts';
import { type CaseStatus, getCaseStatus } from '../../../record/queries.ts';
import type { CaseResult, Gate, RunRecord } from '../../../record/schema.ts';
import { getSkillNotices } from '../../content/notices.ts';
import { isRegressed } from '../../content/regression.ts';
import { explainStatus, getDiagnosisEvidence } from '../../content/results.ts';
import { formatRange } from '../../format.ts';
import { describeLastPass } from '../../markdown/issue.ts';
import { CaseSection } from './case.tsx';
import { ScoreChart } from './charts.tsx';
import { Disclosure, StatusIcon, usePagination } from './controls.tsx';
import { Notices } from './header.tsx';
import { NavigationContext, type Selection } from './navigation.tsx';
import { Metric } from './overview.tsx';
import { RegressionTable } from './regression.tsx';
import type { SearchResult } from './search.ts';
import { Message, MessageList, Text } from './text.tsx';

const CASES_PER_PAGE = 100;
const STATUS_ORDER: CaseStatus[] = ['failed', 'not-measured', 'passed', 'skipped'];

function GateScore({ gate, threshold }: { gate: Gate; threshold: number }) {
  const { kind, cases, status, interval, trials, unstable } = gate;
  const intervalText = interval && `${kind === 'build' ? 'pass share ' : ''}${formatRange(interval)}`;
  const note = [formatCount(trials, 'trial'), intervalText, unstable && 'unstable'].filter(Boolean).join(' · ');
  return (
    <li>
      <Text text={kind === 'build' ? `build case ${cases[0]}` : formatCount(cases.length, `${kind} case`)} />
      <Metric cell={{ text: formatScore(gate.score, threshold), note }}>
        {gate.score !== null && (
          <ScoreChart
            value={gate.score}
            interval={kind === 'build' ? null : interval}
            threshold={threshold}
            status={status}
          />
        )}
      </Metric>
    </li>
  );
}

interface SkillProps extends SearchResult {
  record: RunRecord;
  selection: Selection;
  /** Set if a link points to this skill or to one of its cases. */
  target?: Selection;
}

interface CaseListProps extends SkillProps {
  results: CaseResult[];
  /** The field of a selection that holds the ID of one of `results`. */
  idField: 'case' | 'baseCase';
}

/** Lists cases with the lowest first. */
function CaseList({ record, skill, selection, target, isContentMatch, results, idField }: CaseListProps) {
  const gatedSkill = idField === 'case' ? skill : { ...skill, gates: skill.baseCases?.gates ?? [] };
  const rankedCases = results
    .map((result) => ({ result, status: getCaseStatus(result, gatedSkill, getSkillThreshold(skill, record)) }))
    .sort(
      (first, second) =>
        STATUS_ORDER.indexOf(first.status) - STATUS_ORDER.indexOf(second.status) ||
        Number(first.result.score) - Number(second.result.score),
    );
  const targetIndex = rankedCases.findIndex(({ result }) => result.id === target?.[idField]);
  const [visibleCases, showMoreButton] = usePagination(rankedCases, CASES_PER_PAGE, 'case', targetIndex);
  return (
    <>
      {visibleCases.map(({ result, status }, index) => (
        <CaseSection
          key={result.id}
          {...{ record, skill, result, status }}
          selection={{ ...selection, [idField]: result.id }}
          target={index === targetIndex ? target : undefined}
          startsExpanded={
            index === 0 && targetIndex < 0 && (isContentMatch || status === 'failed' || isRegressed(skill))
          }
        />
      ))}
      {showMoreButton}
    </>
  );
}

function SkillDetails(props: SkillProps) {
  const { record, skill, cases, baseCases } = props;
  const showsLastPass = skill.trend && (skill.status === 'failed' || skill.trend.dropped);
  return (
    <div class="skill-details">
      <MessageList messages={[...getDiagnosisEvidence(skill), ...(showsLastPass ? [describeLastPass(skill)] : [])]} />
      <Notices notices={getSkillNotices(skill, record)} />
      {skill.gates.some((gate) => gate.score !== null) && (
        <ul class="gates" aria-label="Gated scores">
          {skill.gates.map((gate) => (
            <GateScore key={gate.cases[0]} gate={gate} threshold={getSkillThreshold(skill, record)} />
          ))}
        </ul>
      )}
      {skill.regression && <RegressionTable regression={skill.regression} />}
      <CaseList {...props} results={cases} idField="case" />
      {baseCases.length > 0 && (
        <>
          <p class="case-group muted">The cases of the base commit, which do not affect the status</p>
          <CaseList {...props} results={baseCases} idField="baseCase" />
        </>
      )}
    </div>
  );
}

export function SkillSection({
  name,
  startsExpanded,
  ...props
}: SkillProps & { name: string; startsExpanded: boolean }) {
  const { record, skill, selection, target } = props;
  const { saveSelection } = useContext(NavigationContext);
  const summary = (
    <>
      <StatusIcon status={skill.status} />
      <h2>
        <Text text={name} />
      </h2>
      <b class="score">
        {isRegressed(skill) && <span class="tag">regressed</span>}
        {formatScore(skill.score, getSkillThreshold(skill, record))}
      </b>
      <span class="status-reason">
        <Message text={explainStatus(skill)} />
      </span>
    </>
  );
  return (
    <Disclosure
      class="skill"
      {...{ startsExpanded, target, summary }}
      onUserToggle={(isExpanded) => saveSelection(isExpanded ? selection : {})}
    >
      {() => <SkillDetails {...props} />}
    </Disclosure>
  );
}
