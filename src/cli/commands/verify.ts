import { selectSkills } from '../../catalog/changes/select.ts';
import { selectSkillsToVerify, verifySkills } from '../../pipelines/verify/verify-skills.ts';
import { showProgress } from '../../report/terminal/progress.ts';
import { renderVerificationText } from '../../report/verification.ts';
import { getExitCode } from '../../scoring/verdict/decide.ts';
import type { Invocation } from '../invocation.ts';
import { getTerminalOptions, printJson } from '../output.ts';
import { createRunRequest } from '../request.ts';

export async function runVerifyCommand(invocation: Invocation): Promise<number> {
  const { root, env, args: names, flags } = invocation;
  const request = createRunRequest(invocation);
  const selection = await selectSkills({
    root,
    settings: request.settings,
    names,
    base: flags.base as string | undefined,
  });
  const skills = selectSkillsToVerify(selection, request.settings, names);
  const progress = showProgress(process.stderr, env, 'skills');
  const result = await verifySkills({ ...request, selection, onProgress: progress.update }, skills).finally(
    progress.stop,
  );
  const stream = flags.json ? process.stderr : process.stdout;
  stream.write(`${renderVerificationText(result.skills, getTerminalOptions(stream, env))}\n`);
  if (flags.json) printJson(result);
  return getExitCode(result);
}
