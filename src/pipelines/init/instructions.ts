import type { Skill } from '../../catalog/skill.ts';
import type { Settings } from '../../settings/schema.ts';

/** Explains the values of `fail-on`, and how to change it. `hasInput` says whether the workflow already sets it. */
export function describeFailOnChoice(workflowPath: string, settings: Settings, hasInput: boolean): string[] {
  const edit = hasInput ? 'edit "fail-on:"' : 'add a line such as "with: { fail-on: regression }" below "uses:"';
  return [
    `fail-on decides what blocks a merge. It is now "${settings['fail-on'].join(', ')}", and takes one or more of these:`,
    `  threshold       A skill that the change affects scores below ${settings.threshold}.`,
    '  regression      A skill scores lower than on the base branch, or is new and below the threshold.',
    '                  Choose this alone if some skills fail today, so that they can still be edited.',
    '  weakened-evals  The change removes cases or assertions, or relaxes a setting.',
    '  none            Nothing blocks, and the results are only reported.',
    `To change it, ${edit} in ${workflowPath}.`,
    'Do that in the pull request that adds the workflow: later, a weaker value applies only after it is merged.',
  ];
}

/** The numbered steps that only the user can perform. `evalSteps` are those for the files that init wrote. */
export function listRemainingSteps(workflowPath: string, skills: Skill[], evalSteps: string[]): string[] {
  const listedSecrets = skills
    .flatMap(({ cases }) => cases)
    .flatMap(({ secrets }) => (secrets === 'granted' ? [] : secrets));
  const secretNames = [...new Set(listedSecrets)].filter((name) => name !== 'ANTHROPIC_API_KEY').sort();
  const secretLines = secretNames.map((name) => `\n       ${name}=\${{ secrets.${name} }}`).join('');
  const secretsStep = `Add the secrets that your cases list too, and pass them under "secrets:" in ${workflowPath}:\n     secrets: |${secretLines}`;
  return [
    ...evalSteps,
    'Add the repository secret ANTHROPIC_API_KEY: gh secret set ANTHROPIC_API_KEY',
    ...(secretNames.length > 0 ? [secretsStep] : []),
    'Commit, and open a pull request.',
    'Make "skillgate / gate" a required check of the default branch, under Settings > Rules.',
  ].map((step, index) => `${index + 1}. ${step}`);
}
