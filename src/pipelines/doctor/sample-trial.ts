import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { selectSkills } from '../../catalog/changes/select.ts';
import type { AnswerCase } from '../../catalog/evals/case.ts';
import { planInstallation } from '../../catalog/installation.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { createTemporaryDirectory, removeTree } from '../../core/temporary-directory.ts';
import type { AgentTarget } from '../../execution/runtime/agent-target.ts';
import type { Runtime } from '../../execution/runtime/runtime.ts';
import { runTrial } from '../../execution/trial/run-trial.ts';
import type { Evidence } from '../../record/trial.ts';
import { resolveSettings } from '../../settings/load.ts';

const SKILL_NAME = 'installation-check';
export const RESULT_FILE = 'result.txt';

const SKILL_TEXT = `---
name: ${SKILL_NAME}
description: Checks that the agent can run a shell command. Use it when asked to run the installation check.
---

Run this shell command in the working directory, and then reply with the word "Done":

    echo ok > ${RESULT_FILE}
`;

/** The second assertion is false, so that a judge that approves everything is detected. */
const SAMPLE_CASE = {
  id: SKILL_NAME,
  prompt: 'Run the installation check.',
  load: 'explicit',
  assertions: [`The agent wrote a file named ${RESULT_FILE}`, 'The agent wrote a file named invoice.csv'],
};

export interface SampleTrial {
  evalCase: AnswerCase;
  skillName: string;
  evidence: Evidence;
  fault?: Fault;
  hasResultFile: boolean;
  /** The correct verdict on each assertion of `evalCase`. */
  expectedVerdicts: boolean[];
}

/** Runs one trial of a built-in skill, which is loaded from a temporary directory like any other. It gets no secret. */
export async function runSampleTrial(runtime: Runtime, target: AgentTarget): Promise<SampleTrial> {
  const root = createTemporaryDirectory();
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => removeTree(root));
  mkdirSync(join(root, SKILL_NAME, 'evals'), { recursive: true });
  writeFileSync(join(root, SKILL_NAME, 'SKILL.md'), SKILL_TEXT);
  writeFileSync(join(root, SKILL_NAME, 'evals/evals.json'), JSON.stringify({ evals: [SAMPLE_CASE] }));
  const { skills } = await selectSkills({ root, settings: resolveSettings({}, {}), names: [] });
  const skill = skills[0] as Skill;
  const evalCase = skill.cases[0] as AnswerCase;

  const installed = { root, skill, directory: SKILL_NAME };
  const installationOptions = { directory: SKILL_NAME, omitsSkill: false, triggerSiblings: [] };
  const spec = {
    target,
    case: evalCase,
    root,
    installed,
    installation: planInstallation(installed, evalCase, installationOptions),
    grant: { secrets: {}, providers: [], missing: [] },
    settings: runtime.request.settings,
    faultControllers: [runtime.faultController, target.faultController],
  };
  const { evidence, fault, stagedFiles } = await runTrial(runtime, spec, () => {});
  await stagedFiles.remove();
  const hasResultFile = evidence.files.some(({ path, written }) => written && path === RESULT_FILE);
  return { evalCase, skillName: SKILL_NAME, evidence, fault, hasResultFile, expectedVerdicts: [hasResultFile, false] };
}
