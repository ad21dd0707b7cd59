import { runDoctorChecks } from '../../pipelines/doctor/run-checks.ts';
import { renderDoctorCheck, renderDoctorSummary } from '../../report/doctor.ts';
import type { Invocation } from '../invocation.ts';
import { getTerminalOptions, printJson } from '../output.ts';
import { createRunRequest } from '../request.ts';

/** The trial is one shell command, so the timeout of a run would only delay the diagnosis of an agent that hangs. */
const DEFAULT_TIMEOUT_SECONDS = 60;

export async function runDoctorCommand(invocation: Invocation): Promise<number> {
  const { env, flags, given } = invocation;
  // Without an output directory and a cache directory, nothing is written to the repository.
  const { root, secrets, signal, settings } = createRunRequest(invocation);
  const timeout = given.timeout === undefined ? DEFAULT_TIMEOUT_SECONDS : settings.timeout;
  const stream = flags.json ? process.stderr : process.stdout;
  const terminalOptions = getTerminalOptions(stream, env);
  const report = await runDoctorChecks(
    { root, env, secrets, signal, settings: { ...settings, timeout, 'per-skill': {} } },
    (check) => stream.write(renderDoctorCheck(check, terminalOptions)),
  );
  stream.write(renderDoctorSummary(report, terminalOptions));
  if (flags.json) printJson(report);
  // As for a run that cannot be measured. Exit code 1 means that a skill failed.
  return report.status === 'passed' ? 0 : 3;
}
