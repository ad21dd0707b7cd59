import { readRecord } from '../../record/read.ts';
import { getReceivedDirectory, readPlan } from '../artifacts.ts';
import type { ActionContext } from '../context.ts';
import { getOutputDirectory } from '../outputs.ts';
import { publishVerdict } from '../publish.ts';

/** Publishes the merged record, once for the whole run. Its exit code is the required check. */
export async function runGateMode(context: ActionContext): Promise<number> {
  const plan = readPlan(getReceivedDirectory(context));
  return publishVerdict(context, await readRecord(getOutputDirectory(context)), plan?.existing, plan?.historyError);
}
