import { selectSkills } from '../../catalog/changes/select.ts';
import { addEnvironmentWarnings } from '../../catalog/environment-checks.ts';
import { findIgnoredEvals } from '../../catalog/ignored-evals.ts';
import { getAllDiagnostics } from '../../catalog/load.ts';
import { formatCount } from '../../core/text.ts';
import { formatFindingCounts, formatFindings, groupFindings } from '../../report/findings.ts';
import type { Invocation } from '../invocation.ts';
import { printJson, printLines } from '../output.ts';

export async function runCheckCommand({ root, env, settings, args, flags }: Invocation): Promise<number> {
  const selection = await selectSkills({ root, settings, names: args, base: flags.base as string | undefined });
  addEnvironmentWarnings(selection.skills, settings, env.PATH);
  const gitIgnoredFindings = await findIgnoredEvals(root, settings, selection.skills);
  const findings = getAllDiagnostics({
    ...selection,
    problems: [...(args.length > 0 ? [] : selection.problems), ...gitIgnoredFindings],
  });
  const skillCount = selection.skills.length;
  const summary = `Checked ${formatCount(skillCount, 'skill')}: ${formatFindingCounts(findings)}.`;
  if (flags.json) printJson({ skills: skillCount, problems: groupFindings(findings).flat() });
  else printLines([...formatFindings(findings, { showAll: flags.all === true }), summary]);
  return findings.some(({ level }) => level === 'error') ? 1 : 0;
}
