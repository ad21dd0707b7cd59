import { resolve } from 'node:path';
import { loadCatalog } from '../../catalog/load.ts';
import { FaultError, UsageError } from '../../core/errors.ts';
import { resolveRealPath } from '../../core/paths.ts';
import { AGENTS } from '../../execution/agents/index.ts';
import { regradeRun } from '../../pipelines/run/regrade.ts';
import { hasMissingResults } from '../../pipelines/shards/merge.ts';
import { copyTrials } from '../../record/artifacts.ts';
import { acquireTrialsDirectory } from '../../record/output-directory.ts';
import { getRecordDirectory, readRecord } from '../../record/read.ts';
import type { RunRecord } from '../../record/schema.ts';
import { REPORT_FORMATS } from '../../report/formats.ts';
import { getDefaultOutputDirectory, type Invocation } from '../invocation.ts';
import { createRunRequest, runAndPrintReport } from '../request.ts';

const getAgentNames = ({ skills }: RunRecord) =>
  AGENTS.map(({ name }) => name).filter((name) => skills.some(({ agent }) => agent.name === name));

/** The models that the agents in `agentNames` ran, as AGENT:MODEL. A model can decide which key an agent uses. */
const getAgentModels = ({ skills }: RunRecord, agentNames: string[]) =>
  skills.flatMap(({ agent: { name, model } }) => (model && agentNames.includes(name) ? `${name}:${model}` : []));

export async function runGradeCommand(invocation: Invocation): Promise<number> {
  const { root, cwd, args, flags } = invocation;
  const request = createRunRequest(invocation);
  const recordPath = resolve(cwd, args[0] ?? getDefaultOutputDirectory(root));
  const dir = getRecordDirectory(recordPath);
  const previousRecord = await readRecord(recordPath).catch((error) => {
    throw error instanceof FaultError ? new UsageError(error.message) : error;
  });
  if (hasMissingResults(previousRecord)) {
    const cause = `The record in ${recordPath} lacks the results of skills that its run evaluated.`;
    throw new FaultError({ kind: 'shard', cause, remedy: 'Run them again.' });
  }
  const { skills } = await loadCatalog(root, request.settings);
  const agentNames = request.settings.agent.length > 0 ? request.settings.agent : getAgentNames(previousRecord);
  const settings = {
    ...request.settings,
    threshold: flags.threshold === undefined ? previousRecord.threshold : request.settings.threshold,
    // The same keys may judge as in the run, through the same agent.
    agent: agentNames,
    model: getAgentModels(previousRecord, agentNames),
  };

  const out = request.settings.out ? request.out : dir;
  const isInPlace = resolveRealPath(out) === resolveRealPath(dir);
  await acquireTrialsDirectory(root, out, REPORT_FORMATS);
  if (!isInPlace) copyTrials(dir, out, previousRecord);
  return runAndPrintReport(
    invocation,
    out,
    (onProgress) => regradeRun({ ...request, settings, out, onProgress }, previousRecord, skills),
    {
      keepPrevious: isInPlace,
    },
  );
}
