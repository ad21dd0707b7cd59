import { error, setOutput } from '@actions/core';
import { removeBaseCheckouts } from '../catalog/changes/base-revision.ts';
import { FaultError, UsageError } from '../core/errors.ts';
import { escapeLogText } from '../report/escape.ts';
import { type ActionContext, type Mode, readActionContext } from './context.ts';

/** Each mode is imported on first use, so that the other modes' modules are not evaluated. It returns the exit code. */
export const MODES: Record<Mode, () => Promise<(context: ActionContext) => number | Promise<number>>> = {
  run: async () => (await import('./modes/run.ts')).runDefaultMode,
  check: async () => (await import('./modes/check.ts')).runCheckMode,
  verify: async () => (await import('./modes/verify.ts')).runVerifyMode,
  coverage: async () => (await import('./modes/coverage.ts')).runCoverageMode,
  plan: async () => (await import('./modes/plan.ts')).runPlanMode,
  shard: async () => (await import('./modes/shard.ts')).runShardMode,
  merge: async () => (await import('./modes/merge.ts')).runMergeMode,
  gate: async () => (await import('./modes/gate.ts')).runGateMode,
};

const cancellation = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => cancellation.abort());

try {
  const context = readActionContext(process.env, cancellation.signal);
  const runMode = await MODES[context.mode]();
  process.exitCode = await runMode(context);
} catch (thrown) {
  const isExpectedError = thrown instanceof UsageError || thrown instanceof FaultError;
  error(escapeLogText(isExpectedError ? thrown.message : String((thrown as Error).stack)));
  setOutput('status', 'not-measured');
  // Never 1: that code means a skill failed.
  process.exitCode = thrown instanceof UsageError ? 2 : 3;
}
await removeBaseCheckouts();
// A running installer cannot be killed, and would delay the exit of a cancelled job.
process.stdout.write('', () => process.exit());
