import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runAction } from './action.ts';
import { createTemporaryDirectory } from './repository.ts';

/** Runs the plan job of the reusable workflow, and returns functions that run its other jobs. */
export async function startWorkflow(repo, event, github, planInputs = {}, { model } = {}) {
  const received = createTemporaryDirectory();
  const runJob = async (inputs, options = {}) => {
    const job = await runAction(repo, event, { github, model, inputs: { received, ...inputs }, ...options });
    // Artifacts are extracted in no defined order, so none may rely on replacing another's file.
    if (job.outputs.handover) cpSync(job.outputs.handover, received, { recursive: true, force: false });
    return job;
  };
  /** Runs the gate job's first step, which publishes nothing. */
  const runMerge = async (shardsResult = 'success') => {
    const [out, workspace] = [createTemporaryDirectory(), createTemporaryDirectory()];
    const { record } = await runJob({ mode: 'merge', out, 'shards-result': shardsResult }, { workspace });
    return { record, out, workspace, readHtml: () => readFileSync(join(out, 'report.html'), 'utf8') };
  };
  const runGate = async (shardsResult) => {
    const { out, workspace, ...merged } = await runMerge(shardsResult);
    const inputs = { mode: 'gate', out, 'report-url': 'https://github.invalid/report' };
    return { ...(await runJob(inputs, { workspace })), ...merged };
  };
  const plan = await runJob({ mode: 'plan', ...planInputs });
  const runShard = (shard, options) => runJob({ mode: 'shard', shard }, options);
  return { plan, shards: JSON.parse(plan.outputs.shards ?? '[]'), received, runShard, runMerge, runGate };
}
