import { posix } from 'node:path';
import { setOutput } from '@actions/core';
import { selectSkills } from '../../catalog/changes/select.ts';
import { FaultError } from '../../core/errors.ts';
import { findSuites } from '../../pipelines/verify/detect-suites.ts';
import { selectSkillsToVerify, verifySkills } from '../../pipelines/verify/verify-skills.ts';
import { MARKDOWN_BYTES } from '../../report/markdown/format.ts';
import { renderVerificationMarkdown, renderVerificationText } from '../../report/verification.ts';
import { getExitCode } from '../../scoring/verdict/decide.ts';
import { type ActionContext, readSecretsInput } from '../context.ts';
import { installPrograms } from '../install.ts';
import { appendJobSummary, logInfo, logWarning, writeAnnotations } from '../outputs.ts';
import { resolveScope } from '../scope.ts';

/** Runs the reference tests of the selected seed skills, without an agent or a judge. */
export async function runVerifyMode(context: ActionContext): Promise<number> {
  const scope = await resolveScope(context);
  const { root, settings, names } = scope;
  const secrets = readSecretsInput(context, settings);
  const selection = await selectSkills(scope);
  const skills = selectSkillsToVerify(selection, settings, names);
  const commands = skills.flatMap((skill) => {
    try {
      return findSuites(root, skill, { env: context.env, settings }).map(({ test }) => test);
    } catch (error) {
      // The skill's own result reports the error in its manifest.
      if (error instanceof FaultError) return [];
      throw error;
    }
  });
  const { env, notes } = await installPrograms(context, {
    commands,
    sandbox: commands.length > 0 && !settings['no-sandbox'],
  });
  for (const note of notes) logWarning(note);

  const result = await verifySkills({ root, env, settings, secrets, selection, signal: context.signal }, skills);
  logInfo(renderVerificationText(result.skills));
  appendJobSummary(context, renderVerificationMarkdown(result.skills, MARKDOWN_BYTES));
  const unverifiedSkills = result.skills.filter(({ status }) => status !== 'passed');
  writeAnnotations(
    unverifiedSkills.map(({ path, reason }) => ({
      level: 'error',
      file: posix.join(path, 'SKILL.md'),
      message: reason,
    })),
  );
  setOutput('status', result.status);
  return getExitCode(result);
}
