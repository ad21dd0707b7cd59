import { describeFault } from '../../core/errors.ts';
import { formatCode, formatCount, formatList, formatScore, truncateText } from '../../core/text.ts';
import { getSkillThreshold } from '../../record/blocking.ts';
import { findLift } from '../../record/queries.ts';
import type { Regression, RunRecord, SkillResult } from '../../record/schema.ts';
import { formatDuration } from '../format.ts';
import { createDisplayNames, groupResultsBySkill, sortBySeverity } from './results.ts';

type GateComparison = Regression['gates'][number];

export const isRegressed = ({ regression }: SkillResult) => regression?.status === 'regressed';

const filterGates = ({ regression }: SkillResult, status: Regression['status']) =>
  regression?.gates.filter((gate) => gate.status === status) ?? [];

function describeGateChange({ kind, cases, head, base }: GateComparison): string {
  const subject = kind === 'build' ? `the pass rate of ${formatList(cases.map(formatCode))}` : `the ${kind} score`;
  return `${subject} went from ${formatScore(base)} to ${formatScore(head)}`;
}

const listLargestDrops = <Item extends { lift: number }>(items: Item[]) =>
  items.filter(({ lift }) => lift < 0).toSorted((a, b) => a.lift - b.lift);

/** The gates that regressed, then the cases and assertions in them that dropped the most. */
function describeRegression(skill: SkillResult): string {
  const gates = filterGates(skill, 'regressed');
  const caseIds = new Set(gates.flatMap(({ cases }) => cases));
  const cases = listLargestDrops(findLift(skill, 'base')?.cases.filter(({ id }) => caseIds.has(id)) ?? []);
  const assertions = listLargestDrops(cases.flatMap((droppedCase) => droppedCase.assertions));
  const caseTexts = cases.map(
    ({ id, skill: head, other }) => `${formatCode(id)} (${formatScore(other)} to ${formatScore(head)})`,
  );
  const assertionTexts = [...new Set(assertions.map(({ text }) => `“${truncateText(text, 80)}”`))];
  return [
    `${formatList(gates.map(describeGateChange))}.`,
    ...(caseTexts.length > 0 ? [`Cases: ${formatList(caseTexts)}.`] : []),
    ...(assertionTexts.length > 0 ? [`Assertions that hold less often: ${formatList(assertionTexts)}.`] : []),
  ].join(' ');
}

/** The regressed result that the headline describes. */
const findHeadlineRegression = ({ skills }: RunRecord) => sortBySeverity(skills).find(isRegressed);

/** Puts the run's confirmed regressions into its headline, whether or not they block. */
export function addRegressionsToHeadline<Headline extends { verdict: string; reason: string }>(
  headline: Headline,
  record: RunRecord,
): Headline {
  const skill = findHeadlineRegression(record);
  if (!skill) return headline;
  const names = createDisplayNames(record.skills);
  const regressedSkills = groupResultsBySkill(record.skills.filter(isRegressed)).map(([worst]) => worst);
  const otherNames = regressedSkills.filter(({ path }) => path !== skill.path).map(names.skill);
  // The usual reason of a passing run says only that the threshold is met.
  const hasOwnReason =
    record.status !== 'passed' || record.skills.some(({ baseCases }) => baseCases?.status === 'failed');
  const sentences = [
    hasOwnReason && truncateText(headline.reason, 500),
    `${formatCode(names.result(skill))} regressed from the base: ${describeRegression(skill)}`,
    skill.status === 'passed' && `It still meets the threshold of ${getSkillThreshold(skill, record)}.`,
    otherNames.length > 0 && `Also regressed: ${formatList(otherNames.map(formatCode))}.`,
  ];
  return {
    ...headline,
    verdict: `${formatCount(regressedSkills.length, 'regression')}, ${headline.verdict}`,
    reason: sentences.filter(Boolean).join(' '),
  };
}

function describeUsageChanges({ tokens, seconds }: Regression): string[] {
  const describeChange = (
    noun: string,
    { head, base }: { head: number; base: number },
    format: (value: number) => string,
  ) => `${noun} per trial ${head > base ? 'rose' : 'fell'} from ${format(base)} on the base to ${format(head)}.`;
  return [
    ...(tokens ? [describeChange('Tokens', tokens, (count) => count.toLocaleString('en-US'))] : []),
    ...(seconds ? [describeChange('Time', seconds, (count) => formatDuration(1000 * count))] : []),
  ];
}

/** The results of a skill's comparison with its base that the headline does not give. */
export function describeBaseComparison(skill: SkillResult, record: RunRecord): string[] {
  const { regression } = skill;
  if (!regression) return [];
  const inconclusive = formatList(filterGates(skill, 'inconclusive').map(describeGateChange));
  return [
    isRegressed(skill) &&
      skill !== findHeadlineRegression(record) &&
      `It regressed from the base: ${describeRegression(skill)}`,
    inconclusive && `The trials neither confirm nor rule out a regression: ${inconclusive}.`,
    regression.fault && `The comparison with the base is incomplete. ${describeFault(regression.fault)}`,
    ...describeUsageChanges(regression),
  ].flatMap((text) => text || []);
}
