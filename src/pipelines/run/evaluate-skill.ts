import { posix } from 'node:path';
import { filterScoredCases } from '../../catalog/evals/case.ts';
import { getPreviousResults, type HistoryEntry, maskOtherJudges } from '../../record/history.ts';
import type { Diagnostic, SkillResult } from '../../record/schema.ts';
import { addUsage, NO_USAGE, type Trial } from '../../record/trial.ts';
import { JUDGE_VERSION } from '../../scoring/grade/judge/version.ts';
import { createUnmeasuredVerdict, decideSkill } from '../../scoring/verdict/decide.ts';
import type { CaseTrials } from '../../scoring/verdict/scores.ts';
import { type EvalsChange, findEvalsChange } from './base-cases.ts';
import { compareWithBase } from './base-comparison.ts';
import { addBaseVersion } from './base-version.ts';
import type { RunContext } from './context.ts';
import type { BaseOutcome } from './diagnose.ts';
import type { CasePlan, SkillPlan } from './plan.ts';
import { checkForDrop, describeCase, getArmAsGated, runTrialsUntilDecided } from './rounds.ts';
import { gradeWithStrongerJudge } from './stronger-judge.ts';

/** Trials that only test for a drop stop at this share of the budget, which leaves the rest for diagnoses. */
const BUDGET_FOR_DROPS = 0.75;

function hasBudgetForDrops({ runtime }: RunContext, { settings }: SkillPlan): boolean {
  // Where a regression blocks, these trials decide the verdict.
  const budgetShare = settings['fail-on'].includes('regression') ? 1 : BUDGET_FOR_DROPS;
  return (runtime.spent.usd ?? 0) < budgetShare * runtime.maxUsd;
}

const clearSpent = (trial: Trial): Trial => ({ ...trial, spent: NO_USAGE });

function getCaseTrials(casePlan: CasePlan): CaseTrials {
  const entries = Object.entries(casePlan.arms).map(([name, arm]) => [
    name,
    name === arm.name ? arm.trials : arm.trials.map(clearSpent),
  ]);
  return { case: describeCase(casePlan), arms: Object.fromEntries(entries) };
}

/** The skill's diagnostics, and the agent's error if it could not load the skill. */
function getDiagnostics({ skill, casePlans }: SkillPlan): Diagnostic[] {
  const loadError = casePlans.find(({ arms }) => arms.skill?.skillLoadError)?.arms.skill?.skillLoadError;
  if (!loadError) return skill.problems;
  const file = posix.join(skill.path, 'SKILL.md');
  return [
    { level: 'error', in: 'skill', file, message: `${loadError}. Correct its SKILL.md, or its plugin's manifest.` },
    ...skill.problems,
  ];
}

/** The plans of the cases that can run and that make up the skill's score. */
const getRunnablePlans = ({ fault, casePlans }: SkillPlan) =>
  fault ? [] : filterScoredCases(casePlans).filter(({ arms }) => arms.skill);

/** Runs the drafts that are in no gate. They decide nothing, so they get one trial unless `trials` is set. */
async function runDraftTrials({ fault, casePlans, settings }: SkillPlan): Promise<void> {
  const draftPlans = fault ? [] : [...new Set(casePlans).difference(new Set(filterScoredCases(casePlans)))];
  const arms = draftPlans.flatMap((casePlan) => [...new Set(Object.values(casePlan.arms))]);
  await Promise.all(arms.map((arm) => arm.ensureTrialCount(arm.name === 'no-skill' ? 1 : (settings.trials ?? 1), 0)));
}

/** `previousResults` overrides the skill's history. It must be what the verdict on these trials is given. */
function getRoundOptions(run: RunContext, skillPlan: SkillPlan, previousResults?: HistoryEntry[]) {
  const { history } = run.request;
  const { skill, settings, target } = skillPlan;
  const isProven = getPreviousResults(history, skill.path, target.info, false).some(({ score }) => score !== null);
  const { threshold, trials } = settings;
  return {
    isProven,
    getStoppingOptions: () => ({
      threshold,
      trials,
      previousResults: previousResults ?? getPastResults(run, skillPlan),
    }),
  };
}

/** The history that is comparable with the plan's trials: scripted results with scripted ones, real with real. */
function getPastResults(run: RunContext, { skill, target }: SkillPlan): HistoryEntry[] {
  // The history has scores of all cases, which a score of only some cases cannot be compared with.
  if (skill.changedSiblings || skill.omittedCaseCount) return [];
  const results = getPreviousResults(run.request.history, skill.path, target.info, run.isScripted);
  return maskOtherJudges(results, { model: run.judge.backend.model, version: JUDGE_VERSION });
}

/** The skill's verdict from the trials that it has so far. `overrides` substitutes other cases or facts. */
function decideSkillPlan(
  run: RunContext,
  skillPlan: SkillPlan,
  overrides: Partial<Parameters<typeof decideSkill>[0]> = {},
): SkillResult {
  const { threshold, trials, 'require-evals': requireEvals } = skillPlan.settings;
  const { skill, target, digest, casePlans, fault } = skillPlan;
  const result = decideSkill({
    skill: { name: skill.name, path: skill.path, evalFiles: skill.evalFiles, problems: getDiagnostics(skillPlan) },
    agent: target.info,
    digest,
    threshold,
    trials,
    requireEvals,
    cases: casePlans.map(getCaseTrials),
    fault,
    previousResults: getPastResults(run, skillPlan),
    ...overrides,
  });
  return {
    ...result,
    ...(threshold !== run.request.settings.threshold && { threshold }),
    ...(skill.changedSiblings && { changedSiblings: skill.changedSiblings }),
    ...(skill.omittedCaseCount && { omittedCaseCount: skill.omittedCaseCount }),
  };
}

/** Runs the base version of the skill on the cases of the gates that `result` failed. */
async function runBaseVersion(run: RunContext, skillPlan: SkillPlan, result: SkillResult): Promise<BaseOutcome> {
  const failedIds = new Set(result.gates.filter(({ status }) => status === 'failed').flatMap(({ cases }) => cases));
  const failedPlans = getRunnablePlans(skillPlan).filter((casePlan) => failedIds.has(casePlan.case.id));
  if (failedPlans.length === 0 || !(await skillPlan.addBase(failedPlans))) return { kind: 'none' };
  if (failedPlans.every(({ arms }) => arms.base === arms.skill)) return { kind: 'same' };
  await runTrialsUntilDecided(failedPlans, { ...getRoundOptions(run, skillPlan, []), arm: 'base' });
  return {
    kind: 'ran',
    result: decideSkillPlan(run, skillPlan, {
      skill: skillPlan.skill,
      cases: getArmAsGated(failedPlans, 'base'),
      previousResults: [],
    }),
  };
}

/** Runs the skill under test on the base's cases. A gate that passes on shared trials alone gets no further trial. */
async function runBaseCases(
  run: RunContext,
  skillPlan: SkillPlan,
  change: EvalsChange,
): Promise<SkillResult | undefined> {
  const { casePlans, fault } = await skillPlan.planBaseCases(change);
  if (casePlans.length === 0) return undefined;
  const sharedArms = new Set(skillPlan.casePlans.map(({ arms }) => arms.skill));
  const decideBaseCases = () => {
    const cases = casePlans.map(({ case: evalCase, arms: { skill: arm } }) => ({
      case: evalCase,
      arms: { skill: sharedArms.has(arm) ? arm?.trials.map(clearSpent) : arm?.trials },
    }));
    return decideSkillPlan(run, skillPlan, { cases, fault, previousResults: [] });
  };
  const undecidedIds = new Set(
    decideBaseCases().gates.flatMap(({ status, cases }) => (status === 'passed' ? [] : cases)),
  );
  const undecidedPlans = casePlans.filter((casePlan) => undecidedIds.has(casePlan.case.id));
  if (!fault) await runTrialsUntilDecided(undecidedPlans, { ...getRoundOptions(run, skillPlan, []), arm: 'skill' });
  return decideBaseCases();
}

/** Runs the trials that decide one skill's gates under one agent configuration, and those of its comparison arms. */
async function runGateTrials(run: RunContext, skillPlan: SkillPlan): Promise<void> {
  const casePlans = getRunnablePlans(skillPlan);
  await Promise.all([
    runTrialsUntilDecided(casePlans, { ...getRoundOptions(run, skillPlan), arm: 'skill' }),
    ...casePlans.map(({ arms }) => arms['no-skill']?.ensureTrialCount(1, 0)),
  ]);
  await Promise.all(casePlans.map(({ arms }) => arms.base?.ensureTrialCount(arms.skill?.trials.length ?? 0, 1)));
}

/** Adds the trials that compare the skill with its base version to `result`, which is the verdict without them. */
async function addBaseComparison(run: RunContext, skillPlan: SkillPlan, result: SkillResult): Promise<SkillResult> {
  const regression = await compareWithBase(run, skillPlan, {
    ...getRoundOptions(run, skillPlan),
    casePlans: getRunnablePlans(skillPlan),
    isAffordable: () => hasBudgetForDrops(run, skillPlan),
  });
  const updated = { ...decideSkillPlan(run, skillPlan), regression };
  if (updated.status !== 'not-measured') return updated;
  // The verdict did not need the added trials, so a fault in them does not remove it.
  return { ...result, cases: updated.cases, lifts: updated.lifts, spent: updated.spent, regression };
}

/** The result of a skill that passed its gates, with the comparisons against the base's version and the base's cases. */
async function checkPassedChange(run: RunContext, skillPlan: SkillPlan, result: SkillResult): Promise<SkillResult> {
  const skillPairs = await run.loadSkillPairs();
  const change = skillPairs && findEvalsChange(skillPairs, run.request.root, skillPlan.skill.path);
  if (change?.fault) return { ...result, ...createUnmeasuredVerdict(change.fault), unstable: false, trend: undefined };

  // The base's cases can add trials to the arms that they share with the head's, so they run first.
  const onBaseCases = change && (await runBaseCases(run, skillPlan, change));
  const compared = await addBaseComparison(run, skillPlan, decideSkillPlan(run, skillPlan));
  if (!onBaseCases) return compared;
  const { status, score, reason, gates, cases, spent } = onBaseCases;
  return { ...compared, baseCases: { status, score, reason, gates, cases }, spent: addUsage([compared.spent, spent]) };
}

/** If the skill passes its gates, runs the trials that confirm or rule out a drop from its history. */
async function runDropCheck(run: RunContext, skillPlan: SkillPlan, isAffordable: () => boolean): Promise<void> {
  if (decideSkillPlan(run, skillPlan).status !== 'passed') return;
  await checkForDrop(getRunnablePlans(skillPlan), getRoundOptions(run, skillPlan).getStoppingOptions(), isAffordable);
}

/** After `runGateTrials`: runs the follow-up trials (drop check, comparisons, diagnosis) and returns the result. */
async function finalizeSkillResult(run: RunContext, skillPlan: SkillPlan): Promise<SkillResult> {
  const { runtime } = run;
  const { weekly, root, compare, weakened } = run.request;
  const stoppingOptions = getRoundOptions(run, skillPlan).getStoppingOptions();
  if (weekly) await runDropCheck(run, skillPlan, () => hasBudgetForDrops(run, skillPlan));
  const result = decideSkillPlan(run, skillPlan);
  // `compare` already runs both versions, and has no change to diagnose.
  if (compare) return result;
  const isChangeGated = weakened !== undefined;
  if (result.status === 'passed') return isChangeGated ? checkPassedChange(run, skillPlan, result) : result;
  if (result.status !== 'failed' && result.fault?.kind !== 'secret') return result;

  const { diagnoseFailure } = await import('./diagnose.ts');
  const diagnosis = await diagnoseFailure({
    runtime,
    version: { root, skill: skillPlan.skill },
    result,
    previousResults: stoppingOptions.previousResults,
    findBase: () => run.bases.of(skillPlan.skill),
    tryBase: () => runBaseVersion(run, skillPlan, result),
    tryStrongerJudge: (gate) => gradeWithStrongerJudge(run, skillPlan, gate),
  });
  const diagnosed = decideSkillPlan(run, skillPlan);
  // If the service is broken for both versions, base trials would show nothing about the change.
  if (!isChangeGated || diagnosed.score === null || diagnosis.kind === 'upstream') return { ...diagnosed, diagnosis };
  const compared = await addBaseComparison(run, skillPlan, diagnosed);
  return compared.status === 'failed' ? { ...compared, diagnosis } : compared;
}

/** `runGateTrials`, which resolves to the call of `finalizeSkillResult`. */
export async function runGates(run: RunContext, skillPlan: SkillPlan): Promise<() => Promise<SkillResult>> {
  await runGateTrials(run, skillPlan);
  // The other skills' gates would leave no budget for this check. A skill that gets no budget is deferred instead.
  if (run.request.schedule?.isBudgetLimited) await runDropCheck(run, skillPlan, () => true);
  return async () => {
    // Drafts run after every skill's gates, so that they spend nothing that a gate needs.
    await runDraftTrials(skillPlan);
    return addBaseVersion(run, skillPlan, await finalizeSkillResult(run, skillPlan));
  };
}
