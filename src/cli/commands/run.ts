import { selectSkills } from '../../catalog/changes/select.ts';
import { UsageError } from '../../core/errors.ts';
import { resolveGateSettings } from '../../pipelines/gate/weakening.ts';
import { readLastFailures, selectCasesByKind, selectFailedCases } from '../../pipelines/run/partial.ts';
import { addEarlierFailures } from '../../record/failed-cases.ts';
import type { Invocation } from '../invocation.ts';

const CASE_KINDS = ['build', 'answer', 'trigger'];

/** The kinds that `--kind` names, or undefined without that flag. */
function parseKinds({ flags }: Invocation): string[] | undefined {
  if (flags.kind === undefined) return undefined;
  const kinds = [flags.kind].flat().flatMap((value) => String(value).split(/\s*,\s*/));
  const unknownKind = kinds.find((kind) => !CASE_KINDS.includes(kind));
  if (unknownKind === undefined) return [...new Set(kinds)];
  throw new UsageError(`There is no case kind "${unknownKind}". Set --kind to build, answer or trigger.`);
}

/** The settings that apply, the weakenings of the gate, and the skills that the arguments and `--base` select. */
async function resolveScope(invocation: Invocation) {
  const { root, cwd, given, args: names, flags } = invocation;
  const base = typeof flags.base === 'string' ? flags.base : undefined;
  if (flags.baseline === 'base' && !base)
    throw new UsageError('--baseline base needs a base commit. Add --base REF, such as --base main.');
  const gate = base ? await resolveGateSettings({ root, base, given }) : undefined;
  const { settings } = gate ?? invocation;
  return { settings, gate, selection: await selectSkills({ root, cwd, settings, names, base }) };
}

export async function runRunCommand(invocation: Invocation): Promise<number> {
  const { flags } = invocation;
  const kinds = parseKinds(invocation);
  // The other modules load while git runs.
  const [{ settings, gate, selection }, { runAndPrintReport, createRunRequest }, { evaluateSkills }] =
    await Promise.all([resolveScope(invocation), import('../request.ts'), import('../../pipelines/run/evaluate.ts')]);
  const request = {
    ...createRunRequest({ ...invocation, settings }),
    selection,
    weakened: gate?.weakened,
    blockingWeakened: gate?.blockingWeakened,
    onProgress() {},
  };
  if (kinds) request.selection = selectCasesByKind(request.selection, kinds);
  const lastFailures = flags.failed ? await readLastFailures(request.out) : undefined;
  if (lastFailures) request.selection = selectFailedCases(request.selection, lastFailures);

  if (lastFailures && request.selection.skills.length === 0 && !(flags.dryRun && flags.json)) {
    // No record is written, so the output directory keeps the last run's.
    const { printJson, printLines } = await import('../output.ts');
    printLines(request.selection.notes.slice(-1), flags.json ? process.stderr : process.stdout);
    if (flags.json) printJson(await evaluateSkills(request));
    return 0;
  }
  if (flags.dryRun) return (await import('./dry-run.ts')).printDryRun(invocation, request);

  // A run of some cases replaces the record, which must keep the other failures for the next --failed.
  const isCaseFiltered = kinds !== undefined || settings.case.length > 0;
  const previousFailures = lastFailures ?? (isCaseFiltered ? await readLastFailures(request.out).catch(() => []) : []);
  return runAndPrintReport(invocation, request.out, async (onProgress) =>
    addEarlierFailures(await evaluateSkills({ ...request, onProgress }), previousFailures),
  );
}
