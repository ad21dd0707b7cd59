import { evaluateSkills } from '../pipelines/run/evaluate.ts';
import { deferInterruptedSkills } from '../pipelines/schedule/record.ts';
import type { RunRecord } from '../record/schema.ts';
import { showProgress } from '../report/terminal/progress.ts';
import type { ActionContext } from './context.ts';
import { explainWithheldSecrets } from './fork.ts';
import { getAnnotations, getOutputDirectory, writeAnnotations } from './outputs.ts';
import type { ResolvedScope } from './scope.ts';

/** Runs the trials. `handleRecord` is called before the cache is saved, because a cancelled job is killed within seconds. */
export async function runEvaluation<T>(
  context: ActionContext,
  scope: ResolvedScope,
  handleRecord: (record: RunRecord, outputDirectory: string) => Promise<T>,
): Promise<T> {
  const { root, settings, selection, history, schedule, weakened, blockingWeakened } = scope;
  const preparedRunner =
    selection.skills.length > 0 ? await (await import('./prepare.ts')).prepareRunner(context, scope) : {};
  const { env = context.env, secrets = {}, notes = [], cache, redact } = preparedRunner;
  const outputDirectory = getOutputDirectory(context);
  const progress = showProgress(process.stdout, env);
  try {
    const evaluatedRecord = await evaluateSkills({
      root,
      env,
      settings,
      secrets,
      selection,
      history,
      schedule,
      // Only a change that is not yet merged is gated against its base.
      weakened: ['pull', 'queue', 'review'].includes(context.event.kind) ? weakened : undefined,
      blockingWeakened,
      out: outputDirectory,
      cacheDir: cache?.dir,
      weekly: context.event.kind === 'weekly',
      signal: context.signal,
      onProgress: progress.update,
    }).finally(progress.stop);
    const record = explainWithheldSecrets(context, {
      ...(schedule ? deferInterruptedSkills(evaluatedRecord, schedule) : evaluatedRecord),
      // GitHub masks a secret that an installer prints in the log, but not in a comment.
      notes: [...scope.notes, ...(redact?.(notes) ?? []), ...evaluatedRecord.notes],
    });
    writeAnnotations(getAnnotations(record, selection.skills));
    return await handleRecord(record, outputDirectory);
  } finally {
    await cache?.save();
  }
}
