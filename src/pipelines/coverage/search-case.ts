import type { InputFile } from '../../catalog/evals/case.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { hashJson } from '../../core/hash.ts';
import type { GradedTrial } from '../../record/trial.ts';
import { type Removal, type SearchResult, searchSections } from '../../scoring/verdict/coverage/search.ts';
import { createTrialPrior } from '../../scoring/verdict/variance.ts';
import { ArmRunner } from '../run/arm.ts';
import type { RunContext } from '../run/context.ts';
import type { CasePlan } from '../run/plan.ts';
import { createUsageTest, removeSections, type Section } from './sections.ts';

export interface CaseSearchResult extends SearchResult<Section> {
  /** The trials that the search used. */
  trials: GradedTrial[];
  /** What interrupted it. */
  fault?: Fault;
}

/** An arm like `intactArm`, whose skill lacks `sections`. */
function createAblatedArm(run: RunContext, skill: Skill, intactArm: ArmRunner, sections: Section[]): ArmRunner {
  const { spec, key } = intactArm;
  const replacedFiles = removeSections(sections);
  const { target, plugins } = spec.installation;
  const replaceFile = (file: InputFile): InputFile => {
    const content = 'from' in file ? replacedFiles.get(file.from) : undefined;
    return content === undefined ? file : { to: file.to, content };
  };
  const installation = {
    ...spec.installation,
    target: target && { ...target, files: target.files.map(replaceFile) },
    // A plugin also installs the shared files that the skill links to, and must not restore their text.
    plugins: plugins.map((plugin) => ({
      ...plugin,
      files: plugin.files.filter(({ from }) => !replacedFiles.has(from)),
    })),
  };
  return new ArmRunner(run, skill, 'skill', { ...spec, installation }, hashJson([key, [...replacedFiles]]));
}

/** Runs the search for one case. `intactArm` is the case's arm with the skill as it is. */
export async function searchCase(
  run: RunContext,
  { skill, sections }: { skill: Skill; sections: Section[] },
  intactArm: ArmRunner,
  noSkillArm: CasePlan['arms']['no-skill'],
): Promise<CaseSearchResult> {
  const isBuild = intactArm.spec.case.kind === 'build';
  const armsByKey = new Map<string, ArmRunner>();
  const usedTrials = new Map<ArmRunner, GradedTrial[]>();
  let fault: Fault | undefined;

  function getArm(removal: Removal<Section>): ArmRunner {
    if (removal === 'no-skill') return noSkillArm ?? getArm(sections);
    if (removal.length === 0) return intactArm;
    const key = hashJson(removal.map((section) => sections.indexOf(section)).toSorted());
    const arm = armsByKey.get(key) ?? createAblatedArm(run, skill, intactArm, removal);
    armsByKey.set(key, arm);
    return arm;
  }

  const result = await searchSections({
    sections,
    checksNoSkill: noSkillArm !== undefined,
    async measure(removal, trialCount) {
      const arm = getArm(removal);
      // A search that has got further goes first, so that an exhausted budget leaves finished cases.
      await arm.ensureTrialCount(trialCount, usedTrials.size);
      const trials = arm.trials.filter((trial) => trial.outcome === 'graded').slice(0, trialCount);
      usedTrials.set(arm, trials);
      if (trials.length === trialCount) return trials.map(({ score, passed }) => (isBuild ? Number(passed) : score));
      fault = arm.trials.find((trial) => trial.outcome === 'fault')?.fault;
      return undefined;
    },
    inspectIntact() {
      const trials = usedTrials.get(intactArm) ?? [];
      const { reportsToolCalls } = intactArm.spec.target.agent;
      return {
        prior: createTrialPrior(isBuild ? [] : trials),
        wasRead: reportsToolCalls ? createUsageTest(trials.map(({ evidence }) => evidence)) : () => true,
      };
    },
  });
  return { ...result, trials: [...usedTrials.values()].flat(), fault };
}
