import { UsageError } from '../../core/errors.ts';
import { addUnselectedSkills } from '../../pipelines/schedule/record.ts';
import type { ActionContext } from '../context.ts';
import { runEvaluation } from '../evaluate.ts';
import { getOutputDirectory, writeReports } from '../outputs.ts';
import { createUsageErrorRecord, publishVerdict } from '../publish.ts';
import { resolveSelection } from '../scope.ts';

/** Selects, evaluates and publishes in a single job. */
export async function runDefaultMode(context: ActionContext): Promise<number> {
  try {
    if (context.given.shard) {
      throw new UsageError(
        'A single shard cannot decide the verdict of a whole run. Use the reusable workflow, or leave "shard" out.',
      );
    }
    const scope = await resolveSelection(context);
    return await runEvaluation(context, scope, async (evaluatedRecord, outputDirectory) => {
      const record = scope.schedule ? addUnselectedSkills(evaluatedRecord, scope.schedule) : evaluatedRecord;
      await writeReports(outputDirectory, record);
      return publishVerdict(context, record, scope.existing, scope.historyError);
    });
  } catch (error) {
    const record = createUsageErrorRecord(error);
    await writeReports(getOutputDirectory(context), record);
    await publishVerdict(context, record);
    return 2;
  }
}
