import { getAssertionId } from '../../catalog/assertions/evaluate.ts';
import { type Case, findCapabilityFault, getCaseForArm } from '../../catalog/evals/case.ts';
import type { Skill } from '../../catalog/skill.ts';
import { createCommandAgent } from '../../execution/agents/command.ts';
import { AGENTS } from '../../execution/agents/index.ts';
import { Runtime } from '../../execution/runtime/runtime.ts';
import { getTaskDigest } from '../../execution/trial/precheck.ts';
import { getSavedEvidenceSize, loadTrial } from '../../record/artifacts.ts';
import { readSavedFile } from '../../record/saved-files.ts';
import type { ArmName, Regression, RunRecord, SkillResult } from '../../record/schema.ts';
import { type Evidence, NO_USAGE, type Trial } from '../../record/trial.ts';
import { type Grade, gradeTrial } from '../../scoring/grade/grade-trial.ts';
import { Judge } from '../../scoring/grade/judge/judge.ts';
import { JUDGE_VERSION } from '../../scoring/grade/judge/version.ts';
import { decideRegression } from '../../scoring/verdict/base-comparison.ts';
import { decideSkill, getRunStatus } from '../../scoring/verdict/decide.ts';
import type { RunRequest } from './request.ts';
import { describeVerdictChanges } from './verdict-changes.ts';

const createRerunFault = (cause: string): Grade => ({
  outcome: 'fault',
  fault: { kind: 'evals', cause, remedy: 'Run the skill again.' },
  spent: NO_USAGE,
});

/** Names the part of `evalCase` that has changed since the trial ran, if any. */
function findChangedPart(evalCase: Case, evidence: Evidence, runtime: Runtime): string | undefined {
  const { turns, tests, commands, ranOutOf, prechecks, taskDigest } = evidence;
  const isComplete = !ranOutOf && evalCase.kind !== 'trigger';
  const isSame = (saved: string | undefined, current?: string) =>
    saved === current || saved === runtime.redact(current);
  // The digest holds even where this command is not given the secrets that were redacted.
  if (taskDigest !== getTaskDigest(evalCase)) {
    const caseTurns = turns.filter(({ isSimulated }) => !isSimulated);
    const isPromptChanged = caseTurns.some(({ prompt }, index) => !isSame(prompt, evalCase.turns[index]));
    if (isPromptChanged || (isComplete && caseTurns.length < evalCase.turns.length)) return 'prompt';
    if (isComplete && evalCase.kind === 'build' && !isSame(tests?.command, evalCase.test.command))
      return 'test command';
  }
  if (!isComplete) return undefined;
  const hasNewCommand = evalCase.assertions.some(
    (assertion) =>
      assertion.type === 'command_succeeds' &&
      !commands.some(({ command }) => isSame(command, assertion.value)) &&
      !prechecks?.some(({ id }) => id === getAssertionId(assertion)),
  );
  return hasNewCommand ? 'commands' : undefined;
}

/** The record of the run in `request.out`, with its trials graded by the skills' present cases. No agent runs. */
export async function regradeRun(
  request: Omit<RunRequest, 'selection'>,
  previousRecord: RunRecord,
  skills: Skill[],
): Promise<RunRecord> {
  const startedAt = Date.now();
  const getThreshold = (result: SkillResult) => result.threshold ?? request.settings.threshold;
  const runtime = new Runtime(request);
  const judge = new Judge(runtime);
  const counts = { done: 0, total: 0 };
  const trialPairs: [Trial, Trial][] = [];

  async function regradeTrial(trial: Trial, evalCase: Case, result: SkillResult, arm: ArmName): Promise<Trial> {
    const evidence = trial.dir ? loadTrial(request.out, trial.dir) : undefined;
    if (!evidence && trial.outcome === 'fault') return { ...trial, spent: NO_USAGE };
    const change = evidence && findChangedPart(evalCase, evidence, runtime);
    const agent = AGENTS.find(({ name }) => name === result.agent.name) ?? createCommandAgent('');
    const fault = findCapabilityFault(agent, [evalCase]);
    if (fault)
      return { outcome: 'fault', fault, spent: NO_USAGE, cached: true, dir: trial.dir, evidence: trial.evidence };
    const skill = skills.find(({ path }) => path === result.path);
    const { needsNewTrial, ...grade } =
      evidence && !change
        ? await gradeTrial(evalCase, evidence, {
            judge,
            threshold: getThreshold(result),
            skill: result.name,
            arm,
            revision: skill && { root: request.root, skill },
            readFile: (file) => readSavedFile(request.out, trial.dir, file),
          })
        : createRerunFault(
            change
              ? `The ${change} of "${evalCase.id}" changed after its trials ran.`
              : `A trial of "${evalCase.id}" is no longer saved.`,
          );
    return { ...grade, cached: true, dir: trial.dir, evidence: trial.evidence ?? (evidence as Evidence) };
  }

  async function enqueueRegrade(trial: Trial, evalCase: Case, result: SkillResult, arm: ArmName): Promise<Trial> {
    counts.total++;
    const regradedTrial = await runtime.queues.addSavedTrial(getSavedEvidenceSize(request.out, trial.dir), () =>
      regradeTrial(trial, getCaseForArm(evalCase, arm), result, arm),
    );
    trialPairs.push([trial, regradedTrial]);
    counts.done++;
    request.onProgress({ ...counts, running: runtime.queues.saved.pending, usd: runtime.spent.usd });
    return regradedTrial;
  }

  async function regradeSkill(result: SkillResult): Promise<SkillResult> {
    const { name, path, agent, digest } = result;
    if (result.cases.every(({ arms }) => arms.length === 0)) return result;
    const missingSkillDiagnostic = {
      level: 'error',
      in: 'evals',
      file: path,
      message: 'There is no such skill here. Grade a run in the repository that it was made in.',
    } as const;
    const skill = skills.find((candidate) => candidate.path === path) ?? {
      name,
      path,
      evalFiles: [],
      cases: [],
      problems: [missingSkillDiagnostic],
    };
    const findSavedCase = ({ id }: Case) => result.cases.find((saved) => saved.id === id);
    const newCaseCount = skill.cases.filter((evalCase) => !findSavedCase(evalCase)).length;
    if (newCaseCount > 0)
      runtime.notes.add(`${name} has cases that this run did not try, and they are left out: ${newCaseCount}.`);
    // A skill that is gone, or whose evals cannot be read, keeps its trials for the next try.
    const savedCases = skill.cases.filter(findSavedCase);
    const cases = await Promise.all(
      savedCases.map(async (evalCase) => {
        const { arms = [], skipped } = findSavedCase(evalCase) ?? {};
        const graded = arms.map(async ({ arm, trials }) => [
          arm,
          await Promise.all(trials.map((trial) => enqueueRegrade(trial, evalCase, result, arm))),
        ]);
        return {
          case: { ...evalCase, skipped: evalCase.skipped ?? skipped },
          arms: Object.fromEntries(await Promise.all(graded)),
        };
      }),
    );
    const threshold = getThreshold(result);
    const decided = {
      ...decideSkill({ skill, agent, digest, cases, threshold, requireEvals: previousRecord.requireEvals }),
      threshold: result.threshold,
      baseVersion: result.baseVersion,
      baseCases: result.baseCases,
      changedSiblings: result.changedSiblings,
      omittedCaseCount: result.omittedCaseCount,
    };
    // Grading runs no trial, so it cannot complete a comparison that has a fault.
    const regradeRegression = (previous: Regression) => (previous.fault ? previous : decideRegression(cases, {}));
    const regression = result.regression && decided.score !== null ? regradeRegression(result.regression) : undefined;
    return savedCases.length > 0 ? { ...decided, regression } : { ...decided, cases: result.cases };
  }

  const results = await Promise.all(previousRecord.skills.map(regradeSkill)).finally(() => runtime.close());
  const record = {
    ...previousRecord,
    durationMs: Date.now() - startedAt,
    threshold: request.settings.threshold,
    judgeModel: judge.backend.model,
    judgeVersion: JUDGE_VERSION,
    scripted: previousRecord.scripted || judge.scripted,
    fault:
      results.some(({ fault }) => fault?.kind === previousRecord.fault?.kind) || previousRecord.fault?.kind === 'shard'
        ? previousRecord.fault
        : undefined,
    notes: ['These trials were graded again, and no agent ran.', describeVerdictChanges(trialPairs), ...runtime.notes],
    spent: runtime.spent,
    skills: results,
  };
  return runtime.redact({ ...record, status: getRunStatus(record) });
}
