import { readFileAtCommit } from '../catalog/git/git.ts';
import type { SettingOverrides } from '../settings/load.ts';
import { readSettingOverrides } from './context.ts';

/** A step, or a job that calls a workflow or has steps. */
interface WorkflowCall {
  uses?: string;
  with?: Record<string, unknown>;
  steps?: WorkflowCall[];
}

/** Returns the inputs that the workflow in `source` passes to skillgate, or undefined unless it has exactly one call. */
async function parseWorkflowInputs(source = ''): Promise<SettingOverrides | undefined> {
  const { value } = (await import('../core/yaml.ts')).parseYaml(source);
  const workflow = value as { jobs?: Record<string, WorkflowCall | null> } | null | undefined;
  const calls = Object.values(workflow?.jobs ?? {})
    .flatMap((job) => job?.steps ?? job)
    .filter((call) => /skillgate/i.test(String(call?.uses)) && call?.with?.mode === undefined);
  // With several calls, the one that started this job cannot be identified.
  return calls.length === 1 ? readSettingOverrides((name) => String(calls[0]?.with?.[name] ?? '')) : undefined;
}

/** Returns the inputs at `base`, if the change edits them in the file of the running workflow. */
export async function readBaseInputs(request: {
  root: string;
  base: string;
  /** `GITHUB_WORKFLOW_REF` */
  workflowRef?: string;
  given: SettingOverrides;
}): Promise<SettingOverrides> {
  const { root, base, given } = request;
  const file = request.workflowRef?.match(/\.github\/workflows\/.+?\.ya?ml(?=@)/)?.[0];
  if (!file) return given;
  const [baseSource, headSource] = await Promise.all([
    readFileAtCommit(root, base, file),
    readFileAtCommit(root, 'HEAD', file),
  ]);
  if (baseSource === headSource) return given;
  const [baseInputs, headInputs] = await Promise.all([
    parseWorkflowInputs(baseSource),
    parseWorkflowInputs(headSource),
  ]);
  if (!baseInputs || !headInputs) return given;

  // Only GitHub can evaluate an expression.
  const isLiteral = ([, value]: [string, unknown]) => !String(value).includes('${{');
  const isAddedInput = (name: string) => name in headInputs && !(name in baseInputs);
  return Object.fromEntries([
    ...Object.entries(given).filter(([name]) => !isAddedInput(name)),
    ...Object.entries(baseInputs).filter(isLiteral),
  ]);
}
