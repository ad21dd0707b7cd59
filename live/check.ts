import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { selectSkills } from '../src/catalog/changes/select.ts';
import { FaultError, UsageError } from '../src/core/errors.ts';
import { Runtime, type RuntimeOptions } from '../src/execution/runtime/runtime.ts';
import { evaluateSkills } from '../src/pipelines/run/evaluate.ts';
import { Judge } from '../src/scoring/grade/judge/judge.ts';
import { resolveSettings } from '../src/settings/load.ts';
import { compareWithLabels } from './agreement.ts';
import { writeProbeSkill } from './probe-skill.ts';

/** The score ranges for tests are narrow, so two accurate judges disagree more often on them. */
const MIN_AGREEMENT = { assertions: 0.9, 'test scores': 0.6 };
const SCRIPTED_NOTICE = 'A scripted model answered, so this says nothing about a real one.';

async function checkAgent(request: RuntimeOptions): Promise<boolean> {
  const { root, settings } = request;
  await writeProbeSkill(root);
  const selection = await selectSkills({ root, settings, names: [] });
  const record = await evaluateSkills({ ...request, selection, out: join(root, 'out'), onProgress() {} });
  const fault = record.fault ?? record.skills.find((skill) => skill.fault)?.fault;
  if (fault) throw new FaultError(fault);
  for (const { agent, status, reason } of record.skills)
    console.log(`${agent.name} (${agent.model}): ${status}. ${reason}`);
  if (record.scripted) console.log(SCRIPTED_NOTICE);
  return record.status === 'passed';
}

async function checkJudge(request: RuntimeOptions): Promise<boolean> {
  const runtime = new Runtime(request);
  const judge = new Judge(runtime);
  const comparisonsByKind = await compareWithLabels(judge).finally(() => runtime.close());
  const results = (['assertions', 'test scores'] as const).map((kind) => {
    const comparisons = comparisonsByKind[kind];
    const disagreements = comparisons.filter(({ agrees }) => !agrees);
    const agreementCount = comparisons.length - disagreements.length;
    console.log(
      `The judge (${judge.backend.model}) agrees with ${agreementCount} of ${comparisons.length} model-labelled ${kind}.`,
    );
    for (const { description } of disagreements) console.log(`  ${description}`);
    return agreementCount / comparisons.length >= MIN_AGREEMENT[kind];
  });
  if (judge.scripted) console.log(SCRIPTED_NOTICE);
  return results.every(Boolean);
}

const root = await mkdtemp(join(tmpdir(), 'skillgate-live-'));
try {
  const stringOption = { type: 'string' } as const;
  const { values } = parseArgs({
    options: {
      agent: stringOption,
      model: stringOption,
      'judge-model': stringOption,
      'allow-host': stringOption,
      'no-sandbox': { type: 'boolean' },
    },
  });
  const settings = resolveSettings({ trials: 1, baseline: 'none', 'max-cost': 1 }, values);
  const request = { root, env: process.env, settings, secrets: {}, signal: new AbortController().signal };
  const results = [await checkAgent(request), await checkJudge(request)];
  process.exitCode = results.every(Boolean) ? 0 : 1;
} catch (error) {
  const isUsageError =
    error instanceof UsageError || /^ERR_PARSE_ARGS/.test((error as NodeJS.ErrnoException).code ?? '');
  if (!isUsageError && !(error instanceof FaultError)) throw error;
  console.error((error as Error).message);
  process.exitCode = isUsageError ? 2 : 3;
} finally {
  await rm(root, { recursive: true, force: true });
}
