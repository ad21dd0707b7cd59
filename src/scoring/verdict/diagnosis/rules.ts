import type { Diagnosis, Gate } from '../../../record/schema.ts';
import {
  type DiagnosisInputs,
  describeBaseResult,
  describeChangesSinceLastPass,
  describeMissedLoads,
  describeReferenceTests,
  describeSiblingChanges,
  describeSplitTrials,
  findCompetingSiblings,
  getTrialsOfCases,
} from './evidence.ts';
import { findGateFailedByJudge } from './strict-judge.ts';

/** In order of cost. The first two call no model. */
type Experiment = 'reference' | 'baseReference' | 'baseTrials';

/** What the findings decide, or the experiment that would. */
type Step = Diagnosis | { next: Experiment } | { next: 'strongerJudge'; gate: Gate };

const createDiagnosis = (kind: Diagnosis['kind'], summary: string, ...evidence: string[][]): Diagnosis => ({
  kind,
  summary,
  evidence: evidence.flat(),
});

function diagnoseLoadError({ result, base }: DiagnosisInputs): Diagnosis {
  if (base?.has === 'loadable')
    return createDiagnosis('this-change', `This change broke it. ${result.reason}`, [
      "The base branch's version loads.",
    ]);
  if (base?.has === 'unloadable')
    return createDiagnosis('already-broken', `It was broken before this change. ${result.reason}`, [
      "The base branch's version cannot be loaded either.",
    ]);
  return createDiagnosis('undecided', result.reason, base ? ['The skill is new in this change.'] : []);
}

function diagnoseReferenceFailure(findings: DiagnosisInputs): Step {
  const { base, baseReference } = findings;
  const isEdited = base?.has === 'loadable' && !base.sameFiles;
  if (isEdited && !baseReference) return { next: 'baseReference' };
  const evidence = describeReferenceTests(findings);
  if (baseReference?.status === 'passed') {
    const summary = "This change broke it, in the assets: the reference tests fail too, and the base branch's pass.";
    return createDiagnosis('this-change', summary, evidence);
  }
  const { packages, lines } = describeChangesSinceLastPass(findings);
  const baseNote = baseReference?.status === 'failed' ? ', as they do on the base branch' : '';
  const versions = packages ? ` Changed since the last pass: ${packages}.` : '';
  return createDiagnosis(
    'upstream',
    `The assets or upstream broke: the reference tests fail too${baseNote}.${versions}`,
    evidence,
    lines,
  );
}

function diagnoseFromTrials(findings: DiagnosisInputs, gates: Gate[], priorEvidence: string[]): Step {
  const { result, base, baseTrials } = findings;
  const cases = gates.flatMap((gate) => gate.cases);
  // A gate that is too close to call stays so, whatever the base's version does.
  const isClear = gates.some(({ unstable }) => !unstable);
  if (isClear && base?.has === 'loadable' && !base.sameFiles && !baseTrials) return { next: 'baseTrials' };

  const baseGates = (baseTrials?.gates ?? []).filter((gate) => gate.cases.some((id) => cases.includes(id)));
  const splits = gates.map((gate) => describeSplitTrials(findings, gate));
  const evidence = [
    describeBaseResult(findings, cases),
    splits.flat(),
    priorEvidence,
    describeChangesSinceLastPass(findings).lines,
  ];
  const passing = baseGates.filter(({ status, unstable }) => status === 'passed' && !unstable);
  if (baseTrials && passing.length > 0) {
    const mayBeStale = (gate: Gate) =>
      gate.kind === 'build' && getTrialsOfCases(baseTrials, gate.cases).every(({ cached }) => cached);
    const caveat =
      passing.every(mayBeStale) && findings.reference?.status === 'not-measured'
        ? ' Those trials are from the cache, so upstream may have broken since.'
        : '';
    return createDiagnosis(
      'this-change',
      `This change broke it: the base branch's version passes the same cases.${caveat}`,
      ...evidence,
    );
  }
  if (splits.every(({ length }) => length > 0))
    return createDiagnosis(
      'unstable',
      'The skill or its eval is unstable: trials of the same case disagree.',
      ...evidence,
    );

  const failsOnBase =
    base?.sameFiles || base?.has === 'unloadable' || baseGates.some(({ status }) => status === 'failed');
  // The base's version is tried beside the changed siblings, so its failure does not clear the change.
  if (failsOnBase && !base?.sharedChanged && !findings.siblingChanges?.length) {
    const explanation = base?.sameFiles
      ? 'which does not alter the skill for the failing cases'
      : "as the base branch's version fails too";
    const caveat = cases.some((id) => base?.editedCases.includes(id))
      ? ' A failing case is new or edited, so check the case too.'
      : '';
    return createDiagnosis('already-broken', `It was broken before this change, ${explanation}.${caveat}`, ...evidence);
  }
  return createDiagnosis('undecided', `The evidence does not determine the cause. ${result.reason}`, ...evidence);
}

/** Returns the cause of a skill's failure, or the cheapest experiment that could still determine it. */
export function decideDiagnosis(findings: DiagnosisInputs): Step {
  const { result, reference } = findings;
  if (result.status === 'not-measured') return createDiagnosis('secret', `A secret is missing. ${result.reason}`);
  const failed = result.gates.filter(({ status }) => status === 'failed');
  if (failed.length === 0) return diagnoseLoadError(findings);

  const missed = failed.map((gate) => describeMissedLoads(findings, gate));
  const competitors = failed.flatMap((gate) => findCompetingSiblings(findings, gate));
  if (competitors.length > 0) {
    const summary = `Another skill takes its prompts: this change ${describeSiblingChanges(competitors)}.`;
    return createDiagnosis('this-change', summary, ...missed);
  }
  const unexplainedGates = failed.filter((_, index) => missed[index]?.length === 0);
  if (unexplainedGates.length === 0) {
    const summary = 'Its description does not trigger: the agent was left to load the skill, and did not.';
    return createDiagnosis('not-triggered', summary, ...missed);
  }

  const testsFailed = (gate: Gate) =>
    getTrialsOfCases(result, gate.cases).some(({ evidence: { tests } }) => tests && tests.result !== 'passed');
  if (unexplainedGates.some(testsFailed) && !reference) return { next: 'reference' };
  if (reference?.status === 'failed') return diagnoseReferenceFailure(findings);

  const { strongerJudge, threshold } = findings;
  const judgedGate = findGateFailedByJudge(result, unexplainedGates, threshold);
  if (judgedGate && strongerJudge === undefined) return { next: 'strongerJudge', gate: judgedGate };
  const judgeEvidence = strongerJudge?.evidence ?? [];
  if (strongerJudge?.passes && failed.length === 1) {
    const summary = `The judge may be too strict: only judged assertions fail it, and ${strongerJudge.model} passes the same trials. To gate with that model, set judge-model to ${strongerJudge.model}.`;
    return createDiagnosis('strict-judge', summary, judgeEvidence);
  }
  return diagnoseFromTrials(findings, unexplainedGates, [
    ...describeReferenceTests(findings),
    ...judgeEvidence,
    ...missed.flat(),
  ]);
}
