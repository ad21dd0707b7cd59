import { ChangedPaths } from '../../catalog/changes/dependency-changes.ts';
import type { Selection } from '../../catalog/changes/select.ts';
import { getDependencies, hashRevision } from '../../catalog/dependency-set.ts';
import { hashFiles } from '../../catalog/digest.ts';
import { type Case, getTestFiles } from '../../catalog/evals/case.ts';
import type { Change } from '../../catalog/git/git.ts';
import { findFirstError, type Skill, type SkillRevision } from '../../catalog/skill.ts';
import { hashJson } from '../../core/hash.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import type { HistoryEntry } from '../../record/history.ts';
import type { Diagnosis, Gate, SkillResult, Verification } from '../../record/schema.ts';
import type { DiagnosisInputs } from '../../scoring/verdict/diagnosis/evidence.ts';
import { addProjectFileEvidence } from '../../scoring/verdict/diagnosis/project-files.ts';
import { addQuestionDiagnosis } from '../../scoring/verdict/diagnosis/question.ts';
import { decideDiagnosis } from '../../scoring/verdict/diagnosis/rules.ts';
import { type SecondGrading, summarizeSecondGrading } from '../../scoring/verdict/diagnosis/strict-judge.ts';
import { SETTINGS_FILES } from '../../settings/load.ts';
import { applySkillSettings } from '../../settings/schema.ts';
import { hasReferenceTests } from '../verify/detect-suites.ts';
import { verifySkill } from '../verify/verify.ts';

/** `none`: there is no base version to run. `same`: it does not differ for these cases. */
export type BaseOutcome = { kind: 'none' | 'same' } | { kind: 'ran'; result: SkillResult };

/** A skill that failed or lacks a secret, and the means to find out why. */
interface DiagnosisContext {
  runtime: Runtime;
  version: SkillRevision;
  result: SkillResult;
  previousResults: HistoryEntry[];
  /** The skill as the base commit has it, if it does. */
  findBase(): Promise<SkillRevision | undefined>;
  /** Runs the base version on the cases of the gates that failed, under the same stopping rule. */
  tryBase(): Promise<BaseOutcome>;
  /** Has a stronger model grade the saved trials of `gate`. Resolves to undefined if there is no such model. */
  tryStrongerJudge(gate: Gate): Promise<SecondGrading | undefined>;
}

/** The reference tests involve no agent, so all the agents of a run share one result. */
const verificationsBySkill = new WeakMap<Skill, Promise<Verification>>();

function verifyOnce(runtime: Runtime, version: SkillRevision): Promise<Verification> {
  const verification = verificationsBySkill.get(version.skill) ?? verifySkill(runtime, version);
  verificationsBySkill.set(version.skill, verification);
  return verification;
}

function hashCase(root: string, evalCase: Case): string {
  return hashJson([
    { ...evalCase, source: undefined },
    hashFiles(root, [...evalCase.files, ...getTestFiles(evalCase)]),
  ]);
}

function compareWithBase(
  { runtime, version, result }: DiagnosisContext,
  { tree, change }: { tree: Selection['tree']; change: Change },
  base?: SkillRevision,
): DiagnosisInputs['base'] {
  if (!base) return { has: 'none', sameFiles: false, editedCases: [], sharedChanged: false };
  const { root, skill } = version;
  const dependencies = getDependencies(tree, runtime.request.settings, skill);
  const baseCaseHashes = new Set(base.skill.cases.map((evalCase) => hashCase(base.root, evalCase)));
  return {
    has: findFirstError(base.skill, 'skill') ? 'unloadable' : 'loadable',
    sameFiles: hashRevision(base) === result.digest,
    editedCases: skill.cases.filter((evalCase) => !baseCaseHashes.has(hashCase(root, evalCase))).map(({ id }) => id),
    sharedChanged:
      change.files.some((file) => SETTINGS_FILES.includes(file)) ||
      new ChangedPaths(tree, change.files).includesEnvironment(dependencies),
  };
}

/** Runs the experiments that the diagnosis asks for, one at a time, until it decides. */
export async function diagnoseFailure(context: DiagnosisContext): Promise<Diagnosis> {
  const { runtime, version, result, previousResults } = context;
  const { selection } = runtime.request;
  const { threshold } = applySkillSettings(runtime.request.settings, version.skill);
  const inputs: DiagnosisInputs = {
    result,
    previousResults,
    threshold,
    hasReferenceTests: hasReferenceTests(version.skill, runtime.request.settings),
  };
  const base = result.status === 'failed' && selection?.change ? await context.findBase() : undefined;
  if (result.status === 'failed' && selection?.change) {
    inputs.base = compareWithBase(context, { tree: selection.tree, change: selection.change }, base);
    const hasFailedTriggers = result.gates.some(({ kind, status }) => status === 'failed' && kind.endsWith('trigger'));
    if (hasFailedTriggers) inputs.siblingChanges = await selection.findSiblingChanges?.(version.skill);
  }
  for (;;) {
    const step = decideDiagnosis(inputs);
    if (!('next' in step)) {
      const { cases, files } = version.skill;
      const { tree } = version.skill.getRepository();
      const isProjectFile = (path: string) => tree.has(path) && !files.some(({ from }) => from === path);
      return addProjectFileEvidence(addQuestionDiagnosis(step, result, cases), result, cases, isProjectFile);
    }
    if (step.next === 'reference') inputs.reference = await verifyOnce(runtime, version);
    else if (step.next === 'strongerJudge') {
      const grading = await context.tryStrongerJudge(step.gate);
      inputs.strongerJudge = grading ? summarizeSecondGrading(grading) : null;
    } else if (!base || !inputs.base) throw new Error(`${step.next} needs a base version`);
    else if (step.next === 'baseReference') inputs.baseReference = await verifyOnce(runtime, base);
    else {
      const outcome = await context.tryBase();
      if (outcome.kind === 'ran') inputs.baseTrials = outcome.result;
      else if (outcome.kind === 'same') inputs.base.sameFiles = true;
      else inputs.base = undefined;
    }
  }
}
